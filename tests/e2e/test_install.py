"""cudapack's own packages, used where the checkout cannot be seen."""

import sys
from pathlib import Path

import pytest
from support import CUDAPACK, ROOT

BUILD = Path(CUDAPACK).resolve().parent


@pytest.fixture(scope="module")
def packages(module_project):
    module_project.run("cmake", "--build", BUILD, "--target", "reference")
    module_project.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", module_project.path)
    module_project.run(sys.executable, ROOT / "scripts/wheel_backend.py", BUILD, module_project.path)
    return module_project.path


@pytest.mark.parametrize("way", ["cmake", "deb", "tar", "wheel"])
def test_installed_copy_builds_an_example(project, packages, way):
    prefix = project.sibling("prefix").path
    commands = {
        "cmake": f"cmake --install {BUILD} --prefix .",
        "deb": f"dpkg-deb --extract {packages}/*.deb . && mv usr/* .",
        "tar": f"tar xf {packages}/*.tar.gz --strip-components 1",
        "wheel": f"{sys.executable} -m pip install --no-index --prefix . {packages}/*.whl",
    }
    project.run("sh", "-c", commands[way], cwd=prefix)
    project.copy_from("examples/hello")
    hide = "".join(f"mount -t tmpfs none {ROOT / folder} && " for folder in ("templates", "src", "examples"))
    project.run("unshare", "--map-root-user", "--mount", "sh", "-c", f"{hide}{prefix}/bin/cudapack build --arch sm_80")
    assert project.python("print(vecmath.blocks_for(1000))", "vecmath") == "4"
    assert "\\-\\-dry\\-run" in (prefix / "share/man/man1/cudapack.1").read_text()
    assert (prefix / "share/doc/cudapack/docs/cudapack.schema.json").exists()
    complete = f"source {prefix}/share/bash-completion/completions/cudapack; COMP_WORDS=(cudapack emit ca); COMP_CWORD=2; _cudapack; echo $COMPREPLY"
    assert project.output("bash", "-c", complete) == "cargo"


def test_build_requires_brings_cudapack(project, packages):
    project.library({"a.c": "int answer(void) { return 42; }"}).cudapack("init", "--for", "python")
    project.edit("pyproject.toml", "requires = []", 'requires = ["cudapack"]')
    project.env["PATH"] = "/usr/bin:/bin"
    project.run(sys.executable, "-m", "pip", "install", "--no-index", "--find-links", packages, "--target", "site", ".")
    assert project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=project / "site") == "42"
