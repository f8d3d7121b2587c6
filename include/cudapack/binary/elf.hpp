#pragma once

#include <functional>
#include <memory>

#include "cudapack/base/text.hpp"

struct Elf;

namespace cudapack {

struct Symbol {
    std::string name;
    bool is_defined = false;
    bool is_global = false;  ///< weak ones too
    bool is_weak = false;
    bool is_function = false;
    bool is_hidden = false;
    bool is_kernel = false;  ///< in a cubin
    size_t section = 0;
    uint64_t value = 0;  ///< of a common symbol, its alignment
    uint64_t size = 0;
    bool is_protected = false;
    bool is_common = false;
    bool is_unique = false;    ///< the loader keeps one for the whole process
    bool is_indirect = false;  ///< its value is that of a function which chooses the real one
    /// The compiler defines it wherever it is used: an inline function, a template's instance, or a static of either.
    bool is_vague = false;
};

struct Section {
    std::string name;
    uint64_t offset = 0;  ///< in the file, which for a member is the archive
    uint64_t size = 0;
    uint64_t size_in_memory = 0;
};

struct Relocation {
    size_t section;  ///< the one that is patched
    uint64_t offset;
    uint32_t type;
    size_t symbol;  ///< an index into `symbols()`

    /// Otherwise it takes the symbol's address.
    [[nodiscard]] bool is_call() const;
};

struct DynamicInfo {
    std::string soname;
    Strings needed;
    Strings run_path;
    Strings versions;  ///< GLIBC_2.34 and so on
    bool has_text_relocations = false;
    bool is_program = false;
};

/// One ELF image. Sections are read when asked for, so a file's size costs no memory.
class ElfImage {
  public:
    ElfImage(Elf* elf, std::string name);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] bool is_object() const;
    [[nodiscard]] bool is_cubin() const;
    [[nodiscard]] bool is_x86_64() const;
    /// As in a target's name, or in words; empty if it is a rare one.
    [[nodiscard]] std::string processor() const;
    /// All of the image, which for a member is its part of the archive.
    [[nodiscard]] std::string_view bytes() const;
    [[nodiscard]] std::vector<Section> sections() const;
    [[nodiscard]] std::string section_bytes(std::string_view section) const;
    /// The full table of an object or a cubin, and the dynamic one of anything else.
    [[nodiscard]] std::vector<Symbol> symbols() const;
    /// Of sections that are loaded.
    [[nodiscard]] std::vector<Relocation> relocations() const;
    /// Of a shared object: for each of `symbols()`, whether it has the loader look that up.
    [[nodiscard]] std::vector<bool> looked_up() const;
    [[nodiscard]] DynamicInfo dynamic() const;
    [[nodiscard]] Elf* handle() const { return elf_; }

  private:
    [[noreturn]] void damaged() const;
    [[nodiscard]] std::string string_at(size_t table, size_t offset) const;

    Elf* elf_;
    std::string name_;
};

/// Whether a file that starts so is an object, library or program of Windows or macOS.
bool is_for_other_system(std::string_view start);

using ElfVisitor = std::function<void(const ElfImage&)>;

/// Visits an ELF file, or each member of an archive. False if the file is neither.
bool visit_elf_file(const std::string& path, const ElfVisitor& visit);
/// A shared object, with those of its symbols that are named made unique.
std::string with_unique_symbols(const std::string& path, const Strings& names);
void visit_elf_bytes(std::string bytes, const std::string& name, const ElfVisitor& visit);

}  // namespace cudapack
