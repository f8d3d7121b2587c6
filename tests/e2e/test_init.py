"""What `init` reads from the project that it is in."""

import json
import re

import pytest
import tomllib
from support import KERNEL, ROOT

BINDING = "#include <torch/extension.h>\nint {call}();\nPYBIND11_MODULE({name}, m) {{ {call}(); }}"


def written(project, files, *options):
    project.write(files).cudapack("init", *options)
    return tomllib.loads((project / "cudapack.toml").read_text())


@pytest.mark.parametrize(
    ("files", "package", "library"),
    [
        ({"Cargo.toml": '[package]\nname = "my-sys"\nversion = "1.2.3"'}, ["my-sys", "1.2.3"], "my_sys"),
        (
            {
                "Cargo.toml": '[package]\nname = "a"\nversion.workspace = true',
                "../Cargo.toml": '[workspace.package]\nversion = "2.0.1"',
            },
            ["a", "2.0.1"],
            "a",
        ),
        ({"pyproject.toml": '\ufeff[project]\r\nname = "fast.ops"\r\nversion = "1.0rc1"'}, ["fast_ops"], "fast_ops"),
        ({"pyproject.toml": '[tool.poetry]\nname = "p"\nversion = "0.3.0"'}, ["p", "0.3.0"], "p"),
        ({"setup.py": "# setup(name='no')\nsetup(f(name='x'), version=V, name='ops')"}, ["ops"], "ops"),
        ({"Project.toml": 'name = "Spectra"\nversion = "1.4.0"'}, ["Spectra", "1.4.0"], "Spectra"),
        (
            {"CMakeLists.txt": "PROJECT(rays VERSION 3.1.4)\nadd_library(a a.c)\nadd_library (core SHARED k.cu)"},
            ["rays", "3.1.4"],
            "core",
        ),
        ({"Cargo.toml": "[not toml"}, ["project"], "project"),
    ],
)
def test_names_and_versions(project, files, package, library):
    manifest = written(project, files | {"k.cu": KERNEL})
    assert list(manifest["package"].values()) == package and list(manifest["library"]) == [library]


def test_library_takes_its_host_code_and_its_headers_folders_but_no_program(project):
    files = {
        "gpu/k.cu": '#include "lib/k.h"\n#include "part.cu"\nint launch() { return part() + helper(); }',
        "gpu/part.cu": "int part() { return 2; }",
        "gpu/main.cu": "int main() {}",
        "headers/lib/k.h": "int launch(), helper();",
        "api.cpp": '#include <lib/k.h>\nextern "C" int answer() { return launch(); }',
        "helper.cpp": "int helper() { return 40; }",
        "unrelated.cpp": "int other() { return 0; }",
    }
    assert "left out unrelated.cpp" in project.write(files).cudapack("init").stdout
    project.build("--arch", "80")
    assert project.python("print(project.answer())", "project") == "42"


def test_kernel_files_stand_alone_unless_one_needs_another(project):
    files = {"a.cu": "__device__ int f();\n__global__ void a(int* x) { *x = f(); }", "b.cu": "__global__ void b() {}"}
    linked = project.sibling("linked")
    assert "each" not in written(linked, files | {"f.cu": "__device__ int f() { return 1; }"})["module"]["linked"]
    files["a.cu"] = files["a.cu"].replace("f();\n", "f() { return 1; }\n")
    module = written(project, files | {"build.rs": "fn main() { builder.build_ptx(); }"})["module"]["project"]
    assert module["each"] and module["formats"] == ["ptx"]


def test_pytorch_extension_whose_setup_computes_its_sources(project):
    files = {
        "setup.py": """
            macros = [("WITH_CUDA", None), ("TILE_SIZE", 8)]
            CUDAExtension("pkg.ops._C", glob("csrc/**/*"), extra_compile_args={"nvcc": ["-O3", "--use_fast_math"]})
            setup(name="pkg")
        """,
        "csrc/bind.cpp": BINDING.format(name="TORCH_EXTENSION_NAME", call="run"),
        "csrc/cuda/op.cu": '#include "util.h"\n#ifdef WITH_CUDA\nint run() { return TILE_SIZE; }\n#endif',
        "csrc/util.h": "",
        "tests/t.cpp": "",
    }
    assert "also has TILE_SIZE" in project.write(files).cudapack("init", "--for", "python").stdout
    manifest = tomllib.loads((project / "cudapack.toml").read_text())
    assert manifest["dependencies"] == {"torch": {"python": "torch"}}
    assert manifest["extension"]["_C"] == {
        "sources": ["csrc/bind.cpp", "csrc/cuda/op.cu"],
        "import-name": "pkg.ops._C",
        "include-dirs": ["csrc"],
        "defines": {"WITH_CUDA": 1},
        "nvcc-flags": ["--use_fast_math"],
        "deps": ["torch"],
    }
    assert 'requires = ["torch"]' in (project / "pyproject.toml").read_text()


def test_each_of_several_extensions_gets_its_own_sources(project):
    files = {
        "setup.py": "CUDAExtension(name='left_cuda', sources=['src/left.cpp', os.path.join(src, 'left_kernel.cu')])",
        "src/left.cpp": BINDING.format(name="TORCH_EXTENSION_NAME", call="left"),
        "src/left_kernel.cu": "int left() { return 1; }",
        "src/right.cpp": BINDING.format(name="right_ext", call="right"),
        "src/right_kernel.cu": "int right() { return 2; }",
    }
    extensions = written(project, files)["extension"]
    assert {name: keys["sources"] for name, keys in extensions.items()} == {
        "left_cuda": ["src/left.cpp", "src/left_kernel.cu"],
        "right_ext": ["src/right.cpp", "src/right_kernel.cu"],
    }
    assert extensions["left_cuda"]["import-name"] == "left_cuda"


def test_example_of_an_extension_that_only_registers_operators(project):
    files = {"csrc/a.cu": (ROOT / "examples/torch-extension/csrc/square_add.cu").read_text()}
    assert written(project, files)["extension"]["_C"]["deps"] == ["torch"]


@pytest.mark.parametrize(("folder", "name"), [("CMakeFiles/ray-core.dir", "ray_core"), ("librays.so.p", "rays")])
def test_imported_library_keeps_its_name(project, folder, name):
    entry = {"directory": str(project.path), "file": "k.cu", "command": f"nvcc -c k.cu -o {folder}/k.o"}
    manifest = written(project, {"k.cu": KERNEL, "db.json": json.dumps([entry])}, "--from", "db.json")
    assert list(manifest["library"]) == [name]


def test_julia_package_keeps_its_module(project):
    files = {"Project.toml": 'name = "CUDA_Ops"', "src/CUDA_Ops.jl": "module CUDA_Ops end", "deps/k.cu": KERNEL}
    assert "kept src/CUDA_Ops.jl; it needs" in project.write(files).cudapack("init", "--for", "julia").stdout
    assert [path.name for path in (project / "src").iterdir()] == ["CUDA_Ops.jl"]


def test_script_for_several_kinds_of_gpu(project):
    files = {
        "setup.py": """
            if cuda: sources, name, flags = ["k.cu", "ext.cpp"], "ops_cuda", ["-DOPS_CUDA", "-DOPS_NO_CUDA"]
            else: sources, name = ["k_sycl.cpp", "ext.cpp"], "ops_xpu"
        """,
        "ext.cpp": BINDING.format(name="TORCH_EXTENSION_NAME", call="run") + "\n#if OPS_CUDA || OPS_NO_CUDA\n#endif",
        "k.cu": "int run() { return 1; }",
        "k_sycl.cpp": "int run() { return 2; }",
        "ops/__init__.py": "from ops_cuda import run",
    }
    extension = written(project, files)["extension"]["ops_cuda"]
    assert extension["sources"] == ["ext.cpp", "k.cu"] and extension["defines"] == {"OPS_CUDA": 1}


def test_crate_that_builds_both_ptx_and_a_library(project):
    files = {"build.rs": "fn main() { b.build_ptx(); }", "src/a.cu": "__global__ void a() {}", "src/b.cu": KERNEL}
    manifest = written(project, files)
    assert manifest["library"]["project"]["sources"] == ["src/**/*.cu", "!src/a.cu"]
    assert manifest["module"]["project_ptx"]["sources"] == ["src/**/*.cu", "!src/b.cu"]


@pytest.mark.full
def test_crate_that_links_the_archive_of_cc_rs_by_its_name(project):
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"',
        "build.rs": 'fn main() { cc::Build::new().cuda(true).file("k.cu").compile("libsums.a"); }',
        "k.cu": KERNEL,
        "src/main.rs": """
            #[link(name = "sums", kind = "static")]
            extern "C" { fn answer() -> i32; }
            fn main() { print!("{}", unsafe { answer() }) }
        """,
    }
    assert list(written(project, files, "--for", "cargo")["library"]) == ["sums"]
    project.write({"build.rs": (ROOT / "examples/cargo/build.rs").read_text()}).env["CUDAPACK_ARCHS"] = "80"
    assert project.output("cargo", "run") == "42"


def test_setup_script_may_keep_its_names_in_variables(project):
    script = """
        name = "fast_ops"
        version = "1.0.0"
        if nightly:
            version = "2.0.0"
        setup(
            name=name,
            version=version,
            ext_modules=[CUDAExtension(f"{name}._core", sources)],
        )
    """
    files = {"setup.py": script, "k.cu": KERNEL, "bind.cpp": BINDING.format(call="answer", name="TORCH_EXTENSION_NAME")}
    manifest = written(project, files)
    assert manifest["package"] == {"name": "fast_ops"} and list(manifest["extension"]) == ["_core"]


def test_package_never_leaves_out_the_projects_own_python_code(project):
    project.library({"a.c": "int answer(void) { return 1; }", "demo/__init__.py": "OWN = 1"})
    for kind in ("wheel", "sdist"):
        assert "would lack the Python code in demo" in project.cudapack("package", kind, status=2).stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("setup.py", 'flags = ["-O3", "--fmad=false", "-ftz", "true", "-ffast-math", "-maxrregcount", "40", "-Wall"]'),
        (
            "build.rs",
            'b.flag("--fmad=false").flag("-ftz=true").flag("-Xcompiler=-ffast-math").flag("-maxrregcount=40")',
        ),
        ("CMakeLists.txt", 'set(F "${F} -O3 --fmad=false -ftz=true -Xcompiler -ffast-math -maxrregcount=40")'),
        ("CMakeLists.txt", 'string(APPEND F " --fmad=false\n\t-ftz=true -Xcompiler -ffast-math -maxrregcount=40")'),
        (
            "CMakeLists.txt",
            """execute_process(COMMAND git describe --tags -lm)
            target_compile_options(project PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false -ftz=true>
                "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<PLATFORM_ID:Linux>>:SHELL:-Xcompiler -ffast-math>"
                "SHELL:-maxrregcount 40")""",
        ),
        ("CMakeLists.txt", "add_custom_command(COMMAND nvcc --fmad=false -ftz=true -ffast-math -maxrregcount=40)"),
        ("setup.py", 'flags = f"{base} --fmad=false -ftz=true -ffast-math -maxrregcount=40"; print("never use -G")'),
    ],
)
def test_every_flag_that_changes_code_is_taken_or_listed(project, file, text):
    said = project.write({file: text, "k.cu": KERNEL}).cudapack("init").stdout
    manifest = tomllib.loads((project / "cudapack.toml").read_text())
    assert manifest["library"]["project"]["nvcc-flags"] == ["--fmad=false", "-ftz=true"]
    assert "took --fmad=false and -ftz=true from the build script" in said
    assert re.search(r"also has -maxrregcount.40 and -ffast-math;", said)
    project.build("--arch", "80")


def test_flag_whose_value_the_script_leaves_open_is_only_listed(project):
    script = 'flags = ["--fmad=false" if exact else "--fmad=true", f"--ftz={flush}", "-DWITH_CUDA=0"]'
    said = project.write({"setup.py": script, "k.cu": KERNEL + "\n#if WITH_CUDA\n#endif"}).cudapack("init").stdout
    assert list(tomllib.loads((project / "cudapack.toml").read_text())["library"]["project"]) == ["sources"]
    assert "--fmad=false, --fmad=true, --ftz={flush} and -DWITH_CUDA=0" in said


@pytest.mark.parametrize("linkage", ["", 'extern "C" '])
def test_program_that_calls_cxx_gets_advice_that_works(project, linkage):
    files = {
        "k.h": linkage + "int twice(int x);",
        "k.cu": '#include "k.h"\n__global__ void idle() {}\nint twice(int x) { return 2 * x; }',
        "app/main.cpp": '#include "../k.h"\nint main() { return twice(0); }',
    }
    said = project.write(files).cudapack("init").stdout
    assert ("called from app/main.cpp; add `seal = false`" in said) == (linkage == "")
    if not linkage:
        project.edit("cudapack.toml", "[library.project]\n", "[library.project]\nseal = false\n")
    project.build("--arch", "80")
    project.run("g++", "app/main.cpp", "cudapack-out/lib/libproject.a", "-o", "program")
    project.run("./program")


def test_file_that_cannot_be_read_is_named(project):
    said = project.write({"Cargo.toml": '[package]\nname = "a', "k.cu": KERNEL}).cudapack("init").stdout
    assert "took no name or version from Cargo.toml:2" in said
