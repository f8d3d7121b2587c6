"""One library is released by the workflow's own steps, served on loopback, and used through each language's tools."""

import functools
import http.server
import json
import random
import shutil
import sys
import threading
import zipfile
from pathlib import Path

import pytest
import yaml
from support import ARM, CUDAPACK, TOOLS

pytestmark = pytest.mark.full

FILES = {
    "cuda/a.c": "int answer(void) { return N; }",
    "cuda/k.cu": "__global__ void fill(int* x) { *x = 1; }\nvoid launch(int* x) { fill<<<1, 1>>>(x); }",
    "cuda/steps.cu": "__global__ void step() {}",
    # This makes the variant too large to be inside the crate.
    "cuda/large.c": '__asm__(".section .rodata\\n.globl noise\\nnoise: .incbin \\"noise.bin\\"\\n.text");\n'
    "extern const char noise[];\nint first(void) { return noise[0]; }",
    "Cargo.toml": '[package]\nname = "demo"\nversion = "4.5.6"\nlicense = "MIT"\nedition = "2021"\n'
    'include = ["src", "build.rs"]\n[features]\ngpu = []\nfp8 = []\n',
}
OWN_CODE = 'pub fn twice() -> i32 { env!("FACTOR").parse::<i32>().unwrap() * demo::answer().unwrap() }\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    folder = tmp_path_factory.mktemp("served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield folder / "v1.2.3", f"http://127.0.0.1:{listener.server_port}/v1.2.3"
        listener.shutdown()


def wheel_of_cudapack(folder):
    """This program, in the place that its real wheel has it, which takes minutes to build."""
    with zipfile.ZipFile(folder / "cudapack-1-py3-none-any.whl", "w") as wheel:
        wheel.write(CUDAPACK, "cudapack-1.data/scripts/cudapack")
        wheel.writestr("cudapack-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: cudapack\nVersion: 1\n")
        wheel.writestr("cudapack-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("cudapack-1.dist-info/RECORD", "")
    return wheel.filename


def run_job(checkout, workflow, name, **variables):
    """Runs a job's shell steps as GitHub would, and returns its output."""
    temporary = checkout.path.parent / "runner"
    temporary.mkdir(exist_ok=True)
    files = {variable: temporary / variable for variable in ("GITHUB_PATH", "GITHUB_OUTPUT")}
    for path in files.values():
        path.write_text("")
    search = [folder for folder in checkout.env["PATH"].split(":") if not Path(folder, "cudapack").exists()]
    env = checkout.env | workflow["env"] | files | variables | {"RUNNER_TEMP": temporary}
    env["CUDAPACK_PACKAGE"] = wheel_of_cudapack(temporary)
    for step in workflow["jobs"][name]["steps"]:
        env["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().splitlines(), *search])
        if "run" in step:
            checkout.run("bash", "-e", "-c", step["run"], env=env)
    return files["GITHUB_OUTPUT"].read_text()


@pytest.fixture(scope="module")
def user(module_project, server):
    """A folder on a machine that has the release, and neither cudapack nor nvcc."""
    project, (served, url) = module_project, server
    sources = ["cuda/a.c", {"files": ["cuda/k.cu", "cuda/large.c"], "when": "gpu"}]
    project.tables(
        FILES,
        package={"name": "demo", "version": "1.2.3"},
        options={"gpu": True, "fp8": False, "n": 1},
        library_demo={"sources": sources, "defines": {"N": "${n}"}},
        module_steps={"sources": ["cuda/steps.cu"], "when": "gpu"},
        release={"packages": ["wheel", "sdist", "crate", "julia", "tar"], "url": url.replace("1.2.3", "${version}")},
        release_variants={"gpu": {"set": {"n": 21}}, "cpu": {"set": {"gpu": False}}},
    )
    (project / "noise.bin").write_bytes(random.Random(0).randbytes(10_100_000))
    for option in ("--for=cargo", "--for=python", "--ci=github"):
        project.cudapack("init", option)
    project.edit("build.rs", "fn main() {", 'fn main() {\n    println!("cargo:rustc-env=FACTOR=2");')
    project.write({"src/lib.rs": (project / "src/lib.rs").read_text() + OWN_CODE})
    project.run("actionlint", ".github/workflows/release.yml")

    workflow = yaml.safe_load((project / ".github/workflows/release.yml").read_text())
    last = project.checkout("assemble")
    for job in json.loads(run_job(project, workflow, "plan").removeprefix("jobs=")):
        machine = project.checkout(job["variant"])
        run_job(machine, workflow, "build", VARIANT=job["variant"], TARGET=job["target"])
        for pattern in workflow["jobs"]["build"]["steps"][-1]["with"]["path"].splitlines():
            for path in machine.path.glob(pattern.removeprefix("${{ env.PROJECT }}/")):
                (last / path.relative_to(machine.path)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, last / path.relative_to(machine.path))
        shutil.rmtree(machine.path)
    run_job(last, workflow, "assemble")
    shutil.copytree(last.out / "release", served)
    shutil.rmtree(last.path)
    shutil.rmtree(project.path)

    elsewhere = project.sibling("user")
    tools = elsewhere / "tools"
    tools.mkdir()
    for name in ("uv", "julia"):
        (tools / name).symlink_to(shutil.which(name))
    elsewhere.env |= {"PATH": f"{tools}:{Path(shutil.which('cargo')).parent}:/usr/bin:/bin", "no_proxy": "127.0.0.1"}
    assert not any(shutil.which(name, path=elsewhere.env["PATH"]) for name in ("cudapack", "nvcc"))
    return elsewhere


def python_users(user, served, url):
    assert user.output("sha256sum", "-c", "SHA256SUMS", cwd=served).count("OK") == 9
    for installer in ([sys.executable, "-m", "pip", "--isolated"], ["uv", "--no-cache", "pip"]):
        for variant, answer in (("gpu", "21"), ("cpu", "1")):
            site = user / f"site-{variant}-{len(installer)}"
            user.run(*installer, "install", "--index-url", f"{url}/{variant}", "--target", site, "demo")
            assert user.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=site) == answer
    # The sdist is the one package that needs cudapack.
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--index-url", f"{url}/gpu", "--no-cache-dir"]
    pip += ["--target=built", "demo===1.2.3"]
    assert "install cudapack's wheel" in user.run(*pip, status=1).stderr
    user.run(*pip, env=user.env | {"PATH": f"{Path(CUDAPACK).parent}:{user.env['PATH']}"})
    assert user.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=user / "built") == "1"


def rust_users(user, served):
    crate = user.sibling("published").copy_from(served / "crate")
    crate.run("cargo", "package", "--no-verify")
    archive = crate / "target/package/demo-4.5.6.crate"
    assert archive.stat().st_size < 10 << 20 and 'license = "MIT"' in (crate / "Cargo.toml").read_text()
    user.run("tar", "xf", archive)
    user.write(
        {
            "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\ndemo = { path = "demo-4.5.6" }',
            "src/main.rs": 'fn main() { println!("{}", demo::twice()); }',
        }
    )

    def cargo(*arguments, status=0, **variables):
        return user.run("cargo", *arguments, env=user.env | variables, status=status)

    assert cargo("run", DEMO_VARIANT="cpu").stdout == "2\n"
    assert "set DEMO_ARCHIVES" in cargo("run", status=101).stderr
    assert cargo("run", CARGO_NET_OFFLINE="false").stdout == "42\n"
    assert cargo("run", DEMO_ARCHIVES=str(served)).stdout == "42\n"
    user.write({"forged/demo-1.2.3-gpu-crate-x86_64.tar.gz": "other"})
    assert "is not the file that was released" in cargo("run", status=101, DEMO_ARCHIVES=str(user / "forged")).stderr
    assert "without the feature fp8" in cargo("run", "--features=demo/fp8", status=101).stderr
    cargo("doc", DOCS_RS="1")
    assert (user / "target/doc/demo/steps/static.FATBIN.html").exists()


def julia_users(user, served):
    for variant, answer in (("", "1"), ("gpu", "21")):
        depot = user / f"depot-{variant}"
        shutil.copytree(Path(user.env["JULIA_DEPOT_PATH"].split(":")[0], "registries"), depot / "registries")
        variables = {"JULIA_DEPOT_PATH": f"{depot}:", "DEMO_VARIANT": variant, "JULIA_PKG_SERVER": ""}
        code = f'using Pkg; Pkg.develop(path="{served}/Demo"); Pkg.instantiate(); using Demo; print(Demo.answer())'
        assert user.output("julia", "--startup-file=no", "-O0", "-e", code, env=user.env | variables) == answer
        assert len(list((depot / "artifacts").iterdir())) == 1

    shutil.copytree(served / "Demo", user / "packages/Demo")
    image = """
        Base.reinit_stdio()
        @eval Sys BINDIR = ccall(:jl_get_julia_bindir, Any, ())::String
        @eval Sys STDLIB = abspath(BINDIR, "../share/julia/stdlib", "v$(VERSION.major).$(VERSION.minor)")
        push!(LOAD_PATH, abspath("packages"), "@stdlib"); Base.init_depot_path()
        import Demo
        empty!(LOAD_PATH); empty!(DEPOT_PATH)"""
    user.write({"image.jl": image}).env |= variables
    base = user.julia("print(unsafe_string(Base.JLOptions().image_file))")
    user.run("julia", "--startup-file=no", "--pkgimages=no", "--output-ji", "image.ji", "-J", base, "image.jl")
    shutil.rmtree(user / "packages")
    user.env["JULIA_DEPOT_PATH"] = str(depot.rename(user / "moved"))
    code = 'print(only(m for (k, m) in Base.loaded_modules if k.name == "Demo").answer())'
    assert user.julia(code, "-J", "image.ji", "--compile=min") == "21"


def test_each_language_uses_the_release(user, server):
    """They are one test, so that no second worker makes the release again."""
    python_users(user, *server)
    rust_users(user, server[0])
    julia_users(user, server[0])


def test_cross_built_packages_are_read(project):
    project.with_platform("--target", ARM)
    release = {"packages": ["wheel", "crate"], "targets": ["x86_64-linux-gnu", ARM]}
    project.tables(FILES, library_demo={"sources": ["cuda/k.cu"]}, release=release).cudapack("release")
    folder = project.out / "release"
    assert sorted(path.stem[-6:] for path in folder.glob("*.whl")) == ["arch64", "x86_64"]
    assert sorted(path.name for path in folder.glob("crate/prebuilt/*")) == ["aarch64", "x86_64"]


def test_folder_beside_a_crate_is_explained(project):
    project.library(
        {"a.c": '#include "n.h"', "../common/n.h": "int answer(void) { return 1; }"}, include_dirs=["../common"]
    )
    project.cudapack("init", "--for", "cargo")
    assert "`cargo package` left it out" in project.run("cargo", "package", status=101).stderr


def test_crate_in_a_workspace_keeps_its_scripts_and_no_untracked_file(project):
    files = {
        "a.c": "int answer(void) { return 1; }",
        "gen.sh": "#!/bin/sh\n",
        "Cargo.toml": '[workspace]\npackage.version = "3.0.0"\n[package]\nname = "demo"\nversion.workspace = true\nedition = "2021"',
    }
    project.tables(files, library_demo={"sources": ["a.c"]}, release={"packages": ["crate"]})
    project.cudapack("init", "--for", "cargo")
    project.edit("build.rs", "fn main() {", 'fn main() { std::process::Command::new("./gen.sh").status().unwrap();')
    project.run("sh", "-c", "git init -q && git add . && echo secret >deploy.pem")
    assert "git does not track: deploy.pem" in project.cudapack("release").stderr
    crate = project.out / "release/crate"
    published = project.output("cargo", "package", "--list", cwd=crate).split()
    assert "gen.sh" in published and "deploy.pem" not in published
    project.run("cargo", "package", cwd=crate)
    assert (crate / "target/package/demo-3.0.0.crate").exists()


def test_julia_package_takes_the_newest_variant_that_the_driver_runs(project):
    project.env["CUDAPACK_HOME"] = str(TOOLS / "matrix")
    project.tables(
        {"a.c": "int answer(void) { return 1; }", "k.cu": "__global__ void idle() {}"},
        options={"gpu": True},
        library_demo={"sources": ["a.c", {"files": "k.cu", "when": "gpu"}]},
        release={"packages": ["julia"], "url": "https://example.org/demo"},
        release_variants={"cpu": {"set": {"gpu": False}}, "old": {"cuda": "12.4"}, "new": {"cuda": "13.0"}},
    ).cudapack("release")
    project.write({"driver.c": "int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }"})
    for driver, variant in ((13020, "new"), (12080, "old"), (12000, "old"), (11080, "cpu")):
        project.run("gcc", "-shared", "-fPIC", f"-DVERSION={driver}", "driver.c", "-o", "libcuda.so.1")
        script = project.out / "release/Demo/.pkg/select_artifacts.jl"
        chosen = project.output(
            "julia", "--startup-file=no", script, env=project.env | {"LD_LIBRARY_PATH": project.path}
        )
        assert f'variant = "{variant}"' in chosen
