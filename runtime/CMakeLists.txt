# The native half of what every Python binding loads. tools/gnu.cpp builds the same for another machine.
file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
add_library(call MODULE ${native_sources})
set_target_properties(call PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# What pauses nvcc's front ends, so that files with the same headers share their parsing.
add_library(pause MODULE fork/pause.cpp)

foreach(library call pause)
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_options(${library} PRIVATE ${warnings} -O2 -fno-exceptions -fno-rtti -fno-sanitize=all
    -U_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
  # It names no library and no symbol version, so it fits every system that the program or wheel around it does.
  target_link_options(${library} PRIVATE -nostdlib -s -Wl,-z,undefs)
  target_link_libraries(${library} PRIVATE gcc)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS python/*.py native/* glue/* probe/*.py cudapack/*.py cmake/*)
add_custom_command(OUTPUT embedded.cpp DEPENDS call pause ${sources} embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" "-DLIBRARIES=$<TARGET_FILE:call>;$<TARGET_FILE:pause>"
    -DOUTPUT=embedded.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
add_library(embedded_runtime STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(embedded_runtime PRIVATE ${PROJECT_SOURCE_DIR}/include)
