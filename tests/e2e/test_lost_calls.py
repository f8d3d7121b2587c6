"""nvcc leaves out a call of a host function from a __host__ __device__ one, with all the code that leads to it."""

import pytest

pytestmark = pytest.mark.matrix

SOURCE = """
#include <array>
#include <complex>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string_view>
float host(float x) { return x; }
constexpr int checked(int n) { if (n < 0) throw std::runtime_error("low"); return n > 9 ? throw std::out_of_range("high") : n; }
namespace ops { __device__ float twice(float x) { return 2 * x; } __device__ float (*op)(float) = twice; }
extern "C" float plain(float x) { return x; }
struct Scale { float operator()(float x) const { return 2 * x; } };
struct Owner { ~Owner() { host(0); } float value = 1; };
struct Cell { __host__ __device__ Cell() : value(host(1)) {} float value; };
#pragma nv_exec_check_disable
template <class F> __host__ __device__ float quietly(F f, float x) { return f(x); }
template <class T> __host__ __device__ T work(T x) { BODY }
__global__ void k(float* p) { p[threadIdx.x] = work(p[0]); }
void launch(float* p) { k<<<1, 1>>>(p); }
extern "C" int answer() { return 42 * quietly(Scale(), 0.5); }
"""
RELAXED = {"nvcc_flags": ["--expt-relaxed-constexpr"], "std": "c++20"}


def source(body):
    return {"k.cu": SOURCE.replace("BODY", body)}


@pytest.mark.parametrize(
    ("body", "lost", "keys"),
    [
        ("if (x > 1) x = host(x); return x;", "host(float)", {"rdc": True, "lto": True}),
        ("for (int i = 0; i < x; ++i) return x; return plain(x);", "plain", {"archs": ["sm_80", "sm_86"]}),
        ("if (sizeof(T) == 8) return x; else return quietly(Scale(), x);", "Scale::operator()(float) const", {}),
        ("Owner owner; return owner.value;", "Owner::~Owner()", {"nvcc_flags": ["-w", "-G"]}),
        ("do { if (x > 0) break; return x; } while (0); return ({ T y = x; host(y); });", "host(float)", {}),
        (
            "switch (3 & int(x)) { case 0: return x; default: return host(x); }",
            "host(float)",
            {"nvcc_flags": ["-G", "-lineinfo"]},
        ),
        ("return std::string_view((char*)&x).size();", "strlen", RELAXED),
        ("Cell cells[8]; return cells[int(x)].value;", "host(float)", {}),
        ("std::complex<T> z(x, x); return (z * z).real();", "__c99_complex_float_multiply", RELAXED),
    ],
)
def test_call_that_a_kernel_reaches_is_refused(project, body, lost, keys):
    message = project.library(source(body), **keys).error()
    assert message.count(f'error: a kernel reaches this call of the host function "{lost}"') == 1
    assert 'from "k(float*)" at k.cu(18)' in message
    assert project.error() == message


def test_module_is_refused_until_the_warning_is_switched_off(project):
    files = source("return host(x);")
    assert "k.cu(17): error: a kernel reaches" in project.module(files).error()
    project.module(files, nvcc_flags=["-diag-suppress", "177,20011"]).build()


def test_call_is_found_when_only_a_mark_has_changed(project):
    files = {"k.cu": source("return host(x);")["k.cu"].replace("float host(", "__host__ __device__ float host(")}
    project.library(files).build()
    project.edit("k.cu", "__host__ __device__ float host(", "float host(")
    assert "a kernel reaches" in project.error()


def test_calls_that_never_run_or_only_end_the_program_pass(project):
    body = """
        if (x < 0) abort();
        if (std::is_same<T, int>::value && x > 0) x = host(x);
        switch (sizeof(T)) { case 4: break; default: x = host(x); }
        if (sizeof(T) == 8) x = host(x); else if (sizeof(T) == 4) x += 1; else x = host(x);
        x += std::array<T, 2>{x, x}.at(int(x)) + std::optional<T>(x).value() + sizeof("host(x)");
        if (x > 0 && sizeof(T) == 8) x = host(x);
        if (x > 1 || sizeof(T) == 4) x += checked(x); else x = host(x);
        while (sizeof(T) == 8) x = host(x);
        for (int i = 0; i < x; ++i) { if (sizeof(T) == 4) continue; x = host(x); }
        if (x > 9) { host(x); std::terminate(); }
        if (std::is_same<T, float>::value) return ops::op(x);
        return host(x);"""
    assert project.library(source(body), **RELAXED).value() == "42"


def test_warning_of_nvccs_own_is_shown(project):
    result = project.library(source("return x;"), nvcc_flags=["-G", "-lineinfo"]).cudapack("build")
    assert "overrides '--generate-line-info" in result.stderr


HELPERS = """
#include <alloca.h>
#include <cstdio>
#include <cstdlib>
#include <strings.h>
float host(float x) { return x; }
[[noreturn]] void fatal(const char* why);
void fatal(const char* why) { puts(why); abort(); }
void die() { fflush(stdout); std::exit(1); }
void complain(float x) { if (x > 0) return; abort(); }
__host__ __device__ inline int arch() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}
__host__ __device__ inline bool on_device() { return arch() != 0; }
template <class T> __host__ __device__ T work(T x) { BODY }
__global__ void k(float* p) { *p = work(*p); }
void launch(float* p) { k<<<1, 1>>>(p); }
"""


def test_calls_behind_a_constant_helper_or_before_the_programs_end_pass(project):
    body = """
        if (x < 0) fatal("low");
        if (x > 9) die();
        if (!on_device()) x = host(x);
        if (arch() < 700) x = host(x);
        x = on_device() ? x + 1 : host(x);
        x = !on_device() ? host(x) : 2 * x;
        x += on_device() || host(x);
        x += sizeof(x) + __builtin_ffs(int(x)) + *(char*)memset(alloca(int(x)), 1, int(x));
        if (on_device()) return x;
        return host(x);"""
    assert "cicc" in project.library({"k.cu": HELPERS.replace("BODY", body)}).build()


@pytest.mark.parametrize(
    "body",
    [
        "complain(x); return x;",
        "return on_device() ? host(x) : x;",
        "if (arch() >= 700 && x > 0) return host(x); return x;",
        "return (x > 1 ? x : host(x)) + (on_device() ? 1 : 2);",
    ],
)
def test_helper_hides_no_call_that_is_really_lost(project, body):
    assert "a kernel reaches" in project.library({"k.cu": HELPERS.replace("BODY", body)}).error()


@pytest.mark.parametrize(
    ("options", "keys"),
    [(["--plain-nvcc"], {}), ([], {"host_flags": ["--coverage"], "archs": ["sm_80", "sm_90"]}), ([], {})],
)
def test_both_checks_run_whether_or_not_nvcc_runs_whole(project, options, keys):
    lost = {"k.cu": HELPERS.replace("BODY", "return host(x);")}
    assert "k.cu(19): error: a kernel reaches" in project.library(lost, **keys).error(*options)
    assert "a kernel reaches" in project.module(lost, formats=["ptx"], **keys).error(*options)
    quiet = "#pragma nv_diag_suppress 20044\nextern __device__ int n;\n__global__ void k() { ++n; }\nvoid f() { k<<<1, 1>>>(); }"
    project.library({"k.cu": quiet, "n.cu": "__device__ int n;"}, **keys)
    assert "device-link" in project.build(*options)
