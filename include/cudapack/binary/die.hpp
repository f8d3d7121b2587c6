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
    /// Nothing for void.
    [[nodiscard]] std::optional<Die> type() const;
    [[nodiscard]] std::vector<Die> children() const;
    /// "ns::Outer::"
    [[nodiscard]] std::string scope() const;
    [[nodiscard]] std::string file() const;
    [[nodiscard]] uint64_t member_offset() const;
    [[nodiscard]] int64_t enumerator_value() const;
    [[nodiscard]] bool same_as(const Die& other) const { return die_.addr == other.die_.addr; }

  private:
    mutable Dwarf_Die die_;  // libdw caches in it
};

/// The type behind typedefs, const and the like.
std::optional<Die> underlying_type(std::optional<Die> type);

}  // namespace cudapack
