#pragma once

// What the tools print, as data.

#include <map>

#include "cudapack/base/text.hpp"

namespace cudapack {

struct Message {
    bool is_error = true;
    std::string file;  ///< empty if it has no place in a source
    size_t line = 0;
    std::string text;
    Strings before;  ///< how the compiler got there
    Strings lines;   ///< its own, with its notes

    [[nodiscard]] std::string place() const;
    [[nodiscard]] std::string whole() const { return join(before, "\n") + "\n" + join(lines, "\n"); }
    /// The same for every architecture that meets it.
    [[nodiscard]] std::string identity() const;
};

/// Each once, without the lines that only count them.
std::vector<Message> read_messages(std::string_view output);
std::vector<Message> errors_in(std::string_view output);

/// The name that a message calls unknown, with its namespace or class if it gives one.
std::string unknown_name_in(const Message& error);

/// With names as the source spells them, sizes in decimal, and each object's source in its place.
std::string readable(std::string_view output, const std::map<std::string, std::string>& sources_by_object);
/// A flood is cut to its start, and a long message to its two ends.
std::string brief(std::string_view output);

using Captures = std::map<std::string, std::string>;

/// A sign is words that a line has in this order. `...` stands for any text, and `{name}` captures it.
std::optional<Captures> match_sign(std::string_view line, std::string_view sign);
std::optional<Captures> match_any(std::string_view line, const Strings& signs);
std::string filled_in(std::string text, const Captures& captures);

}  // namespace cudapack
