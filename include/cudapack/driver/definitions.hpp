#pragma once

// What a source defines, as far as its text shows before anything is compiled.

#include "cudapack/base/text.hpp"

namespace cudapack {

struct Definitions {
    bool has_kernel = false;
    /// One that has a symbol of its own, and so could be exported: not static, inline or a template.
    bool has_host_function = false;
};

/// `texts` are a source and the project's headers that it includes, whose macros are followed.
Definitions find_definitions(const Strings& texts);

}  // namespace cudapack
