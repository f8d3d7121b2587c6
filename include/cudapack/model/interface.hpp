#pragma once

// What is needed to read a target's interface from the compiler's results, and to seal it.

#include <set>

#include "cudapack/model/api.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {

/// Stands in diagnostics about the lines that instantiate a template, followed by the export's name.
constexpr std::string_view instance_marker = "cudapack-instance-of-";
/// Starts the name of the variable that holds such an instance's address.
constexpr std::string_view instance_variable = "cudapack_instance_";

/// Starts the name of what runs a struct's constructor, in diagnostics too. A variable of this name, followed by
/// `constructor_value`, has the result in a module. In a library, its size is twice the struct's alignment, and one
/// more if the constructor can be called.
constexpr std::string_view constructor_prefix = "cudapack_construct_";
constexpr std::string_view constructor_value = "cudapack_constructed_";

/// An object's debug information may have line numbers above this, which are not the source's. This section then holds,
/// as pairs of 32-bit numbers, the true line of each that defines a struct. Stripping removes it too.
constexpr uint32_t first_renumbered_line = 713'000'000;
constexpr std::string_view true_lines_section = ".debug_cudapack_lines";

/// What a step says when the compiler's results call for another plan.
namespace verdict {
constexpr std::string_view rdc = "needs separate compilation";
constexpr std::string_view static_cufft = "needs the static cuFFT";
constexpr std::string_view types = "needs debug information for these sources:";  ///< one on each later line
constexpr std::string_view constructors = "needs these constructors compiled:";
}  // namespace verdict

/// A struct of the interface that may have a constructor or member initialisers, or whose alignment is in doubt.
struct Constructor {
    std::string source;    ///< one in which the struct is complete
    std::string record;    ///< its C name
    std::string spelling;  ///< in that source

    bool operator==(const Constructor&) const = default;
};
using Constructors = std::vector<Constructor>;

/// One line, after `verdict::constructors`.
std::string constructors_verdict(const Constructors& constructors);
std::optional<Constructors> parse_constructors_verdict(std::string_view output);

/// The manifest's `exports` or `kernels`.
struct Wanted {
    std::string target;
    std::string where;
    bool has_rules = false;
    std::vector<ExportRule> rules;
    bool may_be_empty = false;
};

/// Where the types are.
struct TypeSources {
    Strings objects;                             ///< with debug information: host objects, or a module's cubins
    std::map<std::string, std::string> sources;  ///< of each of them
    Constructors constructors;                   ///< that are compiled into them
    std::set<std::string> uncallable;            ///< structs whose constructors did not compile
};

/// Which libraries to link, and where to look.
struct LibrarySearch {
    std::string cxx_runtime = "stdc++";
    std::string static_cufft;  ///< if the toolkit has it
    Strings links;
    Strings always_loaded;  ///< those of `links` that are loaded even if nothing uses their symbols
    std::string links_where;
    Strings link_dirs;
    Strings toolkit_dirs;
    Strings header_dirs;  ///< where the versions of NVIDIA's libraries stand
    Strings stub_dirs;
    Strings system_dirs;
    bool shared_cudart = false;
    Strings imports;  ///< as the manifest has them
};

struct OffloadInputs {
    Strings objects;           ///< of the user's sources with directives
    std::string gcc_link;      ///< the object that holds GCC's image
    Strings dryrun;            ///< makes nvc++ print its link line
    std::string dryrun_input;  ///< the object by which that line is known
    bool forbids_pointers = false;
};

/// All that goes into a library.
struct LibraryInputs {
    Artifact artifact;  ///< as far as it is known beforehand
    Wanted wanted;
    TypeSources own;
    /// Device code in which state that should be shared is a reason for separate compilation.
    Strings whole_program_objects;
    Strings untyped_objects;  ///< those of its own that have no debug information
    Strings prebuilt;
    Strings other_objects;  ///< linked in, and never exported from
    std::string device_link;
    Strings foreign_ptx;
    LibrarySearch search;
    OffloadInputs offload;
};

}  // namespace cudapack
