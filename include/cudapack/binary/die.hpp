#pragma once

#include <elfutils/libdw.h>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// A debugging information entry. It is valid while its file is open.
class Die {
  public:
    explicit Die(const Dwarf_Die& die) : die_(die) {}

    [[nodiscard]] int tag() const { return dwarf_tag(&die_); }
    /// On this entry itself. The other accessors also look at what it completes or instantiates.
    [[nodiscard]] bool has_own(unsigned attribute) const { return dwarf_hasattr(&die_, attribute) != 0; }
    [[nodiscard]] std::string text(unsigned attribute) const;
    [[nodiscard]] std::optional<uint64_t> number(unsigned attribute) const;
    [[nodiscard]] std::string name() const;
    /// NVIDIA's compiler puts the scope of an enum or an enumerator into its name. `name` and `scope` take it apart.
    [[nodiscard]] bool has_mangled_name() const;
    /// Nothing for void.
    [[nodiscard]] std::optional<Die> type() const;
    [[nodiscard]] std::vector<Die> children() const;
    /// "ns::Outer::"
    [[nodiscard]] std::string scope() const;
    [[nodiscard]] std::string file() const;
    /// Of a struct, a class or a union. Zero if it is not known.
    [[nodiscard]] uint64_t line() const;
    [[nodiscard]] uint64_t member_offset() const;
    [[nodiscard]] int64_t enumerator_value() const;
    /// The same for every view of one entry, while its file is open.
    [[nodiscard]] const void* identity() const { return die_.addr; }
    [[nodiscard]] bool is_written_in_c() const;
    [[nodiscard]] bool same_as(const Die& other) const { return die_.addr == other.die_.addr; }

  private:
    mutable Dwarf_Die die_;  // libdw caches in it
};

/// The type behind typedefs, const and the like.
std::optional<Die> underlying_type(std::optional<Die> type);

/// The same, and behind arrays.
std::optional<Die> element_type(const std::optional<Die>& type);
bool is_record(const std::optional<Die>& type);
bool is_reference(const std::optional<Die>& type);
bool is_base(const Die& child);
/// Whether a struct's child takes room in it: a base, or a member that is not static.
bool is_data(const Die& child);

}  // namespace cudapack
