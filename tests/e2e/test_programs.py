"""Programs and tests."""

import json

import pytest
from support import KERNEL

LIBRARY = {
    "src/lib.cuh": "namespace inner { int hidden(); __device__ int on_device(); template <class T> T twice(T x) { return 2 * x; } }",
    "src/lib.cu": KERNEL
    + '#include "lib.cuh"\nint inner::hidden() { return TILE; }\n__device__ int inner::on_device() { return 1; }',
}
DEMO = {
    "sources": ["src/lib.cu"],
    "include_dirs": ["src"],
    "defines": {"TILE": 8},
    "archs": ["sm_90"],
    "exports": ["answer", {"name": "twice_int", "from": "inner::twice<int>"}],
}


def with_program(project, text, name="main.cu", library=DEMO, **keys):
    program = {"sources": [name], "deps": ["demo"]} | keys
    return project.tables(LIBRARY | {name: "#include <stdio.h>\n" + text}, library_demo=library, program_tool=program)


@pytest.mark.cuda12
@pytest.mark.matrix
def test_program_uses_a_librarys_internals_settings_and_objects(project):
    text = '#include "lib.cuh"\nint main(int n, char** words) { printf("%d %d %s", inner::hidden(), TILE, words[1]); return n; }'
    assert with_program(project.own_cache(), text).build().count("cicc") == 2
    (project / "below").mkdir()
    result = project.cudapack("run", "tool", "--", "--help", "$(id) x", status=3, cwd=project / "below")
    assert result.stdout == "8 8 --help"
    assert set(project.inspect(project.out / "bin/tool")["code"]) == {"sm_90", "compute_90"}
    assert "compile" not in project.build()


def test_c_program_uses_the_generated_header(project):
    text = """#include "demo.h"
        int main(void) { printf("%d %d %d", answer(), twice_int(4), demo_cudapack_take_error() == NULL); }"""
    assert with_program(project, text, "main.c").cudapack("run").stdout == "42 8 1"
    project.edit("main.c", "demo_cudapack_take_error() == NULL", "0")
    project.edit("src/lib.cu", "42", "43")
    assert project.cudapack("run").stdout == "43 8 0"


@pytest.mark.parametrize("kind", ["shared", "internal"])
def test_programs_kernel_calls_a_librarys_device_function(project, kind):
    text = """#include "lib.cuh"
        __global__ void use(int* x) { *x = inner::on_device(); }
        int main(int n, char**) { if (n > 1) use<<<1, 1>>>(nullptr); printf("%d", inner::hidden()); }"""
    library = {key: value for key, value in DEMO.items() if key != "exports"} | {"kind": [kind]}
    assert with_program(project, text, library=library).cudapack("run").stdout == "8"
    assert (project.out / "lib").exists() == (kind == "shared")
    assert kind == "internal" or not project.described()["rdc"]


def test_library_with_a_late_link_is_taken_sealed(project):
    text = '#include "demo.h"\nint main(void) { printf("%d", answer()); }'
    assert with_program(project, text, "main.c", DEMO | {"late_link": True}).cudapack("run").stdout == "42"


def test_library_takes_in_an_internal_one(project):
    files = {"core.cu": KERNEL, "api.cpp": 'int answer();\nextern "C" int api() { return answer() + 1; }'}
    tables = {"library_core": {"sources": ["core.cu"], "kind": ["internal"]}}
    assert (
        project.tables(files, **tables, library_demo={"sources": ["api.cpp"], "deps": ["core"]}).value("api()") == "43"
    )
    assert project.exported() == ["api"] and not project.described()["rdc"]


def test_outcomes(project):
    bodies = {
        "good": "0",
        "bad": 'puts("why") ? 3 : 0',
        "crash": "*(volatile int*)0",
        "not-here": 'puts("no GPU") ? 77 : 0',
    }
    files = {f"{name}.c": f"#include <stdio.h>\nint main(void) {{ return {body}; }}" for name, body in bodies.items()}
    project.tables(files, **{f"test_{name}": {"sources": [f"{name}.c"]} for name in bodies})
    report = project.cudapack("test", status=1).stdout
    for line in (
        "why\nbad failed",
        "exit status 3",
        "signal 11, Segm",
        "no GPU\nnot-here skipped",
        "1 passed, 2 failed, 1 skipped",
    ):
        assert line in report
    lines = project.cudapack("test", "good", "not-here", "--message-format", "json").stdout.splitlines()
    assert [e["status"] for e in map(json.loads, lines) if e["event"] == "test"] == ["passed", "skipped"]
    assert "did you mean `good`?" in project.cudapack("test", "god", status=2).stderr
    assert "cannot run here" in project.cudapack("test", "--target", "aarch64-linux-gnu", status=2).stderr


def test_examples_test_is_skipped_without_a_gpu(project):
    assert project.copy_from("examples/mixed").cudapack("test", "--arch", "80").stdout.endswith("1 skipped\n")


def test_snippets_and_packages_leave_programs_alone(project):
    with_program(project, "this is no C++")
    project.cudapack("emit", "flags")
    project.cudapack("package", "tar")
    assert "main.cu" in project.error()


def test_dry_run_makes_a_working_program(project):
    with_program(project, 'extern "C" int twice_int(int);\nint main() { printf("%d", twice_int(2)); }')
    project.run("sh", input=project.cudapack("build", "--dry-run").stdout)
    assert project.output(project.out / "bin/tool") == "4"


def test_cpp_file_compiled_as_cuda(project):
    sources = [{"files": "main.cpp", "language": "cuda"}]
    project.tables({"main.cpp": KERNEL + "int main() { return answer(); }"}, program_tool={"sources": sources})
    project.cudapack("run", status=42)
    assert project.inspect(project.out / "bin/tool")["kernels"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"program_a": {"sources": ["a.c"], "exports": ["x"]}}, ":7: error: `exports` does not apply to [program]"),
        (
            {"program_a": {"sources": ["a.c"]}, "test_a": {"sources": ["a.c"]}},
            "a program and a test are both named `a`",
        ),
        (
            {"program_a": {"sources": ["a.c"]}, "test_b": {"sources": ["a.c"], "deps": ["a"]}},
            ":9: error: `a` is a program",
        ),
        ({"extension_a-b": {"sources": ["a.c"]}}, "`a-b` cannot name a target"),
        ({"extension_a": {"sources": ["a.c"], "import_name": "x..y"}}, ":7: error: Python cannot import `x..y`"),
    ],
)
def test_mistakes(project, tables, message):
    assert message in project.tables({"a.c": ""}, **tables).error(status=2)


def program_with_a_library_that_calls(project, function):
    project.write({"v/net.c": f"int {function}(int, int*);\nint net(void) {{ int n; return {function}(0, &n); }}"})
    project.run("gcc", "-shared", "-fPIC", "v/net.c", "-o", "v/libnet.so")
    program = {"sources": ["m.c"], "links": ["net"], "link-dirs": ["v"]}
    return project.tables({"m.c": "int net(void);\nint main(void) { return net(); }"}, program_m=program)


def test_program_that_could_not_start_is_not_built(project):
    assert "undefined reference to `elsewhere'" in program_with_a_library_that_calls(project, "elsewhere").error()


def test_program_brings_the_toolkits_library_that_a_shared_library_leaves_to_it(project):
    program_with_a_library_that_calls(project, "curandGetProperty").cudapack("run")
