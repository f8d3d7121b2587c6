#include "cudapack/release/release.hpp"

#include <fmt/core.h>

#include <mutex>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/sdist_sources.hpp"
#include "cudapack/manifest/release.hpp"
#include "cudapack/os/terminal.hpp"
#include "cudapack/release/assembly.hpp"
#include "cudapack/release/builder.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

constexpr std::string_view owner_prefix = "release of ";

std::string job_of(const ReleaseBuild& build) { return build.platform.machine + " " + build.variant.label(); }

std::vector<ReleaseBuild> chosen_builds(std::vector<ReleaseBuild> builds, const Release& release,
                                        const ReleaseOptions& options) {
    Strings names;
    for (const auto& variant : release.variants) names.push_back(variant.name);
    if (!options.only.empty() && !has(names, options.only))
        throw usage_error("--only", "there is no variant `" + options.only + "`",
                          names[0].empty() ? "add it to [release.variants]" : suggest(options.only, names));
    if (options.platform && !has(release.platforms, *options.platform))
        throw usage_error("--target", options.platform->triple() + " is not among the `targets` of [release]",
                          "add it there");
    std::erase_if(builds, [&](const ReleaseBuild& build) {
        return (!options.only.empty() && build.variant.name != options.only) ||
               (options.platform && build.platform != *options.platform);
    });
    return builds;
}

using Job = std::vector<ReleaseBuild>;

std::vector<Job> as_jobs(const std::vector<ReleaseBuild>& builds) {
    std::vector<Job> jobs;
    for (const auto& build : builds) {
        if (jobs.empty() || job_of(jobs.back()[0]) != job_of(build)) jobs.emplace_back();
        jobs.back().push_back(build);
    }
    return jobs;
}

class ReleaseRun {
  public:
    ReleaseRun(const Workspace& workspace, const Project& project, std::vector<Job> jobs, const BuildOptions& build,
               const ReleaseOptions& options)
        : workspace_(workspace),
          options_(options),
          sources_(digest_of_sources(project, workspace)),
          jobs_(std::move(jobs)),
          pool_(jobs_.size(), build.jobs),
          builder_(workspace, pool_, options.common_arguments, options.say) {}

    /// The next edit then withdraws them, like those that were built here.
    void adopt_copied_builds(const Release& release, const std::vector<ReleaseBuild>& builds) const {
        const Assembly assembly(release, builds, workspace_, options_.say);
        std::map<std::string, std::string> owners;
        for (const auto& build : builds) {
            for (const auto& path : assembly.files_of(build)) owners["release/" + path] = owner_for(job_of(build));
        }
        adopt_copied_files(workspace_.out_dir, owners);
    }

    /// What was built from other sources, or for a variant that has gone, must not be mixed with what is built now.
    void withdraw_outdated() const {
        withdraw_packages(workspace_.out_dir, [&](const std::string& owner) {
            return owner.starts_with(owner_prefix) && !owner.ends_with(sources_.hex());
        });
    }

    void make_sdist(const Release& release, Project project) {
        project.targets.clear();
        const ReleaseBuild build{.variant = {.assignments = release.variants[0].assignments},
                                 .kind = "sdist",
                                 .project = std::move(project)};
        sdist_ = attempt("sdist", [&] { return builder_.make_sdist(build); });
    }

    /// Each variant's files are written as soon as they are made, so that nothing later can lose them.
    void make_builds(const Release& release) {
        const StatusLine status("building and checking the packages");
        pool_.run([&](size_t index) {
            ReleaseBuilder builder = builder_;
            FileSet files;
            for (const auto& build : jobs_[index]) {
                options_.say("building the " + build.name());
                FileSet made = attempt(build.name(), [&] { return builder.make(build); });
                if (has(release.packages, build.kind)) files.merge(made);
            }
            publish(job_of(jobs_[index][0]), std::move(files));
        });
    }

    void assemble(const Release& release, const std::vector<ReleaseBuild>& builds) {
        const Assembly assembly(release, builds, workspace_, options_.say);
        assembly.check_one_version(sdist_name());
        for (const auto& kind : options_.assembles_alone ? release.packages : Strings())
            append(failed_, assembly.missing_for(kind));
        // Only a build shows that an sdist is whole.
        if (!failed_.empty()) sdist_.clear();
        publish("sdist", sdist_);
        for (const std::string kind : {"crate", "julia"}) {
            const Strings missing = assembly.missing_for(kind);
            FileSet files;
            if (!missing.empty()) {
                options_.say(
                    fmt::format("the {} package is not written, since it lacks the {}", kind, listed(missing)));
            } else if (has(release.packages, kind)) {
                files = attempt(kind, [&] { return kind == "crate" ? assembly.crate() : assembly.julia_package(); });
            }
            publish(kind, std::move(files));
        }
        publish("indexes", assembly.indexes(sdist_name()));
    }

    void finish() const {
        if (failed_.empty()) return;
        const std::string folder = workspace_.out_dir + "/release";
        throw failure("the release lacks the " + listed(failed_, failed_.size()),
                      list_folder(folder).empty() ? "" : "the other packages are in " + folder);
    }

  private:
    [[nodiscard]] std::string sdist_name() const { return sdist_.empty() ? "" : sdist_.begin()->first; }

    [[nodiscard]] std::string owner_for(const std::string& part) const {
        return fmt::format("{}{} from {}", owner_prefix, part, sources_.hex());
    }

    FileSet attempt(const std::string& name, const std::function<FileSet()>& make) {
        try {
            return make();
        } catch (const Error& error) {
            const std::lock_guard lock(mutex_);
            options_.report({error.kind, error.where, "the " + name + " failed: " + error.what(), error.help});
            failed_.push_back(name);
            return {};
        }
    }

    /// Takes away what an earlier release wrote for that owner, even if there is nothing in its place.
    void publish(const std::string& owner, FileSet files) const {
        FileSet placed;
        while (!files.empty()) {
            auto file = files.extract(files.begin());
            placed["release/" + file.key()] = std::move(file.mapped());
        }
        publish_package(workspace_.out_dir, owner_for(owner), placed);
    }

    const Workspace& workspace_;
    const ReleaseOptions& options_;
    Digest sources_;
    std::vector<Job> jobs_;
    JobPool pool_;
    ReleaseBuilder builder_;
    FileSet sdist_;
    std::mutex mutex_;
    Strings failed_;
};

void refuse_cross_built_extensions(const std::vector<ReleaseBuild>& builds, const Release& release) {
    for (const auto& build : builds) {
        if (!build.has_extension() || !build.platform.is_cross()) continue;
        throw usage_error(release.platforms_where, "an extension cannot be cross-built for " + build.platform.triple(),
                          "on each kind of machine, run `cudapack release --target` with its own name; `cudapack init "
                          "--ci github` does");
    }
}

/// A release of an sdist alone still builds a wheel from it, which it does not keep.
std::vector<ReleaseBuild> builds_to_check_sdist(Release release, const Workspace& workspace,
                                                const FetchOptions& fetching) {
    release.packages = {"wheel"};
    release.platforms = {Platform()};
    return {plan_release(release, workspace, fetching).at(0)};
}

}  // namespace

void release(const BuildOptions& build, const ReleaseOptions& options) {
    const Workspace workspace = enter_workspace(build);
    const Release release = read_release(workspace.manifest);
    const std::vector<ReleaseBuild> all = plan_release(release, workspace, build.request.fetching);
    const std::vector<ReleaseBuild> chosen = chosen_builds(all, release, options);
    if (options.lists && options.json) return fmt::print("{}\n", builds_as_json(chosen));
    if (options.lists) {
        if (has(release.packages, "sdist")) fmt::print("sdist\n");
        for (const auto& one : chosen) fmt::print("{}\n", one.name());
        return;
    }
    if (!options.assembles_alone) refuse_cross_built_extensions(chosen, release);

    const Descriptor lock = lock_file(private_folder(workspace.out_dir) + "/release-lock",
                                      [&] { options.say("waiting for another release"); });
    const FetchOptions& fetching = build.request.fetching;
    FileTable files;
    const Project project =
        read_project(workspace, {.settings = {release.variants[0].assignments}, .fetching = fetching}, files);
    ReleaseRun run(workspace, project,
                   as_jobs(all.empty() ? builds_to_check_sdist(release, workspace, fetching) : chosen), build, options);
    if (options.assembles_alone) run.adopt_copied_builds(release, all);
    run.withdraw_outdated();
    if (has(release.packages, "sdist")) run.make_sdist(release, project);
    if (chosen.empty() && !all.empty())
        options.say("that variant's packages would be those of an earlier one, so it has no build");
    if (!options.assembles_alone) run.make_builds(release);
    run.assemble(release, all);
    run.finish();
    fmt::print("{}/release\n", workspace.absolute_out_dir());
}

}  // namespace cudapack
