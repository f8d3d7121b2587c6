#include "cudapack/emit/packages.hpp"

#include <fmt/core.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"

namespace cudapack {

TemplateData package_data(const Project& project) {
    TemplateData data;
    data.set("package", project.name).set("version", project.version).set("VARIANT", variant_variable(project));
    data.set("description",
             string_literal(project.description.empty() ? "Bindings to " + project.name : project.description));
    return data.set("license", string_literal(project.license)).when("licensed", !project.license.empty());
}

void require_kind(const Artifact& artifact, const std::string& kind) {
    if (!artifact.is_library() || artifact.files.contains(kind)) return;
    throw usage_error({}, "this package needs `" + artifact.name + "` as a " + kind + " library",
                      "add \"" + kind + "\" to its `kind`");
}

std::string variant_variable(const Project& project) { return upper(import_name(project)) + "_VARIANT"; }

std::string archives_variable(const Project& project) { return upper(import_name(project)) + "_ARCHIVES"; }

const Artifact* main_artifact(const PackageInput& input) {
    // What `when` leaves out counts, or a name would move when an option changes.
    const bool is_alone =
        input.artifacts.size() == 1 && std::ranges::none_of(input.project.left_out, &Target::has_bindings);
    for (const auto& artifact : input.artifacts) {
        if (!artifact.group.empty()) continue;
        if (is_alone || artifact.name == import_name(input.project)) return &artifact;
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

Package tar_package(const PackageInput& input) {
    const std::string prefix = fmt::format("{}-{}", input.project.name, input.project.version);
    FileSet files = input.binaries;
    files.merge(FileSet(input.licences));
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
