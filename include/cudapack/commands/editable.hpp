#pragma once

// An editable install imports from an output folder, so every later build of that folder must be for the same Python,
// and have the same settings unless it is given others. The first install has the output folder itself. One for another
// Python gets a folder inside, and so does a package that is built meanwhile.

#include "cudapack/commands/workspace.hpp"
#include "cudapack/emit/packages.hpp"

namespace cudapack {

struct EditableInstall {
    std::string inner_folder;  ///< below the output folder; empty for that folder itself
    std::string python;
    std::string
        base_python;  ///< what that is a link to, since an installer may build in an environment that it then deletes
    std::string profile;
    Strings assignments;
    Strings archs;
    Strings environment;  ///< the variables that gave options or architectures, as NAME=VALUE

    [[nodiscard]] bool has_settings() const;
};

/// A build, once the editable installs have had their say.
struct PlacedBuild {
    Workspace workspace;
    BuildOptions options;
    Strings environment;  ///< to set while it runs
    std::string note;     ///< of the settings that the command line does not show
};

class EditableInstalls {
  public:
    explicit EditableInstalls(Workspace workspace);

    /// Of the output folder itself.
    [[nodiscard]] PlacedBuild main_build(const BuildOptions& options) const;
    /// Of the installs that have folders of their own.
    [[nodiscard]] std::vector<PlacedBuild> other_builds(const BuildOptions& options) const;
    /// With only the given settings, and in a folder of its own if there is an install that it would change.
    [[nodiscard]] PlacedBuild build_apart(const BuildOptions& options) const;

    /// It takes the place of an earlier one for the same Python.
    [[nodiscard]] EditableInstall describe(const BuildOptions& options) const;
    [[nodiscard]] PlacedBuild build_for(const EditableInstall& install, const BuildOptions& options) const;
    EditablePlaces remember(const EditableInstall& install);

  private:
    [[nodiscard]] std::string list_path() const;
    [[nodiscard]] std::string out_dir_of(const EditableInstall& install) const;

    Workspace workspace_;
    std::vector<EditableInstall> installs_;
};

}  // namespace cudapack
