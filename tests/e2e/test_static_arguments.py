"""Arguments other than arrays, in calls that JAX or PyTorch makes."""

import textwrap

import pytest
from support import FAILURE

pytestmark = pytest.mark.full

SOURCE = """
    #include <cstdint>
    #include <cstring>
    struct alignas(64) Point { float x, y; };
    struct Pair { float x, y; };
    struct View { const float* p; int n; };
    enum class Mode { a, b };
    #define EACH for (int i = 0; i < n; ++i) y[i] =
    void by_number(const float* x, const float& f, float* y, int n) { EACH x[i] * f; }
    void by_struct(const float* x, const Point* p, float* y, int n) { EACH x[i] + p->y + (uintptr_t)p % 64; }
    void by_view(const float* x, View v, float* y, int n) { EACH x[i] + v.p[0]; }
    void by_text(const float* x, const char* s, float* y, int n) { EACH x[i] + std::strlen(s); }
    void by_seed(const float* x, uint64_t seed, float* y, int n) { EACH x[i] + seed % 1000; }
    void by_callback(const float* x, float (*f)(float), float* y, int n) { EACH f(x[i]); }
    Mode by_mode(const float* x, float* y, int n) { EACH x[i]; return Mode::b; }
    void by_pairs(const Pair* x, float* y, int n) { EACH x[i].x + x[i].y; }
    void grid(const float* x, int h, int w, float* y) { const int n = h * w; EACH x[0]; }
    void columns(const float* x, int rows, int n, float* y) { EACH 0; }
    struct Plan;
    struct Big { float t[4 << 20]; };
    Plan* plan() { return reinterpret_cast<Plan*>(64); }
    void by_plan(const float* x, const Plan* p, float* y, int n) { EACH (uintptr_t)p; }
    void by_any(const float* x, const void* p, float* y, int n) { EACH (uintptr_t)p % 64; }
    void by_big(const float* x, const Big* p, float* y, int n) { EACH p->t[0] + 1; }
    float first(View v) { return v.p[0]; }
    """
EXPORTS = [
    "*",
    {"name": "by_*", "arrays": {"x": "host in[n]", "y": "host out[n]"}},
    {"name": "grid", "arrays": {"x": "host in[]", "y": "host out[h * w]"}},
    {"name": "columns", "arrays": {"x": "host in[rows * n]", "y": "host out[n]"}},
]


@pytest.fixture(scope="module")
def run(module_project):
    module_project.library({"a.cpp": SOURCE}, exports=EXPORTS).build()
    return lambda imports, code: module_project.python(
        FAILURE + textwrap.dedent(code), f"demo, ctypes, numpy as np, {imports}", "python-frameworks"
    ).splitlines()


def test_jax_copies_what_a_constant_pointer_refers_to(run):
    code = """
        x = jax.numpy.ones(1)
        for wrap in (lambda f: f, jax.jit):
            calls = (demo.by_number, 2.0), (demo.by_number, np.float32(3)), (demo.by_struct, demo.Point(1, 3)), (demo.by_text, "four")
            print(*(wrap(lambda x: function(x, value))(x) for function, value in calls))
        failure(demo.by_struct, x, ctypes.pointer(demo.Point()))
        failure(demo.by_text, x, ctypes.c_char_p(b"freed"))
        failure(demo.by_view, x, demo.View(ctypes.pointer(ctypes.c_float(1))))
        """
    eager, compiled, *refusals = run("jax", code)
    assert eager == compiled == "[2.] [3.] [4.] [5.]"
    assert [line.split()[:2] for line in refusals] == [["TypeError:", name] for name in "psv"]


def test_jax_takes_handles_and_any_struct(run):
    code = """
        x, plan = jax.numpy.ones(1), demo.plan()
        print(*(demo.by_plan(x, handle) for handle in (plan, plan, ctypes.cast(plan, ctypes.c_void_p), ctypes.c_void_p(64))))
        print(demo.by_any(x, demo.Point()), demo.by_big(x, demo.Big()))
        """
    assert run("jax", code) == ["[64.] [64.] [64.] [64.]", "[0.] [1.]"]


def test_jax_does_not_compile_for_every_new_number(run):
    code = """
        x, compiles = jax.numpy.zeros(1), []
        jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compiles.append("backend_compile" in event))
        print([np.asarray(demo.by_seed(x, step))[0] for step in range(100)] == list(range(100)), sum(compiles))
        print([np.asarray(demo.by_struct(x, demo.Point(0, step)))[0] for step in range(20)] == list(range(20)))
        """
    assert run("jax", code) == ["True 9", "True"]


def test_jax_raises_for_a_callback(run):
    code = """
        print(demo.by_callback(jax.numpy.ones(1), lambda x: x + 1))
        failure(lambda: demo.by_callback(jax.numpy.ones(1), {}.__getitem__).block_until_ready())
        """
    result, error, *_ = run("jax", code)
    assert result == "[2.]" and "a callback of by_callback raised KeyError(1.0)" in error


def test_extents_of_narrow_integers_do_not_wrap(run):
    code = """
        side = np.uint16(300)
        print(demo.grid(jax.numpy.ones(1), side, side).sum())
        print(demo.grid(torch.ones(1, requires_grad=True), side, side, torch.empty(90000)).sum().item())
        """
    assert run("jax, torch", code) == ["90000.0", "90000.0"]


def test_call_is_the_same_when_a_tensor_requires_a_gradient(run):
    code = r"""
        for flag in (False, True):
            x, empty = torch.ones(1, requires_grad=flag), torch.ones(0, requires_grad=flag)
            print(demo.by_mode(x)[0].name, demo.by_seed(x, np.uint64(2**63)).item(), demo.by_text(x, b"a\xff").item(), demo.columns(empty, 0, n=2).tolist())
        """
    assert run("torch", code) == ["b 809.0 3.0 [0.0, 0.0]"] * 2


def test_struct_does_not_keep_the_address_of_freed_memory(run):
    code = """
        weight = torch.ones(4)
        view = demo.View(weight, 4)
        weight.data = torch.full((4,), 2.0)
        failure(demo.first, view)
        view.p = weight
        print(demo.first(view))
        """
    refusal, result = run("torch", code)
    assert "has moved in memory" in refusal and result == "2.0"


def test_output_is_made_for_an_array_of_structs(run):
    assert run("sys", "print(demo.by_pairs(np.array([(1, 2), (3, 4)], [('x', 'f4'), ('y', 'f4')])))") == ["[3. 7.]"]
