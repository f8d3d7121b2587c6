#include "cudapack/commands/workspace.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {

std::string Workspace::absolute_out_dir() const { return normalized(path_join(root, out_dir)); }

std::string Workspace::absolute(const std::string& path) const { return path == "." ? root : path_join(root, path); }

Platform platform_named(const std::string& triple, const std::string& where) {
    if (auto platform = parse_platform(triple)) return *platform;
    throw usage_error(where, "CUDA does not run on `" + triple + "`, or cudapack cannot build for it",
                      "it builds for x86_64-linux-gnu and aarch64-linux-gnu");
}

bool has_manifest(const BuildOptions& options) {
    return !options.manifest.empty() || !nearest_folder_with("cudapack.toml", current_folder()).empty() ||
           !nearest_folder_with("cudapack.json", current_folder()).empty();
}

Workspace enter_workspace(const BuildOptions& options) {
    std::string manifest = absolute_path(options.manifest.empty() ? "." : options.manifest);
    if (!stamp_of(manifest).exists()) throw usage_error(options.manifest, "there is no such manifest");
    if (stamp_of(manifest).is_folder()) manifest = find_manifest(manifest);
    const std::string out_dir = options.out_dir.empty() ? "" : real_path(options.out_dir);
    change_folder(parent_of(manifest));

    Workspace workspace{current_folder(), file_name(manifest), "cudapack-out"};
    if (!out_dir.empty())
        workspace.out_dir = is_within(out_dir, workspace.root) ? relative_to(out_dir, workspace.root) : out_dir;
    if (workspace.out_dir.starts_with('-') || workspace.out_dir.starts_with('@')) workspace.out_dir = out_dir;
    workspace.packages_dir = workspace.out_dir;
    return with_output(workspace, workspace.out_dir, options);
}

Workspace with_output(Workspace workspace, const std::string& out_dir, const BuildOptions& options) {
    workspace.out_dir = out_dir;
    const Platform& platform = options.request.platform;
    workspace.debug = options.profile == "debug";
    workspace.work_dir = private_folder(workspace.out_dir) + (platform.is_cross() ? "/" + platform.triple() : "") +
                         "/" + (options.profile.empty() ? "release" : options.profile);
    return workspace;
}

Project read_project(const Workspace& workspace, const BuildRequest& request, FileTable& files) {
    Project project = read_manifest(workspace.manifest, files,
                                    {request.settings, workspace.out_dir, [&](const Dependency& dependency) {
                                         return dependency_folder(dependency, request.fetching);
                                     }});
    if (std::ranges::any_of(project.dependencies, &Dependency::is_fetched))
        append_new(project.variables, fetch_variables());
    return project;
}

}  // namespace cudapack
