"""`when` on a target, and builds that need no toolkit. No toolkit meets `cuda = ">=99"`, so these have none."""

import sys
import zipfile

import pytest
from support import KERNEL
from test_extensions import PLAIN

FILES = {"a.c": "int answer(void) { return 1; }", "k.cu": KERNEL}
NO_TOOLKIT = {"cuda": ">=99"}


@pytest.mark.parametrize("gpu", [{"sources": ["k.cu"], "when": "gpu"}, {"sources": [{"files": "k.cu", "when": "gpu"}]}])
def test_target_that_is_left_out_takes_its_files_with_it(project, gpu):
    project.tables(FILES, options={"gpu": True}, library_demo={"sources": ["a.c"]}, library_fast=gpu).build()
    assert (project.out / "lib/libfast.so").exists()
    project.build("--set", "gpu=false")
    assert [path.name for path in project.out.rglob("*fast*") if ".cudapack" not in path.parts] == []
    assert project.python("print(demo.answer())") == "1"
    assert "`fast` is left out by `when`" in project.error("fast", "--set", "gpu=false", status=2)
    assert "rustc-check-cfg=cfg(cudapack_fast)" in project.cudapack("emit", "cargo", "--set", "gpu=false").stdout


def test_what_a_left_out_target_names_need_not_be_there(project):
    absent = {"sources": ["absent/*.cu"], "include_dirs": ["${far}"], "kind": ["internal"], "when": "gpu"}
    project.tables(
        FILES,
        options={"gpu": False},
        dependencies={"far": {"git": str(project / "nowhere"), "rev": "0" * 40}},
        build=NO_TOOLKIT,
        library_kernels=absent,
        library_demo={"sources": ["a.c"], "deps": ["kernels"]},
    )
    assert project.value() == "1"


def test_library_extension_and_program_build_without_a_toolkit(project):
    files = FILES | {"m.cpp": PLAIN + "int answer() { return 2; }", "main.c": "int main(void) { return 3; }"}
    project.env["CUDAPACK_PYTHON"] = sys.executable
    project.tables(
        files,
        options={"gpu": False},
        build=NO_TOOLKIT | {"archs": ["sm_100f"]},
        library_demo={"sources": ["a.c", {"files": "k.cu", "when": "gpu"}]},
        extension__native={"sources": ["m.cpp"]},
        program_main={"sources": ["main.c"]},
    )
    project.cudapack("run", status=3)
    zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()).extractall(project / "site")
    code = "import demo, demo._native; print(demo.answer(), demo._native.answer())"
    assert project.output(sys.executable, "-c", code, cwd=project / "site") == "1 2"
    assert "no CUDA toolkit here meets" in project.error("--set", "gpu")


def test_header_of_the_missing_toolkit_is_explained(project):
    message = project.library({"a.c": "#include <cub/cub.cuh>\nint f(void);"}, **NO_TOOLKIT).error()
    assert "cub/cub.cuh is part of the CUDA toolkit" in message and "cudapack toolkit install" in message


def test_wheel_with_every_target_left_out_is_for_any_machine(project):
    project.tables(FILES, options={"gpu": False}, build=NO_TOOLKIT, library_demo={"sources": ["k.cu"], "when": "gpu"})
    assert project.cudapack("package", "wheel").stdout.strip().endswith("demo-0.1.0-py3-none-any.whl")
    assert "rustc-cfg" not in project.cudapack("emit", "cargo").stdout
    assert "would be empty" in project.cudapack("package", "tar", status=2).stderr


def test_names_in_a_package_do_not_depend_on_what_is_left_out(project):
    fast = {"sources": ["k.cu"], "when": "gpu"}
    project.tables(FILES, options={"gpu": False}, library_core={"sources": ["a.c"]}, library_fast=fast)
    zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()).extractall(project / "site")
    code = "import demo.core; print(demo.core.answer(), hasattr(demo, 'answer'))"
    assert project.output(sys.executable, "-c", code, cwd=project / "site") == "1 False"
