#pragma once

#include <map>
#include <string>

namespace cudapack {

/// A 64-bit shared object, with new names for itself and for the libraries that it needs. One that has none of the old
/// names comes back as it is. `name` is for the error that a damaged file gets.
std::string with_renamed_libraries(std::string bytes, const std::map<std::string, std::string>& new_names,
                                   const std::string& name);

}  // namespace cudapack
