"""Python packages that have code of their own."""

import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from test_extensions import PLAIN

PYPROJECT = """
[build-system]
requires = ["cudapack"]
build-backend = "cudapack.backend"

[project]
name = "My.Demo"
version = "0.5.0.dev0"
readme = "README.md"
license = "MIT"
license-files = ["COPYING"]
dependencies = ["numpy>=1"]
scripts = { demo = "demo:main" }
"""
INIT = "from . import _native, core\ndef main(): print(core.seven(), _native.answer(), 'own')\n"


def mixed(project, parent):
    files = {
        "pyproject.toml": PYPROJECT,
        "README.md": "Read me: é",
        "COPYING": "licence",
        ".gitignore": "*.log",
        ".env": "secret",
        "notes.txt": "secret",
        f"{parent}demo/__init__.py": INIT,
        f"{parent}demo/data/table.json": "{}",
        f"{parent}demo/run.log": "secret",
        "native/m.cpp": PLAIN + "int answer() { return 42; }",
        "native/a.c": "int seven(void) { return N; }",
        "checks/t.c": "int main(void) { return 0; }",
    }
    project.env |= {"PYTHONPATH": project.cudapack("python-path").stdout.strip(), "CUDAPACK_PYTHON": sys.executable}
    return project.tables(
        files,
        options={"n": 7},
        library_core={"sources": ["native/a.c"], "defines": {"N": "${n}"}},
        extension__native={"sources": ["native/m.cpp"]},
        test_t={"sources": ["checks/t.c"]},
    )


def pip_install(project, *arguments):
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir", "--prefix", project / "../prefix"]
    project.run(sys.executable, "-m", "pip", "install", *options, *arguments)
    return next(project.path.parent.glob("prefix/lib/*/site-packages"))


def run_main(project, site):
    return project.output(
        sys.executable, "-Bc", f"import site; site.addsitedir({str(site)!r}); import demo; demo.main()", cwd="/"
    )


@pytest.mark.parametrize("parent", ["", "src/"])
def test_sdist_builds_elsewhere_into_a_whole_package(project, parent):
    mixed(project, parent).run(
        sys.executable, "-m", "build", "--sdist", "--no-isolation", "--skip-dependency-check", "--outdir", ".."
    )
    sdist = project / "../my_demo-0.5.0.dev0.tar.gz"
    with tarfile.open(sdist) as archive:
        assert not [member.name for member in archive if b"secret" in archive.extractfile(member).read()]
    elsewhere = project.sibling("elsewhere")
    shutil.rmtree(project.path)
    site = pip_install(elsewhere, "--config-settings=n=8", sdist.resolve())
    assert run_main(elsewhere, site) == "8 42 own"
    info = site / "my_demo-0.5.0.dev0.dist-info"
    assert "Requires-Dist: numpy>=1" in (info / "METADATA").read_text() and "é" in (info / "METADATA").read_text()
    assert (info / "licenses/COPYING").exists() and (site / "demo/data/table.json").exists()
    assert (site / "../../../bin/demo").exists()


@pytest.mark.parametrize("parent", ["", "python/"])
def test_editable_follows_both_languages(project, parent):
    site = pip_install(mixed(project, parent), "-e", ".")
    assert run_main(project, site) == "7 42 own"
    project.edit(f"{parent}demo/__init__.py", "own", "new")
    project.edit("native/m.cpp", "42", "43")
    project.build("--set", "n=9")
    assert run_main(project, site) == "9 43 new"


def test_version_from_the_package_or_the_manifest(project):
    mixed(project, "").edit("pyproject.toml", 'version = "0.5.0.dev0"', 'dynamic = ["version"]')
    project.write({"demo/__init__.py": '__version__ = "2.0rc1"'})
    assert Path(project.cudapack("package", "wheel").stdout).name.startswith("my_demo-2.0rc1-cp3")
    project.edit("cudapack.toml", 'name = "demo"', 'name = "demo"\nversion = "3.0.1"')
    with zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()) as wheel:
        assert {"demo/__init__.py", "demo/core.py", "my_demo-3.0.1.dist-info/RECORD"} < set(wheel.namelist())


@pytest.mark.parametrize("own", ["metadata", "code"])
def test_what_init_writes_serves_either_half(project, own):
    project.library({"a.c": "int answer(void) { return 1; }"}).cudapack("init", "--for", "python")
    if own == "code":
        project.write({"demo/__init__.py": "from .demo import answer"})
    else:
        project.edit("pyproject.toml", 'name = "demo"', 'name = "other"\nkeywords = ["own"]')
    site = pip_install(project, ".")
    assert project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=site) == "1"


def test_backend_that_the_first_release_wrote(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).copy_from("tests/projects/first-backend")
    project.run(sys.executable, "-m", "pip", "install", "--no-index", "--target", "site", ".")
    assert project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=project / "site") == "1"


def test_mistakes(project):
    mixed(project, "").write({"demo/core.py": ""})
    assert (
        "would take the place of the package's own demo/core" in project.cudapack("package", "wheel", status=2).stderr
    )
    (project / "demo/core.py").unlink()
    (project / "README.md").unlink()
    assert "pyproject.toml: error: Readme file does not exist" in project.cudapack("package", "wheel", status=2).stderr
