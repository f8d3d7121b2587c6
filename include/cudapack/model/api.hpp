#pragma once

// A target's interface in C's terms, as read from the compiler's debug information.

#include <functional>
#include <map>

#include "cudapack/model/arrays.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {

struct Type {
    enum class Kind {
        nothing,
        boolean,
        character,
        signed_integer,
        unsigned_integer,
        floating,
        pointer,
        array,
        function,
        record,
        enumeration,
        c_only,  ///< long double and its like: C has them, and the other languages have not
    };

    Kind kind = Kind::nothing;
    uint64_t size = 0;  ///< for an array, the number of elements
    bool is_const = false;
    std::string name;         ///< see docs/reference/description.md
    std::vector<Type> parts;  ///< what is pointed to; the element; or a function's result and then its parameters

    bool operator==(const Type&) const = default;
    [[nodiscard]] bool is(Kind other) const { return kind == other; }
    [[nodiscard]] const Type& inner() const { return parts.at(0); }
    [[nodiscard]] bool is_stream() const { return is(Kind::pointer) && inner().name == "CUstream_st"; }
    [[nodiscard]] bool is_callback() const { return is(Kind::pointer) && inner().is(Kind::function); }
};

struct Field {
    std::string name;
    Type type;
    uint64_t offset = 0;
    bool operator==(const Field&) const = default;
};

/// A struct or a union. An opaque one is only ever pointed to, and has no layout.
struct Record {
    /// What its fields hold when the caller gives none.
    enum class Defaults {
        zero,      ///< it has no constructor and no member initialiser
        computed,  ///< by the library's NAME_cudapack_default_TYPE
        constant,  ///< `default_bytes`
        unknown,   ///< its constructor cannot be run, so every field must be given
    };

    std::string name;
    bool is_opaque = true;
    bool is_union = false;
    bool is_packed = false;
    uint64_t size = 0;
    uint64_t alignment = 1;
    std::string cuda_header;  ///< set for the toolkit's vector and half types
    std::vector<Field> fields;
    Defaults defaults = Defaults::zero;
    std::vector<uint8_t> default_bytes;
    bool operator==(const Record&) const = default;
    [[nodiscard]] Strings member_names() const;
};

struct Enum {
    std::string name;
    bool is_scoped = false;
    bool from_toolkit = false;
    Type underlying;
    std::vector<std::pair<std::string, int64_t>> values;
    bool operator==(const Enum&) const = default;
    [[nodiscard]] Strings member_names() const;
};

struct Parameter {
    std::string name;
    Type type;
};

struct Function {
    std::string name;    ///< the plain C symbol
    std::string symbol;  ///< what the compiler called it
    Type result;
    std::vector<Parameter> parameters;
    bool is_variadic = false;
    bool checked = true;
    bool has_signature = true;      ///< false for a kernel that came as PTX, or that C cannot describe
    std::string problem;            ///< why it has none
    std::vector<ArrayRule> arrays;  ///< in the order of the parameters

    [[nodiscard]] const ArrayRule* array(const std::string& parameter) const;
    /// The number of parameters if there is none of that name.
    [[nodiscard]] size_t position_of(const std::string& parameter) const;
    /// With `arrays`, a cudaError_t is a failure to report, and the outputs are the result.
    [[nodiscard]] bool returns_status() const { return checked && !arrays.empty() && result.name == "cudaError_t"; }
};

struct Api {
    std::vector<Function> functions;  ///< a library's exports, or a module's kernels
    Strings variables;                ///< a module's
    std::vector<Record> records;      ///< each after those that it holds by value
    std::vector<Enum> enums;

    [[nodiscard]] const Record& record(const std::string& name) const;
    [[nodiscard]] const Enum& enumeration(const std::string& name) const;
    [[nodiscard]] uint64_t size_of(const Type& type) const;
    [[nodiscard]] uint64_t alignment_of(const Type& type) const;
    /// Whether a value of this type has a scalar, in any struct or array inside it, of which `is_meant` holds.
    [[nodiscard]] bool holds(const Type& type, const std::function<bool(const Type&)>& is_meant) const;
    /// Why languages other than C cannot call it, or nothing.
    [[nodiscard]] std::string why_unbound(const Function& function) const;
    [[nodiscard]] bool is_bindable(const Function& function) const { return why_unbound(function).empty(); }
};

/// The sources' doc comments as plain text, by the names that the interface has. They are no part of it, so a new
/// comment compiles nothing.
struct Docs {
    std::map<std::string, std::string> functions;
    std::map<std::string, std::string> types;
    std::map<std::string, std::string> members;  ///< fields and enumerators, as "TYPE.NAME"

    [[nodiscard]] std::string of_function(const std::string& name) const;
    [[nodiscard]] std::string of_type(const std::string& name) const;
    [[nodiscard]] std::string of_member(const std::string& type, const std::string& name) const;
};

/// A shared library that a target needs at run time.
struct NeededLibrary {
    std::string name;    ///< "cublas"
    std::string path;    ///< empty for one that every linker finds
    std::string soname;  ///< "libcublas.so.13"
    bool from_toolkit = false;
    std::string version;  ///< "13.1", of one of NVIDIA's libraries
};

/// What a consumer must link after the archive, in order.
struct LinkNeeds {
    std::vector<NeededLibrary> libraries;
    Strings run_path;  ///< never holds the driver stub's folder
};

/// In the output folder.
inline std::string rust_bindings_path(const std::string& name) { return "bindings/" + name + ".rs"; }

/// The content of NAME.json.
struct Artifact {
    std::string name;
    std::string package;
    std::string version;
    std::string kind;  ///< "library", "device", "module" or "extension"
    std::string cuda;
    Strings archs;
    bool rdc = false;
    bool uses_runtime = false;
    bool finds_kernels = false;
    bool late_link = false;
    std::string offload;
    std::map<std::string, std::string> files;  ///< by role, relative to the output folder
    Api api;
    LinkNeeds link;
    bool lto = false;
    bool per_thread_stream = false;  ///< what its sources mean by the default stream
    /// The CRC-32 of each of a module's files, by which its bindings know them.
    std::map<std::string, uint32_t> checksums;
    std::string target = Platform().triple();
    std::string glibc;                     ///< the floor that the manifest set, if any
    std::map<std::string, bool> provides;  ///< for each `provides` in its sources, whether those files were built
    bool sealed = true;
    Strings imports;    ///< the symbols that `imports` leaves to the calling program
    std::string group;  ///< of a module, the table with `each = true` that it comes from
    Docs docs;
    // Of an extension.
    std::string import_name;  ///< empty for its name inside the project's package
    std::string python_tag;

    [[nodiscard]] Platform platform() const { return parse_platform(target).value_or(Platform()); }
    [[nodiscard]] bool is_library() const { return kind == "library"; }
    [[nodiscard]] bool is_module() const { return kind == "module"; }
    [[nodiscard]] bool is_extension() const { return kind == "extension"; }
    [[nodiscard]] std::string cargo_name() const { return name_among_crates(package, name); }
    /// An export's symbol in the archive that Cargo links.
    [[nodiscard]] std::string prefixed(const std::string& function) const {
        return cargo_name() + "_cudapack_plain_" + function;
    }
    /// NAME_cudapack_WHAT
    [[nodiscard]] std::string helper(std::string_view what) const { return name + "_cudapack_" + std::string(what); }
};

}  // namespace cudapack
