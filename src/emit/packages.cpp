#include "cudapack/emit/packages.hpp"

#include <fmt/core.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/emit/snippets.hpp"

namespace cudapack {
namespace {

TemplateData package_data(const PackageInput& input) {
    const Project& project = input.project;
    TemplateData data;
    data.set("package", project.name).set("version", project.version).set("machine", input.machine);
    data.set("description",
             string_literal(project.description.empty() ? "Bindings to " + project.name : project.description));
    return data.set("license", string_literal(project.license)).when("licensed", !project.license.empty());
}

void require_kind(const Artifact& artifact, const std::string& kind) {
    if (!artifact.is_library() || artifact.files.contains(kind)) return;
    throw usage_error({}, "this package needs `" + artifact.name + "` as a " + kind + " library",
                      "add \"" + kind + "\" to its `kind`");
}

}  // namespace

const Artifact* main_artifact(const PackageInput& input) {
    for (const auto& artifact : input.artifacts) {
        if (input.artifacts.size() == 1 || artifact.name == replace_all(input.project.name, "-", "_")) return &artifact;
    }
    return nullptr;
}

FileSet loadable_files(const PackageInput& input) {
    for (const auto& artifact : input.artifacts) require_kind(artifact, "shared");
    FileSet files = input.bundled;
    for (const auto& [path, content] : input.binaries) {
        if (!path.ends_with(".a") && !path.starts_with("python/")) files[file_name(path)] = content;
    }
    return files;
}

std::string julia_uuid(const std::string& name) {
    std::string hex = to_hex(sha256("cudapack " + name));
    hex[12] = '8';  // the version for UUIDs of one's own making
    hex[16] = '8';
    return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                       hex.substr(20, 12));
}

Package crate_package(const PackageInput& input) {
    Package package{input.project.name + "-sys"};
    TemplateData data = package_data(input);
    for (const auto& [path, content] : input.binaries) {
        if (!path.ends_with(".so")) package.files["lib/" + file_name(path)] = content;
    }
    for (const auto& [soname, content] : input.bundled) package.files["lib/" + soname] = content;
    for (const auto& artifact : input.artifacts) {
        require_kind(artifact, "static");
        package.files["src/" + artifact.name + "_bindings.rs"] =
            artifact.is_library() ? prefixed_rust_binding(artifact) : rust_binding(artifact, "../lib");
        package.files["include/" + artifact.name + ".h"] = c_header(artifact);
        data.add("targets", TemplateData()
                                .set("name", artifact.name)
                                .set("prefixed", prefixed_library(artifact.name))
                                .set("plain_names", plain_names_library(artifact.name))
                                .when("is_library", artifact.is_library())
                                .when("is_main", &artifact == main_artifact(input)));
    }
    for (const auto& library : combined_needs(input.artifacts).libraries) {
        data.add(library.path.empty() ? "system_libraries" : "shared_libraries",
                 TemplateData().set("library", string_literal(library.path.empty() ? library.name : library.soname)));
    }
    package.files["Cargo.toml"] = render_template("packages/Cargo.toml", data);
    package.files["build.rs"] = render_template("packages/build.rs", data);
    package.files["src/lib.rs"] = render_template("packages/lib.rs", data);
    return package;
}

Package julia_package(const PackageInput& input) {
    const std::string name = camel_case(input.project.name);
    Package package{name};
    for (auto& [file, content] : loadable_files(input)) package.files["lib/" + file] = std::move(content);
    TemplateData data = package_data(input);
    data.set("Package", name).set("uuid", julia_uuid(name));
    // The main target's module is the package, and the others stand inside it.
    std::string module = "module " + name + "\n\nend\n";
    std::string includes;
    for (const auto& artifact : input.artifacts) {
        if (camel_case(artifact.name) == name || input.artifacts.size() == 1) {
            module = replace_all(julia_binding(artifact, "../lib"), "\nmodule " + camel_case(artifact.name) + "\n",
                                 "\nmodule " + name + "\n");
        } else {
            package.files["src/targets/" + artifact.name + ".jl"] = julia_binding(artifact, "../../lib");
            includes += "include(\"targets/" + artifact.name + ".jl\")\n\n";
        }
    }
    package.files["src/" + name + ".jl"] = module.insert(module.rfind("end"), includes);
    package.files["Project.toml"] = render_template("packages/Project.toml", data);
    return package;
}

Package tar_package(const PackageInput& input) {
    const std::string prefix = fmt::format("{}-{}", input.project.name, input.project.version);
    FileSet files = input.binaries;
    files[call_path_file()] = input.call_path;
    for (const auto& [soname, content] : input.bundled) files["lib/" + soname] = content;
    for (Artifact artifact : input.artifacts) {
        // No path of this machine: wherever the prefix goes, libraries are found by their sonames.
        artifact.link.run_path.clear();
        for (auto& library : artifact.link.libraries) library.path = library.path.empty() ? "" : library.soname;
        files.merge(describe_artifact(artifact));
    }
    Package package{fmt::format("{}-linux-{}.tar.gz", prefix, input.machine)};
    for (auto& [path, content] : files) package.files[path_join(prefix, path)] = std::move(content);
    return package;
}

}  // namespace cudapack
