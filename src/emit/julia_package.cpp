#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/emit/packages.hpp"

namespace cudapack {
namespace {

constexpr const char* cuda_file = "cuda.txt";

std::string git_object_id(const std::string& type, const std::string& content) {
    return sha1(fmt::format("{} {}", type, content.size()) + '\0' + content);
}

/// Raw bytes. The modes are those that `tar_gz_archive` writes.
std::string git_tree_id(const FileSet& files) {
    std::map<std::string, FileSet> folders;
    std::map<std::string, std::string> entries;  // git sorts a folder as if its name ended with a slash
    for (const auto& [path, content] : files) {
        if (const size_t slash = path.find('/'); slash != std::string::npos) {
            folders[path.substr(0, slash)][path.substr(slash + 1)] = content;
        } else {
            entries[path] =
                (path.ends_with(".so") ? "100755 " : "100644 ") + path + '\0' + git_object_id("blob", content);
        }
    }
    for (const auto& [name, inside] : folders) entries[name + "/"] = "40000 " + name + '\0' + git_tree_id(inside);
    std::string tree;
    for (const auto& entry : entries) tree += entry.second;
    return git_object_id("tree", tree);
}

/// All but the bindings and the binaries. `bindings` is the Julia code that gives the former's folder.
Package julia_frame(const std::string& name, const TemplateData& data, const std::optional<OwnJuliaPackage>& own,
                    std::string_view bindings) {
    const std::string main = "src/" + name + ".jl";
    if (!own) {
        return {name,
                {{main, render_template("packages/package.jl", data)},
                 {"Project.toml", render_template("packages/Project.toml", data)}}};
    }
    Package package{name, own->files};
    package.files[main] = replace_all(own->files.at(main), julia_bindings_folder, bindings);
    return package;
}

/// Choosing an artifact needs the standard library's package for that, and Julia 1.7.
std::string with_artifacts_dependency(std::string project_file) {
    project_file = replace_all(replace_all(project_file, "\r\n", "\n"), "\njulia = \"1.6\"\n", "\njulia = \"1.7\"\n");
    const std::string uuid = "56f22d72-fd6d-98f1-02f0-08ddc0907c33";
    if (contains(project_file, uuid)) return project_file;
    if (!contains(project_file, "\n[deps]")) project_file += "\n[deps]\n";
    const size_t line_end = std::min(project_file.find('\n', project_file.find("\n[deps]") + 1), project_file.size());
    return project_file.insert(line_end, "\nArtifacts = \"" + uuid + "\"");
}

/// The same for every build of a package.
std::string julia_uuid(const std::string& name) {
    std::string hex = to_hex(sha256("cudapack " + name));
    hex[12] = '8';  // the version for UUIDs of one's own making
    hex[16] = '8';
    return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                       hex.substr(20, 12));
}

}  // namespace

TemplateData julia_package_data(const Project& project, const std::string& name, std::string_view bindings) {
    TemplateData data = package_data(project);
    data.set("Package", name).set("uuid", julia_uuid(name)).set("bindings", std::string(bindings));
    const auto usable = project.targets_with_bindings();
    for (const auto& target : usable) {
        if ((usable.size() == 1 && target.group.empty()) || camel_case(target.name) == name)
            data.when("has_main", true).set("main", target.name);
    }
    return data;
}

Package julia_package(const PackageInput& input, const std::optional<OwnJuliaPackage>& own) {
    const std::string name = own ? own->name : camel_case(input.project.name);
    constexpr std::string_view bindings = R"(Base.joinpath(@__DIR__, "bindings"))";
    Package package = julia_frame(name, julia_package_data(input.project, name, bindings), own, bindings);
    for (auto& [file, content] : loadable_files(input)) package.files["lib/" + file] = std::move(content);
    for (const auto& artifact : input.artifacts)
        package.files["src/bindings/" + artifact.name + ".jl"] = julia_binding(artifact, "../../lib");
    return package;
}

FileSet julia_part(const PackageInput& input) {
    FileSet files = {{cuda_file, "none"}};
    for (auto& [file, content] : loadable_files(input)) files["lib/" + file] = std::move(content);
    for (const auto& artifact : input.artifacts) {
        files["bindings/" + artifact.name + ".jl"] = julia_binding(artifact, "");
        if (artifact.uses_runtime || artifact.is_module() ||
            std::ranges::any_of(artifact.link.libraries, &NeededLibrary::from_toolkit))
            files[cuda_file] = artifact.cuda.substr(0, artifact.cuda.rfind('.'));
    }
    return files;
}

Package julia_package_with_artifacts(const Project& project, const std::optional<OwnJuliaPackage>& own,
                                     const std::vector<PrebuiltPart>& parts) {
    const std::string name = own ? own->name : camel_case(project.name);
    constexpr std::string_view bindings = R"(Base.joinpath(@__DIR__, include("choice.jl").BINDINGS))";
    TemplateData data = julia_package_data(project, name, bindings);
    Package package = julia_frame(name, data, own, bindings);
    for (const std::string taken : {"Artifacts.toml", "JuliaArtifacts.toml", "src/choice.jl"}) {
        if (package.files.contains(taken))
            throw usage_error(taken, "cudapack cannot add its artifact to a package that has this file",
                              "release the bindings from a folder of their own, and depend on that package");
    }
    package.files["Project.toml"] = with_artifacts_dependency(package.files.at("Project.toml"));
    for (const auto& part : parts) {
        data.add("builds", TemplateData()
                               .set("machine", part.machine)
                               .set("cuda", part.files.at(cuda_file))
                               .set("variant", part.variant.empty() ? "default" : part.variant)
                               .set("tree", to_hex(git_tree_id(part.files)))
                               .set("url", string_literal(part.url))
                               .set("sha256", part.sha256));
        const std::string folder =
            fmt::format("src/{}-{}/", part.variant.empty() ? "default" : part.variant, part.machine);
        for (const auto& [path, content] : part.files) {
            if (path.starts_with("bindings/")) package.files[folder + relative_to(path, "bindings")] = content;
        }
    }
    package.files["src/choice.jl"] = render_template("packages/choice.jl", data);
    package.files[".pkg/select_artifacts.jl"] = render_template("packages/select_artifacts.jl", data);
    package.files["Artifacts.toml"] = render_template("packages/Artifacts.toml", data);
    return package;
}

}  // namespace cudapack
