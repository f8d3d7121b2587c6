#pragma once

#include "cudapack/model/api.hpp"

namespace cudapack {

/// What the library's objects ask of the glue.
struct GlueNeeds {
    struct Common {
        std::string name;
        uint64_t size = 0;
        uint64_t alignment = 1;
    };

    Strings runtime_calls;  ///< they pass through the glue, which so learns whether a call has touched CUDA at all
    Strings undefined;
    Strings registrations;
    bool drops_errors = false;
    bool sees_every_call = false;  ///< nothing else can call its CUDA runtime
    std::vector<Common> commons;   ///< to define
};

/// C++ that goes inside a library: its checked calls and other helpers.
struct Glue {
    std::string source;
    Strings global_symbols;  ///< the exports and the helpers
    Strings wrapped;         ///< for the linker's --wrap
};

Glue library_glue(const Artifact& artifact, const GlueNeeds& needs);

/// For the two archives that Cargo links. An unsealed library needs only `assembly`, which gives its C++ exports their
/// plain names.
struct PrefixedNames {
    std::vector<std::pair<std::string, std::string>> old_and_new;
    std::string assembly;  ///< defines the name that each export lacks, as a jump to the one that it has
};
/// `shared` are the symbols that other libraries must go on finding under their plain names.
PrefixedNames prefixed_names(const Artifact& artifact, const Strings& shared);

}  // namespace cudapack
