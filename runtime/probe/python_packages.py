"""Says what compiling against a Python, or against one of its packages, needs. Arguments: a file to write, and the package."""

from __future__ import annotations

import sys

# With -c the project's folder comes first, and its own `types.py` or `torch/` must not be taken for the real one.
del sys.path[0]

import importlib  # noqa: E402
import importlib.util  # noqa: E402
import json  # noqa: E402
import re  # noqa: E402
import runpy  # noqa: E402
import sysconfig  # noqa: E402
from pathlib import Path  # noqa: E402
from typing import Any  # noqa: E402

Answer = dict[str, Any]
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def interpreter() -> Answer:
    folders = list(dict.fromkeys(sysconfig.get_path(name) for name in ("include", "platinclude")))
    version = f"{sys.version_info[0]}{sys.version_info[1]}"
    if not Path(folders[0], "Python.h").exists():
        return {
            "error": f"{sys.executable} has no Python.h in {folders[0]}",
            "help": "install its development package, such as python3-dev",
        }
    if sys.implementation.name != "cpython":
        return {"error": f"{sys.executable} is not CPython", "help": "CUDAPACK_PYTHON names another Python"}
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    return {"include_dirs": folders, "suffix": suffix, "tag": f"cp{version}-cp{version}{sys.abiflags}"}


def torch_abi(version: str) -> tuple[bool, list[str]]:
    """Whether it has C++11's strings, and pybind11's macros. Importing PyTorch takes seconds, and from 2.10 on the
    answer is always the same."""
    if [int(number) for number in re.findall(r"\d+", version)[:2]] >= [2, 10]:
        return True, []
    torch = importlib.import_module("torch")
    defines = []
    for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI"):
        if (value := getattr(torch._C, f"_PYBIND11_{name}", None)) is not None:
            defines.append(f'PYBIND11_{name}="{value}"')
    return torch.compiled_with_cxx11_abi(), defines


def torch_usage(root: Path) -> Answer:
    version = runpy.run_path(str(root / "version.py"))
    has_cxx11_abi, pybind11_defines = torch_abi(version["__version__"])
    # at::Half has these operators and conversions itself, and CUDA's own would make them ambiguous.
    switched_off = ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
    config = root / "share/cmake/Torch/TorchConfig.cmake"
    standard = re.search(r"CXX_STANDARD (\d+)", config.read_text()) if config.exists() else None
    libraries = ("c10", "c10_cuda", "torch", "torch_cpu", "torch_cuda")
    # setuptools compiles C++ with the flags that Python was built with. Only some of them change what code does.
    of_python = (sysconfig.get_config_var("CFLAGS") or "").split()
    return {
        "system_include_dirs": [str(root / "include"), str(root / "include/torch/csrc/api/include")],
        "defines": ["TORCH_API_INCLUDE_EXTENSION_H=1", *pybind11_defines],
        "nvcc_flags": ["--expt-relaxed-constexpr", *(f"-D__CUDA_NO_{name}__" for name in switched_off)],
        "host_flags": [f"-D_GLIBCXX_USE_CXX11_ABI={int(has_cxx11_abi)}"],
        "cxx_flags": [flag for flag in of_python if flag in ("-DNDEBUG", "-fwrapv", "-fno-strict-overflow")],
        "link_dirs": [str(root / "lib")],
        "links": [name for name in libraries if (root / f"lib/lib{name}.so").exists()],
        "extension_links": ["torch_python"],
        "standard": f"c++{standard[1] if standard else 17}",
        "cuda": version["cuda"] or "",
    }


def nanobind_usage(root: Path) -> Answer:
    return {
        "system_include_dirs": [str(root / "include"), str(root / "ext/robin_map/include")],
        "defines": ["NB_FREE_THREADED=1"] if IS_FREE_THREADED else [],
        "extension_sources": [str(root / "src/nb_combined.cpp")],
        "extension_source_flags": ["-fno-strict-aliasing", "-fvisibility=hidden", "-w"],
        "standard": "c++17",
    }


def general_usage(name: str, root: Path) -> Answer:
    """By NumPy's convention of `get_include`, or else by the folders that the package has."""
    if name in ("jax", "jaxlib"):
        root = Path(importlib.import_module("jaxlib").__path__[0])
    headers = root / "include"
    if not headers.is_dir():
        headers = Path(getattr(importlib.import_module(name), "get_include", lambda: headers)())
    if not headers.is_dir():
        return {
            "error": f"the Python package `{name}` has no headers: neither {headers} nor get_include()",
            "help": "if the code only needs it when it runs, list it in pyproject.toml instead",
        }
    libraries = sorted({path.name[3:].split(".so")[0] for path in root.glob("lib/lib*.so*")})
    return {
        "system_include_dirs": [str(headers)],
        "links": libraries,
        "link_dirs": [str(root / "lib")] * bool(libraries),
    }


def package(name: str) -> Answer:
    try:
        spec = importlib.util.find_spec(name)
    except ModuleNotFoundError:
        spec = None
    if spec is None or not spec.submodule_search_locations:
        return {
            "error": f"{sys.executable} has no package `{name}`",
            "help": "install it there, or name another Python in CUDAPACK_PYTHON; "
            "under pip, add it to [build-system] requires, or use --no-build-isolation",
        }
    root = Path(next(iter(spec.submodule_search_locations)))
    usage = (
        torch_usage(root)
        if name == "torch"
        else nanobind_usage(root)
        if name == "nanobind"
        else general_usage(name, root)
    )
    # Installing, removing or upgrading a package changes the listing of its folder on the path.
    return usage | {"rests_on": [*sys.path, spec.origin or str(root)]}


answer = package(sys.argv[2]) if sys.argv[2] else interpreter() | {"rests_on": [sysconfig.get_config_h_filename()]}
Path(sys.argv[1]).write_text(json.dumps(answer))
