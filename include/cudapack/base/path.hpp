#pragma once

// Paths as text. Nothing here touches the disk.

#include "cudapack/base/text.hpp"

namespace cudapack {

/// `relative` below `base`; an absolute `relative`, or a `base` of ".", leaves it as it is.
std::string path_join(std::string_view base, std::string_view relative);
/// "." for a bare name.
std::string parent_of(std::string_view path);
/// The path, its parent and so on. The last is "/", or "." for a relative path.
Strings upwards_from(std::string path);
std::string file_name(std::string_view path);
/// With its dot.
std::string extension_of(std::string_view path);
std::string stem_of(std::string_view path);
/// Without `.`, `x/..` and doubled or trailing slashes.
std::string normalized(std::string_view path);
std::string relative_to(std::string_view path, std::string_view base);
bool is_within(std::string_view path, std::string_view folder);

}  // namespace cudapack
