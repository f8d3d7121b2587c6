#pragma once

// The one reader of command lines for nvcc, GCC, Clang and the GNU linker. A table says how each option is spelt and
// what it is for, so that no other code has to look at an option's letters.

#include <cstdint>

#include "cudapack/base/text.hpp"

namespace cudapack {

enum class Tool : uint8_t { nvcc, compiler, linker };

/// What an option is for.
enum class Role : uint8_t {
    other,
    input,  ///< a file rather than an option
    options_file,

    define,
    undefine,
    include_dir,        ///< is searched before the toolkit's folders
    other_include_dir,  ///< `-isystem`, `-iquote` and `-idirafter`, each with its own place in the search
    first_header,       ///< is read before the source
    library,
    library_dir,

    // These hand their values to another tool.
    for_compiler,
    for_preprocessor,
    for_assembler,
    for_linker,
    for_device_tool,

    // cudapack chooses these itself, or has a key for them.
    standard,
    language,
    archs,
    rdc,
    lto,
    host_compiler,
    cudart,
    compile_only,
    linked_product,
    module_format,
    output,
    depfile,
    optimization,
    housekeeping,  ///< changes nothing that a program could notice

    warning,
    no_warnings,
    suppressed_warnings,
    default_stream,
    visibility,
    processor,

    // The linker's.
    archive_mode,
    symbol_script,
    symbol_change,
    as_needed,
    no_as_needed,
};

/// What else holds for an option. It can have several of these.
enum class Trait : uint16_t {
    none = 0,
    comma_list = 1 << 0,
    names_path = 1 << 1,     ///< its value is a path, which starts at the command's folder
    chooses_tools = 1 << 2,  ///< such as the compiler's headers, libraries or programs
    changes_code = 1 << 3,   ///< in a way that must agree between all objects
    also_links = 1 << 4,
    only_links = 1 << 5,
    debug_info = 1 << 6,
    profile_files = 1 << 7,
    rules_out_lto = 1 << 8,
    for_editors = 1 << 9,    ///< it changes how a source is read, and Clang knows it
    tunes_device = 1 << 10,  ///< it is for the optimiser of device code, and clashes with -G
    sets_effort = 1 << 11,   ///< `--profile dev` overrides it
    sets_meaning = 1 << 12,  ///< sources that are written for it do not compile without it, or compute something else
    rules_out_precompiling = 1 << 13,  ///< the object would show that a header was precompiled
    records_command = 1 << 14,         ///< the object holds the compiler's options
    writes_report = 1 << 15,           ///< so a file that it names is no input
};

constexpr Trait operator|(Trait one, Trait other) {
    return static_cast<Trait>(static_cast<uint16_t>(one) | static_cast<uint16_t>(other));
}

/// One option with its value, or one input.
struct Flag {
    Tool tool = Tool::compiler;  ///< that knows it, which for a word among nvcc's may be the host compiler
    Role role = Role::other;
    Trait traits = Trait::none;
    std::string name;  ///< the first of its spellings in the table, such as `-I` for `--include-path`
    std::string value;
    Strings words;  ///< as it was written
    bool lacks_value = false;

    /// Whether it has any of these.
    [[nodiscard]] bool has(Trait wanted) const {
        return (static_cast<uint16_t>(traits) & static_cast<uint16_t>(wanted)) != 0;
    }
    /// The value, split at commas where the tool would split it.
    [[nodiscard]] Strings values() const;
    [[nodiscard]] std::string text() const { return join(words, " "); }
};

/// A command's arguments in their order, which matters for nearly all of them: the last of two flags wins, and the
/// first of two folders.
using Invocation = std::vector<Flag>;

/// Never fails. An option that the table lacks is `Role::other`, and takes the next word if that cannot be an input.
Invocation parse_flags(Tool tool, const Strings& words);
/// The words that were parsed.
Strings render_flags(const Invocation& flags);

/// A manifest's entries as words. People write "-Xptxas -v", "-Wall -Wextra" and "-isystem my folder" as one entry.
Strings words_of_entries(Tool tool, const Strings& entries);

/// The flags of nvcc's own, followed by all that reaches the host compiler, with `-Xcompiler` and `-Wp,` unwrapped.
Invocation unwrapped(const Invocation& flags);

/// The macro that the value of a `-D` or `-U` is about.
inline std::string macro_named_by(const std::string& value) { return value.substr(0, value.find_first_of("=(")); }

/// Whether a compiler may define it by itself, so that a `-U` means more than leaving out a `-D`.
bool may_be_predefined(const std::string& macro);

enum class FolderKind : uint8_t { any, before_toolkit };

/// The folders that these flags have the compiler search for headers.
Strings include_folders_in(const Invocation& flags, FolderKind kind = FolderKind::any);

}  // namespace cudapack
