"""`init --from`, on what the real CMake, Meson and Make write."""

import json

import pytest
from support import KERNEL, NVCC

FILES = {
    "include/api.h": 'extern "C" int api();',
    "src/a.cu": KERNEL + "static_assert(COMMON == 3);",
    "src/b.cu": "__global__ void b() { [] __device__() {}(); }",
    "src/special.cu": "int special() { return SPECIAL; }",
    "src/api.cpp": '#include "api.h"\nint answer(), special();\nint api() { return answer() + special() + sizeof LABEL; }',
    "tests/check.cpp": '#include "api.h"\nint main() { return api() != 42 + 5 + 6; }',
    "unused/old.cu": "broken",
}
CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(demo CXX CUDA)
add_library(demo SHARED src/a.cu src/b.cu src/special.cu src/api.cpp)
target_include_directories(demo PUBLIC include)
target_compile_features(demo PUBLIC cxx_std_20 cuda_std_17)
target_compile_definitions(demo PRIVATE COMMON=3 "LABEL=\\"a $ b\\"")
target_compile_options(demo PRIVATE -Wall $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -Xcompiler=-fno-strict-aliasing>)
set_source_files_properties(src/special.cu PROPERTIES COMPILE_DEFINITIONS SPECIAL=5)
add_executable(check tests/check.cpp)
target_link_libraries(check demo)
"""
MESON = """
project('demo', 'cpp', 'cuda')
flags = ['-DCOMMON=3', '-DSPECIAL=5']
lib = shared_library('demo', 'src/a.cu', 'src/b.cu', 'src/special.cu', 'src/api.cpp', include_directories: 'include',
  cuda_args: flags + ['--extended-lambda', '-arch=sm_80'], cpp_args: ['-DLABEL="a $ b"'])
executable('check', 'tests/check.cpp', include_directories: 'include', link_with: lib)
"""
MAKE = f"""
all: src/a.o src/b.o src/special.o src/api.o tests/check.o
%.o: %.cu; {NVCC} -ccbin g++ -gencode arch=compute_80,code=sm_80 --extended-lambda -D COMMON=3 -DSPECIAL=5 -c $< -o $@
%.o: %.cpp; g++ -I include '-DLABEL="a $$ b"' -c $< -o $@
"""


@pytest.mark.parametrize("tool", ["Ninja", "Unix Makefiles", "meson", "make"])
@pytest.mark.full
def test_imported_build_passes_its_test(project, tool):
    project.write(FILES | {"CMakeLists.txt": CMAKE, "meson.build": MESON, "Makefile": MAKE, "build/x": ""})
    if tool == "meson":
        project.run("meson", "setup", "build")
    elif tool == "make":
        project.run("bear", "--output", "build/compile_commands.json", "--", "make")
    else:
        options = [
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
            "-DCMAKE_CUDA_ARCHITECTURES=80",
            f"-DCMAKE_CUDA_COMPILER={NVCC}",
        ]
        project.run("cmake", "-B", "build", "-G", tool, *options)
    said = project.cudapack("init", "--from", "build/compile_commands.json").stdout
    assert "not carried over" in said and ("-Wall" in said) == (tool != "make")
    text = (project / "cudapack.toml").read_text()
    assert text.count("extended-lambda") == 1 and 'archs = ["sm_80"]' in text and str(project.path) not in text
    assert len(text.splitlines()) < 25 and "old.cu" not in text
    assert project.cudapack("test").stdout.endswith("1 passed\n")
    assert "move it away" in project.cudapack("init", "--from", "build", status=2).stderr


def test_files_differ_in_architecture_language_and_standard(project):
    commands = {
        "a.cu": "-arch=sm_80 -std=c++20 -rdc=true",
        "b.cc": "-x cu -arch=sm_80 -std=c++20 -rdc=true",
        "hopper.cu": "--generate-code=arch=compute_90a,code=[sm_90a] -std=c++17 -Xptxas -v",
        "main.cu": "-arch=sm_80 -std=c++20",
        "gone.cu": "",
    }
    entries = [
        {"directory": ".", "file": name, "command": f"ccache nvcc {flags} -c {name}"}
        for name, flags in commands.items()
    ]
    sources = {"a.cu": KERNEL, "b.cc": "__global__ void b() {}", "hopper.cu": "static_assert(__cplusplus < 202000);"}
    project.write(
        sources
        | {"main.cu": "int answer();\nint main() { return answer(); }", "db.json": "\ufeff" + json.dumps(entries)}
    )
    said = project.cudapack("init", "--from", "db.json").stdout
    assert "gone.cu: these sources do not exist" in said and "it is internal" in said
    assert (
        '{ files = "hopper.cu", archs = ["sm_90a"], std = "c++17", nvcc-flags = ["-Xptxas=-v"] }'
        in (project / "cudapack.toml").read_text()
    )
    project.cudapack("run", status=42)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "it is not JSON"),
        ("{}", "not a list"),
        ('[{"file": "a.c", "command": null}]', "not a list"),
        ("[]", "compiles no source"),
    ],
)
def test_bad_database_writes_nothing(project, text, message):
    assert message in project.write({"db.json": text}).cudapack("init", "--from", "db.json", status=2).stderr
    assert not (project / "cudapack.toml").exists()


def test_database_without_cuda_sources_is_pointed_out(project):
    entry = {"directory": str(project.path), "file": "src/api.cpp", "command": "g++ -Iinclude -c src/api.cpp"}
    project.write(FILES | {"compile_commands.json": json.dumps([entry])})
    result = project.cudapack("init", "--from", "compile_commands.json")
    assert "the CUDA sources: the database has none" in result.stdout + result.stderr


def test_command_that_does_not_name_its_source_is_pointed_out(project):
    entry = {"directory": ".", "file": "a.c", "command": "gcc\u00a0-DN=1\u00a0-c\u00a0a.c"}
    project.write({"a.c": "", "db.json": json.dumps([entry])})
    assert "a.c: their commands do not name them" in project.cudapack("init", "--from", "db.json").stdout
