#pragma once

// Some actions depend on what the compiler produced: which symbols exist, and what their types are. cudapack runs them
// as `cudapack step NAME SPEC`, so that they are actions like any other and a dry run stays whole. Each spec names the
// files that its step writes, for the planner and for the step alike.

#include "cudapack/model/arch.hpp"
#include "cudapack/model/interface.hpp"

namespace cudapack {

/// Where a step that describes a target writes.
struct DescriptionFolder {
    std::string path;

    /// For a file that is published at `published`.
    [[nodiscard]] std::string generated(const std::string& published) const { return path + "/generated/" + published; }
    [[nodiscard]] std::string depfile() const { return path + "/libraries.d"; }
    [[nodiscard]] std::string comments() const { return path + "/comments"; }
};

/// Collects the doc comments of a target's sources, and of the project's headers that they include. Its output changes
/// only when a comment does, so that other edits need not describe the target again.
struct CommentsSpec {
    static constexpr std::string_view step = "comments";
    Strings sources;
    Strings include_dirs;
    DescriptionFolder folder;

    [[nodiscard]] std::string depfile() const { return folder.comments() + ".d"; }
};

/// Tells changes of host code from those of device code; see binary/hollow.hpp. `seal` and `fill` read it too.
struct HollowSpec {
    static constexpr std::string_view step = "hollow";

    struct Object {
        std::string path;
        std::string name;    ///< the same in every output folder
        std::string source;  ///< set if its device state must be its own
    };

    std::string folder;
    std::vector<Object> objects;

    [[nodiscard]] std::string path() const { return folder + "/spec.json"; }
    // Each changes when any code of its kind does.
    [[nodiscard]] std::string host_digest() const { return folder + "/host-code"; }
    [[nodiscard]] std::string device_digest() const { return folder + "/device-code"; }
};

/// Chooses a library's exports. Writes its description, its glue, and the arguments of all that follows.
struct ExportSpec {
    static constexpr std::string_view step = "export";

    LibraryInputs inputs;
    DescriptionFolder folder;
    std::string library_dir;  ///< where the shared object will lie

    struct Files {
        std::string glue;
        std::string merge_arguments;
        std::string startup_objects;
        std::string global_symbols;
        std::string sealing_arguments;
        std::string replaceable_symbols;
        std::string unique_symbols;
        std::string cxx_runtime_arguments;
        std::string link_arguments;
        std::string run_path_arguments;
        std::string prefixing_arguments;
        std::string plain_names;
        std::string archives;        ///< that go into an unsealed library, one on each line
        std::string library_stamps;  ///< the later links read the libraries too, and run again when this changes

        [[nodiscard]] Strings all() const;
    };
    [[nodiscard]] Files files() const;
};

/// Finds the libraries of a program or an extension, and writes the arguments of its link.
struct ResolveSpec {
    static constexpr std::string_view step = "resolve";

    /// A library of the project, whose exports and helpers may be called too.
    struct Library {
        std::string description;
        std::string glue;  ///< empty if the library is linked as its sealed object
        std::string merge_arguments;
    };

    LibraryInputs inputs;
    DescriptionFolder folder;
    std::string output_dir;  ///< where the result will lie
    std::vector<Library> libraries;

    [[nodiscard]] std::string for_linker() const { return folder.path + "/linker.rsp"; }
    [[nodiscard]] std::string link_arguments() const { return folder.path + "/link.rsp"; }
    [[nodiscard]] std::string run_path_arguments() const { return folder.path + "/rpath.rsp"; }
    [[nodiscard]] std::string library_stamps() const { return folder.path + "/libraries.txt"; }
    /// Of an extension: the function that Python calls, if the sources have none.
    [[nodiscard]] std::string entry() const { return folder.path + "/entry.cpp"; }
};

/// Gives a module's kernels their plain names, in its PTX.
struct RenameSpec {
    static constexpr std::string_view step = "rename";

    struct Source {
        std::string fatbin;  ///< its PTX, for every architecture
        std::string stem;

        [[nodiscard]] std::string renamed(const Arch& arch) const { return stem + "." + arch.as_ptx().name() + ".ptx"; }
    };

    Wanted wanted;
    std::vector<Source> sources;
};

/// Writes a module's description.
struct DescribeSpec {
    static constexpr std::string_view step = "describe";

    Artifact artifact;  ///< as far as it is known beforehand
    DescriptionFolder folder;
    RenameSpec names;
    TypeSources types;
    std::map<std::string, std::string> object_archs;  ///< what each of the types' cubins was compiled for
    std::map<std::string, std::string> images;        ///< each file's place in the work folder, by role
};

/// Places the files of a build that has succeeded.
struct PublishSpec {
    static constexpr std::string_view step = "publish";

    std::string out_dir;
    std::string project;  ///< tells apart manifests that share an output folder
    /// By target: each file's place in the work folder, and in the output folder.
    std::map<std::string, std::vector<std::pair<std::string, std::string>>> files;
    Strings known_targets;  ///< the files of this project's other targets are withdrawn
};

/// What the `digest` step writes for a file that lists objects. It changes only if their device code does.
inline std::string digest_file(const std::string& list) { return list + ".digest"; }

/// What the `gather` step writes for the command that follows it.
inline std::string gathered_list(const std::string& folder) { return folder + "/members.rsp"; }

template <class Spec>
std::string spec_text(const Spec& spec);
template <class Spec>
Spec parse_spec(std::string_view text);

}  // namespace cudapack
