#pragma once

// Text as a terminal shows it.

#include "cudapack/base/text.hpp"

namespace cudapack {

enum class Style : uint8_t { bold, error, warning, note, success };

std::string painted(Style style, std::string_view text);

/// Colours cudapack's messages, and those of every compiler and linker in the same way. Their text is cached and read
/// plain, and nvcc's front end has no colours of its own.
std::string with_colors(std::string_view messages);

/// Such as "7s", "1m05s" or "2h03m".
std::string format_duration(double seconds);
/// Such as "[===>  ]", for a line of this width.
std::string progress_bar(double fraction, size_t line_width);

/// It counts bytes, since no character takes more columns than it has bytes, and never cuts inside a character.
std::string cut_to_width(std::string text, size_t width);
/// A word that is too long has a line to itself.
Strings wrapped(std::string_view text, size_t width);

}  // namespace cudapack
