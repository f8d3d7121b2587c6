#pragma once

#include <map>

#include "cudapack/base/text.hpp"
#include "cudapack/model/arch.hpp"
#include "cudapack/model/arrays.hpp"

namespace cudapack {

/// A value from the manifest that can only be checked later.
struct Located {
    std::string text;
    std::string where;
};

/// One entry of `exports` or `kernels`.
struct ExportRule {
    std::string name;  ///< a plain name, or a glob if `from` is empty
    std::string from;
    bool checked = true;
    std::string where;
    std::vector<ArrayRule> arrays;

    /// Whether `from` has template arguments, so that the compiler may have to be told to instantiate it.
    [[nodiscard]] bool is_instance() const { return contains(from.substr(0, from.find('(')), "<"); }
};

enum class TargetKind {
    library,
    device,    ///< a library whose relocatable code other targets take in
    internal,  ///< sources that other targets take in, and no artifact
    module,
    program,
    test,
    extension,
};
/// As NAME.json has it.
std::string kind_name(TargetKind kind);

/// A key that is true, false or "auto".
enum class Switch { automatic, on, off };
enum class Offload { none, openacc, openmp };
enum class Language { unknown, cuda, cxx, c, ptx };

Language language_of(std::string_view path);

/// "17" for `c++17` and for `gnu++17`.
inline std::string year_of(const std::string& standard) { return standard.substr(standard.rfind('+') + 1); }

/// What a target, or a table in its `sources`, says about compiling.
struct CompileSettings {
    std::string standard;
    Strings include_dirs;
    Strings defines;    ///< NAME or NAME=VALUE
    Strings redefined;  ///< the names of those, and of the macros that are set to false
    Strings nvcc_flags;
    Strings host_flags;
};

struct LinkSettings {
    Switch rdc = Switch::automatic;
    Switch lto = Switch::automatic;
    bool late_link = false;
    Strings links;
    Strings link_dirs;
    bool shared_cudart = false;
    bool is_sealed = true;
    Strings imports;  ///< patterns for the symbols that the calling program defines
};

/// Flags for the host compiler that the environment or a dependency gives. The manifest's own come after them.
struct OutsideFlags {
    std::map<Language, Strings> compile;
    Strings link;
};

struct ToolchainSettings {
    std::string cuda;
    std::string cuda_reason;  ///< why it asks for more than the manifest does
    std::string host_compiler;
    std::string glibc;  ///< the oldest that it must load with, if any
};

/// A table in `sources`.
struct FileSettings {
    Strings files;  ///< sorted
    std::string where;
    bool has_condition = false;  ///< `when`
    bool is_off = false;
    /// What the files can be built for: a list, a requirement, or with neither, anything.
    Archs archs;
    std::string arch_requirement;
    std::string provides;  ///< a macro for the whole target, and a `cfg` for Rust, if any of the files is built
    Language language = Language::unknown;  ///< if it is not that of their names
    CompileSettings compile;

    [[nodiscard]] bool covers(const std::string& source) const { return std::ranges::binary_search(files, source); }
    [[nodiscard]] bool limits_archs() const { return !archs.empty() || !arch_requirement.empty(); }
    /// What the files get of a target's architectures.
    [[nodiscard]] Archs select(const Archs& wanted) const;
};

/// Values for the manifest's options.
struct OutsideSettings {
    Strings assignments;  ///< NAME=VALUE
    Strings features;     ///< Cargo's, as it spells them in its variables; they need not be options
};

/// An entry of `[dependencies]`.
struct Dependency {
    enum class Source { git, url, path, pkg_config, python };

    std::string name;
    std::string where;
    Source source = Source::path;
    std::string address;  ///< the repository, the file's URL, the folder, or the package's name
    std::string pin;      ///< a commit, or a SHA-256
    std::optional<Strings> include_dirs;
    /// The address for messages. It has no password and no query, and an option's name in place of a value from
    /// outside.
    std::string shown_address;
    Strings secrets;  ///< what `shown_address` leaves out, which a tool's message may quote
    Strings tokens;   ///< the values from outside that stand in its login or its query

    [[nodiscard]] bool is_fetched() const { return source == Source::git || source == Source::url; }
    [[nodiscard]] bool is_folder() const { return is_fetched() || source == Source::path; }
};

/// An entry of `[[generate]]`.
struct Generator {
    std::string where;
    Strings command;
    Strings inputs;
    Strings found_in_folders;  ///< the files that only a folder or a glob stands for
    Strings outputs;           ///< with the folder of `${out}`
    bool always_runs = false;  ///< what it reads is not known
};

/// What `${out}` stands for, in an output folder.
std::string generated_folder(const std::string& out_dir);
/// Such a file may be absent or old until the build has run, so nothing reads it before.
bool is_generated(std::string_view path);

/// A `[library.NAME]` or its kin, merged with `[build]`. Relative paths start at the manifest's folder.
struct Target {
    std::string name;
    std::string where;
    std::map<std::string, std::string> key_locations;

    TargetKind kind = TargetKind::library;
    bool makes_static = true;
    bool makes_shared = true;
    Strings formats;
    /// The name of the table with `each = true` that this module comes from. In an outline, the table is one target.
    std::string group;

    Strings sources;
    std::vector<FileSettings> file_settings;
    std::map<std::string, bool> provides;  ///< those of its tables, and once it is configured, whether each holds
    // The three kinds of `deps`.
    Strings deps;             ///< libraries of this project
    Strings packages;         ///< entries of `[dependencies]`
    Strings prebuilt;         ///< relocatable archives and objects
    std::string import_name;  ///< of an extension; empty for its name inside the project's package
    std::optional<std::vector<ExportRule>> exports;

    std::vector<Located> archs;
    CompileSettings compile = {.standard = "c++17"};
    LinkSettings link;
    ToolchainSettings toolchain;
    Strings system_include_dirs;  ///< of installed packages
    OutsideFlags outside_flags;
    bool is_hurried = false;  ///< `--profile dev`
    Offload offload = Offload::none;
    bool allow_managed = false;

    /// Where a key was set, or else the target.
    [[nodiscard]] std::string location_of(const std::string& key) const;
    [[nodiscard]] Language language_of(const std::string& source) const;
    /// With the settings of the tables that cover the source. A later table has the last word.
    [[nodiscard]] Target as_seen_by(const std::string& source) const;
    [[nodiscard]] bool has_source(Language language) const;
    [[nodiscard]] bool has_bindings() const { return kind == TargetKind::library || kind == TargetKind::module; }
    // A module of a group is named after its source, and `math.cu` must hide neither <math.h> nor Python's `math`.
    [[nodiscard]] std::string header_name() const;
    [[nodiscard]] std::string python_file_name() const;
    /// A program, test or extension: no link comes after its own, so it is not sealed.
    [[nodiscard]] bool is_final() const;
};

struct Project {
    std::string name;
    std::string version = "0.1.0";
    bool has_version = false;
    std::string description;
    std::string license;
    std::vector<Target> targets;           ///< sorted by name
    std::vector<Target> left_out;          ///< by `when`; only their names, kinds and `provides` are known
    std::map<std::string, bool> switches;  ///< the options that are true or false
    std::vector<Dependency> dependencies;
    std::vector<Generator> generators;
    Strings variables;  ///< of the environment, that its options and dependencies look at
    bool has_options_from_variables = false;

    [[nodiscard]] const Target* find(std::string_view target) const;
    [[nodiscard]] const Dependency* find_package(std::string_view dependency) const;
    /// With those that `when` leaves out, so that a package's names do not move when an option changes.
    [[nodiscard]] std::vector<Target> targets_with_bindings() const;
    /// The libraries below a target, each once, however many ways lead to it.
    [[nodiscard]] std::vector<const Target*> dependencies_of(const Target& target) const;
};

/// Whether a linker would take libNAME for one of the system's own.
bool hides_system_library(const std::string& name);

/// Whether a version meets ">=12.4, <13", "12.8" and the like. Nothing if the requirement is malformed.
std::optional<bool> meets_requirement(const std::vector<int>& version, std::string_view requirement);

}  // namespace cudapack
