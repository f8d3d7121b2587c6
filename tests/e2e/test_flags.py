"""Flags mean what they mean to the plain compiler, wherever the user has written them."""

import pytest


def test_compilers_flags_that_are_wrapped_for_the_linker_reach_the_compiler(project):
    flags = ["-Xlinker=-Wl,-rpath=/opt/demo/lib", "-Xlinker", "-fopenmp", "-Xlinker=-pthread", "-Wp,-DANSWER=42"]
    assert project.library({"k.cu": "int answer() { return ANSWER; }"}, nvcc_flags=flags).value() == "42"
    dynamic = project.output("readelf", "-d", "cudapack-out/lib/libdemo.so")
    assert "/opt/demo/lib" in dynamic and "AUXILIARY" not in dynamic


def test_wrapped_flags_stay_whole_in_a_list_for_the_host_compiler(project):
    flags = ["-Xcompiler", "-O2,-Wp,-DANSWER=42,-Wa,--noexecstack"]
    assert project.library({"k.cu": "int answer() { return ANSWER; }"}, nvcc_flags=flags).value() == "42"


def test_host_flags_among_nvccs_reach_their_tool(project):
    flags = ["-pthread", "-Wl,-rpath,/opt/mpi/lib", "-fopenmp", "-Wall", "-mpopcnt", "-fmad=false", "-Werror"]
    source = "#if _OPENMP && _REENTRANT && __POPCNT__\nint answer() { return 42; }\n#endif"
    assert project.library({"k.cu": source}, nvcc_flags=flags).value() == "42"
    assert "/opt/mpi/lib" in project.inspect("cudapack-out/lib/libdemo.so")["run_path"]


@pytest.mark.parametrize("source", ["k.cpp", "k.cu"])
@pytest.mark.parametrize(("standard", "is_strict"), [("c++17", "1"), ("gnu++17", "0"), ("gnu++20", "0")])
def test_gnu_dialect_reaches_the_compiler(project, source, standard, is_strict):
    code = "#include <type_traits>\nint answer() { return !std::is_integral<__int128>::value; }"
    assert project.library({source: code}, std=standard).value() == is_strict


def test_library_that_must_be_loaded_is_kept_although_nothing_calls_it(project):
    project.write({"v/plug.c": "#include <stdio.h>\n__attribute__((constructor)) static void f(void) { puts(NAME); }"})
    for name in ("plug", "idle"):
        project.run("gcc", "-shared", "-fPIC", f'-DNAME="{name}"', "v/plug.c", "-o", f"v/lib{name}.so")
    flags = ["-Lv", "-Wl,--no-as-needed", "-lplug", "-Wl,--as-needed", "-lidle"]
    project.tables({"m.c": "int main(void) {}"}, program_m={"sources": ["m.c"], "host-flags": flags})
    assert project.cudapack("run", "-q").stdout == "plug\n"
    project.library({"k.c": "int answer(void) { return 42; }"}, host_flags=flags).build()
    assert project.output("readelf", "-d", "cudapack-out/lib/libdemo.so").count("libplug.so") == 1


def use_package(project, text, **keys):
    project.write({"pc/kit.pc": f"Name: kit\nDescription: x\nVersion: 1\n{text}\n"})
    project.env["PKG_CONFIG_PATH"] = str(project / "pc")
    library = {"sources": ["k.c"], "deps": ["kit"]} | keys
    return project.tables({}, dependencies={"kit": {"pkg-config": "kit"}}, library_demo=library)


@pytest.mark.parametrize("libs", ["{v}/libkit.a", "-L{v} -l:libkit.a", "{v}/libkit.so.1", "-L{v} -l:libkit.so.1"])
def test_package_may_name_a_library_by_its_file(project, libs):
    project.write({"k.c": "int kit(void);\nint answer(void) { return kit(); }"})
    for value in ("41", "42"):
        project.write({"v/kit.c": f"int kit(void) {{ return {value}; }}"})
        script = (
            "gcc -fPIC -c kit.c && ar rc libkit.a kit.o && gcc -shared kit.o -Wl,-soname,libkit.so.1 -o libkit.so.1"
        )
        project.run("sh", "-c", script, cwd=project / "v")
        assert use_package(project, "Libs: " + libs.format(v=project / "v")).value() == value


@pytest.mark.parametrize(
    ("cflags", "keys", "value"),
    [
        ("-Wp,-DN=1", {"defines": {"N": 2}}, "2"),
        ("-UN", {"sources": [{"files": "k.c", "defines": {"N": 2}}]}, "2"),
        ("-UN -DN=1", {}, "1"),
    ],
)
def test_manifest_has_the_last_word_on_a_packages_macro(project, cflags, keys, value):
    project.write({"k.c": "int answer(void) { return N; }"})
    assert use_package(project, "Cflags: " + cflags, **keys).value() == value
