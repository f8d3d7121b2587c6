#include "cudapack/commands/editable.hpp"

#include <nlohmann/json.hpp>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/configure/archs.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(EditableInstall, inner_folder, python, base_python, profile,
                                                assignments, archs, environment)

namespace {

std::string name_before_equals(const std::string& entry) { return entry.substr(0, entry.find('=')); }

/// Where the install's own has gone, one of the same kind: the active one, the project's, or the one behind them.
std::string python_of(const EditableInstall& install) {
    if (is_executable(install.python)) return install.python;
    for (const auto& python : {find_program("python3", env("PATH")), absolute_path(".venv/bin/python")}) {
        if (is_executable(python) && real_path(python) == install.base_python && python != install.base_python)
            return python;
    }
    return is_executable(install.base_python) ? install.base_python : "";
}

}  // namespace

bool EditableInstall::has_settings() const {
    return !profile.empty() || !assignments.empty() || !archs.empty() || !environment.empty();
}

EditableInstalls::EditableInstalls(Workspace workspace) : workspace_(std::move(workspace)) {
    const auto text = try_read_file(list_path());
    if (!text) return;
    try {
        installs_ = nlohmann::json::parse(*text).get<std::vector<EditableInstall>>();
    } catch (const nlohmann::json::exception&) {
        throw failure("the list of editable installs is damaged", "remove it, and install again", list_path());
    }
}

std::string EditableInstalls::list_path() const { return private_folder(workspace_.out_dir) + "/editable.json"; }

std::string EditableInstalls::out_dir_of(const EditableInstall& install) const {
    if (install.inner_folder.empty()) return workspace_.out_dir;
    return private_folder(workspace_.out_dir) + "/installs/" + to_identifier(install.inner_folder);
}

PlacedBuild EditableInstalls::build_for(const EditableInstall& install, const BuildOptions& options) const {
    PlacedBuild build{.options = options};
    BuildRequest& request = build.options.request;
    Strings kept;
    if (options.profile.empty() && !install.profile.empty()) {
        build.options.profile = install.profile;
        request.is_hurried = install.profile == "dev";
        kept.push_back("the " + install.profile + " profile");
    }
    if (request.archs.empty() && !install.archs.empty()) {
        request.archs = install.archs;
        kept.emplace_back("the architectures");
    }
    const Strings declared = install.assignments.empty() ? Strings() : option_names(workspace_.manifest);
    // Only names are shown, since a value may be a token.
    for (const auto& assignment : install.assignments) {
        const std::string name = name_before_equals(assignment);
        if (std::ranges::count(options.request.settings.assignments, name, name_before_equals) != 0) continue;
        if (!has(declared, name)) continue;
        request.settings.assignments.push_back(assignment);
        kept.push_back("the option `" + name + "`");
    }
    for (const auto& entry : install.environment) {
        if (!env(name_before_equals(entry)).empty()) continue;
        build.environment.push_back(entry);
        kept.push_back(name_before_equals(entry));
    }
    if (const std::string python = python_of(install); !python.empty()) {
        build.environment.push_back("CUDAPACK_PYTHON=" + python);
        if (!env("CUDAPACK_PYTHON").empty() && env("CUDAPACK_PYTHON") != python) kept.push_back("the Python " + python);
    }
    if (!kept.empty()) build.note = "keeping what the editable install was built with: " + join(kept, ", ");
    build.workspace = with_output(workspace_, out_dir_of(install), build.options);
    return build;
}

PlacedBuild EditableInstalls::main_build(const BuildOptions& options) const {
    const auto owner = std::ranges::find(installs_, "", &EditableInstall::inner_folder);
    if (owner == installs_.end()) return {workspace_, options};
    return build_for(*owner, options);
}

std::vector<PlacedBuild> EditableInstalls::other_builds(const BuildOptions& options) const {
    std::vector<PlacedBuild> builds;
    for (const auto& install : installs_) {
        if (!install.inner_folder.empty()) builds.push_back(build_for(install, options));
    }
    return builds;
}

PlacedBuild EditableInstalls::build_apart(const BuildOptions& options) const {
    if (installs_.empty()) return {workspace_, options};
    return {with_output(workspace_, private_folder(workspace_.out_dir) + "/apart", options), options};
}

EditableInstall EditableInstalls::describe(const BuildOptions& options) const {
    const std::string named = env("CUDAPACK_PYTHON");
    EditableInstall install{.python = find_program(named.empty() ? "python3" : named, env("PATH")),
                            .profile = options.profile,
                            .assignments = options.request.settings.assignments,
                            .archs = options.request.archs};
    install.base_python = real_path(install.python);
    FileTable files;
    const Project project = read_outline(workspace_.manifest, files, options.request.settings);
    Strings variables = project.variables;
    append_new(variables, arch_variables());
    install.environment = environment_of(variables);
    // The list lies in the output folder, which people copy and upload.
    for (const auto& dependency : project.dependencies) {
        const auto is_token = [&](const std::string& entry) {
            return has(dependency.tokens, entry.substr(entry.find('=') + 1));
        };
        std::erase_if(install.environment, is_token);
        std::erase_if(install.assignments, is_token);
    }

    if (installs_.empty()) return install;
    const auto replaced = std::ranges::find_if(installs_, [&](const EditableInstall& earlier) {
        return earlier.python == install.python ||
               (!is_executable(earlier.python) && earlier.base_python == install.base_python);
    });
    install.inner_folder = replaced != installs_.end() ? replaced->inner_folder
                                                       : "python_" + hash_bytes(install.python).hex().substr(0, 8);
    return install;
}

EditablePlaces EditableInstalls::remember(const EditableInstall& install) {
    std::erase_if(installs_, [&](const auto& earlier) { return earlier.inner_folder == install.inner_folder; });
    installs_.push_back(install);
    write_file(list_path(), nlohmann::json(installs_).dump(1) + "\n");
    return {absolute_path(out_dir_of(install)), install.has_settings() ? absolute_path(list_path()) : ""};
}

}  // namespace cudapack
