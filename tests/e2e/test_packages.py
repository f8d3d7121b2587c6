import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import TOOLKIT, manifest

pytestmark = pytest.mark.full

SOURCE = """
#include <string>
extern "C" int vendored(void);
__global__ void fill(int* x) { *x = 1; }
void launch(int* x) { fill<<<1, 1>>>(x); }
int answer() { return std::stoi(std::string("4") + "0") + vendored(); }
"""
MAIN = '#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d", answer()); }'


@pytest.fixture(scope="module")
def shipped(module_project):
    """Every package, in a folder of their own; the project and its output are gone."""
    library = {"sources": ["a.cu"], "links": ["vendor"], "link_dirs": ["vendor"]}
    package = {"name": "demo", "version": "1.2.3", "description": 'Says "42"', "license": "MIT"}
    files = {"a.cu": SOURCE, "k.cu": "__global__ void step() {}", "vendor/v.c": "int vendored(void) { return 2; }"}
    module_project.write(
        files | {"cudapack.toml": manifest(package=package, library_demo=library, module_steps={"sources": ["k.cu"]})}
    )
    module_project.run("gcc", "-shared", "-fPIC", "vendor/v.c", "-o", "vendor/libvendor.so")
    for kind in ("wheel", "crate", "julia", "tar"):
        module_project.cudapack("package", kind)
    elsewhere = module_project.sibling("elsewhere")
    shutil.copytree(module_project.out / "dist", elsewhere.path, dirs_exist_ok=True)
    shutil.rmtree(module_project.path)
    return elsewhere


def test_wheel_installs_and_auditwheel_agrees(shipped):
    (wheel,) = shipped.path.glob("demo-1.2.3-py3-none-*.whl")
    shipped.run(sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", wheel)
    code = "import demo, demo.steps; print(demo.answer(), callable(demo.steps.step))"
    assert shipped.output(sys.executable, "-c", code, cwd=shipped / "site") == "42 True"
    report = " ".join(shipped.output(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "{wheel.stem.split("-")[-1]}"' in report
    assert "manylinux" in wheel.name
    assert "GLIBCXX" not in shipped.inspect("site/demo/libdemo.so")["versions"]


def test_crate_needs_neither_cudapack_nor_nvcc(shipped):
    files = {
        "app/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ndemo-sys = { path = "../demo-sys" }',
        "app/src/main.rs": 'fn main() { println!("{} {}", demo_sys::answer().unwrap(), demo_sys::steps::FATBIN.len() > 0); }',
    }
    bare = shipped.env | {"PATH": f"{Path(shutil.which('cargo')).parent}:/usr/bin:/bin", "CUDA_HOME": "/nonexistent"}
    assert shipped.write(files).output("cargo", "run", cwd=shipped / "app", env=bare) == "42 true"
    shipped.run("cargo", "clippy", "--", "-Dwarnings", cwd=shipped / "demo-sys")
    assert 'links = "demo"' in (shipped / "demo-sys/Cargo.toml").read_text()


def test_julia_package(shipped):
    code = 'using Pkg; Pkg.activate("env"); Pkg.develop(path="Demo"); using Demo; print(Demo.answer(), " ", nameof(Demo.Steps.step))'
    assert shipped.julia(code) == "42 step"


def test_julia_package_works_after_its_depot_has_moved(shipped):
    shutil.copytree(shipped / "Demo", shipped / "depot/dev/Demo")
    for depot, after in (("depot", "moved"), ("moved", "done")):
        variables = {"JULIA_DEPOT_PATH": f"{shipped / depot}:", "JULIA_LOAD_PATH": str(shipped / depot / "dev")}
        code = "using Demo; print(Demo.answer(), length(Demo.Steps.Runtime.IMAGES))"
        assert shipped.output("julia", "--startup-file=no", "-e", code, env=shipped.env | variables) == "421"
        (shipped / depot).rename(shipped / after)


def test_tar_serves_pkg_config_and_cmake(shipped):
    shipped.run("sh", "-c", "tar xf demo-1.2.3-linux-*.tar.gz && mv demo-1.2.3 'a prefix'")
    prefix = shipped / "a prefix"
    assert not [path for path in prefix.rglob("*") if path.is_file() and b"/project/" in path.read_bytes()]
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(c C)\nfind_package(demo 1.2 REQUIRED)\n"
    lists += "".join(
        f"add_executable({kind} main.c)\ntarget_link_libraries({kind} demo::{kind})\n" for kind in ("static", "shared")
    )
    shipped.write({"c/main.c": MAIN, "c/CMakeLists.txt": lists})
    shipped.run("cmake", "-S", "c", "-B", "c/build", f"-DCMAKE_PREFIX_PATH={prefix}")
    shipped.run("cmake", "--build", "c/build")
    flags = shipped.output(
        "pkg-config", "--cflags", "--libs", "demo", env=shipped.env | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    )
    shipped.run("sh", "-c", f"gcc c/main.c -o c/build/plain {flags}")
    for program in ("static", "shared", "plain"):
        assert shipped.output(f"c/build/{program}", env=shipped.env | {"LD_LIBRARY_PATH": str(prefix / "lib")}) == "42"


def test_wheel_depends_on_nvidias_wheels(project):
    wheel = zipfile.ZipFile(project.copy_from("tests/projects/gemm").cudapack("package", "wheel").stdout.strip())
    assert re.search(
        r"^Requires-Dist: nvidia-cublas(-cu12>=12\.\d+,<13|>=13\.\d+,<14)$",
        wheel.read("gemm-0.1.0.dist-info/METADATA").decode(),
        re.M,
    )
    assert [name for name in wheel.namelist() if ".so" in name and "_cudapack_" not in name] == ["gemm/libgemm.so"]
    wheel.extractall(project / "site")
    for folder in ("cu13", "cublas"):
        (project / "site/nvidia" / folder).mkdir(parents=True)
        (project / "site/nvidia" / folder / "lib").symlink_to(next(TOOLKIT.glob("lib*/libcublas.so*")).resolve().parent)
    assert "/site/gemm/../nvidia/" in project.output("ldd", project / "site/gemm/libgemm.so")
    assert (
        project.output(sys.executable, "-c", "import gemm; print(gemm.blas_major() >= 12)", cwd=project / "site")
        == "True"
    )


def test_python_glue_builds_editable_and_from_an_sdist(project):
    project.library({"src/a.c": '#include "a.h"\nint answer(void) { return N; }', "src/a.h": "#define N 1"}).write(
        {".env": "secret"}
    )
    project.cudapack("init", "--for", "python")
    project.run(sys.executable, "-m", "venv", "--without-pip", "../env")
    python = project / "../env/bin/python"

    def installed(*what):
        project.run(sys.executable, "-m", "pip", "--python", python, "install", "--force-reinstall", *what)
        return project.output(python, "-c", "import demo; print(demo.answer())", cwd="/")

    assert installed("-e", ".") == "1"
    project.write({"src/a.h": "#define N 2"}).build()
    assert project.output(python, "-c", "import demo; print(demo.answer())", cwd="/") == "2"
    project.run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", "..")
    assert ".env" not in project.output("tar", "tf", "../demo-0.1.0.tar.gz")
    shutil.rmtree(project / "src")
    shutil.rmtree(project.out)
    assert installed("../demo-0.1.0.tar.gz") == "2"


def test_init_never_overwrites(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).write({"build.rs": "// mine"})
    assert "kept build.rs; it needs these lines" in project.cudapack("init", "--for", "cargo").stdout
    assert (project / "build.rs").read_text() == "// mine"
