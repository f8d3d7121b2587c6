"""What passes from a library to the targets above it."""

import pytest
from support import TOOLS

HEADER = "struct S { int a;\n#ifdef WIDE\nint b;\n#endif\n#ifdef HAS_CORE\nint c;\n#endif\n};"
MAIN = {"main.c": "int main(void) { return 0; }"}


def test_all_targets_see_a_header_alike(project):
    sizes = {
        f"{name}.c": f'#include "s.h"\nint {name}(void) {{ return sizeof(struct S); }}' for name in ("core", "answer")
    }
    main = (
        '#include "s.h"\nint core(void), answer(void);\nint main(void) { return core() + answer() + sizeof(struct S); }'
    )
    core = {"kind": ["internal"], "include_dirs": ["inc"], "defines": {"WIDE": 1}}
    project.tables(
        sizes | {"inc/s.h": HEADER, "main.c": main},
        library_inner=core | {"sources": [{"files": "core.c", "provides": "HAS_CORE"}]},
        library_demo={"sources": ["answer.c"], "deps": ["inner"]},
        program_app={"sources": ["main.c"], "deps": ["demo"]},
    )
    assert project.cudapack("run", status=None).returncode == 3 * 12


def test_program_links_libraries_that_share_a_struct(project):
    source = "struct S {{ long double x; int n = 4; }};\nint {}(S* s) {{ return s->n; }}"
    project.tables(
        {"one.cpp": source.format("one"), "two.cpp": source.format("two")} | MAIN,
        library_one={"sources": ["one.cpp"]},
        library_two={"sources": ["two.cpp"]},
        program_app={"sources": ["main.c"], "deps": ["one", "two"]},
    )
    assert project.cudapack("run", status=None).returncode == 0


def test_wrap_of_an_internal_library_holds(project):
    core = "int getpid(void);\nint __wrap_getpid(void) { return -7; }\nint id(void) { return getpid(); }"
    project.tables(
        {"core.c": core, "a.c": "int id(void);\nint answer(void) { return id(); }"},
        library_core={"kind": ["internal"], "sources": ["core.c"], "host_flags": ["-Wl,--wrap=getpid"]},
        library_demo={"sources": ["a.c"], "deps": ["core"]},
    )
    assert project.value() == "-7"


def test_internal_library_that_is_named_alone_is_compiled(project):
    project.tables({"core.c": "#error broken"}, library_core={"kind": ["internal"], "sources": ["core.c"]})
    assert "broken" in project.error("core")


def test_tests_run_beside_one_whose_sources_are_off(project):
    off = {"sources": [{"files": "main.c", "when": "more"}]}
    project.tables(MAIN, options={"more": False}, test_on={"sources": ["main.c"]}, test_off=off)
    assert project.cudapack("test").stdout.splitlines()[-1] == "1 passed"


@pytest.mark.full
def test_test_that_uses_pytorch_keeps_its_assertions(project):
    project.env["CUDAPACK_PYTHON"] = str(TOOLS / "torch-with-cuda/bin/python")
    project.tables(
        {"t.cpp": "#include <cassert>\nint main() { assert(false); }"},
        dependencies={"torch": {"python": "torch"}},
        test_wrong={"sources": ["t.cpp"], "deps": ["torch"]},
    )
    assert "Assertion" in project.cudapack("test", status=1).stdout


def test_module_of_a_group_hides_none_of_pythons(project):
    project.tables({"random.cu": "__global__ void fill() {}"}, module_kernels={"sources": ["*.cu"], "each": True})
    project.build()
    assert (
        project.python("print(random.Random.__name__, callable(kernels_random.fill))", "random, kernels_random")
        == "Random True"
    )
