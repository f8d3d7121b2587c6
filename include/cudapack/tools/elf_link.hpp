#pragma once

// GNU ld, objcopy and ar, and a compiler as the linker's driver. Arguments that depend on the objects' symbols are
// written into files by the export step, and the commands name those files.

#include "cudapack/model/api.hpp"
#include "cudapack/tools/gnu.hpp"

namespace cudapack {

/// One object of many. `lists` are files of objects and of `merge_arguments`.
Strings merge_call(const HostCompiler& host, const Strings& users_flags, const Strings& lists, bool keeps_debug_info,
                   const std::string& output);
/// Each export's plain name, the calls that pass through the glue, and the static libraries.
Strings merge_arguments(const Api& api, const Strings& wrapped, const Strings& archives);

struct Sealing {
    std::string global_symbols;  ///< a file of the names that stay global
    std::string arguments;       ///< a file of `sealing_arguments`
    bool keeps_debug_info = false;
    bool has_gcc_offload = false;
};
Strings seal_call(const HostCompiler& host, const Sealing& sealing, const std::string& input,
                  const std::string& output);
/// Makes symbols weak, each under its new name.
Strings sealing_arguments(const std::vector<std::pair<std::string, std::string>>& old_and_new_names);

Strings archive_call(const HostCompiler& host, const std::string& object, const std::string& archive);
/// Each list is a file that names objects. Two of them may have the same name.
Strings archive_lists_call(const HostCompiler& host, const Strings& lists, const std::string& archive);
Strings copy_archive_call(const HostCompiler& host, bool keeps_debug_info, const std::string& from,
                          const std::string& to);

struct SharedLink {
    Strings objects;
    std::string output;
    std::string soname;
    std::string replaceable_symbols;  ///< a file of `dynamic_list`
    std::string libraries;            ///< a file of `link_arguments`
    std::string run_path_file;        ///< of `run_path_arguments`
    Strings run_path;                 ///< instead
    std::string cxx_runtime;          ///< a file of `cxx_runtime_arguments`, if the library may bring its own
    bool is_sealed = true;
};
Strings shared_link_call(const CompileJob& job, const SharedLink& link);
/// The linker would read all of its output again to make one.
Strings with_build_id(Strings link_call, Digest identity);
/// A program, or a shared object for Python to import.
struct FinalLink {
    std::string objects;     ///< a file that names them
    std::string for_linker;  ///< a file of `merge_arguments`, or of `left_to_host`
    std::string libraries;   ///< a file of `archive_group` and `link_arguments`
    std::string run_path_file;
    Strings run_path;  ///< instead
    std::string output;
    bool is_shared = false;
    bool keeps_debug_info = false;
};
Strings final_link_call(const CompileJob& job, const FinalLink& link);
/// Symbols that an extension's host defines. Any other that is undefined fails its link.
Strings left_to_host(const Strings& symbols);
/// The same for a library, as arguments of the compiler that links it.
Strings left_to_caller(const Strings& symbols);
/// A run path serves only the libraries that its own file names, so this names one that only another library calls.
Strings always_loaded(const Strings& libraries);
/// Has the linker look for what the shared libraries need in turn, and refuse what they leave undefined.
std::string checking_shared_libraries();
Strings archive_group(const Strings& archives);
/// `placeholder` is a name that nothing has, since a list cannot be empty.
std::string dynamic_list(const Strings& replaceable, const std::string& placeholder);
/// The libraries, without the C++ runtime: the compiler adds that, perhaps statically.
Strings link_arguments(const LinkNeeds& needs, const std::string& cxx_runtime);
Strings run_path_arguments(const Strings& folders);
Strings cxx_runtime_arguments(bool is_private);

// For the links that users make.

/// pip's packages have no unversioned name, so the file is named whole.
bool needs_file_name(const NeededLibrary& library);
/// What follows `-l`.
std::string linker_name(const NeededLibrary& library);
Strings library_folders(const LinkNeeds& needs);
/// What follows the archive: the libraries and the run path, for a compiler driver.
Strings consumer_arguments(const LinkNeeds& needs);
/// The same, for the linker itself.
Strings linker_arguments(const LinkNeeds& needs);
std::string include_argument(const std::string& folder);

/// For objcopy.
Strings renaming_arguments(const std::vector<std::pair<std::string, std::string>>& old_and_new_names);
/// `arguments` is a file of those.
Strings rename_symbols_call(const HostCompiler& host, const std::string& arguments, const std::string& from,
                            const std::string& to);
Strings assemble_call(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                      const std::string& object);

}  // namespace cudapack
