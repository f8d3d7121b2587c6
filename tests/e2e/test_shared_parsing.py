"""Files with the same headers parse them once, and no result shows whether they did."""

import re
import signal
import subprocess
import sys
import time

import pytest
from support import CUDAPACK, machine_code, processes_in

HOST = "compile host code of"

pytestmark = pytest.mark.matrix

HEADER = """#pragma once
#include <string>
#include <typeinfo>
#include <vector>
namespace detail { namespace { struct Hidden { int value = 3; }; __device__ int counter; } }
int enrol(int number);
template <int N> struct Enrolled { static const int number; };
template <int N> const int Enrolled<N>::number = enrol(N);
inline int never_called() { return Enrolled<100>::number; }
template <class F> __global__ void apply(F f, float* x) { *x = f(*x) + detail::counter; }
"""
SOURCE = """#include "common.h"
static __constant__ float bias = @;
namespace { struct Own { float scale; }; __global__ void own(Own o, float* x) { *x = sinf(*x) * o.scale + bias; } }
static __global__ void plain(float* x) { __shared__ float kept[32]; kept[threadIdx.x] = *x; __syncthreads(); *x = kept[@]; }
extern "C" int run_@(float* x) {
    if (x) {
        own<<<1, 1>>>(Own{@}, x);
        plain<<<1, 32>>>(x);
        apply<<<1, 1>>>([] __device__(float v) { return v * @; }, x);
    }
    return detail::Hidden().value + Enrolled<@>::number;
}
"""
HOST_HEADER = """#pragma once
#include <map>
#include <string>
#include <vector>
inline int where(int line = __builtin_LINE()) { return line; }
inline int base() { return 1000; }
"""
HOST_SOURCE = """// Source @.
#include "host.h"
static const std::vector<std::string> names = {"a", __FILE__};
extern "C" int host_@() { return base() + where() + int(names.size()); }
"""
ENROL = 'static int sum;\nint enrol(int number) { sum += number; return number; }\nextern "C" int enrolled() { return sum; }'
# Enough to repay a precompiled header even if a busy machine starts the first few before the others arrive.
COUNT = 16


def numbered(name, text):
    return {name.replace("@", str(n)): text.replace("@", str(n)) for n in range(COUNT)}


def cuda_library(project, source=SOURCE, header=HEADER, **keys):
    # The names differ in length, as the module ids that nvcc derives from them do.
    files = {f"src/{'k' * (n + 1)}.cu": source.replace("@", str(n)) for n in range(COUNT)}
    keys["nvcc_flags"] = ["--extended-lambda", *keys.get("nvcc_flags", [])]
    return project.library(files | {"src/common.h": header, "src/enrol.cpp": ENROL}, **keys)


def shared_build(project, *options, status=0):
    """What it said, and which programs shared their parsing."""
    log = project.cudapack("build", "-j2", "--no-cache", "--explain", *options, status=status).stderr
    return log, set(re.findall(r"^note: (.+?) \S+ \(\w+\).* shares the parsing", log, re.M))


def rebuild_one_by_one(project):
    """A file that is compiled by itself has nothing to share."""
    log = ""
    for path in [*project.out.glob(".cudapack/**/k*_cu-*.o"), *project.out.glob(".cudapack/**/h*_cpp-*.o")]:
        path.unlink()
        said, shared = shared_build(project)
        assert not shared
        log += said
    return log


def messages(log):
    return sorted(set(re.findall(r"^\S+[:(]\d+.*(?:warning|error).*", log, re.M)))


@pytest.mark.cuda12
@pytest.mark.full
@pytest.mark.parametrize("mode", ["whole", "rdc", "lto", "lineinfo", "host-debug"])
def test_bytes_do_not_show_which_files_shared(project, mode):
    flags = ["-lineinfo"] * (mode == "lineinfo") + ["-g"] * (mode == "host-debug")
    cuda_library(project, rdc=mode in ("rdc", "lto"), lto=mode == "lto", nvcc_flags=flags)
    _, shared = shared_build(project)
    left_out = {"lto": {"cicc"}, "lineinfo": {"cicc", HOST}, "host-debug": {HOST}}.get(mode, set())
    assert shared == {"cudafe++", "cicc", HOST} - left_out
    assert project.python("print(demo.run_5(None), demo.enrolled())") == f"8 {100 + sum(range(COUNT))}"
    artifacts, code = project.artifacts(), machine_code(project)
    assert not list(project.out.glob(".cudapack/*/shared")) and processes_in(project) == []
    rebuild_one_by_one(project)
    assert project.artifacts() == artifacts
    project.build("--plain-nvcc")
    assert machine_code(project) == code and len(code["sm_80"]) >= 3 * COUNT


def test_cxx_sources_share_a_precompiled_header(project):
    project.library(numbered("h@.cpp", HOST_SOURCE) | {"host.h": HOST_HEADER})
    assert shared_build(project)[1] == {"compile"}
    assert project.python("print(demo.host_7())") == "1006"
    artifacts = project.artifacts()
    rebuild_one_by_one(project)
    assert project.artifacts() == artifacts
    project.cudapack("clean")
    shared_build(project)
    project.edit("host.h", "1000", "2000")
    project.build()
    assert project.python(f"print({{getattr(demo, f'host_{{n}}')() for n in range({COUNT})}})") == "{2006}"


def test_messages_are_those_of_a_file_by_itself(project):
    header = HEADER + "inline void idle() { int in_header; }\n[[deprecated]] inline int old() { return 1; }"
    source = SOURCE + "static int unused_@;\nint compare_@(int a, unsigned b) { return a < b; }"
    cuda_library(project, source, header, host_flags=["-Wall"])
    log, shared = shared_build(project)
    assert shared == {"cudafe++", "cicc", HOST} and "cudapack-" not in log.replace("cudapack-out", "")
    assert messages(log) == messages(rebuild_one_by_one(project))
    assert 'src/kkk.cu(13): warning #177-D: variable "unused_2"' in log and "static int unused_2;" in log
    assert re.search(r"^src/kkk.cu:14:\d+: warning: comparison", log, re.M) and "src/common.h(11): warning" in log
    assert "   14 | int compare_2(int a, unsigned b) { return a < b; }" in log


NARROWING = """#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wconversion"
template <class T> int narrow(T x) { return x; }
#pragma GCC diagnostic pop
#include "more.h"
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("header", "code", "flags", "option"),
    [
        ("", "int x = NULL; return x;", [], "-Wconversion-null"),
        ("#define TWO(x) x++; x++", "int x = 0; if (y) TWO(x); return x;", ["-Wall"], "-Wmultistatement-macros"),
        (NARROWING, "return narrow(y);", [], "-Wconversion"),
    ],
    ids=["system macro", "own macro", "pragma"],
)
def test_no_cxx_source_loses_a_message(project, header, code, flags, option):
    source = f'#include "host.h"\nextern "C" int host_@(long y) {{ {code} }}'
    files = numbered("h@.cpp", source) | {"host.h": HOST_HEADER + header, "more.h": "inline int more() { return 1; }"}
    log, _ = shared_build(project.library(files, host_flags=flags))
    assert log.count(f"[{option}]") == COUNT


def test_sources_in_another_character_set_are_converted_once(project):
    source = '#include "host.h"\nextern "C" int host_@() { return sizeof("caf~"); }'
    files = numbered("h@.cpp", source)
    project.library(files | {"host.h": HOST_HEADER}, host_flags=["-finput-charset=ISO-8859-1"])
    for name, text in files.items():
        (project / name).write_text(text.replace("~", "é"), "latin-1")
    shared_build(project)
    assert project.python(f"print({{getattr(demo, f'host_{{n}}')() for n in range({COUNT})}})") == "{6}"


@pytest.mark.full
def test_hash_of_a_hidden_types_name_differs_between_files(project):
    header = """template <class T> constexpr unsigned hash_of() {
        unsigned hash = 0;
        for (const char* c = __PRETTY_FUNCTION__; *c; ++c) hash = hash * 31 + *c;
        return hash;
    }"""
    source = (
        '#include "common.h"\nextern "C" unsigned run_@() { constexpr auto h = hash_of<detail::Hidden>(); return h; }'
    )
    shared_build(cuda_library(project, source, HEADER + header))
    assert project.python(f"print(len({{getattr(demo, f'run_{{n}}')() for n in range({COUNT})}}))") == str(COUNT)


def test_error_in_a_shared_run_has_its_true_place(project):
    cuda_library(project).edit("src/kkkkk.cu", "sinf(*x)", "sinf(y)")
    assert 'src/kkkkk.cu(3): error: identifier "y" is undefined' in shared_build(project, status=1)[0]
    assert processes_in(project) == []


def test_device_code_that_asks_for_its_source_gets_the_true_name(project):
    source = """#include "common.h"
        __global__ void name_@(const char** text, char* first) { *text = file(); constexpr char c = LETTER; *first = c; }"""
    header = "__host__ __device__ constexpr const char* file(const char* name = __builtin_FILE()) { return name; }\n"
    for letter in ("'s'", "file()[0]"):
        files = numbered("src/k@.cu", source.replace("LETTER", letter)) | {"src/common.h": header}
        project.library(files | {"src/enrol.cpp": ENROL})
        assert re.search(r"cicc .* does not share its parsing", shared_build(project)[0])
        artifacts = project.artifacts()
        rebuild_one_by_one(project)
        assert project.artifacts() == artifacts


@pytest.mark.parametrize("pragma", ["pack(1)", "pack(push, 1)"])
def test_pragma_of_a_header_reaches_the_source(project, pragma):
    source = '#include "host.h"\nstruct Packed { char c; int i; };\nextern "C" int host_@() { return sizeof(Packed); }'
    header = f'{HOST_HEADER}#pragma {pragma}\n#include "more.h"\n'
    project.library(numbered("h@.cpp", source) | {"host.h": header, "more.h": "inline int more() { return 1; }"})
    assert shared_build(project)[1] == {"compile"}
    assert project.python(f"print({{getattr(demo, f'host_{{n}}')() for n in range({COUNT})}})") == "{5}"


def test_type_of_a_headers_unnamed_namespace_has_one_name(project):
    source = """#include "common.h"
        extern "C" int run_@() {
            const char* volatile at_run_time = typeid(detail::Hidden).name();
            return std::string(typeid(detail::Hidden).name()) == at_run_time;
        }"""
    shared_build(cuda_library(project, source))
    assert project.python(f"print({{getattr(demo, f'run_{{n}}')() for n in range({COUNT})}})") == "{1}"
    artifacts = project.artifacts()
    rebuild_one_by_one(project)
    assert project.artifacts() == artifacts


def test_front_end_that_cannot_be_paused_runs_as_it_is(project):
    toolkit = project.toolkit_copy("toolkit")
    real = (toolkit / "bin/cudafe++").resolve()
    (toolkit / "bin/cudafe++").unlink()
    project.write({"../toolkit/bin/cudafe++": f'#!/bin/sh\nunset LD_PRELOAD\nexec {real} "$@"'})
    project.env["CUDAPACK_NVCC"] = str(toolkit / "bin/nvcc")
    log, shared = shared_build(cuda_library(project))
    assert "could not be paused" in log and "cudafe++" not in shared
    assert project.python("print(demo.run_5(None))") == "8"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_paused_front_end_outlives_the_build(project, ending):
    with subprocess.Popen(
        [CUDAPACK, "build", "-j2", "--no-cache", "--explain"],
        cwd=cuda_library(project).path,
        env=project.env,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as build:
        assert any("shares the parsing" in line for line in build.stderr)
        build.send_signal(ending)
        assert build.wait(30) == -ending
    deadline = time.monotonic() + 30
    while processes_in(project):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert project.value("run_5(None)") == "8"


# It stands in for the `assert` of Ubuntu 24.04's glibc, which asks the compiler for the place.
NEW_ASSERT = """#include <assert.h>
#undef assert
#define assert(x) (static_cast <bool> (x) ? void (0) : \\
    __assert_fail (#x, __builtin_FILE (), __builtin_LINE (), __ASSERT_FUNCTION))
template <class T> __host__ __device__ T positive(T x) { assert(x > 0); return x; }
inline int checked(int x, int unused = (assert(sizeof(int) == 4), 0)) { return x + unused; }
"""
ASSERTING = """#include "../src/common.h"
__global__ void kernel_@(int* x) {
    assert(x[0] >
           @);
    *x = positive(*x);
}
extern "C" int run_@(int x) {
    assert(x != 1); return positive(checked(x));
}
"""


@pytest.mark.cuda12
@pytest.mark.full
def test_asserts_that_ask_for_their_place_are_shared_and_keep_it(project):
    def device_text():
        ptx = project.output("cuobjdump", "-ptx", project.out / "lib/libdemo.so")
        return [line for line in ptx.splitlines() if "$str" in line or "st.param" in line]

    def failures():
        calls = (f"import demo; demo.run_3({x})" for x in (1, 0))
        return [
            project.run(sys.executable, "-c", call, cwd=project.out / "bindings", status=-6).stderr for call in calls
        ]

    project.write({"system/new_assert.h": NEW_ASSERT})
    cuda_library(project, ASSERTING, "#include <new_assert.h>", host_flags=["-isystem", "system"])
    log, shared = shared_build(project)
    assert "cicc" in shared and "does not share" not in log
    ours = machine_code(project), device_text(), failures()
    assert "src/kkkk.cu:8: " in ours[2][0] and "system/new_assert.h:5: " in ours[2][1]
    project.build("--plain-nvcc")
    assert (machine_code(project), device_text(), failures()) == ours


def test_assert_has_the_name_that_the_compiler_maps_its_file_to(project):
    files = {"system/new_assert.h": NEW_ASSERT, "src/common.h": "#include <new_assert.h>"}
    files["src/k.cu"] = ASSERTING.replace("@", "0")
    project.library(files, host_flags=["-isystem", "system", "-fmacro-prefix-map=src=mapped"]).build()
    call = "import demo; demo.run_0(1)"
    assert "mapped/k.cu:8: " in project.run(sys.executable, "-c", call, cwd=project.out / "bindings", status=-6).stderr
