"""What an installer has put in place never goes stale, and keeps its settings."""

import shutil
import sys
import zipfile

import pytest
from support import TOOLS
from test_extensions import PLAIN


@pytest.fixture
def installed(project):
    """Installs as `pip install -e` would, for a Python of its own. The function that it returns asks that install."""
    project.tables(
        {"a.c": "int n(void) { return N; }", "m.cpp": PLAIN + "int answer() { return 1; }"},
        options={"n": {"env": "DEMO_N", "default": 1}},
        library_core={"sources": ["a.c"], "defines": {"N": "${n}"}},
        extension__native={"sources": ["m.cpp"]},
    )

    def install(python, *arguments, **variables):
        environment = project.env | variables | {"CUDAPACK_PYTHON": str(python)}
        wheel = project.cudapack("package", "wheel", "--editable", *arguments, env=environment).stdout.strip()
        site = project.path.parent / f"site-{len(list(project.path.parent.glob('site-*')))}"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        code = f"import site; site.addsitedir({str(site)!r}); from demo import _native, core; print(core.n(), _native.answer())"
        return lambda **options: project.run(python, "-IBc", code, **options)

    return install


@pytest.mark.parametrize(("arguments", "variables"), [(["--set=n=5"], {}), ([], {"DEMO_N": "5"})])
def test_editable_keeps_its_options_and_its_profile(project, installed, arguments, variables):
    ask = installed(sys.executable, "--profile=debug", *arguments, **variables)
    project.edit("m.cpp", "return 1; }", "return 2; }")
    assert "the debug profile" in project.cudapack("build").stderr
    assert ask().stdout == "5 2\n"
    assert ".debug_info" in project.output("readelf", "-S", project.out / "lib/libcore.so")
    project.build("--set", "n=6")
    assert ask().stdout == "6 2\n"
    project.build()

    # A package has the settings that it is given, and leaves the install alone.
    with zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()) as wheel:
        wheel.extractall(project / "../packaged")
    assert (
        project.output(sys.executable, "-c", "import demo.core; print(demo.core.n())", cwd=project / "../packaged")
        == "1"
    )
    assert ask().stdout == "5 2\n"

    shutil.rmtree(project.out)
    project.build()
    assert "install it again" in ask(status=1).stderr


@pytest.mark.full
def test_editables_for_two_pythons_both_follow_a_build(project, installed):
    older, newer = installed(TOOLS / "python-oldest/bin/python", "--set=n=3"), installed(sys.executable, "--set=n=4")
    project.edit("m.cpp", "return 1; }", "return 2; }")
    project.build()
    assert (older().stdout, newer().stdout) == ("3 2\n", "4 2\n")


@pytest.mark.parametrize("editable", [[], ["--no-editable"]])
def test_uv_installs_what_init_wrote_and_every_edit(project, editable):
    project.env |= {"UV_CACHE_DIR": str(project / "../uv"), "UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    project.library({"src/a.cu": '#include "n.data"\nint answer() { return N; }', "src/n.data": "#define N 1"})
    project.cudapack("init", "--for", "python")
    code = ("python", "-c", "import demo; print(demo.answer())")
    assert project.output("uv", "run", *editable, *code) == "1"
    assert project.write({"src/n.data": "#define N 2"}).output("uv", "run", *editable, *code) == "2"


def test_uv_rebuilds_a_folder_that_another_project_depends_on(project):
    project.env |= {"UV_CACHE_DIR": str(project / "../uv"), "UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    project.library({"src/deep/a.c": "int answer(void) { return 1; }"}).cudapack("init", "--for", "python")
    table = f'[project]\nname = "user"\nversion = "1"\ndependencies = ["demo @ file://{project.path}"]'
    user = project.sibling("user").write({"pyproject.toml": table})
    code = ("uv", "run", "python", "-c", "import demo; print(demo.answer())")
    assert user.output(*code) == "1"
    project.edit("src/deep/a.c", "1", "2")
    assert user.output(*code) == "2"


def test_load_with_other_options_leaves_an_install_alone(project, installed):
    ask = installed(sys.executable, "--set=n=5")
    project.env["PYTHONPATH"] = project.cudapack("python-path").stdout.strip()
    assert project.python('print(cudapack.load(".", options={"n": 9}).n())', "cudapack") == "9"
    assert ask().stdout == "5 1\n"
