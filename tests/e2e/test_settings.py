"""A setting reaches every step that it concerns, or is refused."""

import shutil
import zipfile

import pytest
from support import KERNEL, NVCC, TOOLKIT, manifest

MAIN = '#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d", answer()); }'


def test_another_cxx_runtime_reaches_the_glue_the_link_and_the_consumers(project):
    source = '#include <stdexcept>\n#include <string>\nint answer() { return std::stoi(std::string("42")); }\nvoid fail() { throw std::runtime_error("no"); }'
    project.library({"a.cpp": source}, host_compiler="clang++", host_flags=["-stdlib=libc++", "-Werror", "-Wl,-z,now"])
    assert project.link_c(MAIN) == "42"
    assert project.python("try: demo.fail()\nexcept demo.Error as e: print(e)") == "no"
    needed = project.inspect(project.out / "lib/libdemo.so")["needed"]
    assert "libc++.so.1" in needed and "libstdc++.so.6" not in needed
    assert "NOW" in project.output("readelf", "-d", project.out / "lib/libdemo.so")


def test_sysroot_gives_the_headers_and_the_libraries(project):
    root = project.sibling("root")
    root.write({"usr/local/include/v.h": "int v(void);\n#define N 1", "v.c": "int v(void) { return 40; }"})
    for folder in ("usr/include", "lib", "lib64"):
        (root / folder).symlink_to("/" + folder)
    (root / "usr/lib").mkdir()
    (root / "usr/lib/x86_64-linux-gnu").symlink_to("/usr/lib/x86_64-linux-gnu")
    root.run("sh", "-c", "gcc -fPIC -c v.c && ar rcs usr/lib/libv.a v.o")
    project.library(
        {"a.c": "#include <v.h>\nint answer(void) { return v() + N; }"},
        links=["v"],
        host_flags=[f"--sysroot {root.path}"],
    )
    assert project.value() == "41"
    assert project.cudapack("build", "--dry-run").stdout.count(f"--sysroot {root.path}") == 3
    root.edit("usr/local/include/v.h", "N 1", "N 2")
    assert project.value() == "42"


@pytest.mark.parametrize(
    "keys",
    [
        {"host_flags": ["-Wl,--wrap=inner", "-Lvendor -lv"]},
        {"host_flags": ["-Xlinker", "--wrap", "-Xlinker", "inner", "-Wl,-L,vendor,-lv"]},
        {"nvcc_flags": ["-Xlinker --wrap=inner", "-Lvendor", "-lv", "-lineinfo"]},
    ],
)
def test_linkers_flags_reach_the_archive_too(project, keys):
    project.write({"vendor/v.c": "int v(void) { return 40; }"}).run(
        "gcc", "-shared", "-fPIC", "vendor/v.c", "-o", "vendor/libv.so"
    )
    files = {
        "a.cu": 'extern "C" { int inner(); int v(); }\nextern "C" int answer() { return inner() + v(); }',
        "b.c": "int inner(void) { return 1; }",
        "c.c": "int __real_inner(void);\nint __wrap_inner(void) { return __real_inner() + 1; }",
    }
    assert project.library(files, exports=["answer"], **keys).link_c(MAIN) == "42"
    assert project.python("print(demo.answer())") == "42"


@pytest.mark.parametrize("source", ["a.c", "a.cu"])
def test_coverage_counts(project, source):
    assert project.library({source: "int answer(void) { return 42; }"}, host_flags=["--coverage"]).link_c(MAIN) == "42"
    (counts,) = project.out.rglob("a_c*.gcda")
    assert "100.00% of 1" in project.output("gcov", "-n", counts)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"nvcc_flags": ["-O2 -rdc=true"]}, "use the key `rdc`"),
        ({"nvcc_flags": ["--options-file=options"]}, "use the key `archs`"),
        ({"nvcc_flags": ["-DA=1 -rdc=true"]}, "an entry of its own"),
        ({"host_flags": ["-DA -DB"]}, "an entry of its own"),
        ({"host_flags": ["-Wl,--whole-archive"]}, "cannot apply to a sealed library"),
    ],
)
def test_flag_that_would_apply_by_half_is_refused(project, keys, words):
    assert words in project.library({"k.cu": KERNEL, "options": "-O2\n-arch=sm_90"}, **keys).error(status=2)


@pytest.mark.matrix
@pytest.mark.parametrize(
    "flag", ["--default-stream=per-thread", "-default-stream per-thread", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]
)
def test_per_thread_stream_is_every_files(project, flag):
    source = "#include <cuda_runtime_api.h>\nint %s(void) { return cudaStreamQuery(0); }"
    project.library(
        {f"a.{kind}": source % kind for kind in ("cu", "cpp", "c")}, nvcc_flags=[flag], cudart="shared"
    ).build()
    calls = project.output("nm", "-Du", project.out / "lib/libdemo.so")
    assert calls.count("cudaStreamQuery") == calls.count("cudaStreamQuery_ptsz") == 1


@pytest.mark.parametrize(
    "way", [{"include_dirs": ["other"]}, {"nvcc_flags": ["-Ix,other"]}, {"host_flags": ["-I", "other"]}, {}]
)
def test_another_toolkits_headers_are_refused(project, way):
    project.library({"k.cu": KERNEL, "a.c": "", "other/cuda.h": "#define CUDA_VERSION 11080\n"}, **way)
    project.env |= {} if way else {"CPATH": "other"}
    assert "other has the headers of CUDA 11.8" in project.error(status=2)
    shutil.copy(next(TOOLKIT.glob("**/include/cuda.h")), project / "other/cuda.h")
    assert project.value() == "42"


CALLBACK = """
#include <cufftXt.h>
__device__ cufftComplex load(void* in, size_t at, void*, void*) { return static_cast<cufftComplex*>(in)[at]; }
__device__ cufftCallbackLoadC address = load;
int attach(int plan, void* callback) { return cufftXtSetCallback(plan, &callback, CUFFT_CB_LD_COMPLEX, nullptr); }
"""


def test_cufft_callbacks_get_the_static_library_and_a_device_link(project):
    # The real archive is hundreds of megabytes. This one has its name, and like it needs a device link.
    stand_in = '__global__ void transform() {}\nextern "C" int cufftXtSetCallback() { return 42; }'
    project.library({"k.cu": CALLBACK, "vendor/fft.cu": stand_in}, sources=["k.cu"])
    toolkit = project.toolkit_copy("toolkit")
    for path in list(toolkit.rglob("libcufft_static*")):
        path.unlink()
    project.env["CUDAPACK_NVCC"] = str(toolkit / "bin/nvcc")
    assert "works only with libcufft_static.a" in project.error()
    project.run(NVCC, "-ccbin=g++", "-arch=sm_80", "-Xcompiler=-fPIC", "-rdc=true", "-lib", "vendor/fft.cu", "-o=fft.a")
    for runtime in list(toolkit.rglob("libcudart_static.a")):
        shutil.copy(project / "fft.a", runtime.with_name("libcufft_static.a"))
    assert project.value("attach(0, None)") == "42"
    assert project.described()["rdc"] and "cufft" not in str(project.described()["link"])


@pytest.mark.parametrize("pattern", ["src/old", "src/old/", "./src/old/o.c", "**/old", "src/../src/old/*.c"])
def test_exclusion_leaves_out_files_and_folders(project, pattern):
    files = {"src/a.c": "int a(void) { return 1; }", "src/old/o.c": "int old(void) { return 1; }"}
    project.library(files, sources=["src/**/*.c", "!" + pattern]).build()
    assert project.exported() == ["a"]


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        (["src/*.c", "!b.c"], "write `!**/b.c`"),
        (["src/*.c", "!src/bb.c"], "did you mean `src/b.c`"),
        (["src/*.c", "!src\\b.c"], "write paths with /"),
        (["!src/b.c", "src/*.c"], "move it to the end"),
    ],
)
def test_exclusion_without_effect_is_refused(project, sources, words):
    project.write({"src/a.c": "", "src/b.c": ""})
    (project / "cudapack.toml").write_text(manifest(library_demo={"sources": sources}))
    assert words in project.error(status=2)


def test_sdist_builds_without_what_its_manifest_excludes(project):
    project.library({"src/a.c": "int answer(void) { return 42; }", "src/b.c": ""}, sources=["src/*.c", "!src/b.c"])
    project.run("tar", "xf", project.cudapack("package", "sdist").stdout.strip(), "-C", "..")
    assert project.sibling("demo-0.1.0").value() == "42"


@pytest.mark.matrix
@pytest.mark.parametrize("options", [[], ["--plain-nvcc"]])
def test_module_takes_what_nvcc_ptx_takes(project, options):
    source = "#if __CUDA_ARCH__ < 800\n#error needs Ampere\n#endif\n__global__ void add(int* x) { *x += 2; }"
    project.module({"k.cu": source}).build(*options)
    assert project.exported() == ["add"]
    assert "needs Ampere" in project.error("--arch", "sm_75", *options)


def test_launched_tools_get_nvccs_variables_once(project):
    project.module(
        {"k.cu": "__global__ void k() {}", "launch": '#!/bin/sh\necho "$NVCC_APPEND_FLAGS|$*" >> launched\nexec "$@"'}
    )
    project.env["NVCC_APPEND_FLAGS"] = "-Xptxas=-maxrregcount=40"
    project.build("--no-cache", "--launcher", "./launch")
    assert {
        line.count("maxrregcount=40") for line in (project / "launched").read_text().splitlines() if "/nvcc " in line
    } == {1}


def test_wheel_asks_for_no_older_library_than_it_was_built_with(project):
    names = {"cutensor": "cutensorCreate", "cusparseLt": "cusparseLtInit", "nvfatbin": "nvFatbinCreate"}
    for name, function in names.items():
        project.write({f"vendor/{name}.c": f"int {function}(void) {{ return 0; }}"})
        project.run("gcc", "-shared", f"-Wl,-soname,lib{name}.so.2", f"vendor/{name}.c", "-o", f"vendor/lib{name}.so")
    calls = [*names.values(), "__nvJitLinkCreate_13_0", "nvvmVersion", "fftw_cleanup"]
    source = "".join(f"int {name}(void);\n" for name in calls) + f"int f(void) {{ return {'() + '.join(calls)}(); }}"
    files = {"a.c": source, "vendor/cutensor.h": "#define CUTENSOR_MAJOR 2\n#define CUTENSOR_MINOR 3\n"}
    project.library(files, links=["cufftw"], link_dirs=["vendor"], include_dirs=["vendor"], cuda="13.0")
    wheel = zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip())
    lines = wheel.read("demo-0.1.0.dist-info/METADATA").decode().splitlines()
    assert sorted(line.split()[1] for line in lines if line.startswith("Requires-Dist")) == [
        "cutensor-cu13>=2.3,<3",
        "nvidia-cufft>=12.0,<13",
        "nvidia-cusparselt-cu13==2.*",
        "nvidia-nvfatbin>=13.0,<14",
        "nvidia-nvjitlink>=13.0,<14",
        "nvidia-nvvm>=13.0,<14",
    ]
    assert [name for name in wheel.namelist() if ".so" in name and "_cudapack_" not in name] == ["demo/libdemo.so"]


@pytest.mark.cuda12
@pytest.mark.matrix
def test_wheel_looks_in_the_folders_of_nvidias_wheels(project):
    zipfile.ZipFile(project.library({"k.cu": KERNEL}).cudapack("package", "wheel").stdout.strip()).extractall(
        project / "site"
    )
    folders = {path.removeprefix("$ORIGIN/../") for path in project.inspect("site/demo/libdemo.so")["run_path"]}
    is_13 = project.described()["cuda"].startswith("13")
    own = (
        {"nvidia/cu13/lib"} if is_13 else {"nvidia/cuda_cupti/lib", "nvidia/cufile/lib", "nvidia/cuda_nvcc/nvvm/lib64"}
    )
    assert own | {"cutensor/lib", "nvidia/cusparselt/lib"} <= folders


@pytest.mark.parametrize(
    ("asked", "found"),
    [("1.0...<2", True), ("0.9...1.2.3", True), ("1.0...<1.2.3", False), ("1.0...1.1", False), ("0.9", False)],
)
def test_cmake_version_ranges(project, asked, found):
    library = {"sources": ["a.c"]}
    project.write(
        {
            "a.c": "int f(void) { return 0; }",
            "cudapack.toml": manifest(package={"name": "demo", "version": "1.2.3"}, library_demo=library),
        }
    ).build()
    project.write(
        {
            "c/CMakeLists.txt": f"cmake_minimum_required(VERSION 3.20)\nproject(c NONE)\nfind_package(demo {asked} REQUIRED)"
        }
    )
    project.run("cmake", "-S", "c", "-B", "c/build", f"-DCMAKE_PREFIX_PATH={project.out}", status=0 if found else 1)


@pytest.mark.parametrize(
    ("address", "words"),
    [("http://me:passw0rd@cache.invalid", "unencrypted"), ("https://me:passw0rd/x@cache.invalid", "%2F")],
)
def test_password_never_leaves_unencrypted(project, address, words):
    message = project.library({"a.c": ""}).error("--remote-cache", address, status=2)
    assert words in message and "passw0rd" not in message
