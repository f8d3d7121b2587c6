#pragma once

#include "cudapack/model/project.hpp"

namespace cudapack {

/// What a target needs in order to use a dependency.
struct Usage {
    Strings include_dirs;
    Strings system_include_dirs;  ///< whose warnings are nobody's here to mend
    Strings defines;
    Strings nvcc_flags;
    Strings host_flags;
    Strings cxx_flags;  ///< for C++ sources alone
    Strings links;
    Strings link_dirs;
    Strings extension_links;    ///< that work only inside Python
    Strings extension_sources;  ///< the package's own, which every extension compiles
    Strings extension_source_flags;
    std::string standard;  ///< the oldest that its headers take
    std::string cuda;      ///< the version that its own libraries were built with
};

}  // namespace cudapack
