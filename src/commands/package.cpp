#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/sonames.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/commands/editable.hpp"
#include "cudapack/commands/own_crate.hpp"
#include "cudapack/commands/own_julia_package.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/commands/requirements.hpp"
#include "cudapack/commands/sdist_sources.hpp"
#include "cudapack/commands/shipped_files.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/model/nvidia.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/git.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/plan/plan.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

void note_system_needs(const std::string& path, PackageInput& input) {
    visit_elf_file(path, [&](const ElfImage& image) {
        const DynamicInfo dynamic = image.dynamic();
        append_new(input.needed_sonames, dynamic.needed);
        append_new(input.symbol_versions, dynamic.versions);
    });
}

void gather_libraries(const Artifact& artifact, const std::string& packaged, bool is_wheel, PackageInput& input) {
    for (const auto& library : artifact.link.libraries) {
        const bool is_drivers = library.name == "cuda" || library.name.starts_with("nvidia-");
        if (library.from_toolkit || is_drivers || (is_wheel && find_nvidia_library(library.name) != nullptr)) continue;
        if (is_wheel && belongs_to_host(library)) {
            if (!has(input.needed_sonames, library.soname)) continue;
            // Many a Python has no libpython, so such a wheel is not for every system.
            if (!library.name.starts_with("python3")) append_new(input.hosts_sonames, {library.soname});
            append_new(input.hosts_requirements, {requirement_for(library, packaged)});
        } else if (has(artifact.link.run_path, parent_of(library.path))) {
            input.bundled[library.soname] = read_file(library.path);
            note_system_needs(library.path, input);
        }
    }
}

/// A process has one library of each name, so two packages that each brought a libhelper.so would both use the first.
void give_bundled_libraries_own_names(PackageInput& input) {
    Hasher hasher;
    hasher.field("package", input.project.name);
    for (const auto& [soname, content] : input.bundled) hasher.field(soname, content);
    const std::string mark = "-" + hasher.digest().hex().substr(0, 8);
    std::map<std::string, std::string> new_names;
    for (const auto& library : input.bundled) {
        const std::string& soname = library.first;
        new_names[soname] = std::string(soname).insert(std::min(soname.find(".so"), soname.size()), mark);
    }

    for (auto& [soname, content] : std::exchange(input.bundled, {}))
        input.bundled[new_names.at(soname)] = with_renamed_libraries(std::move(content), new_names, soname);
    for (auto& [path, content] : input.binaries) {
        if (path.ends_with(".so")) content = with_renamed_libraries(std::move(content), new_names, path);
    }
    const auto rename = [&](std::string& soname) {
        if (new_names.contains(soname)) soname = new_names.at(soname);
    };
    std::ranges::for_each(input.needed_sonames, rename);
    for (auto* artifacts : {&input.artifacts, &input.extensions}) {
        for (auto& artifact : *artifacts) {
            for (auto& library : artifact.link.libraries) rename(library.soname);
        }
    }
}

void gather_artifacts(const std::string& kind, const Workspace& workspace, const BuildRecord& record,
                      PackageInput& input) {
    for (auto& artifact : read_artifacts(workspace, record, kind == "wheel")) {
        const std::string packaged = packaged_library({.work_dir = workspace.work_dir}, artifact.name);
        for (const auto& [role, path] : artifact.files) {
            if (role == "static" && kind == "wheel") continue;
            if (role == "static" && kind == "crate" && artifact.sealed) {
                for (const auto& name : cargo_archive_names(artifact.cargo_name()))
                    input.binaries["lib/" + name] =
                        read_file(path_join(cargo_folder({.work_dir = workspace.work_dir}), name));
                continue;
            }
            if (role == "static" || path.starts_with("modules/"))
                input.binaries[path] = read_file(path_join(workspace.out_dir, path));
            if (role != "shared" && role != "extension") continue;
            input.binaries[path] = read_file(packaged);
            note_system_needs(packaged, input);
        }
        gather_libraries(artifact, packaged, kind == "wheel", input);
        (artifact.is_extension() ? input.extensions : input.artifacts).push_back(std::move(artifact));
    }
    // A tarball is a prefix, whose libraries its users link by their own names.
    if (kind != "tar" && !input.bundled.empty()) give_bundled_libraries_own_names(input);
    if (!input.artifacts.empty()) input.call_path = read_file(path_join(workspace.out_dir, call_path_file()));
}

/// The files that the package's own code lacks, by their paths in the wheel.
WheelParts parts_to_add(const PackageOptions& options, const PackageInput& input, const PythonLayout& layout) {
    WheelParts parts =
        options.editable ? editable_parts(input, layout.package, options.places) : wheel_parts(input, layout.package);
    if (layout.folder.empty()) {
        parts.files = wheel_package(input, options.places).files;
        std::erase_if(parts.files, [](const auto& file) { return contains(file.first, ".dist-info/"); });
        return parts;
    }
    for (const auto& artifact : input.artifacts) {
        const std::string own = path_join(layout.folder, artifact.name);
        if (!stamp_of(own + ".py").exists() && !stamp_of(own + "/__init__.py").exists()) continue;
        throw usage_error(input.project.find(artifact.name)->where,
                          "the bindings of `" + artifact.name + "` would take the place of the package's own " + own,
                          "rename the target, or that module");
    }
    return parts;
}

/// Writes what the backend must add to the project's own code, and says where.
std::string parts_for_backend(const PackageOptions& options, const PackageInput& input, const PythonLayout& layout,
                              const Workspace& workspace) {
    const Project& project = input.project;
    nlohmann::json answer = {{"root", workspace.root},
                             {"dist", absolute_path(workspace.packages_dir) + "/dist"},
                             {"kind", options.is_metadata_alone ? "metadata" : options.kind},
                             {"editable", options.editable},
                             {"label", options.label},
                             {"package", layout.package},
                             {"folder", layout.folder},
                             {"name", project.name},
                             {"version", project.version},
                             {"has_version", project.has_version},
                             {"description", project.description},
                             {"license", project.license},
                             {"has_metadata", layout.has_metadata},
                             {"requirements", input.requirements},
                             {"files", nlohmann::json::object()}};
    const auto ignored = options.editable ? std::nullopt : ignored_by_git();
    if (ignored) answer["ignored"] = *ignored;
    answer["licences"] = options.editable ? Strings() : without_private_files(licences_in("."), ignored);
    if (options.kind == "sdist") {
        for (const auto& path : sdist_sources(project, workspace, ignored)) answer["files"][path] = absolute_path(path);
    } else if (!options.is_metadata_alone) {
        const WheelParts parts = parts_to_add(options, input, layout);
        for (const auto& [path, content] : parts.files) {
            answer["files"][path] = path_join(options.parts_folder, path);
            write_file(path_join(options.parts_folder, path), content, path.ends_with(".so"));
        }
        answer["tag"] = parts.tag;
        answer["hooks"] = parts.pyinstaller_hooks;
    }
    return answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Package own_sources(const Project& project, const Workspace& workspace) {
    Package sources;
    for (const auto& path : sdist_sources(project, workspace, ignored_by_git())) {
        sources.files[path] = read_file(path);
        if (is_executable(path)) sources.programs.push_back(path);
    }
    // pip can build only what names a backend.
    const PythonLayout layout = python_layout(project);
    if (layout.uses_our_backend) return sources;
    for (auto& [path, content] : glue_for("python", project)) sources.files[path] = std::move(content);
    Strings required;
    for (const auto& requirement : layout.own_requirements) required.push_back(string_literal(requirement));
    if (!required.empty())
        sources.files["pyproject.toml"] += "\n[tool.cudapack]\ndependencies = [" + join(required, ", ") + "]\n";
    return sources;
}

Package make_package(const PackageOptions& options, PackageInput input, const Workspace& workspace) {
    const std::string& kind = options.kind;
    if (kind == "sdist") return source_package(input.project, own_sources(input.project, workspace));
    if (input.artifacts.empty() && (kind == "tar" || kind == "julia"))
        throw usage_error(workspace.manifest,
                          "`when` leaves out every library and module, so this package would be empty",
                          "switch one on with --set");
    const bool is_wheel = kind == "wheel";
    if (options.is_for_release && !is_wheel && kind != "tar")
        return {"part.tar.gz", kind == "crate" ? crate_part(input) : julia_part(input)};
    if (!options.editable && !options.is_metadata_alone) input.licences = project_licences();
    if (kind == "tar") return tar_package(input);
    if (is_wheel) {
        if (!options.label.empty()) input.project.version += "+" + options.label;
        return options.is_metadata_alone ? metadata_package(input) : wheel_package(input, options.places);
    }
    const auto own_julia = kind == "julia" ? read_own_julia_package() : std::nullopt;
    Package package = kind == "julia" ? julia_package(input, own_julia)
                                      : crate_package(input.project, read_own_crate(workspace),
                                                      {{.machine = input.machine, .files = crate_part(input)}});
    package.files.merge(input.licences);
    return package;
}

/// Its files by their paths in the output folder: one archive, or a folder.
FileSet placed_at(const std::string& path, const Package& package) {
    if (path.ends_with(".whl")) return {{path, zip_archive(package.files)}};
    if (path.ends_with(".tar.gz")) return {{path, tar_gz_archive(package.files, package.programs)}};
    FileSet placed;
    for (const auto& [name, content] : package.files) placed[path_join(path, name)] = content;
    return placed;
}

}  // namespace

std::optional<Strings> requirements_in_advance(const Workspace& workspace, const BuildOptions& options,
                                               Observer& observer) {
    FileTable files;
    if (python_layout(read_outline(workspace.manifest, files, options.request.settings)).fixed_requirements)
        return Strings();
    return foresee_requirements(configure_alone(workspace, options, observer));
}

std::string write_package(const PackageOptions& options, const BuildRequest& request, const Workspace& workspace,
                          const BuildRecord& record) {
    FileTable files;
    PackageInput input{.project = read_project(workspace, request, files), .machine = request.platform.machine};
    if (options.needs_build()) gather_artifacts(options.kind, workspace, record, input);
    if (options.kind == "wheel" || options.kind == "sdist") {
        const PythonLayout layout = python_layout(input.project);
        if (const auto error = options.editable ? std::nullopt : unlisted_requirements(input, layout)) {
            // Whoever builds a wheel for their own machine may have what it needs already.
            if (options.is_for_release) throw Error(*error);
            print_message(fmt::format("{}: warning: {}\n  help: {}\n", error->where, error->what(), error->help));
        }
        input.requirements = requirements_to_state(input, layout, options.promised, options.editable);
        if (!options.parts_folder.empty() && layout.is_mixed())
            return parts_for_backend(options, input, layout, workspace);
    }
    const std::string owner = input.project.name + (options.editable ? " editable " : " ") + options.kind;
    const Package package = make_package(options, std::move(input), workspace);
    if (options.is_metadata_alone) {
        std::string folder = path_join(options.parts_folder, package.name);
        for (const auto& [path, content] : placed_at(folder, package)) write_file(path, content);
        return folder;
    }
    // An editable wheel names this machine's folders, so it stays away from what is meant to be shipped.
    const std::string path = path_join(options.editable ? ".cudapack/editable" : "dist", package.name);
    publish_package(workspace.packages_dir, owner, placed_at(path, package));
    return path_join(absolute_path(workspace.packages_dir), path);
}

}  // namespace cudapack
