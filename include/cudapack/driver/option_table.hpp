#pragma once

#include <span>

#include "cudapack/driver/options.hpp"

namespace cudapack {

enum class ValueForm : uint8_t {
    no_value,
    joined,    ///< `-Wl,x`
    separate,  ///< `-arch x` or `-arch=x`
    attached,  ///< like `separate`, or `-Ix`
};

struct OptionRow {
    /// Divided by spaces. A `*` at the end stands for any text. Options that need not be told apart may share a row.
    std::string_view spellings;
    ValueForm form;
    Role role = Role::other;
    Trait traits = Trait::none;
};

std::span<const OptionRow> option_table(Tool tool);

}  // namespace cudapack
