import sys
import textwrap

import pytest
from support import FAILURE, NVCC, manifest

SOURCE = """
#include <cuda_fp16.h>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <vector>

enum class Mode : int8_t { back = -1, type = 1, None = 2, same = 2 };
enum Flags : uint64_t { low = 1, high = 1ULL << 63 };
struct Point { float x; double lambda; int8_t end[3]; };
struct Node { Node* next; const float* weights; int (*visit)(int); unsigned a : 3, b : 9; };
typedef struct { int n; } Anonymous;
class Bag { std::vector<int> items; public: int add(int n) { items.push_back(n); return items.size(); } };

__global__ void fill(float* x) { *x = 1; }

Point moved(Point p, Mode mode) { p.x += int(mode); p.lambda *= 2; p.end[2] = 7; return p; }
Mode flipped(Mode mode) { return Mode(-int(mode)); }
uint64_t bits(Flags flags) { return flags; }
double sum(const double* x, size_t len) { double s = 0; while (len) s += x[--len]; return s; }
void iota(int32_t* out, uint8_t in) { for (int i = 0; i < in; ++i) out[i] = i; }
float last(const float4* v) { return v->w; }
float widen(__half h) { return __half2float(h); }
int apply(int (*f)(int), int self) { return f(self); }
float first_weight(const Node& node) { return node.weights[0] + node.visit(1); }
int unwrap(Anonymous a) { return a.n; }
Bag* bag_new() { return new Bag; }
int bag_add(Bag* bag, int n) { return bag->add(n); }
const char* greeting(const char* name) { return name[0] == 'a' ? "hello" : nullptr; }
int fail(int n) { if (n) throw std::runtime_error("bad n"); return 5; }
void launch(float* x, cudaStream_t stream) { fill<<<1, 1, 0, stream>>>(x); }
cudaError_t own_errors() { void* p; return cudaMalloc(&p, 1); }
bool has_gpu() { int n = 0; cudaGetDeviceCount(&n); return cudaGetLastError() == cudaSuccess; }
long double precise(long double x, FILE*) { return x; }
int variadic(int n, ...) { return n; }
"""
KERNELS = "struct Pair { char a; double b; };\n__global__ void step(float* x, Pair pair, unsigned grid) { *x = pair.b + grid; }"

pytestmark = pytest.mark.matrix


@pytest.fixture(scope="module")
def built(module_project):
    library = {"sources": ["a.cu"], "exports": ["*", {"name": "own_errors", "checked": False}]}
    module_project.write(
        {
            "a.cu": SOURCE,
            "k.cu": KERNELS,
            "cudapack.toml": manifest(library_demo=library, module_kernels={"sources": ["k.cu"]}),
        }
    )
    module_project.build()
    return module_project


def python(built, *lines):
    return built.python(
        FAILURE + "import array, ctypes, numpy as np\n" + "\n".join(lines), "demo, kernels"
    ).splitlines()


@pytest.mark.cuda12
def test_python_values(built):
    assert python(
        built,
        "p = demo.moved(demo.Point(1.5, lambda_=4, end=[1, 2, 3]), demo.Mode.back); print(p.x, p.lambda_, list(p.end))",
        "print(demo.flipped(1).name, demo.flipped(5), demo.bits(demo.Flags.high) == 1 << 63, demo.widen(1.5), demo.unwrap(demo.Anonymous(3)))",
        "print(demo.apply(lambda n: n * 2, 21), demo.first_weight(demo.Node(weights=array.array('f', [2]), visit=lambda n: n)))",
        "bag = demo.bag_new(); print(demo.bag_add(bag, 1), demo.bag_add(bag, 1), demo.greeting('a'), demo.greeting(b'b'))",
        "print(demo.raw.variadic(4))",
    ) == ["0.5 8.0 [1, 2, 7]", "back -5 True 1.5 3", "42 3.0", "1 2 b'hello' None", "4"]


def test_python_arrays_pass_without_a_copy(built):
    assert (
        python(
            built,
            "class Cuda:\n    def __init__(s, a): s.a, s.__cuda_array_interface__ = a, a.__array_interface__",
            "class Pack:\n    def __init__(s, a): s.__dlpack__, s.__dlpack_device__ = a.__dlpack__, a.__dlpack_device__",
            "for wrap in (lambda a: a, memoryview, Cuda, Pack, lambda a: a.ctypes.data, np.ctypeslib.as_ctypes, lambda a: a.ctypes.data_as(ctypes.POINTER(ctypes.c_int))):",
            "    a = np.zeros((2, 2), 'int32'); demo.iota(wrap(a), 4); print(a.sum(), end=' ')",
            "frozen = np.frombuffer(np.ones(3).tobytes()); n = ctypes.c_int(9); demo.iota(ctypes.byref(n), 1)",
            "print(demo.sum(frozen, 3), demo.sum(None, 0), demo.last(np.arange(4, dtype='f4')), demo.last(demo.float4(w=2)), n.value)",
            "for wrap in (lambda a: a, Cuda, Pack):",
            "    for bad in (np.zeros(4, 'int64'), np.zeros((2, 2), 'int32').T, np.frombuffer(bytes(16), 'int32')): failure(demo.iota, wrap(bad), 4)",
        )
        == ["6 6 6 6 6 6 6 3.0 0.0 3.0 2.0 0"]
        + [
            "TypeError: out must hold int32, not int64",
            "ValueError: out must be contiguous, in row-major order",
            "ValueError: out is read-only, and the function may write to it",
        ]
        * 3
    )


def test_python_refuses_what_would_be_wrong(built):
    assert python(
        built,
        "failure(demo.iota, None, 256); failure(demo.sum, None, -1); failure(demo.Anonymous, 1 << 31); failure(demo.Point, end=[200])",
        "failure(demo.sum, np.ones(2, '>f8'), 2); failure(demo.sum, [1.0], 1); failure(demo.moved, demo.Anonymous(), 1)",
        "failure(demo.bag_add, demo.Point(), 1); failure(kernels.step, array.array('f', [0]), kernels.Pair(), 1, grid=1, block=1)",
    ) == [
        "OverflowError: in_ is 256, outside 0 to 255",
        "OverflowError: len_ is -1, outside 0 to 18446744073709551615",
        "OverflowError: n is 2147483648, outside -2147483648 to 2147483647",
        "OverflowError: end is 200, outside -128 to 127",
        "TypeError: x must hold float64, not 8-byte items",
        "TypeError: x must be an array, a buffer, an address or None, not list",
        "TypeError: p must be a Point, not Anonymous",
        "TypeError: bag must hold Bag, not Point",
        "TypeError: x is in host memory, which a kernel cannot read; pass a device array",
    ]


def test_python_failures_arrive_once_and_on_their_own_thread(built):
    thrown, launch, *rest = python(
        built,
        "failure(demo.fail, 1); failure(demo.launch, None); print(demo.fail(0), demo.own_errors() != 0, demo.fail(0), demo.has_gpu())",
        "from concurrent.futures import ThreadPoolExecutor",
        "def raises(n):\n    try: return demo.fail(n) != 5\n    except demo.Error: return True",
        "print(list(ThreadPoolExecutor(4).map(raises, [0, 1] * 2000)) == [False, True] * 2000)",
    )
    assert thrown == "Error: bad n" and launch.startswith("Error: cudaError")
    assert rest == ["5 True 5 False", "True"]


def test_python_passes_mypy_and_ruff(built):
    built.run(sys.executable, "-m", "mypy", "--strict", "--cache-dir=/dev/null", *built.out.glob("bindings/*.py"))
    built.run(sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", *built.out.glob("bindings/*.py"))


@pytest.mark.full
def test_rust_calls_and_passes_clippy(built):
    main = """
        #![deny(warnings)]
        mod demo { include!("cudapack-out/bindings/demo.rs"); }
        mod kernels { include!("cudapack-out/bindings/kernels.rs"); }
        extern "C" fn double(n: i32) -> i32 { n * 2 }
        fn main() -> Result<(), demo::Error> {
            let p = demo::moved(demo::Point { x: 1.5, lambda: 4.0, end: [1, 2, 3] }, demo::Mode::back)?;
            println!("{p:?} {:?} {}", demo::flipped(demo::Mode::type_)?, unsafe { demo::apply(Some(double), 21) }?);
            println!("{:?} {:?} {}", demo::fail(1), demo::fail(0), unsafe { demo::raw::unwrap(demo::Anonymous { n: 3 }) });
            let failed = unsafe { demo::launch(std::ptr::null_mut(), std::ptr::null_mut()) }.unwrap_err();
            println!("{} {}", failed.message.starts_with("cudaError"), demo::own_errors() != demo::cudaError_t::cudaSuccess);
            println!("{:?} {:x?} {}", kernels::kernels::step, &kernels::FATBIN[..2], kernels::PTX.to_str().unwrap().contains(".entry step("));
            Ok(())
        }"""
    built.write({"main.rs": main})
    for edition in ("2021", "2024"):
        built.run("clippy-driver", f"--edition={edition}", "main.rs", "-Lcudapack-out/lib", "-lstatic=demo", "-lstdc++")
    assert built.output("./main").splitlines() == [
        "Point { x: 0.5, lambda: 8.0, end: [1, 2, 7] } Mode(-1) 42",
        'Err(Error { message: "bad n" }) Ok(5) 3',
        "true true",
        '"step" [50, ed] true',
    ]


@pytest.mark.full
def test_julia_calls(built):
    code = """
        include("cudapack-out/bindings/demo.jl"); include("cudapack-out/bindings/kernels.jl")
        failure(f) = try f() catch e println(nameof(typeof(e)), ": ", first(sprint(showerror, e), 15)) end
        p = Demo.moved(Demo.Point(1.5, 4, (1, 2, 3)), Demo.Mode_back)
        println(p.x, " ", p.lambda, " ", p.end_, " ", Demo.flipped(1), " ", Demo.widen(1.5), " ", Demo.greeting("a"))
        out = zeros(Int32, 2, 3); Demo.iota(view(out, :, 2:3), 4)
        twice(n) = Cint(2n)
        println(out, " ", Demo.sum([1.0, 2.0], 2), " ", Demo.last(Float32[1, 2, 3, 4]), " ", Demo.apply(@cfunction(twice, Cint, (Cint,)), 21), " ", Demo.bag_add(Demo.bag_new(), 1))
        failure(() -> Demo.fail(1)); failure(() -> Demo.launch(nothing)); failure(() -> Demo.iota([1, 2], 2))
        failure(() -> Demo.iota(view(out, 1, :), 1)); failure(() -> Demo.iota(out, 256))
        failure(() -> Kernels.step(UInt64(16), Kernels.Pair(1, 2), 3; grid=1, block=(1, 1)))
        """
    lines = built.julia(code).splitlines()
    assert lines[:2] == ["0.5 8.0 (1, 2, 7) Mode_back 1.5 hello", "Int32[0 0 2; 0 1 3] 3.0 4.0 42 1"]
    assert lines[2:4] == ["Error: demo: bad n", "Error: demo: cudaError"]
    assert [line.split(":")[0] for line in lines[4:]] == ["ArgumentError", "ArgumentError", "InexactError", "Error"]


def test_header_stands_alone_and_beside_the_toolkits(built):
    body = '#include "demo.h"\n#include "kernels.h"\n#include <stdio.h>\nfloat f(float4 v) { return last(&v) + (high > low) + Mode_back; }\n'
    built.write({"alone.c": body, "beside.cu": body + "#include <cuda_fp16.h>\n"})
    built.run("gcc", "-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Icudapack-out/include", "-c", "alone.c")
    built.run(NVCC, "-ccbin", "g++", "-Icudapack-out/include", "-c", "beside.cu")


def test_unchanged_files_are_not_touched(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).build()
    stamps = {
        path: path.stat().st_mtime_ns
        for path in project.out.rglob("*")
        if path.is_file() and ".cudapack" not in path.parts
    }
    project.write({"a.c": "int answer(void) { return 2; }"}).build()
    assert sorted(path.name for path, stamp in stamps.items() if path.stat().st_mtime_ns != stamp) == [
        "libdemo.a",
        "libdemo.so",
    ]


AWKWARD = {
    "range.h": "typedef struct { T low, high; } Range;\nT NAME(Range r) { return r.high - r.low; }",
    "i.c": '#define T int\n#define NAME width_i\n#include "range.h"',
    "f.c": '#define T float\n#define NAME width_f\n#include "range.h"',
    "t.c": "enum token { WORD, EOF };\nenum token last(void) { return EOF; }",
    "a.c": """
        #include <pthread.h>
        #include <stdio.h>
        enum mode { A, B };
        struct count { int count, _count; };
        struct config { enum mode mode; struct count count; pthread_mutex_t lock; char tag[4]; };
        struct V { float x; struct V (*op)(struct V); };
        struct In { const float* p; };
        struct Out { struct In inner; };
        struct Pod { int a; double b; };
        int configured(struct config* c, fpos_t* at) { return c->mode + c->count.count + c->tag[0]; }
        float recursive(struct V* v) { return v->x; }
        float nested(struct Out* o) { return *o->inner.p; }
        float first(const float* x) { return *x; }
        float matrix(int n, const float m[n][n], const float fixed[2][2]) { return m[1][1] + fixed[1][1]; }
        double pod(struct Pod* p) { return p->b; }
        int call(int (*f)(void)) { return f(); }
        """,
}


@pytest.mark.full
def test_awkward_c(project):
    project.library(AWKWARD).build()
    code = """
        import array, ctypes, gc, numpy as np
        config = demo.config(1, demo.count(2), tag="a")
        print(demo.width_f(demo.Range(1, 3.5)), demo.width_i(demo.Range2(1, 3)), demo.configured(config, None), demo.recursive(demo.V(4)), demo.last().name)
        out, many = demo.Out(), (demo.Out * 1)(demo.Out(demo.In(array.array("f", [2.5] * 100))))
        out.inner.p = array.array("f", [1.5] * 100)
        gc.collect()
        others = [array.array("f", [9] * 100) for _ in range(50)]
        square = np.arange(4, dtype="f4")
        print(demo.nested(out), demo.nested(many), demo.first(ctypes.byref((ctypes.c_float * 2)(1, 2), 4)), demo.matrix(2, square, square))
        print(demo.first(np.uint64(square.ctypes.data + 4)), demo.pod(np.array([(1, 2)], np.dtype("i4,f8", align=True))))
        failure(demo.pod, np.zeros(1, "f8,i8")); failure(demo.call, lambda: 1 // 0); failure(demo.call, "text")
        """
    assert project.python(FAILURE + textwrap.dedent(code)).splitlines() == [
        "2.5 2 100 4.0 EOF",
        "1.5 2.5 2.0 6.0",
        "1.0 2.0",
        "TypeError: p must hold Pod, not 16-byte items",
        "ZeroDivisionError: integer division or modulo by zero",
        "TypeError: f must be callable, not str",
    ]
    assert (
        project.julia(
            'include("cudapack-out/bindings/demo.jl"); print(Demo.count(count=3, _count=0).count, Demo.A | Demo.B)'
        )
        == "31"
    )
    project.lint_rust_bindings()
    project.write({"use.cpp": '#include <pthread.h>\n#include "demo.h"\n'}).run(
        "g++", "-Icudapack-out/include", "-c", "use.cpp"
    )


def test_python_knows_references_handles_and_the_toolkits_defaults(project):
    source = "#include <complex>\n#include <vector_types.h>\nstruct Hidden;\nint get(int& n, Hidden*) { return n; }\n"
    source += "unsigned volume(dim3 d) { return d.x * d.y * d.z; }\nfloat imaginary(const std::complex<float>* z) { return z->imag(); }"
    project.library({"a.cpp": source}).build()
    code = "import numpy as np; print(demo.volume(demo.dim3(4)), demo.imaginary(np.array([1 + 2j], 'c8'))); failure(demo.get, None, None); failure(demo.Hidden)"
    assert project.python(FAILURE + code).splitlines() == [
        "4 2.0",
        "TypeError: n is a C++ reference, and cannot be null",
        "TypeError: only the library can make a Hidden",
    ]
