#include "cudapack/release/assembly.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/own_crate.hpp"
#include "cudapack/commands/own_julia_package.hpp"
#include "cudapack/commands/shipped_files.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/release/checks.hpp"

namespace cudapack {
namespace {

// crates.io takes 10 MiB, and Cargo adds a little and compresses in its own way.
constexpr size_t largest_crate = 10'000'000;

FileSet below(const std::string& folder, const Package& package) {
    FileSet files;
    for (const auto& [path, content] : package.files) files[path_join(folder, path)] = content;
    return files;
}

bool lies_in_cargo_workspace(const std::string& folder) {
    return std::ranges::any_of(upwards_from(folder), [](const std::string& above) {
        return contains(try_read_file(path_join(above, "Cargo.toml")).value_or(""), "[workspace");
    });
}

/// Of a wheel or an sdist, without a variant's label.
std::string name_and_version(const std::string& path) {
    const Strings parts = split(replace_all(file_name(path), ".tar.gz", ""), "-+");
    return parts.size() < 2 ? path : lower(parts[0] + "-" + parts[1]);
}

/// As PEP 503 has it. The names of wheels and sdists have no character that HTML would take for markup.
void add_index(const std::string& folder, const FileSet& sums_by_path, FileSet& pages) {
    const std::string first = file_name(sums_by_path.begin()->first);
    const std::string project = lower(join(split(first.substr(0, first.find('-')), "._"), "-"));
    const auto page = [](const std::string& links) {
        return "<!DOCTYPE html>\n<html><body>\n" + links + "</body></html>\n";
    };
    std::string links;
    for (const auto& [path, sum] : sums_by_path) {
        const std::string way_up = parent_of(path) == folder ? "../" : "../../";
        links += fmt::format("<a href=\"{}{}#sha256={}\">{}</a><br>\n", way_up,
                             replace_all(file_name(path), "+", "%2B"), sum, file_name(path));
    }
    pages[path_join(folder, "index.html")] = page(fmt::format("<a href=\"{0}/\">{0}</a>\n", project));
    pages[path_join(folder, project + "/index.html")] = page(links);
}

}  // namespace

std::string Assembly::folder() const { return workspace_.absolute_out_dir() + "/release"; }

std::vector<ReleaseBuild> Assembly::builds_of(const std::string& kind) const {
    std::vector<ReleaseBuild> chosen = builds_;
    std::erase_if(chosen, [&](const ReleaseBuild& build) { return build.kind != kind; });
    return chosen;
}

Strings Assembly::files_of(const ReleaseBuild& build) const {
    const std::string place = path_join(folder(), build.place());
    if (build.kind != "wheel") return stamp_of(place).is_file() ? Strings{build.place()} : Strings();
    const std::string tag = "-cp" + replace_all(build.python, ".", "") + "-";
    Strings wheels;
    for (const auto& entry : list_folder(place)) {
        const std::string& name = entry.name;
        const bool is_for_machine = name.ends_with(build.platform.machine + ".whl") || name.ends_with("-any.whl");
        const bool is_for_python =
            build.python.empty() || contains(name, tag) || (contains(name, "-abi3-") && !build.python.ends_with('t'));
        if (is_for_machine && is_for_python) wheels.push_back(normalized(path_join(build.place(), name)));
    }
    return wheels;
}

Strings Assembly::missing_for(const std::string& kind) const {
    Strings names;
    for (const auto& build : builds_of(kind)) {
        if (files_of(build).empty()) names.push_back(build.name());
    }
    return names;
}

void Assembly::check_one_version(const std::string& sdist) const {
    Strings paths = sdist.empty() ? Strings() : Strings{sdist};
    for (const auto& build : builds_of("wheel")) append(paths, files_of(build));
    for (const auto& path : paths) {
        if (name_and_version(path) == name_and_version(paths[0])) continue;
        throw failure(fmt::format("{} and {} are not of one version of one package", paths[0], path),
                      "remove the one that was built from other sources", folder());
    }
}

std::vector<PrebuiltPart> Assembly::parts_of(const std::vector<ReleaseBuild>& builds) const {
    std::vector<PrebuiltPart> parts;
    for (const auto& build : builds) {
        const std::string archive = read_file(path_join(folder(), build.place()));
        const TemporaryFolder unpacked;
        unpack_archive(archive, unpacked.path());
        PrebuiltPart part{build.variant.label(),
                          build.platform.machine,
                          {},
                          release_.url + "/" + build.place(),
                          to_hex(sha256(archive))};
        for (const auto& path : files_below(unpacked.path()))
            part.files[relative_to(path, unpacked.path())] = read_file(path);
        parts.push_back(std::move(part));
    }
    return parts;
}

FileSet Assembly::crate() const {
    const std::vector<ReleaseBuild> builds = builds_of("crate");
    const Project& project = builds.at(0).project;
    const std::optional<OwnCrate> own = read_own_crate(workspace_);
    std::vector<PrebuiltPart> parts = parts_of(builds);
    size_t size = tar_gz_archive(crate_package(project, own, parts).files).size();
    for (size_t i = 0; i < parts.size(); ++i) {
        const auto more = static_cast<size_t>(stamp_of(path_join(folder(), builds[i].place())).size);
        if (size + more <= largest_crate) {
            size += more;
            parts[i].url = parts[i].sha256 = "";
        } else if (release_.url.empty()) {
            throw usage_error(release_.where,
                              fmt::format("the {} has {}, which would make the crate too large to publish",
                                          builds[i].name(), format_size(more)),
                              "add `url`, from which the crate will download it");
        }
    }
    Package package = crate_package(project, own, parts);
    package.files.merge(project_licences());
    for (const auto& build : builds) {
        if (!build.platform.is_cross()) check_crate_loads(package, build, folder(), say_);
    }
    // Cargo refuses a crate that lies inside a workspace without being its member. It publishes no such table.
    if (lies_in_cargo_workspace(folder())) package.files.at("Cargo.toml") += "\n[workspace]\n";
    return below("crate", package);
}

FileSet Assembly::julia_package() const {
    const std::vector<ReleaseBuild> builds = builds_of("julia");
    Package package = julia_package_with_artifacts(builds.at(0).project, read_own_julia_package(), parts_of(builds));
    package.files.merge(project_licences());
    for (const auto& build : builds) {
        if (!build.platform.is_cross()) check_julia_package_loads(package, build, folder(), say_);
    }
    return below(package.name, package);
}

FileSet Assembly::indexes(const std::string& sdist) const {
    FileSet sums;
    const auto add = [&](const std::string& path) {
        if (const auto content = try_read_file(path_join(folder(), path))) sums[path] = to_hex(sha256(*content));
    };
    if (!sdist.empty()) add(sdist);
    FileSet files;
    for (const auto& build : builds_) {
        if (build.kind != "wheel") add(build.place());
        if (build.kind != "wheel" || files.contains(path_join(build.place(), "index.html"))) continue;
        FileSet indexed;
        for (const auto& entry : list_folder(path_join(folder(), build.place()))) {
            if (!entry.name.ends_with(".whl")) continue;
            const std::string path = path_join(build.place(), entry.name);
            add(path);
            indexed[path] = sums.at(path);
        }
        if (indexed.empty()) continue;
        if (sums.contains(sdist)) indexed[sdist] = sums.at(sdist);
        add_index(build.place(), indexed, files);
    }
    for (const auto& [path, sum] : sums) files["SHA256SUMS"] += fmt::format("{}  {}\n", sum, path);
    return files;
}

}  // namespace cudapack
