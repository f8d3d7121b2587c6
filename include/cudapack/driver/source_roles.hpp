#pragma once

// What a source is for, as far as its text shows.

#include "cudapack/base/text.hpp"

namespace cudapack {

struct PythonRole {
    bool defines_module = false;
    std::string module_name;  ///< empty if the build is to choose it
    bool registers_operators = false;
};
PythonRole python_role_of(std::string_view text);

bool defines_main(std::string_view text);

}  // namespace cudapack
