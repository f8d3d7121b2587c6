"""[extension.NAME], with the real nanobind, pybind11 and PyTorch."""

import sys
import sysconfig
import zipfile

import pytest
from support import KERNEL, TOOLS

pytestmark = pytest.mark.full

TAG = f"cp3{sys.version_info.minor}"
TORCH_PYTHON = TOOLS / "torch-with-cuda/bin/python"
PLAIN = """
#include <Python.h>
int answer();
static PyObject* call(PyObject*, PyObject*) { return PyLong_FromLong(answer()); }
static PyMethodDef methods[] = {{"answer", call, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};
PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
"""


@pytest.fixture
def project(project):
    project.env |= {"CUDAPACK_PYTHON": sys.executable, "CUDAPACK_ARCHS": "80"}
    return project


def plain(project, **keys):
    return project.tables({"m.cpp": PLAIN, "k.cu": KERNEL}, extension__native={"sources": ["m.cpp", "k.cu"]} | keys)


def imported(project, code, python=sys.executable, path="cudapack-out/python"):
    return project.output(python, "-B", "-c", code, cwd=project / path)


def unpacked(project):
    wheel = project.cudapack("package", "wheel").stdout.strip()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(project / "site")
        return wheel, archive.namelist(), next((project / "site").glob("*.dist-info/METADATA")).read_text()


def test_pybind11_in_a_cu_file(project):
    source = (
        KERNEL
        + """#include <pybind11/pybind11.h>
        PYBIND11_MODULE(_native, m) { m.def("answer", &answer); m.def("fail", [] { throw std::out_of_range("far"); }); }"""
    )
    dependencies = {"pybind11": {"python": "pybind11"}}
    project.tables(
        {"m.cu": source}, dependencies=dependencies, extension__native={"sources": ["m.cu"], "deps": ["pybind11"]}
    )
    assert project.cudapack("build").stdout == f"cudapack-out/python/_native{sysconfig.get_config_var('EXT_SUFFIX')}\n"
    code = "import _native\ntry: _native.fail()\nexcept IndexError as e: print(_native.answer(), e)"
    assert imported(project, code) == "42 far"
    assert project.build() == []


def test_static_flag_that_is_meant_for_programs_does_not_stop_an_extension(project):
    plain(project, host_flags=["-static"]).build()
    assert imported(project, "import _native; print(_native.answer())") == "42"


def test_nanobind_example(project):
    wheel, names, _ = unpacked(project.copy_from("examples/nanobind"))
    assert f"counts-0.1.0-{TAG}-{TAG}-manylinux" in wheel and len([name for name in names if ".so" in name]) == 1
    assert imported(project, (project / "main.py").read_text(), path="site").startswith("no GPU: cudaError")


def test_pytorch_example_only_registers_itself(project):
    project.copy_from("examples/torch-extension").env["CUDAPACK_PYTHON"] = str(TORCH_PYTHON)
    wheel, names, metadata = unpacked(project)
    assert "manylinux" in wheel and [name.split(".")[0] for name in names if ".so" in name] == ["fused/_C"]
    assert [line for line in metadata.splitlines() if line.startswith("Requires-Dist")] == [
        "Requires-Dist: torch==2.11.*"
    ]
    assert imported(project, (project / "main.py").read_text(), TORCH_PYTHON, "site") == "no GPU; shape: [4]"
    dynamic = project.output("readelf", "-d", next((project / "site/fused").glob("*.so")))
    assert "$ORIGIN/../torch/lib" in dynamic and "libcudart.so" in dynamic and str(TOOLS) not in dynamic
    project.write({"cudapack.toml": (project / "cudapack.toml").read_text() + 'cuda = "12"\n'})
    assert "the installed torch was built with CUDA 13.0" in project.error(status=2)


def test_library_that_links_a_framework_by_hand_does_not_copy_it(project):
    folder = next(TOOLS.glob("torch-with-cuda/lib/*/site-packages/torch/lib"))
    source = 'namespace c10 { void ShowLogInfoToStderr(); }\nextern "C" void f() { c10::ShowLogInfoToStderr(); }'
    _, names, metadata = unpacked(project.library({"a.cpp": source}, links=["c10"], link_dirs=[str(folder)]))
    assert not [name for name in names if "c10" in name] and "torch==2.11.*" in metadata
    (project / "site/torch").symlink_to(folder.parent)
    assert imported(project, "import demo; print(demo.f())", path="site") == "None"


def test_limited_api_and_a_name_outside_the_package(project):
    wheel, names, _ = unpacked(
        plain(project, defines={"Py_LIMITED_API": "0x03090000"}, import_name="_native", links=["python3.11"])
    )
    assert "-cp39-abi3-manylinux" in wheel and "_native.abi3.so" in names and not [n for n in names if "libpython" in n]
    assert imported(project, "import _native; print(_native.answer())", "python-oldest", "site") == "42"


def test_another_python_gets_its_own_build(project):
    plain(project).build()
    project.run("python-free-threaded", "-V")
    project.env["CUDAPACK_PYTHON"] = "python-free-threaded"
    assert "-cp314-cp314t-" in unpacked(project)[0]
    assert imported(project, "import demo; print(demo.answer())", "python-free-threaded", "site") == "42"


def test_faults_are_found_by_the_build(project):
    assert "undefined reference to `answer()'" in plain(project, sources=["m.cpp"]).error()
    assert (
        "define the module `_native`, and Python would look for `other`"
        in plain(project, import_name="a.other").error()
    )
