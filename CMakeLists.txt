cmake_minimum_required(VERSION 3.22)
project(cudapack VERSION 0.3.0 LANGUAGES CXX DESCRIPTION "Builds CUDA code into libraries that any language links")

option(CUDAPACK_SELF_CONTAINED "Link every library but glibc statically" OFF)
option(CUDAPACK_TESTS "Build the unit tests" ON)
option(CUDAPACK_FUZZERS "Build the fuzzers, with sanitizers; needs Clang" OFF)
option(CUDAPACK_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(MUSTACHE_INCLUDE_DIR mustache.hpp PATH_SUFFIXES kainjow REQUIRED)
pkg_check_modules(HEADERS REQUIRED libxxhash libcurl)
pkg_check_modules(LINKED REQUIRED libdw libelf libarchive libzstd liblz4 nettle zlib)

if(CUDAPACK_SELF_CONTAINED)
  # Only what our calls into libdw and libarchive reach; their pkg-config files also list what we never use.
  set(libraries -Wl,-Bstatic ${LINKED_LIBRARIES} lzma bz2 z -Wl,-Bdynamic -static-libstdc++ -static-libgcc
    -Wl,--gc-sections)
else()
  set(libraries ${LINKED_LINK_LIBRARIES})
endif()

set(warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CUDAPACK_WERROR}>:-Werror>)
add_subdirectory(runtime)

add_library(cudapack_settings INTERFACE)
target_compile_options(cudapack_settings INTERFACE ${warnings} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  # GCC 12 finds overlaps in std::string that are not there.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
target_include_directories(cudapack_settings INTERFACE include)
target_include_directories(cudapack_settings SYSTEM INTERFACE ${MUSTACHE_INCLUDE_DIR} ${HEADERS_INCLUDE_DIRS}
  ${LINKED_INCLUDE_DIRS} $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cudapack_settings INTERFACE fmt::fmt-header-only nlohmann_json::nlohmann_json CLI11::CLI11)
if(CUDAPACK_FUZZERS)
  target_compile_options(cudapack_settings INTERFACE -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  target_link_options(cudapack_settings INTERFACE -fsanitize=address,undefined)
endif()

# Templates become string literals.
file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/templates templates/*)
set(embedded "")
foreach(name IN LISTS templates)
  file(READ templates/${name} text)
  string(APPEND embedded "{\"${name}\", R\"template(${text})template\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${name})
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/embedded/templates.new "${embedded}")
file(COPY_FILE ${PROJECT_BINARY_DIR}/embedded/templates.new ${PROJECT_BINARY_DIR}/embedded/templates.inc ONLY_IF_DIFFERENT)

# Each module is one translation unit: most of a file's compile and lint time goes to the libraries' headers.
file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(module ${folder} NAME)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${module})
endforeach()
add_library(cudapack_core STATIC ${sources})
set_target_properties(cudapack_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_compile_definitions(cudapack_core PRIVATE CUDAPACK_VERSION="${PROJECT_VERSION}")
target_include_directories(cudapack_core PRIVATE runtime)
target_include_directories(cudapack_core SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/embedded)
target_link_directories(cudapack_core PUBLIC ${LINKED_LIBRARY_DIRS})
target_link_libraries(cudapack_core PUBLIC cudapack_settings embedded_runtime ${libraries} Threads::Threads ${CMAKE_DL_LIBS})

add_executable(cudapack src/main.cpp)
target_link_libraries(cudapack PRIVATE cudapack_core)

include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})
add_custom_command(OUTPUT reference/cudapack.1 DEPENDS cudapack VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory reference
  COMMAND cudapack completions bash > reference/cudapack
  COMMAND cudapack completions zsh > reference/_cudapack
  COMMAND cudapack completions fish > reference/cudapack.fish
  COMMAND cudapack man > reference/cudapack.1)
add_custom_target(reference ALL DEPENDS reference/cudapack.1)
install(TARGETS cudapack)
install(FILES runtime/cmake/cudapackConfig.cmake DESTINATION ${share}/cmake/cudapack)
install(FILES ${PROJECT_BINARY_DIR}/reference/cudapack DESTINATION ${share}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/reference/_cudapack DESTINATION ${share}/zsh/vendor-completions)
install(FILES ${PROJECT_BINARY_DIR}/reference/cudapack.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ${PROJECT_BINARY_DIR}/reference/cudapack.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The cudapack authors")
set(CPACK_PACKAGE_FILE_NAME cudapack-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, binutils")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libcurl4)
include(CPack)

if(CUDAPACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
