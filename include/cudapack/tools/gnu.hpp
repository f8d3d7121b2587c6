#pragma once

// GCC and Clang, as compilers. nvcc hands them some of these flags too.

#include "cudapack/model/unit.hpp"

namespace cudapack {

/// One compile, as any compiler is told of it.
struct CompileJob {
    const Toolchain& chain;
    const UserFlags& flags;
    const Archs& archs;
    Strings include_dirs;
    Offload offload = Offload::none;
    bool debug = false;
    bool rdc = false;
    bool lto = false;
    std::string folder;     ///< for a file of arguments, if one is needed
    bool is_sealed = true;  ///< then its symbols are made local
    bool needs_types = true;
    bool is_whole_module = false;  ///< so no other file could define a variable for it

    /// Whether the result is meant to hold debug information, and so the sources' absolute paths.
    [[nodiscard]] bool keeps_debug_info() const { return debug || flags.effects.asks_for_debug_info; }
};

/// Whether a precompiled header leaves no trace in the object, as it would in debug information.
bool may_precompile(const CompileJob& job);
Strings preprocessor_flags(const CompileJob& job);
/// These come after the user's, since sealing and the bindings rest on them.
Strings required_host_flags(const CompileJob& job);

/// Compiles a C or C++ source to an object, with nvc++ if that is what offloads. The caller names the files.
Strings host_compile(const CompileJob& job, Language language);

// The same for nvcc.
/// Nothing where the source's name says it.
Strings language_arguments(Language language, const std::string& source);
/// Takes it off the start of `__FILE__`.
std::string flag_hiding_folder(const std::string& folder);
Strings output_arguments(const std::string& output);
Strings depfile_arguments(const std::string& depfile);
/// Compiles `trailer` as if it ended `source`.
Strings trailer_arguments(const std::string& source, const std::string& trailer);

/// Compiles C++ of cudapack's own.
Strings glue_compile(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                     const std::string& object);

/// Compiles and links `runtime/native`, as runtime/CMakeLists.txt does.
Strings call_path_compile(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                          const std::string& library);

/// Debian's crtoffloadtable.o is not position independent, so GCC is shown one that is.
Strings offload_table_compile(const OffloadCompiler& gcc, const std::string& source, const std::string& object);
/// GCC makes the GPU image when it links, and no other linker would. `list` is a file that names the objects.
Strings offload_link(const CompileJob& job, const std::string& table, const std::string& list,
                     const std::string& output);

}  // namespace cudapack
