#include "cudapack/commands/own_crate.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/git.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

std::string build_script_of(const Value& package) {
    const Value* named = package.find("build");
    return named != nullptr && named->kind == Value::Kind::string ? normalized(named->text) : "build.rs";
}

std::optional<Value> own_cargo_manifest() {
    Value manifest = parse_document(try_read_file("Cargo.toml").value_or(""), "Cargo.toml");
    const Value* package = manifest.find("package");
    if (package == nullptr || !contains(try_read_file(build_script_of(*package)).value_or(""), "cudapack"))
        return std::nullopt;
    return manifest;
}

/// They have been applied, and would leave out the files that are added. Cargo wrote the text, so it is regular.
std::string without_file_filters(std::string text) {
    for (const std::string_view opening : {"\ninclude = [", "\nexclude = ["}) {
        const size_t start = text.find(opening);
        if (start < text.find("\n[", text.find("[package]"))) text.erase(start, text.find("]\n", start) + 1 - start);
    }
    return text;
}

/// Cargo would refuse to go on while there are any, since they may be secrets. New code is taken all the same.
Strings untracked_files() {
    if (!ignored_by_git()) return {};
    Strings paths =
        split(run_git({"ls-files", "-z", "--others", "--exclude-standard"}).output, std::string_view("\0", 1));
    std::erase_if(paths, [](const std::string& path) {
        return path.ends_with(".rs") || path == "Cargo.toml" || path == "Cargo.lock";
    });
    return paths;
}

}  // namespace

std::optional<OwnCrate> read_own_crate(const Workspace& workspace) {
    if (!own_cargo_manifest()) return std::nullopt;
    const std::string cargo = find_program("cargo", env("PATH"));
    if (cargo.empty()) throw failure("packaging this crate needs cargo, which is not on the PATH", "install Rust");
    const TemporaryFolder scratch;
    const ProcessResult packaged = run_process({{cargo, "package", "--quiet", "--no-verify", "--allow-dirty",
                                                 "--manifest-path", "Cargo.toml", "--target-dir", scratch.path()},
                                                whole_environment()});
    if (!packaged.ok()) throw failure("`cargo package` failed\n" + packaged.output, {}, "Cargo.toml");
    const std::string unpacked = scratch.path() + "/unpacked";
    make_folders(unpacked);
    for (const auto& entry : list_folder(scratch.path() + "/package")) {
        if (entry.name.ends_with(".crate"))
            unpack_archive(read_file(scratch.path() + "/package/" + entry.name), unpacked);
    }

    const std::string root = path_join(unpacked, list_folder(unpacked).at(0).name);
    const Strings outputs = published_files(workspace.packages_dir);
    OwnCrate crate;
    for (const auto& file : files_below(root)) {
        const std::string path = relative_to(file, root);
        const bool is_cargos = path == "Cargo.toml.orig" || path == ".cargo_vcs_info.json";
        const bool is_output =
            has(outputs, path) || (workspace.packages_dir != "." && is_within(path, workspace.packages_dir));
        if (!is_cargos && !is_output) crate.files[path] = read_file(file);
    }
    Strings left_out = untracked_files();
    std::erase_if(left_out, [&](const std::string& path) { return crate.files.erase(path) == 0; });
    if (!left_out.empty())
        print_message("warning: the crate leaves out what git does not track: " + listed(left_out) + "\n");
    crate.files["Cargo.toml"] = without_file_filters(crate.files.at("Cargo.toml"));
    const Value manifest = parse_document(crate.files.at("Cargo.toml"), "Cargo.toml");
    crate.name = manifest.find("package")->find("name")->text;
    crate.build_script = build_script_of(*manifest.find("package"));
    if (!crate.files.contains(crate.build_script))
        throw failure("`cargo package` leaves out " + crate.build_script, "add it to `include`", "Cargo.toml");
    return crate;
}

Strings default_features_of_own_crate() {
    const auto manifest = own_cargo_manifest();
    const Value* features = manifest ? manifest->find("features") : nullptr;
    if (features == nullptr) return {};
    Strings names = {"default"};
    for (size_t next = 0; next < names.size(); ++next) {
        const Value* implied = features->find(names[next]);
        if (implied == nullptr) continue;
        for (const auto& item : implied->items) append_new(names, {item.text});
    }
    for (auto& name : names) name = upper(replace_all(name, "-", "_"));
    return names;
}

}  // namespace cudapack
