#include "cudapack/release/builds.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/own_crate.hpp"

namespace cudapack {
namespace {

bool is_extension_target(const Target& target) { return target.kind == TargetKind::extension; }

bool keeps_to_limited_api(const Target& target) {
    return std::ranges::any_of(target.compile.defines,
                               [](const auto& define) { return define.starts_with("Py_LIMITED_API="); });
}

/// Bindings serve every Python. The limited API serves every later one, but for those that are free-threaded.
Strings pythons_to_build_for(const Project& project, Strings pythons) {
    if (pythons.empty() || std::ranges::none_of(project.targets, is_extension_target)) return {""};
    const auto is_for_one_python = [](const Target& target) {
        return is_extension_target(target) && !keeps_to_limited_api(target);
    };
    if (std::ranges::any_of(project.targets, is_for_one_python)) return pythons;
    bool has_oldest = false;
    std::erase_if(pythons,
                  [&](const std::string& python) { return !python.ends_with('t') && std::exchange(has_oldest, true); });
    return pythons;
}

Project part_for(Project project, const std::string& kind) {
    std::erase_if(project.targets, [&](const Target& target) {
        return target.is_final() && (kind != "wheel" || !is_extension_target(target));
    });
    return project;
}

/// Two variants that differ only in Python packages give the same library, unless that is built against one.
bool repeats(const ReleaseBuild& build, const ReleaseBuild& earlier) {
    const auto settings = [](const ReleaseBuild& one) {
        return std::tie(one.kind, one.platform, one.variant.cuda, one.variant.archs, one.variant.assignments);
    };
    const bool uses_packages = std::ranges::any_of(build.project.targets, [&](const Target& target) {
        return std::ranges::any_of(target.packages, [&](const auto& name) {
            return build.project.find_package(name)->source == Dependency::Source::python;
        });
    });
    return settings(build) == settings(earlier) && !uses_packages && build.project.generators.empty();
}

bool has_bindings(const ReleaseBuild& build) {
    return std::ranges::any_of(build.project.targets, &Target::has_bindings);
}

void add_builds(const Release& release, ReleaseBuild build, std::vector<ReleaseBuild>& builds) {
    if (build.kind == "wheel") {
        for (const auto& python : pythons_to_build_for(build.project, release.pythons)) {
            build.python = python;
            builds.push_back(build);
        }
        return;
    }
    // A crate's own code may work without the libraries that `when` leaves out.
    const bool is_wanted = has_bindings(build) || (build.kind == "crate" &&
                                                   std::ranges::any_of(build.project.left_out, &Target::has_bindings));
    if (is_wanted && std::ranges::none_of(builds, std::bind_front(repeats, std::cref(build))))
        builds.push_back(std::move(build));
}

}  // namespace

std::string ReleaseBuild::name() const {
    std::string text = variant.name.empty() ? kind : variant.name + " " + kind;
    if (kind == "sdist") return text;
    text += " for " + platform.triple();
    return python.empty() ? text : text + " and Python " + python;
}

bool ReleaseBuild::has_extension() const { return std::ranges::any_of(project.targets, is_extension_target); }

std::string ReleaseBuild::place() const {
    std::string folder = variant.name.empty() ? "." : variant.name;
    if (kind == "wheel") return folder;
    const std::string stem =
        fmt::format("{}-{}{}", project.name, project.version, variant.name.empty() ? "" : "-" + variant.label());
    if (kind == "tar") return path_join(folder, fmt::format("{}-linux-{}.tar.gz", stem, platform.machine));
    // These are downloaded from `url`, and many hosts have no folders below it.
    return fmt::format("{}-{}-{}.tar.gz", stem, kind, platform.machine);
}

std::vector<ReleaseBuild> plan_release(const Release& release, const Workspace& workspace,
                                       const FetchOptions& fetching) {
    std::vector<ReleaseBuild> builds;
    for (const auto& variant : release.variants) {
        FileTable files;
        const auto project_with = [&](Strings features) {
            return read_project(workspace,
                                {.settings = {.assignments = variant.assignments, .features = std::move(features)},
                                 .fetching = fetching},
                                files);
        };
        const Project project = project_with({});
        const Project for_crate =
            has(release.packages, "crate") ? project_with(default_features_of_own_crate()) : project;
        for (const auto& platform : release.platforms) {
            for (const auto& kind : release.packages) {
                if (kind != "sdist")
                    add_builds(release,
                               {variant, platform, kind, {}, part_for(kind == "crate" ? for_crate : project, kind)},
                               builds);
            }
        }
    }
    for (const auto& kind : release.packages) {
        const auto fills_it = [&](const ReleaseBuild& build) { return build.kind == kind && has_bindings(build); };
        if (kind == "sdist" || kind == "wheel" || std::ranges::any_of(builds, fills_it)) continue;
        throw usage_error(release.where,
                          "`" + kind + "` is among the `packages`, and no variant has a library or a module for it",
                          "remove it; an extension goes only into a wheel");
    }
    return builds;
}

std::string builds_as_json(const std::vector<ReleaseBuild>& builds) {
    nlohmann::json answer = {{"builds", nlohmann::json::array()}, {"jobs", nlohmann::json::array()}};
    for (const auto& build : builds) {
        nlohmann::json job = {{"variant", build.variant.name}, {"target", build.platform.triple()}};
        if (!has(answer["jobs"], job)) answer["jobs"].push_back(job);
        job.update({{"package", build.kind}, {"python", build.python}, {"cuda", build.variant.cuda}});
        answer["builds"].push_back(std::move(job));
    }
    return answer.dump();
}

}  // namespace cudapack
