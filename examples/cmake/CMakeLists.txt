cmake_minimum_required(VERSION 3.22)
project(app C)

find_package(cudapack REQUIRED)
cudapack_import(MANIFEST cuda/cudapack.toml)

add_executable(app main.c)
target_link_libraries(app PRIVATE squares::squares)
