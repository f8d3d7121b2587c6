#pragma once

#include <memory>

#include "cudapack/model/arch.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/model/toolchain.hpp"

namespace cudapack {

/// What the user's flags ask of the links.
struct LinkFlags {
    Strings for_driver;  ///< for the compiler that runs the link
    Strings link_only;   ///< those of them that no compile needs
    Strings merge;       ///< they act on symbols, most of which are gone once the library is sealed
    /// From `-l` and `-L`. They are treated as the keys are, since an archive's users need them too. As for the linker,
    /// `:FILE` names a file.
    Strings libraries;
    Strings folders;
    Strings always_loaded;  ///< those of the libraries that were named under `--no-as-needed`
    std::string cxx_runtime = "stdc++";
};

/// What the rest of cudapack asks of the user's flags, so that it need not know how they are spelt.
struct FlagEffects {
    bool per_thread_stream = false;
    bool hides_symbols = false;
    bool asks_for_debug_info = false;
    bool splits_debug_info = false;
    bool uses_profile_files = false;  ///< which lie beside the object, where no key sees them
    bool names_a_processor = false;
    bool asks_for_this_processor = false;
    bool asks_for_managed_memory = false;
    bool uses_host_lto = false;
    bool rules_out_lto = false;
    bool allows_any_compiler = false;
    bool allows_lost_calls = false;
    bool chooses_optimization = false;  ///< for the host code of CUDA sources
    /// Flags that undo those which would move the types and the files' names out of reach.
    Strings keeping_types_readable;
};

/// The user's settings for a compile, parsed once, and sorted by the steps that they must reach.
struct UserFlags {
    std::string standard = "c++17";
    Strings include_dirs;
    Strings defines;
    Strings nvcc;                 ///< a word each
    Strings host;                 ///< for compiling its sources
    Strings system_include_dirs;  ///< they are among `host` too
    std::map<Language, Strings> from_outside;
    /// They choose the compiler's headers, libraries or programs, so asking it and all that it runs needs them.
    Strings toolchain;
    Strings glue;      ///< all that must agree between objects
    Strings files;     ///< that the flags name, such as `@options`
    Strings in_files;  ///< what those hold, as nvcc's flags
    LinkFlags link;
    FlagEffects effects;
    bool is_hurried = false;
    std::string variant;  ///< tells apart those of one target's sources; empty for the target's own

    /// All that the host compiler gets for a source in this language.
    [[nodiscard]] Strings host_for(Language language) const {
        Strings flags = from_outside.contains(language) ? from_outside.at(language) : Strings();
        append(flags, host);
        return flags;
    }
};

/// One source, with all that it is compiled with.
struct Unit {
    std::string source;
    Language language = Language::unknown;
    Archs archs;
    std::shared_ptr<const UserFlags> flags;  ///< shared, since most of a target's sources have the same
    /// It has other architectures than its target. A device link needs the same in every object, so it stays out.
    bool stands_alone = false;
    bool needs_types = true;  ///< it may define an export, whose signature is read from debug information

    [[nodiscard]] bool has_device_code() const { return language == Language::cuda || language == Language::ptx; }
};

/// A target with all that had to be looked up for it.
struct Configured {
    Target target;
    Toolchain chain;
    Archs archs;
    UserFlags flags;
    std::vector<Unit> units;
    bool asks_architecture = false;  ///< whether a module's types could differ from one architecture to the next
    /// For each export that is a template's instance: the sources that may be able to make it, likeliest first.
    std::map<std::string, Strings> instance_candidates;
    Digest tools;
    Interpreter python;      ///< of an extension
    Strings wanted_headers;  ///< the libraries in `deps` whose generated header its sources may include
};

/// A generator whose program has been found.
struct ConfiguredGenerator {
    Generator generator;
    Strings environment;
    Digest tools;
};

struct Configuration {
    Project project;
    Strings selected;
    std::map<std::string, Configured> targets;  ///< those, and the libraries below them
    std::vector<ConfiguredGenerator> generators;
    Strings ambient_include_dirs;  ///< from CPATH and its kin
    Strings notes;                 ///< of choices that the manifest does not show
};

}  // namespace cudapack
