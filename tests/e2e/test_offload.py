import shutil

import pytest
from support import KERNEL, ROOT

pytestmark = pytest.mark.full

LOOP = (ROOT / "examples/offload/loops/acc.c").read_text()


@pytest.mark.matrix
def test_rust_links_both_kinds_with_their_images(project):
    printed = project.copy_from("examples/offload").output("cargo", "run", "--release")
    assert printed.splitlines() == [
        "OpenACC: [2.0, 4.0, 6.0, 8.0], 0 iterations on the GPU, live: false",
        "OpenMP: [6.0, 12.0, 18.0, 24.0], 0 iterations on the GPU, live: false",
    ]
    program = (project / "target/release/offload").read_bytes()
    assert b".entry acc_double$_omp_fn$0" in program and b".entry _Z13target_triplePfi$_omp_fn$0" in program


def test_beside_cuda_and_linked_again_by_gcc(project):
    project.library({"acc.c": LOOP, "k.cu": KERNEL}, offload="openacc", rdc=True, exports=["acc_double", "answer"])
    main = '#include <stdio.h>\n#include "demo.h"\nint main(void) { float x = 1; acc_double(&x, 1); printf("%g %d", x, answer()); }'
    assert project.link_c(main) == "2 42"
    assert project.inspect(project.out / "lib/libdemo.a")["problems"] == []
    assert project.artifacts() == project.clean_artifacts()


@pytest.mark.parametrize(
    ("model", "directive", "variable"),
    [
        ("openacc", "acc parallel copy(n)", {"ACC_DEVICE_TYPE": "host"}),
        ("openmp", "omp target map(n)", {"OMP_TARGET_OFFLOAD": "DISABLED"}),
    ],
)
def test_running_on_the_cpu_is_said_once_unless_asked_for(project, model, directive, variable):
    project.library({"a.c": f"int next(int n) {{\n#pragma {directive}\nn += 1;\nreturn n; }}"}, offload=model)
    main = '#include <stdio.h>\n#include "demo.h"\nint main(int count, char** words) { printf("%d", count > 1 ? demo_cudapack_on_gpu() : next(next(1))); }'
    assert project.link_c(main) == "3"
    assert project.run("consumer/main").stderr.count("demo: running on the CPU") == 1
    assert project.run("consumer/main", "only ask").stderr == ""
    assert project.run("consumer/main", env=project.env | variable).stderr == ""


def test_library_without_an_image_fails(project):
    assert "holds no GPU image" in project.library({"acc.c": LOOP}, offload="openmp").error()


@pytest.fixture
def hpc(project):
    """The HPC SDK cannot be installed, so nvc++ is a stand-in."""
    sdk = project.path.parent / "sdk"
    (sdk / "lib").mkdir(parents=True)
    (sdk / "bin").mkdir()
    for name in ("nvc++", "nvc"):
        shutil.copy(ROOT / "tests/e2e/nvhpc_stand_in.py", sdk / "bin" / name)
    project.write(
        {
            "../sdk/runtime.c": "int acc_starts;\nint acc_on_device(int kind) { return acc_starts; }\nint acc_get_num_devices(int kind) { return 1; }"
        }
    )
    project.write(
        {
            "../sdk/init.c": "extern int acc_starts;\n__attribute__((constructor)) static void start(void) { ++acc_starts; }"
        }
    )
    project.run(
        "sh",
        "-c",
        "gcc -shared -fPIC runtime.c -o lib/libaccnovel.so && gcc -c -fPIC init.c -o lib/acc_init_link_cuda.o",
        cwd=sdk,
    )
    project.env["PATH"] += f":{sdk / 'bin'}"
    return project


def test_nvhpc_runtime_comes_from_its_own_link_line(hpc):
    source = LOOP + "int starts(void) { return acc_on_device(acc_device_not_host); }"
    hpc.library({"acc.c": source}, offload="openacc", host_compiler="nvc++", archs=["sm_80", "sm_90"])
    script = hpc.cudapack("build", "--dry-run").stdout
    assert "-acc=gpu -gpu=nordc,cc80,cc90 -tp=px" in script and "nvc++ -shared" in script
    assert hpc.link_c('#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d", starts()); }') == "1"
    assert hpc.python("print(demo.starts(), demo.cudapack_on_gpu())") == "1 True"
    assert hpc.described()["link"]["libraries"][0]["name"] == "accnovel"
    hpc.library({"acc.c": source}, offload="openacc", host_compiler="nvc++", host_flags=["-tp=zen2"])
    assert "-tp=px" not in hpc.cudapack("build", "--dry-run").stdout


def test_nvhpc_limits_are_explained(hpc):
    keys = {"offload": "openacc", "host_compiler": "nvc++"}
    message = hpc.library({"acc.c": LOOP}, host_flags=["-gpu=mem:managed"], **keys).error()
    assert "takes the pointer `x`" in message and "copy(x[0:n])" in message
    hpc.library({"acc.c": LOOP}, host_flags=["-gpu=mem:managed"], allow_managed=True, **keys).build()
    assert (
        "routine in another file"
        in hpc.library({"acc.c": "#pragma acc routine seq\nint elsewhere(void);\n" + LOOP}, **keys).error()
    )
    assert "holds no GPU image" in hpc.library({"acc.c": "int f(void) { return 0; }"}, **keys).error()
