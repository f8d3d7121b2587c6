#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/packages.hpp"
#include "cudapack/emit/snippets.hpp"

namespace cudapack {
namespace {

/// The crate's build script reads it. Each line is a word and its value.
constexpr const char* needs_file = "needs.txt";

Strings needs_of_artifact(const Artifact& artifact) {
    Strings lines = {"target " + rust_module_name(artifact), "cfg cudapack_" + rust_module_name(artifact)};
    for (const auto& [name, holds] : artifact.provides) lines.push_back((holds ? "cfg " : "absent-cfg ") + name);
    for (const auto& [variable, path] : rust_variables(artifact))
        lines.push_back(fmt::format("file {}={}", variable, replace_all(path, "modules/", "lib/")));
    if (!artifact.is_library()) return lines;
    if (!artifact.sealed) {
        lines.push_back("link static=" + artifact.name);
        return lines;
    }
    lines.push_back("link static:+whole-archive=" + prefixed_library(artifact.cargo_name()));
    // As a `dylib`, this archive comes after all the crates, and so gives only the names that none of them has.
    lines.push_back("link dylib=" + plain_names_library(artifact.cargo_name()));
    return lines;
}

Strings values_in(const PrebuiltPart& part, const std::string& word) {
    Strings values;
    for (const auto& line : split(part.files.at(needs_file), "\n")) {
        if (line.starts_with(word + " ")) values.push_back(line.substr(word.size() + 1));
    }
    return values;
}

FileSet sys_crate_files(const Project& project, const std::vector<PrebuiltPart>& parts) {
    Strings targets;
    Strings main_targets;
    for (const auto& part : parts) {
        append_new(targets, values_in(part, "target"));
        append(main_targets, values_in(part, "main"));
    }
    TemplateData data = package_data(project);
    for (const auto& name : targets) {
        const bool is_main = has(main_targets, name);
        data.add("targets", TemplateData().set("name", name).set("NAME", upper(name)).when("is_main", is_main));
    }
    return {{"Cargo.toml", render_template("packages/Cargo.toml", data)},
            {"src/lib.rs", render_template("packages/lib.rs", data)}};
}

}  // namespace

FileSet crate_part(const PackageInput& input) {
    FileSet files;
    for (const auto& [path, content] : input.binaries) {
        if (!path.ends_with(".so")) files["lib/" + file_name(path)] = content;
    }
    for (const auto& [soname, content] : input.bundled) files["lib/" + soname] = content;
    Strings needs;
    for (const auto& artifact : input.artifacts) {
        require_kind(artifact, "static");
        const bool is_prefixed = artifact.is_library() && artifact.sealed;
        files[artifact.files.at("rust")] =
            is_prefixed ? prefixed_rust_binding(artifact) : rust_binding(artifact, "../lib");
        if (!artifact.group.empty())
            files[rust_bindings_path(artifact.group)] = rust_group_binding(input.artifacts, artifact.group, "../lib");
        files[artifact.files.at("header")] = c_header(artifact);
        append_new(needs, needs_of_artifact(artifact));
    }
    if (const Artifact* main = main_artifact(input)) needs.push_back("main " + main->name);
    for (const auto& name : cfg_names(input.project.left_out)) needs.push_back("absent-cfg " + name);
    for (const auto& [name, is_on] : input.project.switches) {
        if (!is_on) needs.push_back("lacks " + name);
    }
    for (const auto& library : combined_needs(input.artifacts).libraries)
        needs.push_back(library.path.empty() ? "link dylib=" + library.name : "shared " + library.soname);
    files[needs_file] = join(needs, "\n") + "\n";
    return files;
}

Package crate_package(const Project& project, const std::optional<OwnCrate>& own,
                      const std::vector<PrebuiltPart>& parts) {
    Package package =
        own ? Package{own->name, own->files} : Package{project.name + "-sys", sys_crate_files(project, parts)};
    TemplateData data = package_data(project);
    data.set("ARCHIVES", archives_variable(project)).when("has_own_script", own.has_value());
    for (const auto& part : parts) {
        data.add("builds", TemplateData()
                               .set("variant", string_literal(part.variant))
                               .set("machine", string_literal(part.machine))
                               .set("folder", string_literal(part.folder()))
                               .set("url", string_literal(part.url))
                               .set("sha256", string_literal(part.sha256)));
        for (const auto& [path, content] : part.files) {
            if (part.url.empty() || !path.starts_with("lib/"))
                package.files["prebuilt/" + part.folder() + "/" + path] = content;
        }
    }
    const std::string script = own ? own->build_script : "build.rs";
    if (own) {
        package.files[path_join(parent_of(script), "own_build.rs")] =
            own->files.at(script) + render_template("packages/own_build.rs", {});
    }
    package.files[script] = render_template("packages/build.rs", data);
    return package;
}

}  // namespace cudapack
