"""Signatures and values that debug information alone would get wrong."""

import shutil

import pytest
from support import FAILURE, manifest

pytestmark = pytest.mark.matrix


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ("struct S { float a; int : 32; float b; };", "an unnamed bit-field"),
        ("struct S { float a; int : 32; double b; };", "an unnamed bit-field"),
        ("struct I { float a; char : 8; };\nstruct S { double d; I a; };", "an unnamed bit-field"),
        ("#define PAD int : 32\nstruct S { float a; PAD; double b; };", "an unnamed bit-field"),
        ("struct S { int a; S& operator=(S&&); };", "neither copied nor moved"),
        ("struct M { int m; M(M&&) = default; };\nstruct S { M a; ~S() = default; };", "neither copied nor moved"),
        ("struct S { int a; S(const S&, int more = 0); };", "may be a copy constructor"),
    ],
)
def test_struct_that_c_would_pass_otherwise_is_refused_by_value_alone(project, definition, words):
    source = definition + '\nextern "C" int by_value(S s) { return 1; }\nextern "C" int by_pointer(S* s) { return 2; }'
    assert words in project.library({"a.cpp": source}).error()
    assert project.library({"a.cpp": source}, exports=["by_pointer"]).value("by_pointer(None)") == "2"


def test_what_only_looks_like_those_is_passed(project):
    source = """
        struct Gap { float a; double b; };
        struct Bits { int a; int : 8; float b; };
        struct Moves { int a; Moves(Moves&&) = default; };
        double sum(Gap g, Bits b, Moves m, int k) { return g.a + g.b + b.a + b.b + m.a + k; }
        """
    project.library({"a.cpp": source, "k.c": "double old(x, c, n) float x; char c; int n; { return x * c + n; }"})
    assert project.value("sum(demo.Gap(1, 2), demo.Bits(3, 4), demo.Moves(5), 6), demo.old(1.5, 2, 4)") == "21.0 7.0"


DEFAULTS = """
#include <cstdlib>
#include <stdexcept>
#include <vector_types.h>
namespace ns { struct Options { int shift; double share; Options(); }; template <int N> struct Tile { short n = N; }; }
struct Tuning { int width = 4; int height{8}; dim3 block; };
struct Outer { char tag; Tuning tuning; };
typedef struct { int size = std::atoi(std::getenv("SIZE")); } Sized;
struct Strict { int a, b; Strict(int a) : a(a), b(a) {} };
struct Broken { int a; Broken() { throw std::runtime_error("no default"); } };
struct Plain { int a, b[2]; int (*f)(int); };
class Owner { struct Secret { int n = 1; }; public: using Open = Secret; };
"""
USES = """
#include "d.h"
int shift(const ns::Options& o) { return o.shift; }
int area(Outer o) { return o.tuning.width * o.tuning.height * o.tuning.block.z; }
Strict others(ns::Tile<3>, Sized*, Broken*, Plain, Owner::Open) { return Strict(6); }
"""


@pytest.fixture(scope="module", params=["a.cu", "a.cpp"])
def constructed(module_project, request):
    project = module_project.sibling(request.param)
    project.env["SIZE"] = "12"
    definition = '#include "d.h"\nns::Options::Options() : shift(22), share(0.75) {}'
    project.library({"d.h": DEFAULTS, request.param: USES, "b.cpp": definition}).build()
    return project


def test_python_runs_the_real_constructors(constructed):
    code = """
print(demo.shift(demo.Options()), demo.Options(share=1), demo.area(demo.Outer()), demo.Tuning(2).height, demo.Tile_3().n, demo.Sized().size)
print(demo.others(demo.Tile_3(), None, None, demo.Plain(), demo.Secret(2)), demo.Strict(1, 2))
failure(demo.Strict, 1); failure(demo.Secret); failure(demo.Broken)
"""
    assert constructed.python(FAILURE + code).splitlines() == [
        "22 Options(shift=22, share=1.0) 32 8 3 12",
        "Strict(a=6, b=6) Strict(a=1, b=2)",
        "TypeError: Strict needs b too, since its constructor cannot be run from here",
        "TypeError: Secret needs n too, since its constructor cannot be run from here",
        "Error: no default",
    ]
    assert {r["name"]: r["defaults"] for r in constructed.described()["api"]["records"]}["Plain"] == "zero"


@pytest.mark.full
def test_c_rust_and_julia_run_them_too(constructed):
    main = '#include <stdio.h>\n#include "demo.h"\nint main(void) { Outer o; demo_cudapack_default_Outer(&o); printf("%d", area(o)); }'
    assert constructed.link_c(main) == "32"
    code = 'include("cudapack-out/bindings/demo.jl"); print(Demo.area(Demo.Outer()), " ", Demo.Options(share=1).shift, " ", Demo.Plain(a=1).b)'
    assert (
        constructed.julia(code + '; try Demo.Strict(a=1) catch e print(" ", nameof(typeof(e))) end')
        == "32 22 (0, 0) UndefKeywordError"
    )
    rust = 'include!("cudapack-out/bindings/demo.rs");\nfn main() { print!("{:?}", area(Outer { tag: 1, ..%s::default() })); }'
    command = ["rustc", "--edition=2021", "main.rs", "-Lcudapack-out/lib", "-lstatic=demo", "-lstdc++"]
    constructed.write({"main.rs": rust % "Outer"}).run(*command)
    assert constructed.output("./main") == "Ok(32)"
    assert "named `default`" in constructed.write({"main.rs": rust % "Strict"}).run(*command, status=1).stderr


def test_initialisers_follow_edits_and_cost_no_second_compile(project):
    source = '#include "s.h"\nint get(S s) { return s.n + %d; }'
    project.own_cache().library({"s.h": "struct S { int n; };", "a.cpp": source % 0})
    assert project.value("S().n") == "0"
    assert project.write({"s.h": "struct S { int n = 5; };"}).value("S().n") == "5"
    assert project.write({"a.cpp": source % 1}).build().count("compile") == 1
    assert project.build() == [] and project.artifacts() == project.clean_artifacts()
    script = project.cudapack("build", "--dry-run").stdout
    project.checkout("scripted").run("sh", "-c", script.replace(str(project.path), "."))
    assert project.sibling("scripted").python("print(demo.S().n)") == "5"
    project.write({"s.h": "struct T { int n = 6; }; using S = T;"})
    assert project.value("T().n") == "6"
    project.write({"s.h": "struct S { int n; S(); };"}).build()  # declared, and defined nowhere
    assert "needs n too" in project.python(FAILURE + "failure(demo.S)")


@pytest.mark.parametrize("source", ["a.cpp", "a.cu"])
def test_struct_is_read_in_this_checkout_and_not_in_the_one_that_filled_the_cache(project, source):
    text = "struct Options { int n = 7; };\nstruct Plain { int n; };\nint sum(Options o, Plain p) { return o.n + p.n; }"
    call = "sum(demo.Options(), demo.Plain())"
    assert project.own_cache().library({source: text}).value(call) == "7"
    second, third = project.checkout("second"), project.checkout("third")
    project.edit(source, " = 7", "")
    assert second.value(call) == "7"
    shutil.rmtree(project.path)
    assert third.value(call) == "7"


@pytest.mark.full
def test_modules_structs_have_their_defaults(project):
    source = """
        struct Tuning { int width = 4; float scale = 0.5f; int bare; };
        struct Made { int n; constexpr __device__ Made() : n(9) {} };
        struct Host { int n; Host() { n = rand(); } };
        struct Plain { int n; };
        __global__ void k(Tuning t, Made m, Host h, Plain p, dim3 d) {}
        """
    project.module({"k.cu": source}).build()
    assert project.python(
        FAILURE + "print(demo.Tuning(2), demo.Made(), demo.Plain(), demo.dim3(2)); failure(demo.Host)"
    ).splitlines() == [
        "Tuning(width=2, scale=0.5, bare=0) Made(n=9) Plain(n=0) dim3(x=2, y=1, z=1)",
        "TypeError: Host needs n too, since its constructor cannot be run from here",
    ]
    assert project.julia('include("cudapack-out/bindings/demo.jl"); print(Demo.Tuning(width=2).scale)') == "0.5"
    project.lint_rust_bindings()


@pytest.mark.parametrize("parameter", ["real s", "real* out", "P p", "P* p"])
def test_kernel_whose_types_differ_by_architecture_gets_no_launcher(project, parameter):
    header = "#if __CUDA_ARCH__ >= 900\n#define real int\n#else\n#define real float\n#endif"
    source = f'#include "real.h"\nstruct P {{ real a; }};\nextern "C" __global__ void k({parameter}) {{ P used; used.a = 0; }}\n__global__ void same(int n) {{}}'
    project.module({"real.h": header, "k.cu": source}, archs=["sm_80", "sm_90"]).build()
    printed = project.python(FAILURE + "failure(getattr, demo, 'k'); print(callable(demo.same))")
    assert "parameters for sm_80 differ from those for sm_90" in printed and printed.endswith("True")
    assert "demo_k_kernel" not in (project.out / "include/demo.h").read_text()


@pytest.mark.parametrize(
    "flag", ["-O2", "-gsplit-dwarf", "-gz", "-Wa,--compress-debug-sections=zstd", "-fdebug-types-section", "-g0"]
)
def test_no_export_vanishes(project, flag):
    source = """
        struct S { int n; };
        extern "C" int f(S s) { return s.n; }
        extern "C" int other_name(S) __attribute__((alias("f")));
        extern "C" int __reserved() { return 3; }
        extern "C" __attribute__((weak)) int hook() { return 4; }
        extern "C" __attribute__((target_clones("default", "avx2"))) int cloned(int n) { return n; }
        asm(".pushsection .text\\n.globl bare\\n.type bare, %function\\nbare: ret\\n.popsection");
        """
    log = project.library({"a.cpp": source}, host_flags=[flag]).cudapack("build").stderr
    assert "`bare` is exported, and has no binding" in log
    code = "print(demo.f(demo.S(1)), demo.other_name(demo.S(2)), demo.__reserved(), demo.hook(), demo.cloned(5)); failure(getattr, demo, 'bare')"
    values, missing = project.python(FAILURE + code).splitlines()
    assert values == "1 2 3 4 5" and "the compiler does not describe it" in missing


def test_deep_nesting_costs_no_more_than_its_text(project):
    # A step that doubled with each level would take minutes.
    source = "struct S0 { char a; };\n" + "".join(f"union S{n + 1} {{ S{n} a, b; char c[20]; }};\n" for n in range(22))
    project.library({"a.cpp": source + 'extern "C" int f(S22* p) { return 1; }'})
    assert project.value("f(demo.S22())") == "1"


def test_headers_that_share_a_type_can_be_included_together(project):
    files = {
        f"{name}.cpp": f'#include "p.h"\nint {name}(Params p, Mode m) {{ return p.n + m; }}'
        for name in ("demo", "other")
    }
    tables = {f"library_{name}": {"sources": [f"{name}.cpp"]} for name in ("demo", "other")}
    project.write(
        files | {"p.h": "struct Params { int n; }; enum Mode { fast, slow };", "cudapack.toml": manifest(**tables)}
    )
    main = '#include <stdio.h>\n#include "demo.h"\n#include "other.h"\nint main(void) { Params p = {20}; printf("%d", demo(p, slow) + other(p, slow)); }'
    assert project.link_c(main) == "42"
    project.edit("other.cpp", '#include "p.h"', "struct Params { double n; }; enum Mode { fast, slow };")
    project.build()
    assert "redefinition of" in project.run("gcc", "-c", "-Icudapack-out/include", "consumer/main.c", status=1).stderr


@pytest.mark.parametrize(("kind", "file"), [("library", "lib/libdemo.so"), ("module", "modules/demo.fatbin")])
@pytest.mark.full
def test_bindings_refuse_another_builds_artifact(project, kind, file):
    source = "__global__ void k(%s x) {}\nvoid launch(%s x) { k<<<1, 1>>>(x); }"
    getattr(project, kind)({"k.cu": source % ("int", "int")}).build()
    shutil.copy(project.out / file, project / "earlier")
    project.write({"k.cu": source % ("double", "double")}).build()
    shutil.copy(project / "earlier", project.out / file)
    assert "from another build" in project.python(FAILURE + "failure(__import__, 'demo')", "os")
    assert "from another build" in project.julia(
        'try include("cudapack-out/bindings/demo.jl") catch e showerror(stdout, e) end'
    )


def test_modules_struct_never_gets_a_namesakes_defaults(project):
    source = """
        struct Opt { float scale = 1; };
        struct Conv { struct Opt { int stride = 3; }; };
        struct Same { int n = 1; };
        struct Inner { int n = 1; };
        namespace nn {
        struct Same { int n = 2; };
        struct Inner { short n = 7; };
        template <class T> struct Of { T x = 4; };
        struct Derived : Of<int> { Inner inner; };
        }
        __global__ void k(Conv::Opt, const nn::Of<float>* of, nn::Derived, Same, nn::Same, float* x) { *x = of->x; }
        """
    project.module({"k.cu": source}).build()
    code = "print(demo.Opt(), demo.Of_float(), demo.Derived()); failure(demo.Same); failure(demo.Inner)"
    assert project.python(FAILURE + code).splitlines() == [
        "Opt(stride=3) Of_float(x=4.0) Derived(x=4, inner=Inner(n=7))",
        "TypeError: Same needs n too, since its constructor cannot be run from here",
        "TypeError: Inner needs n too, since its constructor cannot be run from here",
    ]


def test_modules_enums_and_variables_have_their_own_names(project):
    source = """
        enum class Act : unsigned char { none, relu = 200 };
        namespace app::cuda { enum Pad { zero, same }; __constant__ float bias; }
        __global__ void k(float* x, Act, app::cuda::Pad) { *x = app::cuda::bias; }
        """
    project.module({"k.cu": source}).build()
    assert project.python("print(int(demo.Act.relu), int(demo.Pad.same))") == "200 1"
    assert project.described()["api"]["variables"] == ["bias"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_packed_structs_with_wide_alignments_arrive_whole(project, compiler):
    project.env["CXX"] = compiler
    source = """
        struct alignas(16) Wide { float x[4]; };
        struct Big { double a, b, c; };
        #pragma pack(push, 4)
        struct Lowered { Wide u, v; };
        #pragma pack(pop)
        struct __attribute__((packed, aligned(16))) Raised { char tag; int type; int type_; float w[5]; };
        float lowered(Big, Lowered p) { return p.u.x[0]; }
        int raised(Big, Raised p) { return p.type; }
        """
    calls = "lowered(demo.Big(), demo.Lowered(demo.Wide([1]))), demo.raised(demo.Big(), demo.Raised(0, 42))"
    assert project.library({"a.cpp": source}).value(calls) == "1.0 42"
    main = '#include "demo.h"\nint main(void) { Big b = {0}; Raised r = {.type = 42}; return raised(b, r) - 42; }'
    project.link_c(main, "-Wno-packed-not-aligned")
    project.lint_rust_bindings()


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("file", ["a.c", "a.cpp"])
def test_alignments_of_members_and_typedefs_are_kept(project, compiler, file):
    project.env["CXX"] = compiler
    source = """
        #define WIDE __attribute__((aligned(32)))
        typedef struct { double a, b, c; } Big;
        typedef struct { float x[8] WIDE; } Member;
        typedef struct { float x[8]; } Alias WIDE;
        typedef struct { Alias inner; } Holder;
        #pragma pack(push, 8)
        struct Lowered { Member inner; };
        #pragma pack(pop)
        float member(Big b, Member m) { return m.x[0]; }
        float lowered(Big b, struct Lowered l) { return l.inner.x[0]; }
        typedef struct { float x[8]; } Row WIDE;
        float rows(Row (*rows)[2]) { return rows[0][1].x[0]; }
        float alias(const Alias* a, Holder* h) { return a->x[0]; }
        """
    calls = "member(demo.Big(), demo.Member([1])), demo.lowered(demo.Big(), demo.Lowered(demo.Member([2])))"
    assert project.library({file: source}).value(calls) == "1.0 2.0"
    alignments = {record["name"]: record["alignment"] for record in project.described()["api"]["records"]}
    assert [alignments[name] for name in ("Member", "Alias", "Holder", "Row")] == [32] * 4
    assert alignments["Lowered"] <= 8
    project.lint_rust_bindings()
    project.write({file: source + "float by_value(Alias a) { return a.x[0]; }"})
    assert "only a typedef aligns `Alias` to 32 bytes" in project.error()
