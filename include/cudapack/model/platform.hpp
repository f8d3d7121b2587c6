#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// What the artifacts run on. Its data model is not here, since the debug information has it. Only Linux has been
/// written; a system without ELF would add a field here, and a sibling of `tools/elf_link`.
struct Platform {
    std::string machine = native_machine();  ///< "x86_64" or "aarch64"
    /// The oldest glibc that they must load with. It chooses the system root. Empty for the compiler's own.
    std::vector<int> glibc;

    auto operator<=>(const Platform&) const = default;
    void fields(auto& io) { io(machine, glibc); }

    static std::string native_machine();
    [[nodiscard]] bool is_cross() const { return machine != native_machine(); }
    [[nodiscard]] std::string triple() const { return machine + "-linux-gnu"; }
    /// Of the names of the system's compilers for it, and of conda-forge's.
    [[nodiscard]] std::string tool_prefix() const { return is_cross() ? triple() + "-" : ""; }
    [[nodiscard]] std::string conda_prefix() const { return machine + "-conda-linux-gnu-"; }
    [[nodiscard]] std::string conda_name() const { return machine == "x86_64" ? "linux-64" : "linux-" + machine; }

    static std::string archive_name(const std::string& library) { return "lib" + library + ".a"; }
    static std::string shared_name(const std::string& library) { return "lib" + library + ".so"; }
};

// A Rust program links the C code of all its crates together, and two of them may hold copies of one C library. So for
// Cargo, a library is two archives. In the first, which the bindings call, every export has the library's name as a
// prefix. The second leads the plain names there. It is linked last, and so only gives names that nothing else has.
// Many crates call their library `kernels`, so that name also has the package's.
std::string name_among_crates(const std::string& package, const std::string& library);
inline std::string prefixed_library(const std::string& name) { return name + "_prefixed"; }
inline std::string plain_names_library(const std::string& name) { return name + "_plain_names"; }
/// A shared library has no such names. This archive makes the link fail if another crate has one of the same name.
inline std::string claim_library(const std::string& name) { return name + "_claim"; }
inline std::vector<std::string> cargo_archive_names(const std::string& name) {
    return {Platform::archive_name(prefixed_library(name)), Platform::archive_name(plain_names_library(name))};
}

bool is_library_name(const std::string& path);
/// "z" for libz.so.1.
std::string library_name(const std::string& path);

/// The minor version of the oldest glibc whose manylinux policy has a symbol version such as GLIBCXX_3.4.29.
int oldest_policy_with(const std::string& symbol_version, const std::string& machine);

/// Whether it is "2.17" or a later one.
bool is_glibc_version(const std::string& text);

/// From a triple as GCC, Rust or conda spell it, or a machine's name alone.
std::optional<Platform> parse_platform(std::string_view triple);

}  // namespace cudapack
