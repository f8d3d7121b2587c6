#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// A TOML or JSON value with its line, so that one reader serves both syntaxes.
struct Value {
    enum class Kind { null, boolean, integer, real, string, list, table, date };

    Kind kind = Kind::null;
    std::string key;   ///< in a table
    std::string text;  ///< of a scalar
    std::vector<Value> items;
    size_t line = 0;

    [[nodiscard]] const Value* find(std::string_view name) const;
};

constexpr size_t largest_manifest = size_t{4} << 20;
constexpr size_t deepest_nesting = 32;

/// JSON if `file` ends in .json, else TOML.
Value parse_document(std::string_view text, const std::string& file);

}  // namespace cudapack
