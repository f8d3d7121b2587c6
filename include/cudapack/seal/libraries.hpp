#pragma once

#include "cudapack/model/nvidia.hpp"
#include "cudapack/seal/symbols.hpp"

namespace cudapack {

struct Libraries {
    /// Static archives, in link order. They go inside the sealed object, so that nobody else needs them.
    Strings archives;
    Strings startup_objects;
    LinkNeeds needs;
    /// The shared libraries that are loaded with it, directly or not, other than the toolkit's.
    Strings users_shared;
    /// The link must name these although nothing uses their symbols: the user has asked for that, or another library
    /// needs them and its own run path does not lead to them.
    Strings always_loaded;
    bool lacks_indirect_library = false;
    bool users_shared_need_nvidias = false;
    Strings system_shared;
    bool uses_runtime = false;
    /// The CUDA runtime's functions that the sources call.
    Strings runtime_calls;
    /// What the sources need, and `imports` leaves to the calling program.
    Strings imports;
    /// What the C library and the CUDA runtime define.
    std::set<std::string> reserved;
    /// Every path that was tried, whether it was there or not.
    Strings looked_at;
};

/// Finds what `links` names, and what the undefined symbols need of the toolkit. `symbols` gains the members of the
/// user's archives that are needed.
Libraries resolve_libraries(const LibraryInputs& inputs, LibrarySymbols& symbols);

/// The version that sources are compiled against, since a wheel must ask for no older one. `looked_at` gains the
/// headers that were tried.
std::string nvidia_library_version(const NvidiaLibrary& library, const std::string& cuda, const Strings& header_dirs,
                                   Strings& looked_at);
/// The library that a function's name points to, as "cublas" for cublasSgemm; or nothing.
std::string library_of_function(const std::string& function);

bool is_cxx_runtime(const std::string& soname);

/// A static toolkit library, followed by all that it needs.
Strings static_closure(const std::string& name);

}  // namespace cudapack
