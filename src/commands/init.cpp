#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/version.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/emit/packages.hpp"
#include "cudapack/import/draft.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/manifest/release.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

Strings find_sources(const std::vector<Language>& languages) {
    FileTable files;
    Strings sources = files_below(".", [&](const std::string& folder) {
        return !file_name(folder).starts_with('.') && !is_generated_folder(folder, files);
    });
    std::erase_if(sources, [&](const std::string& path) {
        return !has(languages, language_of(path)) || file_name(path).starts_with('.');
    });
    Strings of_the_library = sources;
    std::erase_if(of_the_library, [](const std::string& path) {
        return has(Strings{"test", "tests", "example", "examples", "bench", "benches", "benchmarks", "samples"},
                   path.substr(0, path.find('/')));
    });
    return of_the_library.empty() ? sources : of_the_library;
}

std::string name_from_folder() {
    std::string name = lower(to_identifier(file_name(current_folder()))).substr(0, 60);
    if (name.starts_with('_') || hides_system_library(name))
        name = "kernels" + (name.starts_with('_') ? name : "_" + name);
    while (name.ends_with('_')) name.pop_back();
    return name;
}

std::string first_manifest() {
    const Strings sources = find_sources({Language::cuda});
    if (sources.empty())
        throw usage_error({}, "there is no .cu file in or below this folder", "write one first, such as src/kernel.cu");
    Strings patterns;
    for (const auto& path : sources) {
        const std::string top = escape_glob(path.substr(0, path.find('/')));
        append_new(patterns, {string_literal(contains(path, "/") ? top + "/**/*.cu" : top)});
    }
    const std::string name = name_from_folder();
    return render_template("init/cudapack.toml",
                           TemplateData()
                               .set("package", name)
                               .set("name", name)
                               .set("sources", join(patterns, ", "))
                               .set("section", has_kernels_alone(sources, {"include"}) ? "module" : "library")
                               .when("has_include", stamp_of("include").is_folder()));
}

FileSet glue_for(const std::string& ecosystem, const Project& project) {
    const std::string julia_name = camel_case(project.name);
    TemplateData data;
    data.set("package", project.name)
        .set("version", project.version)
        .set("Package", julia_name)
        .set("uuid", julia_uuid(julia_name));
    data.set("module", replace_all(project.name, "-", "_"));
    auto usable = project.targets;
    append(usable, project.left_out);
    std::erase_if(usable, std::not_fn(&Target::has_bindings));
    for (const auto& target : usable) {
        const auto item = TemplateData().set("name", target.name).set("NAME", upper(target.name));
        data.add("targets", item);
        if (usable.size() == 1 || camel_case(target.name) == julia_name) {
            data.when("has_main", true).set("main", target.name);
        } else {
            data.add("others", item);
        }
    }
    const auto rendered = [&](const std::string& name) { return render_template(name, data); };
    if (ecosystem == "python")
        return {{"pyproject.toml", rendered("init/pyproject.toml")},
                {"cudapack_backend.py", rendered("init/cudapack_backend.py")}};
    if (ecosystem == "julia") {
        return {{"Project.toml", rendered("packages/Project.toml")},
                {"deps/build.jl", rendered("init/build.jl")},
                {"src/" + julia_name + ".jl", rendered("init/package.jl")}};
    }
    return {{"Cargo.toml", rendered("init/Cargo.toml")},
            {"build.rs", rendered("init/build.rs")},
            {"src/lib.rs", rendered("init/lib.rs")}};
}

bool is_taken(const std::string& path) { return stamp_of(path).exists() || is_symlink(path); }

}  // namespace

void init_workflow() {
    const Workspace workspace = enter_workspace({});
    read_release(workspace.manifest);
    // GitHub reads only the workflows at the top of a repository.
    std::string top = workspace.root;
    while (top != "/" && !stamp_of(top + "/.git").exists()) top = parent_of(top);
    if (top == "/") top = workspace.root;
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
        const std::string manifest = draft_manifest(name_from_folder(), build);
        write_file("cudapack.toml", manifest);
        fmt::print("wrote cudapack.toml, for {} compile commands\nnot carried over:\n  {}\n", build.files.size(),
                   join(build.not_carried, "\n  "));
    } else if (!has_one) {
        write_file("cudapack.toml", first_manifest());
        fmt::print("wrote cudapack.toml\n");
        // These may as well be programs or extension modules that use the library.
        if (const Strings others = find_sources({Language::c, Language::cxx}); !others.empty()) {
            fmt::print("left out {}{}; add to `sources` those that belong to the library\n", others[0],
                       others.size() > 1 ? fmt::format(" and {} more C or C++ files", others.size() - 1) : "");
        }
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
    for (const auto& [path, content] :
         glue_for(ecosystem, read_outline(file_name(find_manifest(current_folder())), files))) {
        if (!is_taken(path)) {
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
