import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import KERNEL, NVCC, TOOLKIT, VERSION


def chosen(project):
    plan = json.loads(project.cudapack("build", "--dry-run", "--message-format", "json").stdout)
    return next(action["argv"] for action in plan["actions"] if "argv" in action)


def forget_toolkits(project):
    for name in ("CUDAPACK_NVCC", "CUDA_HOME", "CUDA_PATH", "CUDACXX", "CONDA_PREFIX"):
        project.env.pop(name, None)
    project.env |= {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "CUDAPACK_HOME": str(project / "../home")}


def test_each_way_of_naming_a_toolkit_in_order(project):
    forget_toolkits(project.library({"k.cu": KERNEL}, rdc=True))
    ways = {
        "VIRTUAL_ENV": "env/lib/python3.11/site-packages/nvidia/cu13",
        "CONDA_PREFIX": "conda",
        "PATH": "path",
        "CUDA_PATH": "p",
        "CUDA_HOME": "h",
        "CUDACXX": "x",
        "CUDAPACK_NVCC": "n",
    }
    for variable, folder in ways.items():
        # A script, as Debian's nvcc is: the real places must come from what it runs.
        nvcc = project.write({f"{folder}/bin/nvcc": f'#!/bin/sh\nexec "{NVCC}" "$@"\n'}) / f"{folder}/bin/nvcc"
        values = {
            "VIRTUAL_ENV": project / "env",
            "PATH": f"{nvcc.parent}:/usr/bin:/bin",
            "CUDACXX": nvcc,
            "CUDAPACK_NVCC": nvcc,
        }
        project.env[variable] = str(values.get(variable, project / folder))
        assert chosen(project)[0] == str(nvcc), variable
    assert project.value() == "42"


def test_requirement_is_honoured_or_explained(project):
    project.write({"old/bin/nvcc": "#!/bin/sh\necho 'Cuda compilation tools, release 12.1, V12.1.105'\n"})
    project.env.pop("CUDAPACK_NVCC", None)
    project.env |= {"CUDACXX": str(project / "old/bin/nvcc"), "CUDA_HOME": str(TOOLKIT)}
    assert chosen(project.library({"k.cu": KERNEL}, rdc=True, cuda=f"=={VERSION}"))[0] == str(TOOLKIT / "bin/nvcc")
    message = project.library({"k.cu": KERNEL}, cuda=">=99").error()
    assert "old/bin/nvcc: it is CUDA 12.1.105" in message and "toolkit install" in message


def test_too_new_gcc_is_passed_over_or_named(project):
    real = shutil.which("g++")
    project.write(
        {
            "new/g++": f'#!/bin/bash\n"{real}" "$@" 2> >(sed "s/^gcc version [0-9]*/gcc version 99/" >&2)\n',
            "new/g++-16": f'#!/bin/sh\nexec "{real}" "$@"\n',
        }
    )
    project.env["PATH"] = f"{project / 'new'}:{project.env['PATH']}"
    assert str(project / "new/g++-16") in chosen(project.library({"k.cu": KERNEL}, rdc=True))
    assert re.search(
        r"it is GCC 99.*takes GCC up to \d+", project.library({"k.cu": KERNEL}, host_compiler="new/g++").error()
    )


@pytest.mark.matrix
def test_clang_as_the_host_compiler(project):
    source = (
        KERNEL
        + "struct P { char c; double d; };\ndouble second(P p) { return p.d; }\n__device__ int on_device() { return 0; }"
    )
    assert project.library({"k.cu": source}, host_compiler="clang++", rdc=True).value("second(demo.P(1, 2.5))") == "2.5"
    assert project.exported() == ["answer", "launch", "second"]


def test_hpc_sdk_layout_keeps_the_libraries_apart(project):
    # The SDK cannot be installed. This is its layout, made of links to the toolkit's files.
    short = ".".join(VERSION.split(".")[:2])
    cuda, math = project.toolkit_copy(f"sdk/cuda/{short}"), project / f"../sdk/math_libs/{short}/lib64"
    math.mkdir(parents=True)
    for library in cuda.rglob("libcublas*"):
        library.rename(math / library.name)
    project.copy_from("tests/projects/gemm").env["CUDAPACK_NVCC"] = str(cuda.resolve() / "bin/nvcc")
    project.build()
    assert project.described("gemm")["link"]["run_path"] == [str(math.resolve())]


def test_bare_runner_installs_a_toolkit_then_builds(project):
    forget_toolkits(project.library({"k.cu": KERNEL}, lto=True, cudart="shared"))
    nvcc = project.cudapack("toolkit", "install", "13.0").stdout.strip()
    assert nvcc == str(project / "../home/toolkits/13.0/bin/nvcc")
    assert project.cudapack("toolkit", "install", "13.0").stderr == ""
    assert "cudapack toolkit install" in project.cudapack("toolkit", "list").stdout.splitlines()[0]
    assert project.link_c('#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d", answer()); }') == "42"
    assert "-l:libcudart.so.13" in project.cudapack("emit", "flags").stdout
    for library in ("nvjitlink", "nvrtc"):
        project.cudapack("toolkit", "install", "13.0", "--with", library)
    assert all(list(Path(nvcc).parents[1].glob(f"lib/lib{name}.so*")) for name in ("nvJitLink", "nvrtc"))
    assert "two numbers" in project.cudapack("toolkit", "install", "13.0; id", status=2).stderr
    shutil.rmtree(project / "../home")


DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int* v) { *v = VERSION; return 0; }
int cuDeviceGetCount(int* n) { *n = 1; return 0; }
int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Some GPU"); return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = attribute == 75 ? MAJOR : 0; return 0; }
"""


def test_doctor_judges_the_gpu_and_native_asks_it(project):
    printed = project.library({"k.cu": KERNEL}, late_link=True).cudapack("doctor").stdout
    assert (
        f"CUDA {VERSION} at {NVCC}, from " in printed
        and "a small library builds" in printed
        and "GPU            none" in printed
    )

    # CI has no GPU, so a stand-in driver reports one.
    project.write({"driver/cuda.c": DRIVER}).env["LD_LIBRARY_PATH"] = str(project / "driver")
    project.run("gcc", "-shared", "-DVERSION=11080", "-DMAJOR=9", "driver/cuda.c", "-o", "driver/libcuda.so.1")
    printed = project.cudapack("doctor", status=1).stdout
    assert re.search(r"will NOT run on Some GPU: CUDA \d+ needs driver", printed) and "late link will NOT" in printed
    for major in (8, 9):
        project.run(
            "gcc", "-shared", "-DVERSION=13090", f"-DMAJOR={major}", "driver/cuda.c", "-o", "driver/libcuda.so.1"
        )
        project.build("--arch", "native")
        assert project.described()["archs"][0] == f"sm_{major}0"


def test_compiler_that_nvcc_cannot_use_is_blamed_and_not_the_toolkit(project):
    project.library(
        {"k.cu": KERNEL, "cxx": '#!/bin/sh\ncase "$*" in *tmpxft*) exit 1;; esac\nexec g++ "$@"'}, host_compiler="./cxx"
    )
    message = project.error()
    assert "nvcc does not work with the host compiler" in message and "g++ would do" in message


def test_probe_that_fails_gives_its_real_reason(project):
    project.library({"k.cu": KERNEL}, host_compiler="g++", host_flags=["-stdlib=libc++"])
    message = project.error()
    assert "it works without `-stdlib=libc++`" in message and "install" not in message
    project.library({"k.cu": KERNEL, "cxx": "#!/bin/sh\necho 'its licence has run out' >&2; exit 1"})
    project.env["CUDAHOSTCXX"] = str(project / "cxx")
    message = project.error()
    assert (
        "its licence has run out" in message
        and "would do; name it in CUDAHOSTCXX" in message
        and "install" not in message
    )
    del project.env["CUDAHOSTCXX"]
    broken = (
        f"#!/bin/sh\n[ $1 = --version ] && echo 'release, V{VERSION}' || {{ echo 'nvcc.profile is damaged'; exit 1; }}"
    )
    project.write({"bin/nvcc": broken}).env["CUDAPACK_NVCC"] = str(project / "bin/nvcc")
    message = project.error()
    assert "no CUDA toolkit here works" in message and "nvcc.profile is damaged" in message
