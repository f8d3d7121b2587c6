"""The manifest's `arrays`, from Python with NumPy, from Julia and from Rust."""

import sys

import pytest
from support import FAILURE, ROOT, manifest


@pytest.fixture(scope="module")
def shaped(module_project):
    module_project.copy_from("tests/projects/shaped").build()
    return module_project


def python(shaped, *lines, **options):
    start = FAILURE + "import array, numpy as np\na = np.arange(6, dtype='f4').reshape(2, 3); b = a.T.copy()\n"
    return shaped.python(start + "\n".join(lines), "demo, kernels", **options).splitlines()


@pytest.mark.parametrize("interpreter", [sys.executable, "python-oldest", "python-free-threaded"])
@pytest.mark.full
def test_extents_are_read_and_outputs_made(shaped, interpreter):
    assert python(
        shaped,
        "c = np.empty((2, 2), 'f4'); print(demo.matmul(a, b).tolist(), demo.matmul(a, b, c, k=3) is c, c[1, 1])",
        "y = array.array('f', [1] * 6); print(demo.saxpy(2, a, y), y[5])",
        "print([np.shape(x) for x in demo.extremes(a)], demo.extremes(a)[2], demo.row_sums(a.astype('f8'), 2), demo.iota(2))",
        "print(demo.swapped(b).tolist(), demo.swapped(np.array([1 + 2j], 'c8')), demo.swapped(a.ravel()).shape)",
        "print(demo.affine(a, demo.Line(shift=1), None).tolist(), demo.matmul(a[:0], b).shape)",
        "failure(demo.matmul, a, a); print(type(demo._call_matmul).__name__)",
        python=interpreter,
    ) == [
        "[[5.0, 14.0], [14.0, 50.0]] True 50.0",
        "None 11.0",
        "[(), (), (2,)] [0. 5.] [ 3. 12.] [0 1 2 3]",
        "[[3.0, 0.0], [4.0, 1.0], [5.0, 2.0]] [2.+1.j] (3, 2)",
        "[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]] (0, 2)",
        "ValueError: b has 2 along axis 0, and k is 3",
        "builtin_function_or_method",
    ]


def test_what_does_not_fit_is_refused(shaped):
    cases = {
        "demo.matmul, a.ravel(), b": "ValueError: a must have 2 dimensions, not 1",
        "demo.matmul, a, b, b": "ValueError: c has 3 along axis 0, and m is 2",
        "demo.matmul, a, b, m=1": "ValueError: a has 2 along axis 0, and m is 1",
        "demo.matmul, a.ctypes.data, b": "TypeError: a must be an array, whose extents can be checked, not int",
        "demo.matmul, None, b": "TypeError: a must be an array, whose extents can be checked, not NoneType",
        "demo.matmul, np.ma.array(a), b": "TypeError: a has a mask, which C cannot see; pass a.filled()",
        "demo.saxpy, 1, a, b[:2]": "ValueError: y has 4 elements, and n is 6",
        "demo.saxpy, 1, *np.ones((2, 256), 'f4')": "OverflowError: n is 256, outside 0 to 255",
        "demo.row_sums, np.ones(7), 2": "ValueError: x has 7 elements, and rows * width is 6",
        "demo.row_sums, np.ones(0), 0": "ValueError: width must be given, since x is empty whatever it is",
        "demo.extremes, a, both=b": "ValueError: both has 6 elements, and must have 2",
        "demo.extremes, a[:0]": "Error: nothing is extreme",
        "demo.iota, -1": "ValueError: n is -1, and an extent cannot be negative",
        "demo.iota, 1 << 62": "OverflowError: an extent of iota is too large for any array",
        "demo.iota, 7": "Error: CUDA error 1",
        "demo.swapped, a": "TypeError: x must hold float2, which takes 2 of float32 each",
        "demo.on_device, a": "TypeError: x is in host memory, which a kernel cannot read; pass a device array",
        "kernels.copy, a, grid=1, block=1": "TypeError: x is in host memory, which a kernel cannot read; pass a device array",
    }
    assert python(shaped, *[f"failure({call})" for call in cases]) == list(cases.values())


def test_a_type_checker_knows_the_arrays(shaped):
    code = """
        import array, demo, numpy
        a = numpy.ones((2, 2), numpy.float32)
        reveal_type(demo.extremes(a))
        demo.first(array.array("f")); demo.first(16); demo.first(None)
        demo.first([1.0])
        demo.matmul(a, None)
        """
    shaped.write({"use.py": code})
    env = shaped.env | {"MYPYPATH": str(shaped.out / "bindings")}
    said = shaped.output(sys.executable, "-m", "mypy", "--strict", "use.py", status=1, env=env).splitlines()
    assert [line.split(": ")[:2] for line in said[:-1]] == [
        ["use.py:4", "note"],
        ["use.py:6", "error"],
        ["use.py:7", "error"],
    ]
    assert said[0].count("numpy.ndarray") == 2


@pytest.mark.parametrize("julia", ["julia", "julia-1.6"])
@pytest.mark.full
def test_julia_has_the_extents_in_reverse(shaped, julia):
    code = f"""
        include("{ROOT}/tests/e2e/cuda_stand_in.jl")
        include("cudapack-out/bindings/demo.jl"); include("cudapack-out/bindings/kernels.jl")
        failure(f) = try f() catch e println(nameof(typeof(e)), ": ", e isa InexactError ? "" : getfield(e, 1)) end
        a = Float32[0 3; 1 4; 2 5]; b = permutedims(a); c = zeros(Float32, 2, 2); y = ones(Float32, 6)
        println(Demo.matmul(a, b), " ", Demo.matmul(a, b; c, k=3) === c, " ", Demo.saxpy(2, a, y), " ", y[6])
        println(map(size, Demo.extremes(a)), " ", Demo.row_sums(Float64.(a), 2), " ", Demo.iota(2))
        println(size(Demo.swapped(b)), " ", Demo.swapped([1f0 + 2im])[1] == 2 + im, " ", size(Demo.affine(a, Demo.Line(), nothing)))
        made = Demo.on_device(CUDA.CuArray(a .+ 1)); println(nameof(typeof(made)), " ", made.data)
        failure(() -> Demo.matmul(a, a)); failure(() -> Demo.matmul(vec(a), b)); failure(() -> Demo.saxpy(1, a, c))
        failure(() -> Demo.on_device(a)); failure(() -> Demo.extremes(CUDA.CuArray(a))); failure(() -> Demo.iota(7))
        failure(() -> Demo.saxpy(1, ones(Float32, 256), ones(Float32, 256))); failure(() -> Kernels.copy(CUDA.CuArray(a); grid=1, block=1))
        """
    assert shaped.output(julia, "--startup-file=no", "-O0", "-e", code).splitlines()[:-1] == [
        "Float32[5.0 14.0; 14.0 50.0] true nothing 11.0",
        "((), (), (2,)) [3.0, 12.0] Int32[0, 1, 2, 3]",
        "(3,) true (3, 2)",
        "CuArray Float32[2.0, 2.0, 2.0]",
        "DimensionMismatch: b has 2 along dimension 2, and k is 3",
        "DimensionMismatch: a must have 2 dimensions, not 1",
        "DimensionMismatch: y has 4 elements, and n is 6",
        "ArgumentError: x is in host memory, which a kernel cannot read; pass a device array",
        "ArgumentError: x is on a GPU, and the function reads it on the host",
        "Error: CUDA error 1",
        "InexactError: ",
    ]


@pytest.mark.full
def test_rust_takes_slices_and_device_buffers(shaped):
    main = """
        #![deny(warnings)]
        mod demo { include!("cudapack-out/bindings/demo.rs"); }
        mod kernels { include!("cudapack-out/bindings/kernels.rs"); }
        fn main() -> Result<(), demo::Error> {
            let (mut a, mut c, mut values) = ([1.0, 2.0, 3.0, 4.0], [0.0; 4], [0; 4]);
            demo::matmul(&a, &a, &mut c, 2, 2, 2)?;
            demo::saxpy(10.0, &a, &mut c)?;
            demo::iota(&mut values)?;
            println!("{c:?} {values:?} {}", demo::extremes(&a, &mut [0.0], &mut [0.0; 2])?);
            let wrong = [demo::matmul(&a, &a, &mut c, 2, 2, 3), demo::saxpy(1.0, &a[1..], &mut c), demo::iota(&mut [0; 3])];
            for failure in wrong.into_iter().chain([demo::saxpy(1.0, &[0.0; 256], &mut [0.0; 256]), demo::iota(&mut [0; 14])]) {
                println!("{}", failure.unwrap_err());
            }
            // SAFETY: this function only pretends that they are on a GPU.
            unsafe {
                let mut y = demo::DeviceSlice::from_raw_parts(c.as_mut_ptr(), 1);
                demo::on_device(&demo::DeviceSlice::from_raw_parts(a.as_mut_ptr(), 4), &mut y, 4, demo::Stream::DEFAULT)?;
            }
            println!("{}", c[0]);
            Ok(())
        }"""
    shaped.write({"main.rs": main})
    shaped.run("clippy-driver", "--edition=2021", "main.rs", "-Lcudapack-out/lib", "-lstatic=demo", "-lstdc++")
    assert shaped.output("./main").splitlines() == [
        "[17.0, 30.0, 45.0, 62.0] [0, 1, 2, 3] 4",
        "a has 4 elements, and m * k is 6",
        "y has 4 elements, and n is 3",
        "values has 3 elements, and 2 * n is 2",
        "n cannot hold 256",
        "CUDA error 1",
        "4",
    ]


def test_arrays_as_people_type_them(project):
    source = {"a.c": "void f(const float* x, float* y, int n) { y[2 * n - 1] = *x; }"}
    project.library(source, exports=[{"name": "f", "arrays": {"y": " Host  OUT [ n*2 ] ", "x": "host in[n]"}}]).build()
    assert project.python("import numpy; print(demo.f(numpy.full(3, 7, 'f4'))[5:])") == "[7.]"


@pytest.mark.parametrize(
    ("arrays", "status", "words"),
    [
        ({"x": "in"}, 2, "needs its extents"),
        ({"x": "input[n]"}, 2, "must start with `in`"),
        ({"x": "in[n + 1]"}, 2, "the extent `n + 1`"),
        ({"x": "in[n,]"}, 2, "the extent ``"),
        ({"x": "in[99999999999, 99999999999]"}, 2, "larger than any memory"),
        ({"z": "in[n]"}, 1, "no pointer parameter `z`"),
        ({"x": "in[scale]"}, 1, "it has `n`"),
        ({"x": "out[n]"}, 1, "points to const"),
        ({"any": "out[n]"}, 1, "points to void"),
        ({"plan": "in[n]"}, 1, "is a handle"),
    ],
)
def test_arrays_that_cannot_be_are_refused(project, arrays, status, words):
    source = "struct Plan;\nvoid f(const float* x, void* any, struct Plan* plan, int n, float scale) {}"
    tables = {"library_demo": {"sources": ["a.c"], "exports": [{"name": "f", "arrays": arrays}]}}
    said = project.write({"a.c": source, "cudapack.toml": manifest(**tables)}).error(status=status)
    assert words in said and "cudapack.toml:7" in said


def test_untyped_array_is_unsafe_in_rust(project):
    exports = [{"name": "fill", "arrays": {"p": "host inout[n]"}}]
    project.library({"a.cpp": "struct Copy { int n; };\nvoid fill(void* p, int n, Copy) {}"}, exports=exports).build()
    assert "pub unsafe fn fill(" in (project.out / "bindings/demo.rs").read_text()
    project.lint_rust_bindings()
