#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// One word for a POSIX shell.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);

/// The words of a simple shell command. Nothing if a shell would do more than split and unquote it.
std::optional<Strings> shell_split(std::string_view line);

/// The content of an `@file` for GCC, Clang and binutils.
std::string response_file(const Strings& words);

/// A double-quoted literal that means the same in C, Python and Rust.
std::string string_literal(std::string_view text);
std::string julia_literal(std::string_view text);

}  // namespace cudapack
