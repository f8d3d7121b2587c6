"""The front ends do not read the host functions of large system headers, and nothing is lost by that."""

import re

import pytest
from support import machine_code

pytestmark = [pytest.mark.matrix, pytest.mark.full]

# Enough text, and enough functions, for the bodies to be worth dropping.
FILLER = "".join(f'inline const char* filler_{n}() {{ return "{"x" * 3000}"; }}\n' for n in range(1100))
HEADER = """#include <memory>
#include <string>
int enrol(int number);
template <int N> struct Enrolled { static const int number; };
template <int N> const int Enrolled<N>::number = enrol(N);
inline int never_called() { return Enrolled<7>::number; }
struct Base { virtual ~Base() { enrol(10); } virtual int get() const { return 0; } };
class Named : public Base {
  public:
    explicit Named(const char* name) : name_(name), size_{int(name_.size())} {
        enrol(100);
    }
    ~Named() override { enrol(1000); }
    auto get() const -> int override { return size_; }
    auto deduced() const { return name_; }
  private:
    const std::string name_;
    const int size_;
};
struct Empty { Empty() {} ~Empty() {} int value; };
inline int where(int line = __builtin_LINE()) { return line; }
inline int line_in_header() {
    const char* text = R"(a
# 1 "b"
)";
    return where() + (text[2] == '#' ? 0 : 1);
}
inline int next_line() { return where(); }
inline void fail() { throw 2; }
"""
SOURCE = """#include <large.h>
static int sum;
int enrol(int number) { return sum += number; }
__constant__ Empty empty;
template <class T> __host__ __device__ T checked(T x) { if (x < 0) fail(); return x; }
__global__ void k(float* x) { *x = checked(*x) + empty.value; }
extern "C" int answer(float* x) {
    if (x) k<<<1, 1>>>(x);
    const int size = std::unique_ptr<Base>(new Named("abc"))->get() + Named("").deduced().size();
    return size + sum;
}
extern "C" int line() { return 100 * line_in_header() + next_line(); }
"""


def large_library(project, header, source=SOURCE, **keys):
    files = {"system/large.h": header + FILLER, "k.cu": source}
    return project.library(files, host_flags=["-isystem", "system"], **keys)


def why_whole(project):
    """Builds, compares with plain nvcc, and returns why the bodies were needed after all."""
    log = project.cudapack("build", "--explain", "--no-cache").stderr
    code = machine_code(project)
    project.build("--plain-nvcc", "--out-dir", "plain")
    assert code == machine_code(project, project / "plain")
    return re.findall(r"needs the host functions of its system headers: (.*)", log)


@pytest.mark.cuda12
def test_host_code_is_whole(project):
    large_library(project, HEADER).wrap_compiler("cat $(dirname ${@: -1})/*.cpp4.ii >>seen 2>/dev/null")
    assert why_whole(project) == [] and "cudapack body" in (project / "seen").read_text()
    assert project.python("print(demo.answer(None), demo.line())") == "2230 2628"


@pytest.mark.cuda12
def test_kernel_that_only_a_body_instantiates_is_not_lost(project):
    header = """template <class T> struct Backend;
        template <class T> void dispatch(T* x) { Backend<T>::run(x); }
        inline void launch(float* x) { dispatch(x); }\n"""
    source = """#include <large.h>
        template <class T> __global__ void k(T* x) { *x = 1; }
        template <class T> struct Backend { static void run(T* x) { k<<<1, 1>>>(x); } };
        extern "C" int answer() { return 1; }"""
    assert why_whole(large_library(project, header, source)) == ["one may launch a kernel"]
    assert len(machine_code(project)["sm_80"]) == 1


FINDS_V = "inline void set() { void* found; cudaGetSymbolAddress(&found, v<int>); }"
USED_BY_A_BODY = {
    "variable template": "template <class T> __device__ T v;\ninline void set() { cudaMemcpyToSymbol(v<int>, 0, 4); }",
    "constant template": "template <class T> __device__ constexpr T v[2] = {1, 2};\n" + FINDS_V,
    "pointer template": "template <class T> __device__ T (*v)(T, T) = nullptr;\n" + FINDS_V,
    "template with a computed type": "template <class T> __device__ decltype(T() + 1) v(3);\n" + FINDS_V,
    "managed": "__managed__ int v;\ninline void set() { v = 1; }",
    "separate": "__global__ void v() {}\ntemplate <class T> void go() { v<<<1, 1>>>(); }\ninline void set() { go<int>(); }",
}


@pytest.mark.parametrize("kind", USED_BY_A_BODY)
def test_bodies_stay_where_they_could_reach_the_device_unnoticed(project, kind):
    source = '#include <large.h>\n__global__ void k() {}\nextern "C" void run() { k<<<1, 1>>>(); set(); }'
    large_library(project, USED_BY_A_BODY[kind] + "\n", source, rdc=kind == "separate")
    project.wrap_compiler("cat $(dirname ${@: -1})/*.cpp4.ii >>seen 2>/dev/null")
    assert why_whole(project) == []
    seen = (project / "seen").read_text()
    assert "filler_0" in seen and "cudapack body" not in seen


def test_function_that_a_later_declaration_gives_to_the_device(project):
    header = "inline float half_of(float x) { return x / 2; }\n__host__ __device__ float half_of(float x);\n"
    source = '#include <large.h>\n__global__ void k(float* x) { *x = half_of(*x); }\nextern "C" void run() { k<<<1, 1>>>(0); }'
    assert len(why_whole(large_library(project, header, source))) == 1


def test_name_that_only_a_body_uses_gets_no_warning(project):
    source = """static int twice(int x) { return 2 * x; }
        static int start = 20, step = 1;
        #define HOOK(x) twice(x + start + step)
        #include <large.h>
        extern "C" int answer() { return hooked(0); }"""
    header = "inline int hooked(int x) { return HOOK(x); }\n"
    assert why_whole(large_library(project, header, source, nvcc_flags=["-Werror", "all-warnings"])) == []
    assert project.python("print(demo.answer())") == "42"


@pytest.mark.parametrize("call", ["second(x)", "through(x)", "Printer<int>()(x)"])
def test_templates_that_print_keep_their_order(project, call):
    header = f"""#include <cstdio>
        template <class T> __host__ __device__ void first(T x) {{ printf("first %d", x); }}
        template <class T> __host__ __device__ void second(T x) {{ printf("second %d", x); }}
        template <class T> void through(T x) {{ second(x); }}
        template <class T> struct Printer {{ __host__ __device__ void operator()(T x) {{ printf("third %d", x); }} }};
        inline void on_host(int x) {{ {call}; }}\n"""
    source = """#include <large.h>
        __global__ void k(int* x) { first(x[0]); second(x[1]); Printer<int>()(x[2]); }
        extern "C" void run() { k<<<1, 1>>>(0); }"""
    assert why_whole(large_library(project, header, source)) == []


def test_typo_is_compiled_once(project):
    log = large_library(project, HEADER, SOURCE.replace("return size", "return sise")).cudapack(
        "build", "--explain", status=1
    )
    assert 'k.cu(10): error: identifier "sise"' in log.stderr and "needs the host functions" not in log.stderr
