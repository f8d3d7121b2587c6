import pytest

pytestmark = pytest.mark.matrix

SOURCE = """
namespace a { __global__ void inner(int* x) { *x = 1; } __global__ void twin() {} __constant__ int table[4]; }
namespace b { __global__ void twin() {} }
__global__ void over(int* x) { *x = a::table[0]; }
__global__ void over(float* x) { *x = 3; }
static __global__ void local(short n) {}
extern "C" __global__ void plain() {}
template <class T, int N> __global__ void fill(T* x) { *x = N; }
void use() { local<<<1, 1>>>(1); }
"""


def kernels(project, file):
    return [
        kernel["symbol"]
        for kernel in project.inspect(project.out / "modules" / file)["kernels"]
        if not kernel["mangled"]
    ]


def test_default_is_every_unambiguous_kernel(project):
    log = project.module({"k.cu": SOURCE}).cudapack("build").stderr
    assert project.exported() == ["inner", "local", "plain"] == kernels(project, "demo.ptx")
    assert all(kernel["has_signature"] for kernel in project.described()["api"]["functions"])
    assert project.described()["api"]["variables"] == ["table"]
    assert "stays mangled" in log


@pytest.mark.cuda12
def test_named_kernels_in_every_format(project):
    named = {"over_f": "over(float*)", "twin_b": "b::twin", "fill_u": "fill<unsigned, 4>"}
    project.module(
        {"k.cu": SOURCE}, kernels=["inn*", *({"name": name, "from": source} for name, source in named.items())]
    ).build()
    for file in ("demo.ptx", "demo.fatbin", "demo.sm_80.cubin"):
        assert kernels(project, file) == ["fill_u", "inner", "over_f", "plain", "twin_b"]
    assert (
        'CUDAFunctionLoad[File[file], "over_f", {{"Float", _, "InputOutput"}}, block]'
        in (project.out / "bindings/demo.wl").read_text()
    )
    assert (
        f"cargo:rustc-env=DEMO_CUBIN_SM_80={project.out}/modules/demo.sm_80.cubin\n"
        in project.cudapack("emit", "cargo").stdout
    )


def test_kernels_that_only_newer_gpus_have(project):
    files = {"k.cu": "__global__ void old() {}\n#if __CUDA_ARCH__ >= 900\n__global__ void recent(int n) {}\n#endif"}
    project.module(files, archs=["sm_80", "sm_90"]).build()
    assert project.python("print(callable(demo.recent))") == "True"
    project.module(files, archs=["sm_80", "sm_90"], formats=["ptx"]).build()
    assert (project.exported(), project.described()["archs"]) == (["old"], ["compute_80"])


def test_host_pass_is_never_needed(project):
    source = "#ifdef __CUDA_ARCH__\nstruct P { char c; double d; };\n#endif\n__global__ void k(P p, double* out) { *out = p.d; }"
    assert not {"cudafe++", "host-compile"} & set(project.own_cache().module({"k.cu": source}).build())
    assert project.python("import ctypes; print(ctypes.sizeof(demo.P), demo.P.d.offset)") == "16 8"


def test_several_sources_are_linked_and_formats_say_what_they_cannot_hold(project):
    files = {
        "a.cu": "__device__ int f();\n__global__ void k(int* x) { *x = f(); }",
        "b.cu": "namespace n { __device__ int v; }\n__device__ int f() { return n::v; }",
    }
    project.module(files).build()
    assert sorted(path.name for path in (project.out / "modules").iterdir()) == ["demo.fatbin", "demo.sm_80.cubin"]
    assert kernels(project, "demo.fatbin") == ["k"] and project.described()["api"]["variables"] == ["v"]
    assert "PTX cannot hold it" in project.module(files, formats=["ptx"]).error(status=2)
    assert "asks for PTX alone" in project.module(
        files, sources=["b.cu"], formats=["cubin"], archs=["compute_80"]
    ).error(status=2)
    assert 'near matches:\n          "k"' in project.module(files, kernels=["kk"]).error()


def test_kernel_that_launches_a_kernel(project):
    project.module({"k.cu": "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"}).build()
    assert {"child", "parent"} <= set(kernels(project, "demo.sm_80.cubin"))
    assert project.described()["rdc"]


def test_mathematica_gets_its_memory_types_and_the_cubin_for_the_gpu(project):
    source = "__global__ void k(const unsigned char* a, short* b, unsigned* c, float4* d, unsigned n) {}\n__global__ void small(short n) {}"
    project.module({"k.cu": source}, formats=["cubin"], archs=["sm_80", "sm_86", "sm_90a"]).build()
    text = (project.out / "bindings/demo.wl").read_text()
    types = '{{"UnsignedByte", _, "Input"}, {"Bit16", _, "InputOutput"}, {"UnsignedInteger", _, "InputOutput"}, {"Float[4]", _, "InputOutput"}, "Integer32"}'
    assert types in text and "no type for a parameter of small" in text
    assert '80 -> "demo.sm_80.cubin"' in text and '89 -> "demo.sm_86.cubin", 90 -> "demo.sm_90a.cubin"|>' in text


def test_extern_c_defines_a_variable_only_where_no_other_file_could(project):
    source = 'extern "C" __constant__ int table[4];\n__global__ void k(int* x) { *x = table[*x]; }'
    project.module({"k.cu": source}).build()
    assert project.described()["api"]["variables"] == ["table"] and not project.described()["rdc"]
    message = project.module({"k.cu": source.replace('"C"', "")}).error()
    assert "Undefined reference to 'table'" in message
    project.module({"k.cu": source, "b.cu": "__constant__ int table[4] = {1, 2, 3, 4};"}).build()
    assert project.described()["rdc"]
