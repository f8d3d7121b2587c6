"""CXX, CXXFLAGS, CFLAGS, LDFLAGS and MAX_JOBS"""

import pytest
from support import KERNEL

CONDA = {
    "CXXFLAGS": "-fvisibility-inlines-hidden -std=c++14 -fmessage-length=0 -ftree-vectorize -fPIC -fstack-protector-strong"
    " -fno-plt -O2 -ffunction-sections -pipe -isystem /nowhere/include -L/nowhere/lib/stubs",
    "CFLAGS": "-ftree-vectorize -fPIC -fstack-protector-strong -fno-plt -O2 -pipe -isystem /nowhere/include",
    "LDFLAGS": "-Wl,-O2 -Wl,--sort-common -Wl,--as-needed -Wl,-z,relro -Wl,-z,now -Wl,--disable-new-dtags -Wl,--gc-sections"
    " -Wl,--allow-shlib-undefined -Wl,-rpath,/nowhere/lib -Wl,-rpath-link,/nowhere/lib -L/nowhere/lib",
}
DISTRIBUTION = {
    "CXXFLAGS": "-g -O2 -flto=auto -ffat-lto-objects -Wall -Wpedantic -Werror -Wp,-D_FORTIFY_SOURCE=2 -fexceptions",
    "LDFLAGS": "-Wl,-Bsymbolic-functions -flto=auto -Wl,-z,now -Wl,-rpath,$ORIGIN",
}


@pytest.mark.parametrize("variables", [CONDA, DISTRIBUTION])
def test_flags_as_they_are_really_set_build_without_a_word(project, variables):
    files = {"k.cu": KERNEL, "a.c": "int of_c(void) { return 1; }", "b.cpp": "int b() { if constexpr (1) return 2; }"}
    project.library(files).env |= variables
    assert project.cudapack("build", "-q").stderr == ""
    assert project.value() == "42"
    assert "BIND_NOW" in project.output("readelf", "-d", project.out / "lib/libdemo.so")


def test_flags_are_part_of_the_keys_and_the_manifest_has_the_last_word(project):
    files = {
        "k.cu": 'extern "C" int of_cuda() { return N; }',
        "b.cpp": 'extern "C" int of_cxx() { return N + M; }',
        "a.c": "int of_c(void) { return N; }",
    }
    project.library(files, defines={"M": 100})
    for n in (1, 2):
        project.env |= {"CXXFLAGS": f"-DN={n} -DM=0", "CFLAGS": f"'-DN=-{n}'"}
        assert project.value("of_cuda(), demo.of_cxx(), demo.of_c()") == f"{n} {100 + n} {-n}"
    project.env["LDFLAGS"] = "-Wl,-rpath,/elsewhere"
    assert "link" in project.build()
    assert "/elsewhere" in project.output("readelf", "-d", project.out / "lib/libdemo.so")
    project.env["LDFLAGS"] = "-Wl,--version-script=x"
    assert "LDFLAGS" in project.error(status=2)


def test_cxx_chooses_the_compiler(project):
    source = 'extern "C" int answer() {\n#ifdef __clang__\nreturn N;\n#else\nreturn 0;\n#endif\n}'
    project.library({"a.cpp": source}).env["CXX"] = "ccache clang++ -DN=3"
    assert project.value() == "3"
    project.env["CXX"] = "no-such-compiler"
    assert "CXX names no-such-compiler" in project.cudapack("build").stderr
    assert project.value() == "0"


def test_max_jobs_limits_the_jobs(project):
    project.library({f"{n}.c": f"int f{n}(void) {{ return 0; }}" for n in range(4)}).own_cache()
    project.wrap_compiler("mkdir busy || touch overlapped; sleep 0.1", "rmdir busy").env["MAX_JOBS"] = "1"
    project.build()
    assert not (project / "overlapped").exists()
    project.env["MAX_JOBS"] = "many"
    assert "MAX_JOBS" in project.write({"0.c": ""}).error(status=2)


def test_forced_header_reaches_cuda_sources_once(project):
    project.library({"k.cu": 'extern "C" int answer() { return std::bitset<8>(7).count(); }'})
    project.env["CXXFLAGS"] = "-include bitset"
    assert project.value("answer()") == "3"


def test_forced_macros_reach_cuda_sources(project):
    project.library({"k.cu": 'extern "C" int answer() { return N; }', "n.h": "#define N 4"})
    project.env["CXXFLAGS"] = "-imacros n.h"
    assert project.value("answer()") == "4"


@pytest.mark.parametrize("variable", ["CXX", "CUDAHOSTCXX"])
def test_compiler_with_a_relative_path_is_each_checkouts_own(project, variable):
    for n in (1, 2):
        checkout = project.sibling(f"checkout-{n}").library({"a.cpp": 'extern "C" int answer() { return N; }'})
        checkout.write({"tools/cxx": f'#!/bin/sh\nexec g++ -DN={n} "$@"'}).env[variable] = "./tools/cxx"
        (checkout / "tools/cxx").chmod(0o755)
        assert checkout.value() == str(n)


def test_level_of_optimisation_reaches_cuda_sources(project):
    project.library({"k.cu": 'extern "C" int answer() { return __OPTIMIZE_SIZE__; }'}).env["CXXFLAGS"] = "-Os"
    assert project.value() == "1"


@pytest.mark.parametrize(("variable", "flag"), [("LDFLAGS", "-Wl,-Map"), ("CFLAGS", "-fopt-info-all")])
def test_report_that_a_tool_writes_is_no_input(project, variable, flag):
    project.library({"a.c": "int answer(void) { return 1; }"}).env[variable] = f"{flag}=demo.map"
    project.build()
    project.write({"b.c": "int other(void) { return 2; }"}).build()
    assert (project / "demo.map").exists() and project.build() == []


def test_program_holds_all_its_debug_information(project):
    project.tables({"a.c": "int main(void) { return 0; }"}, program_app={"sources": ["a.c"]})
    project.env["CFLAGS"] = "-g -gsplit-dwarf"
    project.build()
    information = project.output("readelf", "--debug-dump=info", project.out / "bin/app")
    assert "DW_TAG_subprogram" in information and "dwo_name" not in information


def test_relative_cache_folder_starts_where_the_command_is_given(project):
    project.sibling("project/inner").library({"a.c": "int answer(void) { return 1; }"})
    project.env["CUDAPACK_CACHE_DIR"] = "kept"
    project.build("--manifest", "inner")
    assert (project / "kept").is_dir() and not (project / "inner/kept").exists()
