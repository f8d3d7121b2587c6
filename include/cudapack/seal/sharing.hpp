#pragma once

// Sealing makes a library's symbols its own. This is the one place that decides which of them must stay shared, so
// that the library and all that it links behave as they would had the compiler alone linked them.

#include "cudapack/seal/libraries.hpp"

namespace cudapack {

/// What the shared libraries that are loaded with ours do with a name.
struct Outside {
    std::string defined_in;  ///< one library that defines it
    bool is_unique = false;
    bool is_looked_up = false;  ///< so that a definition of ours would be found, if it came first
    bool is_needed = false;     ///< by one that does not define it, and cannot do without
};

struct LinkedNames {
    std::map<std::string, Outside> names;  ///< only those that the library defines, or could by unmangling
    bool has_cxx = false;                  ///< whether a library that the user links uses a C++ runtime
};

LinkedNames read_linked_names(const Libraries& libraries, const LibrarySymbols& symbols, const Api& api);

/// Refuses an export whose plain name would take the place of another function.
void check_plain_names(const LibraryInputs& inputs, const Api& api, const LibrarySymbols& symbols,
                       const LinkedNames& around);

struct SharedSymbols {
    Strings global;       ///< besides the exports
    Strings replaceable;  ///< those of them, and of the exports, for which an earlier definition must win in ours too
    Strings unique;       ///< those of these that the loader must keep one of, whichever library it loaded first
    /// objcopy cannot make a common symbol local, so these need real definitions.
    std::vector<Symbol> private_commons;
    /// Whether a package must use its host's C++ runtime, rather than bring its own.
    bool shares_cxx_runtime = false;
};

SharedSymbols choose_shared_symbols(const LibraryInputs& inputs, const LibrarySymbols& symbols,
                                    const LinkedNames& around);

}  // namespace cudapack
