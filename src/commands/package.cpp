#include <nlohmann/json.hpp>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/sonames.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/commands/editable.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/commands/sdist_sources.hpp"
#include "cudapack/model/nvidia.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/git.hpp"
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
            append_new(input.requirements, {requirement_for(library, packaged)});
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

PackageInput gather_package_input(const std::string& kind, Project project, const Workspace& workspace,
                                  const BuildRecord& record) {
    PackageInput input{.project = std::move(project)};
    for (auto& artifact : read_artifacts(workspace, record, kind == "wheel")) {
        const std::string packaged = packaged_library({.work_dir = workspace.work_dir}, artifact.name);
        for (const auto& [role, path] : artifact.files) {
            if (role == "static" && kind == "wheel") continue;
            if (role == "static" && kind == "crate") {
                for (const auto& name : cargo_archive_names(artifact.name))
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
        input.machine = artifact.platform().machine;
        (artifact.is_extension() ? input.extensions : input.artifacts).push_back(std::move(artifact));
    }
    // A tarball is a prefix, whose libraries its users link by their own names.
    if (kind != "tar" && !input.bundled.empty()) give_bundled_libraries_own_names(input);
    if (!input.artifacts.empty()) input.call_path = read_file(path_join(workspace.out_dir, call_path_file()));
    return input;
}

/// Writes what the backend must add to the project's own code, and says where.
std::string parts_for_backend(const PackageOptions& options, const Project& project, const PythonLayout& layout,
                              const Workspace& workspace, const BuildRecord& record) {
    nlohmann::json answer = {{"root", workspace.root},
                             {"dist", absolute_path(workspace.packages_dir) + "/dist"},
                             {"kind", options.kind},
                             {"editable", options.editable},
                             {"package", layout.package},
                             {"folder", layout.folder},
                             {"name", project.name},
                             {"version", project.version},
                             {"has_version", project.has_version},
                             {"description", project.description},
                             {"license", project.license},
                             {"files", nlohmann::json::object()}};
    answer["has_metadata"] = layout.has_metadata;
    if (const auto ignored = options.editable ? std::nullopt : ignored_by_git()) answer["ignored"] = *ignored;
    if (options.kind == "sdist") {
        for (const auto& source : sdist_sources(project, workspace, record))
            answer["files"][source.first] = absolute_path(source.first);
        return answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
    const PackageInput input = gather_package_input(options.kind, project, workspace, record);
    WheelParts parts =
        options.editable ? editable_parts(input, layout.package, options.places) : wheel_parts(input, layout.package);
    if (layout.folder.empty()) {
        parts.files = wheel_package(input, options.places).files;
        std::erase_if(parts.files, [](const auto& file) { return contains(file.first, ".dist-info/"); });
    }
    for (const auto& artifact : layout.folder.empty() ? std::vector<Artifact>() : input.artifacts) {
        const std::string own = path_join(layout.folder, artifact.name);
        if (!stamp_of(own + ".py").exists() && !stamp_of(own + "/__init__.py").exists()) continue;
        throw usage_error(project.find(artifact.name)->where,
                          "the bindings of `" + artifact.name + "` would take the place of the package's own " + own,
                          "rename the target, or that module");
    }
    for (const auto& [path, content] : parts.files) {
        answer["files"][path] = path_join(options.parts_folder, path);
        write_file(path_join(options.parts_folder, path), content, path.ends_with(".so"));
    }
    answer["tag"] = parts.tag;
    answer["requirements"] = parts.requirements;
    return answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string write_package(const PackageOptions& options, const BuildRequest& request, const Workspace& workspace,
                          const BuildRecord& record) {
    FileTable files;
    const Project project = read_project(workspace, request, files);
    const std::string& kind = options.kind;
    const bool editable = options.editable;
    if (!options.parts_folder.empty()) {
        if (const PythonLayout layout = python_layout(project); layout.is_mixed())
            return parts_for_backend(options, project, layout, workspace, record);
    }
    const PackageInput input =
        kind == "sdist" ? PackageInput() : gather_package_input(kind, project, workspace, record);
    const Package package = kind == "sdist"   ? source_package(project, sdist_sources(project, workspace, record))
                            : kind == "crate" ? crate_package(input)
                            : kind == "julia" ? julia_package(input)
                            : kind == "tar"   ? tar_package(input)
                                              : wheel_package(input, options.places);
    // An editable wheel names this machine's folders, so it stays away from what is meant to be shipped.
    const std::string path = path_join(editable ? ".cudapack/editable" : "dist", package.name);
    FileSet placed;
    if (kind == "crate" || kind == "julia") {
        for (const auto& [name, content] : package.files) placed[path_join(path, name)] = content;
    } else {
        placed[path] = kind == "wheel" ? zip_archive(package.files) : tar_gz_archive(package.files);
    }
    publish_package(workspace.packages_dir, project.name + (editable ? " editable " : " ") + kind, placed);
    return path_join(absolute_path(workspace.packages_dir), path);
}

}  // namespace cudapack
