# Writes SOURCES, which lie below this folder, and the built LIBRARIES into OUTPUT. See base/embedded.hpp.
set(entries "")
set(python_sources "")
foreach(path IN LISTS SOURCES LIBRARIES)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_LIST_DIR} ${path})
  if(path MATCHES "[.]so$")
    get_filename_component(name ${path} NAME)
  endif()
  file(READ ${path} hex HEX)
  file(SIZE ${path} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "{\"${name}\", {\"${escaped}\", ${size}}},\n")
  if(name MATCHES "^(python|native)/")
    string(APPEND python_sources ${name} ${hex})
  endif()
endforeach()
string(SHA256 digest "${python_sources}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT} "#include \"cudapack/base/embedded.hpp\"
std::string cudapack::python_runtime_name() { return \"_cudapack_${digest}\"; }
const std::map<std::string, std::string_view>& cudapack::embedded_files() {
    static const std::map<std::string, std::string_view> files = {${entries}};
    return files;
}
")
