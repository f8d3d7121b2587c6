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

    /// A part of `text` that was put in place of `${name}`.
    struct Inserted {
        size_t start;
        size_t size;
        std::string name;
        bool is_from_outside;  ///< from the command line or the environment, and so perhaps a secret
    };
    std::vector<Inserted> inserted;

    /// For a message: what came from outside is shown as `${name}`.
    [[nodiscard]] std::string shown_text() const;
    /// Inside a longer text, a boolean is 1 or 0.
    [[nodiscard]] std::string text_to_insert() const {
        if (kind != Kind::boolean) return text;
        return text == "true" ? "1" : "0";
    }
    [[nodiscard]] const Value* find(std::string_view name) const;
};

constexpr size_t largest_manifest = size_t{4} << 20;
constexpr size_t deepest_nesting = 32;

/// JSON if `file` ends in .json, else TOML.
Value parse_document(std::string_view text, const std::string& file);

/// With its point, so that C reads it as floating.
std::string real_text(double number);

}  // namespace cudapack
