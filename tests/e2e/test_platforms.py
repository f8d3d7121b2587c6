"""Libraries for Arm, run under QEMU; and for an old glibc, run under its own loader."""

import re
import sys
import zipfile
from pathlib import Path

import pytest
from support import ARM, QEMU, TOOLS, manifest

pytestmark = pytest.mark.full

SEPARATE = {
    "twice.cu": "__device__ int twice(int n) { return 2 * n; }",
    "main.cu": """
        #include <stdexcept>
        enum Small : char { big = char(200) };
        struct Wide { char tag; long double value; };
        __device__ int twice(int n);
        __global__ void kernel(int* x) { *x = twice(*x); }
        void launch(int* x) { kernel<<<1, 1>>>(x); }
        void allocate() { void* p; cudaMalloc(&p, 1); }
        int widen(char c) { return c; }
        char narrow(Small s) { return s; }
        int tag_of(const Wide* wide) { return wide->tag; }
        int refuse(int n) { if (n) throw std::runtime_error("no"); return 7; }
        """,
}
C_PROGRAM = """
    #include <stdio.h>
    #include "demo.h"
    const char* demo_cudapack_take_error(void);
    void demo_cudapack_call_launch(int*), demo_cudapack_call_allocate(void);
    int main(void) {
        demo_cudapack_call_launch(0);
        printf("%d %d %.9s ", widen((char)200), big, demo_cudapack_take_error());
        demo_cudapack_call_allocate();
        printf("%.9s", demo_cudapack_take_error());
    }"""


def machine_of(project, path):
    return set(re.findall(r"Machine: +(.*)", project.output("readelf", "-h", path)))


def test_c_calls_a_device_linked_library_on_arm(project):
    project.library(SEPARATE).write({"use.c": C_PROGRAM}).with_platform("--target", ARM)
    project.build("--target", ARM)
    assert [project.described()[key] for key in ("target", "rdc")] == [ARM, True]
    shared = "-Icudapack-out/include -Lcudapack-out/lib -ldemo -Wl,-rpath,cudapack-out/lib"
    for flags in (project.cudapack("emit", "flags", "--target", ARM).stdout, shared):
        project.run("sh", "-c", f"{ARM}-gcc use.c -o use {flags}")
        assert project.output(*QEMU, "./use") == "200 200 cudaError cudaError"
    assert project.inspect("cudapack-out/lib/libdemo.a")["problems"] == []


def test_types_and_keys_follow_the_target(project):
    tables = {"library_demo": {"sources": ["a.c"]}, "module_kernels": {"sources": ["k.cu"]}}
    sources = {"a.c": "int answer(void) { return (char)200; }", "k.cu": "__global__ void k(int* x) { *x = char(200); }"}
    project.write(sources | {"cudapack.toml": manifest(**tables)}).own_cache().with_platform("--target", ARM)
    assert project.value() == "-56"
    native = project.artifacts()
    project.build("--target", "aarch64-unknown-linux-gnu")
    assert " 200;" in (project.out / "modules/kernels.ptx").read_text()
    assert {name for path in project.out.glob("[lb]*/**/*.so") for name in machine_of(project, path)} == {"AArch64"}
    assert project.artifacts() == project.clean_artifacts("--target", ARM)
    assert project.build() == ["publish"] and project.artifacts() == native


def test_arm_packages(project):
    project.library(SEPARATE).with_platform("--target", ARM)
    wheel, tar, crate, julia = (
        Path(project.cudapack("package", kind, "--target", ARM).stdout.strip())
        for kind in ("wheel", "tar", "crate", "julia")
    )
    assert re.fullmatch(r"demo-0.1.0-py3-none-manylinux_2_\d+_aarch64.whl", wheel.name) and "aarch64" in tar.name
    assert (
        machine_of(project, crate / "prebuilt/aarch64/lib/libdemo_prefixed.a")
        == machine_of(project, julia / "lib/libdemo.so")
        == {"AArch64"}
    )
    zipfile.ZipFile(wheel).extractall(project / "site")
    code = """if True:
        import demo
        for call in (lambda: demo.launch(None), lambda: demo.refuse(1)):
            try: call()
            except demo.Error as error: print(str(error)[:9], end=" ")
        print(demo.widen(200), demo.narrow(demo.Small.big), demo.tag_of(demo.Wide(201)))"""
    assert (
        project.output(*QEMU, TOOLS / "python-for-arm/bin/python", "-c", code, cwd=project / "site")
        == "cudaError no 200 200 201"
    )


def test_cargo_chooses_the_target(project):
    project.library(SEPARATE).with_platform("--target", ARM)
    project.cudapack("init", "--for", "cargo")
    main = """
        use demo::demo as cuda;
        fn main() {
            let failed = unsafe { cuda::launch(std::ptr::null_mut()) }.unwrap_err();
            println!("{:?} {:?} {}", cuda::widen(200), cuda::refuse(1).unwrap_err().message, &failed.message[..9]);
        }"""
    rust = TOOLS / "rust-for-arm/bin"
    project.write({"src/main.rs": main}).env |= {
        "RUSTC": str(rust / "rustc"),
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": f"{ARM}-gcc",
        "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER": " ".join(QEMU),
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": "gcc",
    }
    said = project.output(rust / "cargo", "run", "--release", "--target", "aarch64-unknown-linux-gnu")
    assert said == 'Ok(200) "no" cudaError'


def test_what_a_platform_lacks_is_named(project):
    project.library({"a.c": "int answer(void) { return 42; }", "k.cu": ""})
    project.env["CUDAPACK_HOME"] = str(project / "empty")
    assert re.search(rf"`cudapack toolkit install \S+ --target {ARM}` brings it", project.error("--target", ARM))
    assert f"x86_64-linux-gnu and {ARM}" in project.error("--target", "aarch64-unknown-linux-musl", status=2)
    project.library({}, sources=["a.c"], glibc="2.28")
    assert "`cudapack toolkit install --glibc 2.28` brings" in project.error()
    assert "in quotes" in project.library({}, sources=["a.c"], glibc=2.28).error(status=2)
    assert "not a glibc" in project.library({}, sources=["a.c"], glibc="2.3").error(status=2)
    project.library({}, sources=["a.c"], host_compiler="g++").with_platform("--target", ARM)
    assert "it compiles for x86_64, not for aarch64" in project.error("--target", ARM)
    project.library({}, sources=["a.c"]).env["PATH"] = str(project / "empty")
    assert f"g++-{ARM}" in project.error("--target", ARM)


OLD = """
    #include <condition_variable>
    #include <iostream>
    #include <sstream>
    #include <stdexcept>
    #include <string>
    __global__ void kernel() {}
    void launch() { kernel<<<1, 1>>>(); }
    int shout(const char* name) {
        std::ostringstream text;
        text << std::string(name) + "!" << 1.5;
        try { throw std::runtime_error(text.str()); } catch (const std::exception& e) { std::cout << e.what() << std::endl; }
        throw std::invalid_argument(name);
    }"""
LOADER = """
    #include <dlfcn.h>
    #include <gnu/libc-version.h>
    #include <stdio.h>
    int main(int count, char** paths) {
        void* library = dlopen(paths[1], RTLD_NOW);
        if (!library) return puts(dlerror()), 1;
        ((int (*)(const char*))dlsym(library, "demo_cudapack_call_shout"))("hey");
        printf("%s %s", ((const char* (*)(void))dlsym(library, "demo_cudapack_take_error"))(), gnu_get_libc_version());
    }"""


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_wheel_for_an_old_glibc_runs_under_it(project, machine):
    target = ["--target", machine]
    compiler = Path(project.library({"a.cu": OLD}, glibc="2.28").with_platform(*target)[-1])
    wheel = Path(project.cudapack("package", "wheel", *target).stdout.strip())
    assert int(re.search(rf"manylinux_2_(\d+)_{machine}", wheel.name)[1]) <= 28
    if machine == "x86_64":
        audit = " ".join(project.output(sys.executable, "-m", "auditwheel", "show", wheel).split())
        assert int(re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', audit)[1]) <= 28
    zipfile.ZipFile(wheel).extractall(project / "site")

    root = compiler.parents[1] / f"{machine}-conda-linux-gnu"
    project.write({"loader.c": LOADER}).run(compiler, "-x", "c", "loader.c", "-ldl", "-Wl,--as-needed", "-o", "loader")
    # The C++ runtime is left out, since that of such a system is older than this compiler's.
    project.run("cp", project.output(compiler, "-print-file-name=libgcc_s.so.1"), ".")
    loader = [*QEMU[: machine == "aarch64"], next(root.glob("sysroot/lib64/ld-linux*")), "--inhibit-cache"]
    for library in (project / "site/demo/libdemo.so", project.out / "lib/libdemo.so"):
        assert (
            project.output(*loader, "--library-path", f"{root}/sysroot/lib64:.", "./loader", library)
            == "hey!1.5\nhey 2.28"
        )
        dynamic = project.output("readelf", "-d", library)
        assert "libstdc++" not in dynamic and str(TOOLS) not in dynamic


def test_anything_newer_than_the_floor_fails_the_build(project):
    newer = '#include <dlfcn.h>\nvoid* find(void) { return dlopen("x", RTLD_NOW); }'
    project.library({"a.c": newer}, glibc="2.28", host_compiler="g++")
    assert "libdemo.so needs GLIBC_2.3" in project.error() and not (project.out / "lib").exists()
    project.write({"vendor/v.c": newer}).run("gcc", "-shared", "-fPIC", "v.c", "-o", "libv.so", cwd=project / "vendor")
    user = {"a.c": "void* find(void);\nvoid* answer(void) { return find(); }"}
    project.library(user, glibc="2.28", links=["v"], link_dirs=["vendor"]).with_platform()
    assert "libv.so needs GLIBC_2.34" in project.error()


def test_gates_can_be_unwound_through(project):
    project.library({"a.cu": "void allocate() { void* p; cudaMalloc(&p, 1); }"}).build()
    library = project.out / "lib/libdemo.so"
    address = re.search(r"(\w+) t __wrap_cudaMalloc", project.output("nm", library))[1]
    frames = project.output("readelf", "--debug-dump=frames-interp", library)
    assert "rsp+80" in frames.split(f"pc={address}..")[1].split("FDE")[0]
