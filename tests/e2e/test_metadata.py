"""A wheel's metadata agrees with all that an installer can learn before the build."""

import email
import json
import sys
import tarfile
import zipfile
from importlib import resources

import pytest
from test_extensions import PLAIN

HEAD = '[build-system]\nrequires = ["cudapack"]\nbuild-backend = "cudapack.backend"\n[project]\nname = "demo"\n'
FIXED = HEAD + 'version = "1"\ndependencies = ["numpy"]\n'
DYNAMIC = HEAD + 'version = "1"\ndynamic = ["dependencies"]\n[tool.cudapack]\ndependencies = ["numpy"]\n'
FROM_INIT = HEAD + 'dynamic = ["version", "dependencies"]\n'
SOURCE = "#include <nvrtc.h>\nint answer(void) { int a, b; nvrtcVersion(&a, &b); return a; }"


@pytest.fixture
def project(project):
    project.env |= {"PYTHONPATH": project.cudapack("python-path").stdout.strip(), "CUDAPACK_PYTHON": sys.executable}
    return project


def call_backend(project, call, **options):
    return project.run(sys.executable, "-c", f"from cudapack.backend import *; print({call})", **options)


def metadata_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA"))).decode()


def requirements_in(text):
    return email.message_from_string(text).get_all("Requires-Dist", [])


@pytest.mark.parametrize(
    ("pyproject", "names"), [(FIXED, ["numpy"]), (DYNAMIC, ["numpy", "nvidi"]), (FROM_INIT, ["nvidi"])]
)
def test_metadata_needs_no_build_and_is_the_wheels(project, pyproject, names):
    project.library({"a.c": SOURCE, "pyproject.toml": pyproject})
    folder = call_backend(project, "prepare_metadata_for_build_wheel('.')").stdout.strip()
    assert not list(project.path.rglob("*.o"))
    promised = (project / folder / "METADATA").read_text()
    assert [requirement[:5] for requirement in requirements_in(promised)] == names
    wheel = call_backend(project, f"build_wheel('.', None, {folder!r})").stdout.strip()
    assert metadata_of(project / wheel) == promised == metadata_of(project.cudapack("package", "wheel").stdout.strip())
    with tarfile.open(project.cudapack("package", "sdist").stdout.strip()) as sdist:
        source = (
            sdist.extractfile(next(name for name in sdist.getnames() if name.endswith("/PKG-INFO"))).read().decode()
        )
    assert requirements_in(source) == ["numpy"] if pyproject == FIXED else "Dynamic: Requires-Dist" in source


def test_what_fixed_dependencies_lack_is_said_and_stops_a_release(project):
    project.tables({"a.c": SOURCE, "pyproject.toml": FIXED}, library_demo={"sources": ["a.c"]})
    message = project.cudapack("package", "wheel", "-q").stderr
    assert "pyproject.toml:4: warning: the wheel needs" in message and "[tool.cudapack]" in message
    assert "pyproject.toml:4: error" in project.cudapack("package", "wheel", "--for-release", status=2).stderr
    project.edit("pyproject.toml", '"numpy"', message.split("needs ")[1].split(", which")[0])
    assert project.cudapack("package", "wheel", "-q").stderr == ""


def test_wheel_that_needs_more_than_was_promised_is_refused(project):
    pasted = "#define CALL(f) nv##rtc##f\n" + SOURCE.replace("nvrtcVersion", "CALL(Version)")
    project.library({"a.c": pasted, "pyproject.toml": FROM_INIT})
    assert "name that library in `links`" in call_backend(project, "build_wheel('.', None, 'x')", status=2).stderr
    project.library({"a.c": pasted}, links=["nvrtc"])
    assert "nvrtc" in metadata_of(project / call_backend(project, "build_wheel('.', None, 'x')").stdout.strip())


@pytest.mark.parametrize(
    ("version", "linkage", "required"),
    [
        ("2.11.0a0+abc", 'extern "C"', "frame>=2.11.0a0"),
        ("2.12.0.dev20260101+cu130", "", "frame>=2.12.0.dev20260101,==2.12.*"),
        ("2.11.1+cuba", "", "frame==2.11.*"),
    ],
)
def test_wheel_accepts_the_framework_that_it_was_built_against(project, version, linkage, required):
    site = "env/site-packages"
    files = {
        f"{site}/frame/__init__.py": "",
        f"{site}/frame/include/frame.h": f"{linkage} int frame();",
        f"{site}/frame/lib/frame.cpp": f"{linkage} int frame() {{ return 1; }}",
        f"{site}/frame-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: frame\nVersion: {version}\n",
        "m.cpp": "#include <frame.h>\n" + PLAIN + "int answer() { return frame(); }",
    }
    extension = {"sources": ["m.cpp"], "deps": ["frame"]}
    project.tables(files, dependencies={"frame": {"python": "frame"}}, extension__native=extension)
    project.run("g++", "-shared", "-fPIC", "frame.cpp", "-o", "libframe.so", cwd=project / site / "frame/lib")
    project.env["PYTHONPATH"] = str(project / site)
    wheel = project.cudapack("package", "wheel").stdout.strip()
    assert requirements_in(metadata_of(wheel)) == [required]
    project.run(sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", wheel)


def test_tags_agree_with_auditwheels_policies(project):
    policies = json.loads(resources.files("auditwheel.policy").joinpath("manylinux-policy.json").read_text())
    first = {}
    for policy in sorted(policies, key=lambda policy: -policy["priority"]):
        for family, versions in policy["symbol_versions"].get("x86_64", {}).items():
            for version in versions:
                first.setdefault(f"{family}_{version}", max(17, int(policy["name"].split("_")[2])))
    for version in ("ZLIB_1.2.12", "GLIBC_2.38", "GLIBC_2.40", "CXXABI_1.3.15", "GCC_14.0.0", "GLIBCXX_3.4.33"):
        files = {
            "a.c": "int v(void); int answer(void) { return v(); }",
            "lib/v.c": "int v(void) { return 1; }",
            "lib/v.map": f"{version} {{ v; }};",
        }
        project.library(files, sources=["a.c"], links=["v"], link_dirs=["lib"])
        project.run("gcc", "-shared", "-fPIC", "lib/v.c", "-Wl,--version-script=lib/v.map", "-o", "lib/libv.so")
        assert f"manylinux_2_{first[version]}_" in project.cudapack("package", "wheel").stdout, version


@pytest.mark.full
@pytest.mark.parametrize("has_own_code", [False, True])
def test_wheel_works_in_a_frozen_program(project, has_own_code):
    files = {"a.c": "int answer(void) { return 7; }", "k.cu": "__global__ void step() {}"}
    if has_own_code:
        files |= {"demo/__init__.py": "from .demo import answer", "pyproject.toml": DYNAMIC}
    project.tables(files, library_demo={"sources": ["a.c"]}, module_steps={"sources": ["k.cu"]})
    app = project.sibling("app").write(
        {"main.py": "import demo.steps; print(demo.answer(), callable(demo.steps.step))"}
    )
    zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()).extractall(app / "site")
    app.env |= {"PYTHONPATH": str(app / "site"), "PYINSTALLER_CONFIG_DIR": str(app / "config")}
    app.run(sys.executable, "-m", "PyInstaller", "--exclude-module=numpy", "main.py")
    app.run("rm", "-r", "site", project.path)
    assert app.output("dist/main/main") == "7 True"
