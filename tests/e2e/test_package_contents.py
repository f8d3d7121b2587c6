"""A package has the project's own code, metadata and licence, or is refused."""

import sys
import tarfile
import zipfile

import pytest

SOURCE = {"src/a.c": "int answer(void) { return 21; }"}
DESCRIBED = {"name": "demo", "description": "Fast", "license": "MIT"}


def packaged(project, kind):
    return project / project.cudapack("package", kind).stdout.strip()


def names_in(path):
    if path.is_dir():
        return [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
    with zipfile.ZipFile(path) if path.suffix == ".whl" else tarfile.open(path) as archive:
        return archive.namelist() if path.suffix == ".whl" else archive.getnames()


@pytest.mark.parametrize("kind", ["wheel", "mixed wheel", "crate", "julia", "tar"])
def test_binary_package_has_the_licence_and_no_code_of_that_name(project, kind):
    others = ["license_key.py", "license_key.txt", "LICENSE.key", "license_check/private.pem", "licenses/signing.pem"]
    project.library(SOURCE | dict.fromkeys(["LICENSE.MIT", *others], "Text."), sources=["src/a.c"])
    if kind == "mixed wheel":
        project.write({"demo/__init__.py": ""}).cudapack("init", "--for", "python")
        kind = "wheel"
    licences = [name.split("/")[-1] for name in names_in(packaged(project, kind)) if "license" in name.lower()]
    assert licences == ["LICENSE.MIT"]


@pytest.mark.parametrize("settings", [{}, {"pyproject.toml": "[tool.ruff]\nline-length = 100"}], ids=["none", "ruff"])
def test_sdist_installs_without_init(project, settings):
    project.library(SOURCE | settings, sources=["src/a.c"])
    project.run(sys.executable, "-m", "pip", "install", "--no-index", "--target=../site", packaged(project, "sdist"))
    assert project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=project / "../site") == "21"


def test_new_backend_of_an_sdist_keeps_the_projects_requirements(project):
    project.library(SOURCE | {"pyproject.toml": '[tool.cudapack]\ndependencies = ["numpy"]'}, sources=["src/a.c"])
    project.run(sys.executable, "-m", "pip", "install", "--no-deps", "--target=../site", packaged(project, "sdist"))
    assert "Requires-Dist: numpy" in (project / "../site/demo-0.1.0.dist-info/METADATA").read_text()


def test_sdist_has_the_folders_that_options_name_and_no_others(project):
    headers = dict.fromkeys(["vendor/x/include/a.h", "vendor/y/include/b.h", "own/c.h", "private/d.h"], "")
    project.tables(
        SOURCE | headers,
        options={"vendor": "vendor/x", "more": "own", "sdk": {"env": "SDK"}},
        library_demo={"sources": ["src/a.c"], "include-dirs": ["${vendor}/include", "${more}", "${sdk}"]},
        release={"packages": ["sdist"]},
        release_variants={"y": {"set": {"vendor": "vendor/y"}}},
    )
    project.env["SDK"] = "/usr/include"
    found = [name[-3:] for name in names_in(packaged(project, "sdist")) if name.endswith(".h")]
    assert sorted(found) == ["a.h", "b.h", "c.h"]


def test_wheel_never_passes_for_another_backends_project(project):
    settings = '[project]\nname = "demo"\nversion = "3.0"\ndependencies = ["numpy"]'
    project.library(SOURCE | {"pyproject.toml": settings}, sources=["src/a.c"])
    assert "init --for python" in project.cudapack("package", "wheel", status=2).stderr


def test_own_python_code_is_packaged_or_named(project):
    project.library(SOURCE | {"src/demo.py": ""}, sources=["src/a.c"]).cudapack("init", "--for", "python")
    assert "move it to src/demo/__init__.py" in project.cudapack("package", "wheel", status=2).stderr
    (project / "src/demo.py").unlink()
    assert "demo/ops/__init__.py" in names_in(packaged(project.write({"src/demo/ops/__init__.py": ""}), "wheel"))


def test_manifests_description_survives_more_metadata(project):
    project.tables(SOURCE | {"README.md": "More."}, package=DESCRIBED, library_demo={"sources": ["src/a.c"]})
    project.cudapack("init", "--for", "python")
    project.edit("pyproject.toml", "[project]\n", '[project]\nreadme = "README.md"\n')
    with zipfile.ZipFile(packaged(project, "wheel")) as wheel:
        metadata = wheel.read("demo-0.1.0.dist-info/METADATA").decode()
    assert "Summary: Fast" in metadata and "License: MIT" in metadata and "More." in metadata
    project.cudapack("init", "--for", "cargo")
    assert 'description = "Fast"\nlicense = "MIT"' in (project / "Cargo.toml").read_text()


@pytest.mark.full
def test_julia_package_has_its_own_code_and_no_cuda_source(project):
    project.tables(
        SOURCE | {"src/b.c": "int other(void) { return 1; }", "src/more.jl": "twice() = 2 * answer() + Extra.other()"},
        library_demo={"sources": ["src/a.c"]},
        library_extra={"sources": ["src/b.c"]},
        release={"packages": ["julia"], "url": "https://example.org"},
    ).cudapack("init", "--for", "julia")
    project.edit("src/Demo.jl", "\nend\n\nend", '\nend\ninclude("more.jl")\n@assert twice() == 43\nend')
    project.write({"src/a.c.in": "", "src/a.c~": ""}).edit("Project.toml", '"0.1.0"', '"4.0.0"')
    # The release's check loads the package, and so runs the assertion.
    assert "not loaded" not in project.cudapack("release").stderr
    for package in (project.out / "release/Demo", packaged(project, "julia")):
        assert 'version = "4.0.0"' in (package / "Project.toml").read_text()
        assert "src/more.jl" in names_in(package) and not any(name.startswith("src/a.c") for name in names_in(package))
    assert project.julia(f'push!(LOAD_PATH, "{package.parent}"); import Demo; print(Demo.twice())') == "43"

    assert "Artifacts.toml" in names_in(packaged(project.write({"Artifacts.toml": ""}), "julia"))
    assert "cannot add its artifact" in project.cudapack("release", status=1).stderr

    project.edit("src/Demo.jl", "dirname(@__DIR__)", '@__DIR__, ".."')
    assert "cannot tell where this file loads" in project.cudapack("package", "julia", status=2).stderr


@pytest.mark.full
def test_julia_package_loads_without_its_main_target(project):
    project.tables(
        SOURCE | {"src/b.c": "int other(void) { return 1; }"},
        options={"gpu": False},
        library_demo={"sources": ["src/a.c"], "when": "gpu"},
        library_extra={"sources": ["src/b.c"]},
    ).cudapack("init", "--for", "julia")
    project.build()
    assert project.julia('include("src/Demo.jl"); print(Demo.Extra.other())') == "1"


@pytest.mark.full
def test_julia_package_may_define_the_names_that_its_loader_uses(project):
    names = ["joinpath", "endswith", "identity", "unwrap", "file", "BINDINGS"]
    project.tables(
        {"src/a.c": "".join(f"int {name}(void) {{ return 1; }}" for name in names), "src/b.c": "void other(void) {}"},
        library_demo={"sources": ["src/a.c"]},
        library_extra={"sources": ["src/b.c"]},
    )
    calls = " + ".join(f"Demo.{name}()" for name in names)
    assert project.julia(f'push!(LOAD_PATH, "{packaged(project, "julia").parent}"); import Demo; print({calls})') == "6"
