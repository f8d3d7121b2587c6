"""A value from Python arrives as it is, or is refused."""

import sys

import pytest
from support import FAILURE, manifest

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cstdint>
#include <stdexcept>
#include <thread>
struct alignas(64) Wide { float v[4]; };
struct Small { uint8_t cells[2][2]; __half scale; bool on; };
struct Point { float x, y; };
struct Triple { int v[3]; };
struct Counted { int n; Counted() { static int made; n = ++made; } };
struct __attribute__((packed)) Packed { char c; int i; };
struct Tile { int size = 32; int cls, self, _1; };
struct Tiles { Tile items[3]; };
static int (*kept)();
int total(Tiles t) { return t.items[0].size + t.items[1].size + t.items[2].size; }
int rounded(float x, __nv_bfloat16 b, __half h) { return (b == __nv_bfloat16(x)) + (h == __half(x)); }
int same_e4m3(float x, __nv_fp8_e4m3 e) { return e.__x == __nv_fp8_e4m3(x).__x; }
__nv_bfloat16 halved(const __nv_bfloat16& x) { return float(x) / 2; }
int twice(const int& n) { return 2 * n; }
void bump(int& n) { ++n; }
float single(float x, bool negated) { return negated ? -x : x; }
uint64_t largest(uint64_t n) { return n; }
int8_t least(int8_t n) { return n; }
int misalignment(const Wide* wide) { return uintptr_t(wide) % 64; }
Wide make_wide() { return {}; }
float small(Small s) { return s.cells[1][1] + float(s.scale); }
float x_of(const Point* p) { return p->x; }
int first_of(const Triple* t) { return t->v[0]; }
int call(int (*f)()) { if (int n = f()) return n; throw std::runtime_error("got zero"); }
int call_on_worker(int (*f)()) { int n; std::thread([&] { n = f(); }).join(); return n; }
void keep(int (*f)()) { kept = f; }
int call_kept() { return call_on_worker(kept); }
int call_packed(int (*f)(Packed)) { return f({1, 2}); }
int call_counted(int (*f)(Counted)) { f({}); return Counted().n; }
"""


@pytest.fixture(scope="module", params=[sys.executable, "python-oldest", "python-free-threaded"])
def run(module_project, request):
    module_project.library({"a.cpp": SOURCE}).build()
    start = FAILURE + "import ctypes, random, threading, numpy as np\n"
    return lambda *lines: module_project.python(start + "\n".join(lines), python=request.param).splitlines()


@pytest.mark.full
def test_narrow_floats_round_as_cuda_does(run):
    assert run(
        "random.seed(1); xs = [float(np.float32(random.uniform(-1, 1) * 2 ** random.randint(-28, 15))) for _ in range(3000)]",
        "xs += [0.0, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 2**-25, 17.0, 19.0, 448.0, 2**-10]",
        "print({demo.rounded(x, x, x) for x in xs}, {demo.same_e4m3(x, x) for x in xs if abs(x) <= 448})",
        "print(float(demo.halved(3)), float(demo.halved(demo.nv_bfloat16_t(5))), float(demo.half_t(x=0x3C00)), float(demo.half_t(2**-24)) == 2**-24)",
        "failure(demo.rounded, 0, 0, 1e5); failure(demo.same_e4m3, 0, float('inf')); failure(demo.halved, '1')",
    ) == [
        "{2} {1}",
        "1.5 2.5 1.0 True",
        "OverflowError: no float16 can hold 100000.0",
        "OverflowError: no float8_e4m3fn can hold inf",
        "TypeError: x must be an array, a buffer, an address or None, not str",
    ]


@pytest.mark.full
def test_numbers_and_references(run):
    assert run(
        "n = ctypes.c_int(4); demo.bump(n); print(demo.twice(21), demo.twice(n), demo.twice(np.int64(3)), demo.least(np.int8(-128)))",
        "print(demo.largest(2**64 - 1) == 2**64 - 1, demo.single(2, np.True_), demo.single(float('inf'), 0), demo.single(np.float16(1), False))",
        "failure(demo.bump, 4); failure(demo.twice, 2**31); failure(demo.twice, 1.5); failure(demo.least, 1.0)",
        "failure(demo.single, 1e39, False); failure(demo.single, np.complex64(1j), False); failure(demo.single, 1, 'no')",
    ) == [
        "42 10 6 -128",
        "True -2.0 inf 1.0",
        "TypeError: n must be an array or a ctypes object, since the function may write to it, not int",
        "OverflowError: n is 2147483648, outside -2147483648 to 2147483647",
        "TypeError: n must be an integer, not float",
        "TypeError: n must be an integer, not float",
        "OverflowError: x is 1e+39, which no float32 can hold",
        "TypeError: x must be a real number, not complex64",
        "TypeError: negated must be a bool, not str",
    ]


@pytest.mark.full
def test_structs_in_arrays_start_as_in_cxx(run):
    assert run(
        "print([tile.size for tile in (demo.Tile * 3)(demo.Tile(1))], demo.total(demo.Tiles([demo.Tile(1)])))",
        "print(demo.Tile(cls=1, self=2, _1=3), (2 * demo.Tile * 2)()[1][1].size)",
    ) == ["[1, 32, 32] 65", "Tile(size=32, cls=1, self=2, _1=3) 32"]


@pytest.mark.full
def test_structs(run):
    assert run(
        "print({demo.misalignment(x) for x in [make() for make in (demo.Wide, demo.make_wide, demo.Wide * 2) * 50]})",
        "s = demo.Small([[1, 2], (ctypes.c_uint8 * 2)(3, 4)], 0.5); s.cells[1][1] += 1; print(demo.small(s))",
        "failure(s.cells[1].__setitem__, 1, 300); failure(s.cells[0].__setitem__, slice(2), [1, -1]); failure(demo.Small, [[1, 2, 3]])",
        "print(demo.x_of(np.array([(1, 2)], [('x', 'f4'), ('y', 'f4')])), demo.first_of(np.array([([7, 8, 9],)], [('v', 'i4', 3)])))",
        "failure(demo.x_of, np.zeros(1, [('y', 'f4'), ('x', 'f4')])); failure(demo.first_of, np.zeros(1, [('v', 'f4', 3)]))",
    ) == [
        "{0}",
        "5.5",
        "OverflowError: cells is 300, outside 0 to 255",
        "OverflowError: cells is -1, outside 0 to 255",
        "OverflowError: cells holds only 2 elements",
        "1.0 7",
        "TypeError: p must hold Point, not 8-byte items",
        "TypeError: t must hold Triple, not 12-byte items",
    ]


@pytest.mark.full
def test_callbacks_exception_belongs_to_its_own_call(run):
    assert run(
        "def boom(): raise KeyError('mine')",
        "failure(demo.call, boom); print(demo.twice(1)); failure(demo.call_on_worker, boom); demo.keep(boom); failure(demo.call_kept)",
        "print(demo.call(lambda: failure(demo.call, boom) or 5))",
        "def mixed(k, wrong):",
        "    for i in range(300):",
        "        try: wrong += [k] * (demo.call_on_worker(boom if k % 2 else lambda: 1) != 1)",
        "        except KeyError: wrong += [k] * (k % 2 == 0)",
        "wrong = []; threads = [threading.Thread(target=mixed, args=(k, wrong)) for k in range(3)]",
        "[t.start() for t in threads]; [t.join() for t in threads]; print(wrong)",
        "failure(demo.call, lambda: 2**32 + 5); failure(demo.call, lambda: None); failure(demo.call_packed, lambda p: 1)",
        "print(demo.call_counted(lambda counted: counted.n))",
    ) == [
        "KeyError: 'mine'",
        "2",
        *["KeyError: 'mine'"] * 3,
        "5",
        "[]",
        "OverflowError: what f returns is 4294967301, outside -2147483648 to 2147483647",
        "TypeError: what f returns must be an integer, not NoneType",
        "TypeError: f cannot be a Python function: ctypes would misread its argument 1",
        "2",
    ]


def test_call_that_blocks_lets_other_threads_run(project):
    source = "#include <unistd.h>\nint take(int fd) { char c; return read(fd, &c, 1); }"
    code = "r, w = os.pipe(); threading.Timer(0.2, os.write, (w, b'x')).start(); print(demo.take(r))"
    project.library({"a.c": source}).build()
    assert project.python(code, "demo, os, threading") == "1"


def test_runtime_stays_while_any_target_needs_it(project):
    tables = {f"library_{name}": {"sources": ["a.c"]} for name in ("demo", "other")}
    device = {"library_helpers": {"sources": ["d.cu"], "kind": ["device"]}}
    sources = {"a.c": "int answer(void) { return 42; }", "d.cu": "__device__ int one() { return 1; }"}
    project.write(sources | {"cudapack.toml": manifest(**tables, **device)}).build()
    project.write({"cudapack.toml": manifest(library_demo=tables["library_demo"], **device)}).build("helpers")
    assert (
        project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=project.out / "bindings") == "42"
    )
    project.cudapack("clean")
    assert not project.out.exists()
