#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/version.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/emit/packages.hpp"
#include "cudapack/import/draft.hpp"
#include "cudapack/import/first_manifest.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/manifest/release.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {

FileSet glue_for(const std::string& ecosystem, const Project& project) {
    if (ecosystem == "julia") {
        const std::string name = julia_package_name().empty() ? camel_case(project.name) : julia_package_name();
        const TemplateData data = julia_package_data(project, name, julia_bindings_folder).when("is_users", true);
        return {{"Project.toml", render_template("packages/Project.toml", data)},
                {"deps/build.jl", render_template("init/build.jl", data)},
                {"src/" + name + ".jl", render_template("packages/package.jl", data)}};
    }
    TemplateData data;
    data.set("package", project.name).set("version", project.version);
    data.when("described", !project.description.empty()).set("description", string_literal(project.description));
    data.when("licensed", !project.license.empty()).set("license", string_literal(project.license));
    data.set("module", replace_all(project.name, "-", "_"));
    Strings needed;
    for (const auto& dependency : project.dependencies) {
        if (dependency.source == Dependency::Source::python && !contains(dependency.address, "."))
            needed.push_back(string_literal(dependency.address));
    }
    data.set("requires", join(needed, ", "));
    const auto usable = project.targets_with_bindings();
    for (const auto& target : usable)
        data.add("targets", TemplateData().set("name", target.name).set("NAME", upper(target.name)));
    const auto rendered = [&](const std::string& name) { return render_template(name, data); };
    if (ecosystem == "python")
        return {{"pyproject.toml", rendered("init/pyproject.toml")},
                {"cudapack_backend.py", rendered("init/cudapack_backend.py")}};
    return {{"Cargo.toml", rendered("init/Cargo.toml")},
            {"build.rs", rendered("init/build.rs")},
            {"src/lib.rs", rendered("init/lib.rs")}};
}

namespace {

bool is_taken(const std::string& path) { return stamp_of(path).exists() || is_symlink(path); }

}  // namespace

void init_workflow() {
    const Workspace workspace = enter_workspace({});
    read_release(workspace.manifest);
    // GitHub reads only the workflows at the top of a repository.
    std::string top = nearest_folder_with(".git", workspace.root);
    if (top.empty()) top = workspace.root;
    const std::string folder = top == workspace.root ? "." : relative_to(workspace.root, top);
    if (folder.find_first_of("$*?[!") != std::string::npos)
        throw usage_error(workspace.root, "GitHub would take this folder's name for a pattern or an expression",
                          "rename it");
    const std::string path = relative_to(top + "/.github/workflows/release.yml", workspace.root);
    const std::string content =
        render_template("init/release.yml",
                        TemplateData().set("version", std::string(version())).set("folder", string_literal(folder)));
    if (is_taken(path) && try_read_file(path) != content)
        throw usage_error(path, "there is such a workflow already", "move it away first");
    write_file(path, content);
    fmt::print("wrote {}\n", path);
}

void init_project(const std::string& ecosystem, const std::string& database) {
    const bool has_one = is_taken("cudapack.toml") || is_taken("cudapack.json");
    if (!database.empty()) {
        if (has_one) throw usage_error({}, "this folder already has a manifest", "move it away first");
        ImportedBuild build = read_compile_commands(database);
        const OuterProject project = read_outer_project(ecosystem);
        const std::string manifest = draft_manifest(project, build);
        write_file("cudapack.toml", manifest);
        fmt::print("wrote cudapack.toml, for {} compile commands\nnot carried over:\n  {}\n", build.files.size(),
                   join(build.not_carried, "\n  "));
        for (const auto& note : project.notes) fmt::print("{}\n", note);
    } else if (!has_one) {
        const FirstManifest manifest = first_manifest(read_outer_project(ecosystem), ecosystem);
        write_file("cudapack.toml", manifest.text);
        fmt::print("wrote cudapack.toml\n");
        for (const auto& note : manifest.notes) fmt::print("{}\n", note);
        if (ecosystem.empty() && contains(manifest.text, "\n[extension."))
            fmt::print("to let pip build it, run `cudapack init --for python`\n");
    } else if (ecosystem.empty() && is_taken(".clangd")) {
        throw usage_error({}, "this folder already has a manifest",
                          "`cudapack init --for cargo|python|julia` adds the glue for one of those");
    }
    if (!is_taken(".clangd")) {
        write_file(".clangd", render_template("init/clangd", {}));
        fmt::print("wrote .clangd\n");
    }
    if (ecosystem.empty()) return;
    FileTable files;
    // A library beside a program would change what the crate is.
    const bool has_own_code = is_taken("Cargo.toml") && is_taken("src/main.rs") && !is_taken("src/lib.rs");
    for (const auto& [path, content] :
         glue_for(ecosystem, read_outline(file_name(find_manifest(current_folder())), files))) {
        if (path == "src/lib.rs" && has_own_code) {
            fmt::print("kept src/main.rs; these lines give it the bindings:\n\n{}\n", content);
        } else if (!is_taken(path)) {
            write_file(path, content);
            fmt::print("wrote {}\n", path);
        } else if (try_read_file(path) == content || path == "Cargo.toml" || path == "Project.toml") {
            fmt::print("kept {}\n", path);
        } else {
            fmt::print("kept {}; it needs these lines:\n\n{}\n", path, content);
        }
    }
}

}  // namespace cudapack
