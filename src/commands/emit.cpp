#include "cudapack/base/path.hpp"
#include "cudapack/commands/cmake.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/configure/archs.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/snippets.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/plan/plan.hpp"
#include "cudapack/steps/output_folder.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {
namespace {

/// A crate keeps the tools that it was built with when the PATH changes, as it does with cc-rs. Cargo can only compare
/// a variable's whole text, and editors and terminals seldom agree on that of the PATH.
Strings cargo_variables() {
    Strings variables = discovery_variables();
    std::erase(variables, "PATH");
    return variables;
}

bool build_script_may_write_rust() {
    const std::string script = try_read_file(path_join(env("CARGO_MANIFEST_DIR"), "build.rs")).value_or("");
    return contains(replace_all(script, "build.rs", ""), ".rs\"");
}

/// Whether building, or any use of git, may change something below the folder. Watching it would rerun the script.
bool changes_by_itself(const std::string& folder, bool script_writes_rust) {
    if (stamp_of(folder + "/Cargo.toml").exists() || stamp_of(folder + "/.git").exists()) return true;
    return script_writes_rust &&
           std::ranges::any_of(files_below(folder), [](const auto& path) { return path.ends_with(".rs"); });
}

/// Cargo compares times, reruns for ever on a path that is absent, and watches a folder with all that is below it.
CargoWatch cargo_watch(const Workspace& workspace, const BuildRecord& record) {
    const std::string out_dir = workspace.absolute_out_dir();
    CargoWatch watch{watched_paths(workspace, record), cargo_variables()};
    append_new(watch.variables, arch_variables());
    append_new(watch.variables, record.variables);
    const bool script_writes_rust = build_script_may_write_rust();
    // A new header could shadow an old one.
    for (const auto& entry : record.files.absent_by_folder) {
        const std::string& folder = entry.first;
        if (!stamp_of(folder).is_folder()) continue;
        if (folder.starts_with('/') && nearest_folder_with("Cargo.toml", folder).empty()) continue;
        if (is_within(out_dir, real_path(folder)) || is_within(real_path(folder), out_dir)) continue;
        if (!changes_by_itself(folder, script_writes_rust)) watch.paths.push_back(workspace.absolute(folder));
    }
    if (!record.is_complete) watch.paths.push_back(private_folder(out_dir) + "/always-rerun");
    sort_unique(watch.paths);
    return watch;
}

/// Of the crate whose build script is running.
CrateUse use_of_crate() {
    const std::string folder = env("CARGO_MANIFEST_DIR");
    const std::string path = path_join(folder, "Cargo.toml");
    const auto text = folder.empty() ? std::nullopt : try_read_file(path);
    if (!text) return CrateUse::dependency;
    Value manifest;
    try {
        manifest = parse_document(*text, path);
    } catch (const Error&) {
        return CrateUse::dependency;  // Cargo reads a newer TOML, and this serves any crate
    }
    const Value* library = manifest.find("lib");
    if (library == nullptr && !stamp_of(path_join(folder, "src/lib.rs")).exists()) return CrateUse::linked_by_rustc;
    const Value* types = library == nullptr ? nullptr : library->find("crate-type");
    if (types == nullptr) return CrateUse::dependency;
    if (std::ranges::count(types->items, "staticlib", &Value::text) != 0) return CrateUse::archive;
    const bool is_only_for_c = types->items.size() == 1 && types->items[0].text == "cdylib";
    return is_only_for_c ? CrateUse::linked_by_rustc : CrateUse::dependency;
}

void link_runtime_libraries(const LinkNeeds& needs, const std::string& folder) {
    for (const auto& library : needs.libraries) {
        if (has(needs.run_path, parent_of(library.path))) make_symlink(library.path, path_join(folder, library.soname));
    }
}

}  // namespace

void adopt_cargo_settings(BuildOptions& options) {
    if (env("OUT_DIR").empty()) return;
    for (const auto& entry : whole_environment()) {
        if (entry.starts_with("CARGO_FEATURE_"))
            options.request.settings.features.emplace_back(between(entry, "CARGO_FEATURE_", "="));
    }
    sort_unique(options.request.settings.features);
    if (!env("TARGET").empty() && env("DOCS_RS").empty())
        options.request.platform = platform_named(env("TARGET"), "Cargo's target");
    options.request.fetching.offline = options.request.fetching.offline || env("CARGO_NET_OFFLINE") == "true";
    if (options.out_dir.empty()) options.out_dir = path_join(env("OUT_DIR"), "cudapack");
    if (options.profile.empty() && env("OPT_LEVEL") == "0") options.profile = "debug";
}

std::optional<std::string> cargo_lines_without_build(const BuildOptions& options, bool is_optional) {
    FileTable files;
    const bool is_for_docs = !env("OUT_DIR").empty() && !env("DOCS_RS").empty();
    if (!is_for_docs && (!is_optional || !toolkit_candidates(files).empty())) return std::nullopt;
    const Workspace workspace = enter_workspace(options);
    const Project project = read_outline(workspace.manifest, files, options.request.settings);
    Strings names = cfg_names(project.targets);
    append(names, cfg_names(project.left_out));
    return cargo_snippet_without_artifacts(
        names, is_for_docs ? "" : "no CUDA toolkit was found, so this crate is built without its CUDA code",
        {{path_join(workspace.root, workspace.manifest)}, discovery_variables()});
}

std::string emit_snippet(const std::string& format, const Workspace& workspace, const BuildRecord& record) {
    const auto artifacts = read_artifacts(workspace, record, format == "python");
    if (format == "cmake") {
        write_files_for_cmake(workspace, record, artifacts);
        return {};
    }
    const std::string out_dir = workspace.absolute_out_dir();
    if (format == "setuptools") return setuptools_snippet(artifacts, out_dir);
    if (format == "python") return python_snippet(artifacts, out_dir);
    if (format == "julia") return julia_snippet(artifacts, out_dir);
    if (format == "flags") return flags_snippet(artifacts, out_dir);
    link_runtime_libraries(combined_needs(artifacts), cargo_runtime_folder(out_dir));
    const CargoPlaces places{out_dir, absolute_path(cargo_folder({.work_dir = workspace.work_dir})), use_of_crate(),
                             workspace.root};
    for (const auto& artifact : artifacts) {
        if (!artifact.files.contains("static") || !artifact.sealed) continue;
        update_file(path_join(places.prefixed_dir, file_name(artifact.files.at("rust"))),
                    prefixed_rust_binding(artifact));
        // Code with `#[link(name = "NAME")]` must get the plain names, and not a second copy of the library.
        make_symlink(Platform::archive_name(plain_names_library(artifact.cargo_name())),
                     path_join(places.prefixed_dir, Platform::archive_name(artifact.name)));
    }
    return cargo_snippet(artifacts, places, cargo_watch(workspace, record)) +
           cargo_snippet_without_artifacts(record.absent_cfgs, {}, {});
}

}  // namespace cudapack
