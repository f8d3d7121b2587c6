#pragma once

// The files of `runtime/`, which go into what users build. runtime/embed.cmake puts them into this program.

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

/// By their paths below `runtime/`. "libcall.so" is `runtime/native` and "libpause.so" is `runtime/fork`, both compiled
/// for the machine that cudapack runs on.
const std::map<std::string, std::string_view>& embedded_files();
/// Of the package that lies beside every Python binding. It comes from the sources, so that the bindings of different
/// versions can share a folder or a process.
std::string python_runtime_name();
constexpr const char* call_path_name = "libcall.so";
/// Its place in the output folder.
inline std::string call_path_file() { return "bindings/" + python_runtime_name() + "/" + call_path_name; }

/// By their names in it.
FileSet embedded_folder(const std::string& folder);
/// The `parts` in order, with each file that they include in quotes put in its place, once.
std::string as_one_source(const FileSet& files, const Strings& parts);

}  // namespace cudapack
