"""Rust bindings beside cudarc, and beside another crate's."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.full

SOURCE = """
    #include <cuda_runtime.h>
    struct Stream { int id; };
    extern "C" void heard(long stream);
    extern "C" void copy(const float* x, float* y, int n, cudaStream_t stream) {
        heard((long)stream);
        for (int i = 0; i < n; ++i) y[i] = x[i];
    }
    extern "C" void clear(float* y, int n) { heard(0); }
    extern "C" void by_pointer(Stream* own, cudaStream_t stream) { heard((long)stream); }
"""
EXPORTS = [
    {"name": "copy", "arrays": {"x": "in[n]", "y": "out[n]"}},
    {"name": "clear", "arrays": {"y": "out[n]"}},
    "by_pointer",
]
PRELUDE = """
    #![deny(warnings)]
    mod cuda { include!(env!("DEMO_BINDINGS")); }
    #[no_mangle]
    pub extern "C" fn heard(stream: i64) { print!("call in {stream}; "); }
"""


def crate(project, main, source=SOURCE, more=""):
    project.library({"cuda/a.cpp": source}, exports=EXPORTS, imports=["heard"]).cudapack("init", "--for", "cargo")
    (project / "src/lib.rs").unlink()
    return project.write({"src/main.rs": PRELUDE + main, "Cargo.toml": (project / "Cargo.toml").read_text() + more})


def test_function_with_arrays_and_a_stream_is_safe_and_takes_no_bare_handle(project):
    main = """
        fn main() {
            let (mut x, mut y) = ([1.0f32, 2.0], [0.0f32; 2]);
            let from = unsafe { cuda::DeviceSlice::from_raw_parts(x.as_mut_ptr(), 2) };
            let mut to = unsafe { cuda::DeviceSlice::from_raw_parts(y.as_mut_ptr(), 2) };
            let stream = unsafe { cuda::Stream::from_raw(7 as _) };
            cuda::copy(&from, &mut to, stream).unwrap();
            cuda::copy(&from, &mut to, cuda::Stream::DEFAULT).unwrap();
            unsafe { cuda::by_pointer(std::ptr::null_mut(), std::ptr::null_mut()) }.unwrap();
            print!("{y:?}");
        }
    """
    crate(project, main, SOURCE.replace("Stream ", "Own ").replace("Stream*", "Own*"))
    assert project.output("cargo", "run") == "call in 7; call in 0; call in 0; [1.0, 2.0]"
    project.run("cargo", "clippy")
    project.edit("src/main.rs", "cuda::Stream::DEFAULT", "std::ptr::null_mut::<std::ffi::c_void>()")
    assert "AsStream" in project.run("cargo", "check", status=101).stderr


def test_cudarc_is_told_of_each_use_in_the_stream_of_the_call(project):
    main = """
        use cudarc::driver::*;
        use std::{marker::PhantomData, sync::Arc};
        fn is_for_device<T: DeviceRepr + ValidAsZeroBits>(_: T) {}
        fn main() {
            is_for_device(cuda::Stream { id: 1 });
            let _ = cuda::CudapackStream::DEFAULT;
            let context = Arc::new(CudaContext);
            let (own, other) = (Arc::new(CudaStream(3, context.clone())), Arc::new(CudaStream(5, context)));
            let x: CudaView<f32> = Slice(vec![1.0, 2.0], own.clone(), PhantomData);
            let mut y: CudaSlice<f32> = Slice(vec![0.0; 2], own, PhantomData);
            println!("{:?} {:?}", cuda::copy(&x, &mut y, &other), y.0);
            println!("{:?}", cuda::clear(&mut y));
            let elsewhere = Arc::new(CudaStream(6, Arc::new(CudaContext)));
            println!("{}", cuda::copy(&x, &mut y, &elsewhere).unwrap_err());
        }
    """
    crate(project, main, more='[dependencies]\ncudarc = { path = "cudarc", optional = true }\n').write(
        {
            "cudarc/Cargo.toml": '[package]\nname = "cudarc"\nversion = "0.18.0"\nedition = "2021"',
            "cudarc/src/lib.rs": Path(__file__).with_name("cudarc_stand_in.rs").read_text(),
        }
    )
    assert project.output("cargo", "run", "--features=cudarc").splitlines() == [
        "bind; read in 5; write in 5; call in 5; record in 5; record in 5; Ok(()) [1.0, 2.0]",
        "bind; write in 0; call in 0; record in 0; Ok(())",
        "the slices and the stream of one call must come from one CudaContext",
    ]


def test_workspace_shares_a_header_and_its_struct(project):
    project.copy_from("examples/workspace").env["CUDAPACK_ARCHS"] = "80"

    def reruns():
        result = project.run("cargo", "run", "-v")
        return len(re.findall(r"Running `.*build-script-build`", result.stderr)), result.stdout.strip()

    assert reruns() == (2, "Point { x: 3.0, y: 2.0 }")
    project.env["PATH"] += ":/nowhere"
    assert reruns()[0] == 0
    project.edit("geometry/include/point.cuh", "point.x + by.x", "point.x - by.x")
    assert reruns() == (2, "Point { x: 1.0, y: 2.0 }")
    # A type of the same name and size, which C would read differently.
    project.edit(
        "physics/src/main.rs", "pub use geometry::Point;", "#[repr(C)] pub struct Point { pub x: i32, pub y: f32 }"
    )
    assert "expected `f32`, found `i32`" in project.run("cargo", "check", status=101).stderr


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_two_crates_whose_libraries_have_one_name(project, kind):
    for number, name in enumerate(("left", "right")):
        project.sibling(name).tables(
            {"a.cpp": f'extern "C" int who() {{ return {number}; }}'},
            package={"name": name},
            library_kernels={"sources": ["a.cpp"], "kind": [kind]},
        ).cudapack("init", "--for", "cargo")
    dependencies = 'left = { path = "../left" }\nright = { path = "../right" }'
    main = """
        extern "C" { fn kernels_cudapack_take_error() -> *const u8; }
        fn main() {
            assert!(unsafe { kernels_cudapack_take_error() }.is_null());
            print!("{:?} {:?}", left::kernels::who(), right::kernels::who());
        }"""
    project.write({"Cargo.toml": f'[package]\nname = "app"\nedition = "2021"\n[dependencies]\n{dependencies}'})
    project.write({"src/main.rs": main})
    if kind == "static":
        assert project.output("cargo", "run") == "Ok(0) Ok(1)"
    else:
        assert "two_crates_have_a_shared_library_named_kernels" in project.run("cargo", "run", status=101).stderr


def test_new_header_beside_rust_sources_hides_the_old_one(project):
    files = {"src/a.c": '#include "v.h"\nint answer(void) { return V; }', "include/v.h": "#define V 1"}
    project.library(files, include_dirs=["include"]).cudapack("init", "--for", "cargo")
    project.write({"src/main.rs": 'fn main() { print!("{:?}", demo::demo::answer()); }'})
    assert project.output("cargo", "run") == "Ok(1)"
    assert project.write({"src/v.h": "#define V 2"}).output("cargo", "run") == "Ok(2)"


def test_build_script_that_writes_rust_sources_settles(project):
    project.library({"src/a.c": "#include <stddef.h>\nint answer(void) { return 1; }"}, include_dirs=["src"])
    project.cudapack("init", "--for", "cargo")
    project.edit("build.rs", "fn main() {", 'fn main() { std::fs::write("src/made.rs", "").unwrap();')
    project.run("cargo", "build")
    assert "Compiling" not in project.run("cargo", "build").stderr
