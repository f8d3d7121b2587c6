"""cudapack's own packages, used where the checkout cannot be seen."""

import sys
from pathlib import Path

import pytest
from support import CUDAPACK, NVCC, ROOT

pytestmark = pytest.mark.full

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
        "wheel": f"{sys.executable} -m pip install --no-index --no-deps --prefix . {packages}/*.whl",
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
    project.copy_from("examples/mixed").env |= {"PATH": "/usr/bin:/bin", "CUDAPACK_NVCC": NVCC, "CUDAPACK_ARCHS": "80"}
    # The index is asked only for what cudapack's wheel needs.
    (wheel,) = packages.glob("*.whl")
    project.edit("pyproject.toml", '["cudapack"]', f'["cudapack @ {wheel.as_uri()}"]')
    project.run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", ".")
    printed = project.output(sys.executable, "site/bin/smooth", "1", env=project.env | {"PYTHONPATH": "site"})
    assert printed.startswith("no GPU: cudaError")
