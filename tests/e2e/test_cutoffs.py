"""Stages that are spared after an edit, and the proof that sparing them changes nothing."""

import random
import re

import pytest
from support import CUDA, LONG, manifest

pytestmark = pytest.mark.full

HEADER = """#pragma once
struct Settings { int width; float scale = 0.5f; };
struct Plain { int a; int b; };
inline int host_value() { return 1001; }
template <int N> __global__ void scale(float* x) { *x *= N; }
inline void launch(float* x) { scale<2><<<1, 1>>>(x); }
"""
SOURCE = """#include "common.h"
__global__ void add(float* x) {
    *x += 2002;
}
int answer(float* x, Settings settings, Plain plain) {
    int unused;
    if (x) { launch(x); add<<<1, 1>>>(x); }
    return host_value() + settings.width + plain.a;
}
"""
COMPILERS = {"cicc", "cicc-front-end", "cudafe++", "ptxas", "host-compile"}
HOST_LINK = {"export", "seal"}


@pytest.fixture
def built(project):
    project.own_cache().library({"k.cu": SOURCE, "common.h": HEADER}, exports=["answer"]).build()
    return project


def after(project, file, old, new):
    project.edit(file, old, new)
    ran = set(project.build())
    assert project.artifacts() == project.clean_artifacts()
    return ran


@pytest.mark.cuda12
@pytest.mark.matrix
def test_each_edit_runs_only_what_it_reaches(built):
    assert not COMPILERS & after(
        built, "common.h", "struct Settings", "// Two lines\n/* of comment. */\n\nstruct Settings"
    )
    assert built.python("print(demo.Settings().scale)") == "0.5"
    assert [record["defaults"] for record in built.described()["api"]["records"]] == ["computed", "zero"]
    assert (COMPILERS | HOST_LINK) & after(built, "k.cu", "*x += 2002;", "*x += 1;\n    *x *= 7;") == {
        "cicc",
        "cudafe++",
        "ptxas",
    }
    added = "inline int other() {\n    return 1;\n}\ninline int host_value() { return 1002"
    assert COMPILERS & after(built, "common.h", "inline int host_value() { return 1001", added) == {
        "cicc-front-end",
        "cudafe++",
        "host-compile",
    }
    # A host function that launches another instance changes the device code.
    assert {"cicc", "ptxas"} < after(built, "common.h", "scale<2>", "scale<3>")


@pytest.mark.matrix
@pytest.mark.parametrize("flags", [[], ["-lineinfo"]])
def test_kernel_edit_spares_the_host_compiler_where_lines_are_seen(project, flags):
    source = (
        "inline int here(int line = __builtin_LINE()) { return line; }\n" + SOURCE + "int line() { return here(); }"
    )
    project.own_cache().library({"k.cu": source, "common.h": HEADER}, exports=["line"], nvcc_flags=flags).build()
    project.edit("k.cu", "*x += 2002;", "*x += Settings{1}.scale * make_float2(*x, 2).x;")
    assert COMPILERS & set(project.build()) == {"cicc", "cudafe++", "ptxas"}
    project.edit("k.cu", "*x += Settings", "\n*x += Settings")
    assert project.value("line()") == "12"


@pytest.mark.matrix
def test_device_function_in_a_header_is_optimised_only_where_it_is_used(project):
    header = "".join(f"template <class T> __device__ T times_{n}(T x) {{\nreturn x * {n};\n}}\n" for n in (2, 3, 4))
    source = '#include "h.h"\n__global__ void k@(float* x) { *x = times_@(*x); }\nvoid run_@() { k@<<<1, 1>>>(0); }'
    project.own_cache().library({f"{n}.cu": source.replace("@", n) for n in "234"} | {"h.h": header}).build()
    project.edit("h.h", "return x * 3;", "x += 1;\nreturn x * 3;")
    ran = project.build()
    assert (ran.count("cicc"), ran.count("cicc-front-end"), ran.count("host-compile")) == (1, 2, 0)
    assert project.artifacts() == project.clean_artifacts()


def test_only_files_with_exports_get_debug_information(project):
    files = {f"src/{n}.cu": f"__global__ void k{n}() {{}}\nvoid inner{n}() {{ k{n}<<<1, 1>>>(); }}" for n in range(14)}
    files |= {
        "src/api.h": '#define DECLARE(name) extern "C" int name(int x)\nextern "C" {\n  int declared(int x);\n}',
        "src/declared.cu": '#include "api.h"\nint declared(int x) { return x; }',
        "src/unexpected.cu": '#include "api.h"\n  DECLARE(hidden);\n  int hidden(int x) { return 2 * x; }',
    }
    log = project.library(files).cudapack("build", "--explain").stderr
    assert log.count("the build adapts") == 1 and project.python("print(demo.declared(1), demo.hidden(2))") == "1 4"
    objects = project.out.glob(".cudapack/**/*_cu-*.o")
    assert sorted(path.name.split("_")[0] for path in objects if b".debug_info" in path.read_bytes()) == [
        "declared",
        "unexpected",
    ]
    # The next build starts from that, which changes no byte even once it is not needed.
    project.write({"src/unexpected.cu": files["src/0.cu"].replace("0", "99")})
    assert "the build adapts" not in project.cudapack("build", "--explain").stderr
    assert project.artifacts() == project.clean_artifacts()


DEVICE_EDITS = {
    "__launch_bounds__({})": (128, 256),
    "__launch_bounds__(1024, {})": (1, 2),
    "#pragma unroll {}": (2, 4),
    "{}": ("float* __restrict__ y", "float* y"),
    "__{}inline__": ("force", "no"),
}


@pytest.mark.parametrize("form", DEVICE_EDITS)
def test_attribute_of_device_code_is_never_taken_for_a_host_edit(project, form):
    for value in DEVICE_EDITS[form]:
        text = form.format(value)
        parts = {"bounds": "", "pragma": "", "y": "float* y", "inline": ""}
        parts["bounds" if "bounds" in text else "pragma" if "#" in text else "y" if "y" in text else "inline"] = text
        source = """__device__ {inline} float f(float x) {{ return x * x; }}
            __global__ void {bounds} k(const float* x, {y}, int n) {{
            {pragma}
                for (int i = 0; i < n; ++i) y[i] = f(x[0]);
            }}
            void run() {{ k<<<1, 1>>>(0, 0, 0); }}"""
        assert "cicc" in project.own_cache().library({"k.cu": source.format(**parts)}).build()


def test_messages_have_the_true_lines(built):
    def said(status=0):
        return built.cudapack("build", status=status).stderr

    built.edit("k.cu", "__global__", "\n\n// moved\n__global__")
    assert 'k.cu(9): warning #177-D: variable "unused"' in said()
    built.edit("common.h", "return 1001;", "return 1002;")
    assert "k.cu(9): warning" in said()
    built.edit("common.h", "*x *= N;", "\n\n*x *= N; static_assert(N == 0);")
    message = said(1)
    assert "common.h(7): error: static assertion failed" in message and "at line 8" in message
    assert not re.search(r"\d{9}", message)
    built.library(
        {"k.cu": "\n\nint f(int n) {\n\n  int x[2] = {};\n  return n < sizeof x; }"},
        host_flags=["-Werror=sign-compare"],
    )
    assert re.search(r"^k.cu:6:\d+: error: comparison", said(1), re.M)


def test_warnings_are_those_of_plain_nvcc(project):
    header = "static int unused_in_header;\ninline int f() { int idle; return 1; }"
    source = """
        #include "h.h"
        namespace { int hidden = 0; }
        static void never() {}
        __global__ void k(unsigned* p) { int idle; if (*p >= 0) *p = 1; }
        int answer() { return f(); }"""
    project.library({"k.cu": source, "h.h": header})
    staged, plain = (
        set(re.findall(r".*warning #.*", project.cudapack("build", *options).stderr))
        for options in ([], ["--plain-nvcc"])
    )
    assert staged == plain and len(plain) >= 4


def test_program_still_sees_its_own_lines_and_text(project):
    source = """
        int where(int line = __builtin_LINE()) { return line; }
        extern "C" int asked() { return where(); }"""
    other = 'extern "C" int line() { return __LINE__; }\nextern "C" const char* text() { return R"x(a\n\n# 5 "b"\n#if 0\n)x"; }'
    for blank in (0, 3):
        project.library({"a.cu": "\n" * blank + source, "b.cu": "\n" * blank + other})
        assert (
            project.value("asked(), demo.line(), demo.text()")
            == f"""{3 + blank} {1 + blank} b'a\\n\\n# 5 "b"\\n#if 0\\n'"""
        )


def test_bytes_are_the_same_however_many_cores_are_idle(project):
    kernel = "template <int N> __global__ void k(float* x) {\n#pragma unroll\nfor (int i = 0; i < 400; ++i) x[i] = sqrtf(x[i * N]); }\n"
    project.library({"k.cu": kernel + "void f() {" + "".join(f"k<{n}><<<1, 1>>>(0);" for n in range(8)) + "}"})
    log = project.cudapack("build", "-j8", "-v", "--no-cache").stderr
    assert bool(re.search("-split-compile=[2-8]", log)) == (CUDA >= (13, 0))
    assert project.artifacts() == project.clean_artifacts("-j1")
    threaded = project.output("cuobjdump", "-sass", project.out / "lib/libdemo.so")
    project.build("--plain-nvcc")
    assert re.findall(r"/\*.*", threaded) == re.findall(
        r"/\*.*", project.output("cuobjdump", "-sass", project.out / "lib/libdemo.so")
    )


@pytest.mark.matrix
def test_dev_profile_builds_one_architecture(project):
    flags = ["-O3", *["--compress-mode=size"] * (CUDA >= (12, 8))]
    project.library(
        {"k.cu": SOURCE, "common.h": HEADER}, archs=["sm_80", "sm_90"], exports=["answer"], nvcc_flags=flags
    )
    project.build("--profile", "dev")
    assert project.described()["archs"] == ["sm_80", "compute_80"]
    assert project.python("print(demo.answer(None, demo.Settings(1), demo.Plain(2, 0)))") == "1004"
    project.build()
    assert "sm_90" in project.described()["archs"]


def random_project(state):
    def gap(place):
        return state["comments"].get(place, "")

    variable = "extern __device__ float v;" if state["extern"] else "static __device__ float v;"
    header = f"""{gap(0)}#define HEADER {state["header"]}
        {gap(1)}struct Pair {{ int a; int b = {state["default"]}; }};
        {"".join(f"inline int helper{n}(int x) {{{gap(2)} return x + {n}; }}{chr(10)}" for n in range(state["helpers"]))}
        inline int shared() {{ {gap(3)} return {state["shared"]}; }}
        constexpr int width() {{ return {state["width"]}; }}
        constexpr int WIDTH = width();
        template <int N> __global__ void tile(float* x) {{ {gap(4)}
            __shared__ float kept[WIDTH];
            for (int i = 0; i < N; ++i) {{ float step = x[i]; kept[i % WIDTH] += step; }}
            __syncthreads();
            *x = kept[1] + {"__LINE__" if state["line"] else 0};
        }}
        inline void launch(float* x) {{ tile<{state["instance"]}><<<1, 1>>>(x); }}"""
    source = f"""#include <h.h>
        {variable}{gap(5)}
        __global__ void k(float* x) {{ *x = sinf(*x) * {state["kernel"]} + HEADER + v;{chr(10) + "x[1] = 1;" if state["longer"] else ""} }}
        {gap(6)}int answer(float* x, Pair* pair) {{
            if (x) {{ k<<<1, 1>>>(x); launch(x); }}
            return {state["host"]} + HEADER + DEFINE + shared();
        }}"""
    files = {f"src/{state['name']}": source, "include/h.h": header}
    files |= {"src/v.cu": "__device__ float v;"} if state["extern"] else {}
    files |= {"src/extra.c": "int extra(void) { return 1; }"} if state["extra"] else {}
    library = {
        "sources": ["src/**/*"],
        "include_dirs": ["include"],
        "archs": state["archs"],
        "defines": {"DEFINE": state["define"]},
        "nvcc_flags": ["--use_fast_math"] * state["fast"],
        "exports": ["answer"],
    }
    return files | {"cudapack.toml": manifest(library_demo=library)}


@pytest.mark.long
@pytest.mark.parametrize("seed", range(15 if LONG else 1))
def test_random_edits_always_equal_a_clean_build(project, seed):
    rng = random.Random(seed)
    numbers = ("host", "kernel", "header", "define", "shared", "default", "width", "instance", "helpers")
    switches = ("extern", "extra", "fast", "line", "longer")
    state = (
        dict.fromkeys(numbers, 2)
        | dict.fromkeys(switches, False)
        | {"archs": ["sm_80"], "name": "a.cu", "comments": {}}
    )
    edits = dict.fromkeys(numbers, lambda _: rng.randrange(2, 9)) | dict.fromkeys(switches, lambda old: not old)
    edits |= {
        "archs": lambda _: rng.sample(["sm_80", "sm_86", "sm_90"], 2),
        "name": lambda _: rng.choice(["b.cu", "deep/a.cu", "z.cu"]),
        "comments": lambda old: old | {rng.randrange(7): rng.choice(["\n", "// a\n", "/* b */ ", "\n" * 12])},
    }
    likely = ["comments", "comments", "shared", "helpers", "revert"]
    history = []
    for turn in ["host", *rng.sample([*edits, *likely, *likely], 20 if LONG else 11)]:
        history.append(state)
        state = rng.choice(history) if turn == "revert" else state | {turn: edits[turn](state[turn])}
        for path in [*project.path.glob("src/**/*.cu"), *project.path.glob("src/extra.c")]:
            path.unlink()
        values = project.own_cache().write(random_project(state)).value("answer(None, None), demo.Pair().b")
        assert values == f"{state['host'] + state['header'] + state['define'] + state['shared']} {state['default']}", (
            turn
        )
        assert project.artifacts() == project.clean_artifacts(), turn


# Each is a head that a scanner could take for a host function's. cicc's printed program does not show a NaN's payload.
DEVICE_HEADS = [
    "__device__ float work(Options options = {})",
    "__device__ auto work() -> Same<int{3}>",
    "template <class T = int> __device__ float work() requires requires { T{}; }",
    '__device__ float work(const char* text = R"(") })")',
    "__device__ float work(int n = 1'000, char c = u8'}')",
    "__device__ float work();\nfloat work()",
    "template <class T = int> __device__ __forceinline__ float work()",
    "using Result = float;\n__device__ Result (work)()",
]


@pytest.mark.parametrize("head", DEVICE_HEADS)
def test_edit_in_a_device_function_is_never_taken_for_a_host_edit(project, head):
    source = """struct Options { int steps = 3; };
        template <int> using Same = float;
        HEAD { if (true) { constexpr float mark = __builtin_bit_cast(float, 0x7fc00001u); return mark; } }
        extern "C" __global__ void k(float* x) { *x = work(); }"""
    project.own_cache().module({"k.cu": source.replace("HEAD", head)}, std="c++20", formats=["ptx"]).build()
    project.edit("k.cu", "0x7fc00001u", "0x7fc00002u")
    project.build()
    assert "2143289346" in (ptx := (project.out / "modules/demo.ptx").read_text()) or "7FC00002" in ptx
