#include "cudapack/release/release.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/release.hpp"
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

class ReleaseRun {
  public:
    ReleaseRun(const Workspace& workspace, const ReleaseOptions& options)
        : workspace_(workspace), options_(options), builder_(workspace, options.common_arguments, options.say) {}

    void make_sdist(const Release& release, const FetchOptions& fetching) {
        FileTable files;
        ReleaseBuild build{.variant = {.assignments = release.variants[0].assignments}, .kind = "sdist"};
        build.project =
            read_project(workspace_, {.settings = {build.variant.assignments}, .fetching = fetching}, files);
        build.project.targets.clear();
        sdist_ = attempt("sdist", [&] { return builder_.make_sdist(build); });
    }

    /// Each variant's files are written as soon as they are made, so that nothing later can lose them.
    void make_builds(const std::vector<ReleaseBuild>& builds) {
        FileSet files;
        for (size_t i = 0; i < builds.size(); ++i) {
            options_.say(fmt::format("release {} of {}: {}", i + 1, builds.size(), builds[i].name()));
            files.merge(attempt(builds[i].name(), [&] { return builder_.make(builds[i]); }));
            if (i + 1 == builds.size() || job_of(builds[i + 1]) != job_of(builds[i]))
                publish(job_of(builds[i]), std::exchange(files, {}));
        }
    }

    void assemble(const Release& release, const std::vector<ReleaseBuild>& builds) {
        // Only a build shows that an sdist is whole.
        if (!failed_.empty()) sdist_.clear();
        publish("sdist", sdist_);
        const Assembly assembly(release, builds, workspace_, options_.say);
        for (const std::string kind : {"crate", "julia"}) {
            const Strings missing = assembly.missing_for(kind);
            FileSet files;
            if (!missing.empty()) {
                options_.say(
                    fmt::format("the {} package is not written, since it lacks the {}", kind, listed(missing)));
                if (options_.assembles_alone) failed_.push_back(kind);
            } else if (has(release.packages, kind)) {
                files = attempt(kind, [&] { return kind == "crate" ? assembly.crate() : assembly.julia_package(); });
            }
            publish(kind, files);
        }
        publish("indexes", assembly.indexes(sdist_.empty() ? "" : sdist_.begin()->first));
    }

    void finish() const {
        if (!failed_.empty())
            throw failure("the release lacks the " + listed(failed_, failed_.size()),
                          "the other packages are in " + workspace_.out_dir + "/release");
    }

  private:
    FileSet attempt(const std::string& name, const std::function<FileSet()>& make) {
        try {
            return make();
        } catch (const Error& error) {
            options_.report({error.kind, error.where, "the " + name + " failed: " + error.what(), error.help});
            failed_.push_back(name);
            return {};
        }
    }

    /// Takes away what an earlier release wrote for that owner, even if there is nothing in its place.
    void publish(const std::string& owner, FileSet files) const {
        FileSet placed;
        for (auto& [path, content] : files) placed["release/" + path] = std::move(content);
        publish_package(workspace_.out_dir, std::string(owner_prefix) + owner, placed);
    }

    const Workspace& workspace_;
    const ReleaseOptions& options_;
    ReleaseBuilder builder_;
    FileSet sdist_;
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

/// Their files would otherwise stay in the index.
void withdraw_former_variants(const std::vector<ReleaseBuild>& builds, const Workspace& workspace) {
    Strings owners = {"sdist", "crate", "julia", "indexes"};
    for (const auto& build : builds) owners.push_back(job_of(build));
    withdraw_packages(workspace.out_dir, [&](const std::string& owner) {
        return owner.starts_with(owner_prefix) && !has(owners, owner.substr(owner_prefix.size()));
    });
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
    withdraw_former_variants(all, workspace);
    ReleaseRun run(workspace, options);
    if (has(release.packages, "sdist")) run.make_sdist(release, build.request.fetching);
    if (!options.assembles_alone) run.make_builds(chosen);
    run.assemble(release, all);
    run.finish();
    fmt::print("{}/release\n", workspace.absolute_out_dir());
}

}  // namespace cudapack
