import pytest
from support import KERNEL

pytestmark = pytest.mark.matrix


def test_default_is_the_extern_c_host_functions(project):
    source = 'extern "C" __global__ void k() {}\nextern "C" __device__ int d() { return 0; }\nextern "C" int c() { return 1; }\n'
    project.library({"k.cu": source + KERNEL}).build()
    assert project.exported() == ["c"]


def test_otherwise_the_global_functions_that_c_can_call(project):
    source = """
        #include <vector>
        __device__ int on_device() { return 0; }
        __host__ __device__ int on_both() { return 0; }
        int by_vector(const std::vector<int>& v) { return v.size(); }
        int twice(int x) { return x; }
        int twice(float x) { return x; }
        namespace inner { int hidden() { return 0; } }
        int main() {}
        """
    log = project.library({"k.cu": source, "j.cu": KERNEL}).cudapack("build").stderr
    assert project.exported() == ["answer", "launch", "on_both"]
    assert "`twice` is overloaded" in log


@pytest.mark.cuda12
def test_every_kind_of_function_gets_a_plain_symbol(project):
    files = {
        "t.h": "namespace vm { template <class T, int N = 1> T scale(T x) { return x * 10 * N; } template <class T> T far(T); }",
        "a.cu": '#include "t.h"\n'
        + KERNEL
        + """
        namespace vm { int inner() { return 1; } struct S { static int method(); }; int S::method() { return 2; } }
        int add(float*, int n) { return n + 3; }
        int add(const double*, size_t n) { return n + 4; }
        int Vec_one() { return 5; }
        extern "C" int Vec_two() { return 6; }
        template <class T> int pick(T, T) { return 7; }
        template <class T> int pick(T) { return 8; }
        """,
        "b.cu": "namespace other { template <class T> T far(T x) { return x; } }",
        "c.cpp": '#include "t.h"\ntemplate <class T> T vm::far(T x) { return x + 9; }',
    }
    named = {
        "inner": "vm::inner",
        "method": "vm::S::method",
        "add": "add(float*, int)",
        "ALIGN": "add(const double* x, size_t n)",
    }
    named |= {
        "scale_f32": "vm::scale<float>",
        "scale_u": "vm::scale<unsigned, 3>",
        "pick": "pick<int>(int)",
        "far": "vm::far<int>",
    }
    project.library(
        files, exports=["Vec_*", "answer", *({"name": name, "from": source} for name, source in named.items())]
    )
    program = """
        #include <stdio.h>
        #include "demo.h"
        int main(void) {
            printf("%d %d %d %d %d %d ", inner(), method(), add(0, 0), ALIGN(0, 0), Vec_one(), Vec_two());
            printf("%d %d %g %u %d", pick(0), far(0), scale_f32(1.5f), scale_u(2), answer());
        }"""
    assert project.link_c(program) == "1 2 3 4 5 6 8 9 15 60 42"
    assert "launch" not in project.exported()


SOURCE = """
#include <string>
#include <vector>
namespace vm { int scale_all() { return 0; } }
int add(int) { return 0; }
int add(float) { return 0; }
int select(int x) { return x; }
struct Owner { ~Owner(); int n; };
struct Outer { Owner owners[2]; };
int sum(int n, std::vector<float> values) { return n; }
int take(Outer outer) { return 0; }
std::string name() { return ""; }
int length(const std::string& text) { return 0; }
template <class T> T same(T x) { return x; }
Owner::~Owner() {}
"""


@pytest.mark.parametrize(
    ("export", "words"),
    [
        ("scale_al", '{ name = "vm_scale_all", from = "vm::scale_all()" }'),
        ("selec*x", '"select"'),
        ("add", 'from = "add(float)"'),
        ("a*", "names 2 overloads"),
        ("select", "a name of the C library"),
        ({"name": "cudaMalloc", "from": "select"}, "or the CUDA runtime"),
        ("sum", "parameter `values` is `std::vector<float"),
        ("take", "parameter `outer` is `Outer`, a class with a destructor"),
        ("name", "its result is `std::"),
        ("length", "parameter `text`"),
        ({"name": "f", "from": "sane<int>"}, "no source could instantiate"),
    ],
)
def test_refusals_say_what_to_write(project, export, words):
    assert words in project.library({"a.cpp": SOURCE}, exports=[export]).error()


def test_kernels_are_not_exports(project):
    assert "is a kernel" in project.library({"k.cu": KERNEL}, exports=["fill"]).error()
    assert "[module.NAME]" in project.library({"k.cu": "__global__ void k() {}"}).error()


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_unresolved_symbol_fails_the_build(project, kind):
    message = project.library({"a.cpp": "int missing(int);\nint f() { return missing(1); }"}, kind=[kind]).error()
    assert "undefined reference to `missing(int)'" in message and "a.cpp uses `missing(int)`" in message
    assert not (project.out / "lib").exists()


def test_c_helper_does_not_hide_the_cxx_functions(project):
    project.library(
        {
            "a.cpp": 'extern "C" int helper(void);\nint run() { return helper(); }',
            "h.c": "int helper(void) { return 1; }",
        }
    ).build()
    assert project.exported() == ["helper", "run"]


def test_wrapper_may_share_its_kernels_name(project):
    project.library({"k.cu": '__global__ void scale(float*) {}\nextern "C" int scale(float*, int n) { return n; }'})
    assert project.value("scale(None, 3)") == "3"


@pytest.mark.parametrize(
    ("source", "words"), [("S::f", "it is virtual"), ("S::S", "is a constructor"), ("tagged", "an empty member")]
)
def test_what_would_give_wrong_results_is_refused(project, source, words):
    text = "struct S { S(); virtual int f(); };\nS::S() {}\nint S::f() { return 1; }\nstruct E {};\nstruct T { double d; E e; };\ndouble tagged(T t, double k) { return k; }"
    assert words in project.library({"a.cpp": text}, exports=[{"name": "f", "from": source}]).error()


def test_help_on_what_to_export_can_be_followed(project):
    source = """
        #include <vector>
        extern "C" int helper(std::vector<int> all) { return all.size(); }
        extern "C" int answer() { return 40 + helper({1, 2}); }"""
    assert 'exports = ["answer"]' in project.library({"a.cpp": source}).error()
    assert "has no exclusions" in project.library({"a.cpp": source}, exports=["!helper"]).error(status=2)
    assert project.library({"a.cpp": source}, exports=["answer"]).value() == "42"
    source = "#include <string>\nstruct Engine { Engine(); ~Engine(); int run(); void say(std::string); };\n"
    source += (
        "Engine::Engine() {}\nEngine::~Engine() {}\nint Engine::run() { return 1; }\nvoid Engine::say(std::string) {}"
    )
    message = project.library({"a.cpp": source}).error()
    assert message.count("list a function") == 1 and '{ name = "Engine_run", from = "Engine::run()" }' in message
    source = "int error(int n) { return n; }\nint answer() { return error(42); }"
    assert '[{ name = "demo_error", from = "error(int)" }, "answer"]' in project.library({"a.cpp": source}).error()


def test_overload_is_named_without_the_namespace_of_a_librarys_version(project):
    source = """
        namespace lib { inline namespace THRUST_300001_SM_800_NS { struct Pair { int a, b; }; } }
        int sum(lib::Pair* p) { return p ? p->a + p->b : 42; }
        int sum(int n) { return n; }"""
    assert (
        project.library({"a.cpp": source}, exports=[{"name": "sum", "from": "sum(lib::Pair*)"}]).value("sum(None)")
        == "42"
    )


def test_exports_that_an_edit_hides_are_reported(project):
    project.library({"a.cpp": "int add(int a) { return a; }\nint old() { return 0; }"}, sources=["*.cpp"]).build()
    project.edit("a.cpp", "int old() { return 0; }", "")
    assert "note: `demo` no longer exports `old`" in project.cudapack("build").stderr
    message = project.write({"b.cpp": 'extern "C" int version() { return 1; }'}).error(status=0)
    assert "warning: `demo` no longer exports `add`" in message and 'exports = ["*"]' in message
    assert project.library({}, sources=["*.cpp"], exports=["*"]).error(status=0) == ""
    assert project.exported() == ["add", "version"]
