"""`cudapack release`: which builds it makes, what it refuses, and what it leaves after a failure."""

import json
import os
import shutil
import sys
import zipfile

import pytest
from support import CUDAPACK, KERNEL, TOOLS, manifest
from test_extensions import PLAIN

SOURCE = "int answer(void) { return TILE; }"
VARIANTS = {"small": {"set": {"tile": 16}}, "Very-large": {"set": {"tile": 64}}}
THIS_PYTHON = f"3.{sys.version_info.minor}"


def tiled(project, variants=VARIANTS, **release):
    return project.tables(
        {"a.c": SOURCE},
        options={"tile": 32},
        library_demo={"sources": ["a.c"], "defines": {"TILE": "${tile}"}},
        release={"packages": ["wheel"]} | release,
        **({"release_variants": variants} if variants else {}),
    )


def released(project):
    return sorted(path.name.split("-manylinux")[0] for path in (project.out / "release").rglob("*.whl"))


def answer_from(project, variant, python=sys.executable, call="demo.answer()"):
    site = project / f"../site-{len(list(project.path.parent.iterdir()))}"
    index = (project.out / "release" / variant).as_uri()
    project.run(
        "uv", "pip", "install", "--no-cache", "--python", python, "--index-url", index, "--target", site, "demo"
    )
    return project.output(python, "-c", f"import demo; print({call})", cwd=site)


def listed(project, *arguments):
    answer = json.loads(project.cudapack("release", "--list", "--message-format", "json", *arguments).stdout)
    return [(build["variant"], build["package"], build["python"]) for build in answer["builds"]]


def test_each_variant_has_one_wheel_and_an_index(project):
    tiled(project, python=["3.10", "3.12"]).cudapack("release")
    assert released(project) == ["demo-0.1.0+small-py3-none", "demo-0.1.0+very.large-py3-none"]
    assert (answer_from(project, "small"), answer_from(project, "Very-large")) == ("16", "64")
    assert project.output("sha256sum", "-c", "SHA256SUMS", cwd=project.out / "release").count("OK") == 2
    tiled(project, None).cudapack("release")
    assert released(project) == ["demo-0.1.0-py3-none"] and answer_from(project, ".") == "32"
    project.cudapack("clean")
    assert not project.out.exists()


def test_failed_variant_is_named_and_takes_only_its_own_files_away(project):
    tiled(project).cudapack("release")
    project.write({"a.c": '_Static_assert(TILE > 16, "");\nint answer(void) { return TILE + 1; }'})
    assert "the release lacks the small wheel" in project.cudapack("release", status=1).stderr
    assert released(project) == ["demo-0.1.0+very.large-py3-none"] and answer_from(project, "Very-large") == "65"
    assert "lacks the small wheel" in project.cudapack("release", "--assemble", status=1).stderr
    project.write({"a.c": SOURCE}).cudapack("release", "--only", "small")
    assert released(project) == ["demo-0.1.0+small-py3-none"]  # the other was built from other sources
    project.cudapack("release", "--only", "Very-large")
    project.cudapack("release", "--assemble")
    assert len(released(project)) == (project.out / "release/SHA256SUMS").read_text().count("\n") == 2


@pytest.mark.parametrize(
    ("defines", "pythons"), [({}, ["3.9", "3.12", "3.14t"]), ({"Py_LIMITED_API": "0x03090000"}, ["3.9", "3.14t"])]
)
def test_only_what_differs_is_built(project, defines, pythons):
    project.tables(
        {"a.c": SOURCE, "m.cpp": PLAIN},
        library_demo={"sources": ["a.c"]},
        extension__native={"sources": ["m.cpp"], "defines": defines},
        release={"packages": ["wheel", "tar"], "python": ["3.14t", "3.12", "3.9"]},
        release_variants={"new": {"requires": ["numpy>=2"]}, "also": {"requires": ["numpy<2"]}},
    )
    wheels = {variant: [(variant, "wheel", python) for python in pythons] for variant in ("new", "also")}
    assert listed(project) == [*wheels["new"], ("new", "tar", ""), *wheels["also"]]
    assert listed(project, "--only", "also") == wheels["also"]


@pytest.mark.full
def test_extension_for_two_pythons_compiles_its_device_code_once(project):
    files = {
        "m.cpp": PLAIN,
        "k.cu": KERNEL,
        "cpu.cpp": "int answer() { return 1; }",
        "demo/__init__.py": '__version__ = "2.0rc1"\nfrom ._native import answer',
    }
    sources = ["m.cpp", {"files": "k.cu", "when": "gpu"}, {"files": "cpu.cpp", "when": "!gpu"}]
    project.own_cache().tables(
        files,
        options={"gpu": True},
        extension__native={"sources": sources},
        release={"packages": ["wheel", "sdist"], "python": [THIS_PYTHON, "3.9"]},
        release_variants={"gpu": {"archs": ["sm_90"]}, "cpu": {"set": {"gpu": False}}},
    ).cudapack("init", "--for", "python")
    project.env["PATH"] += f":{TOOLS}/python-oldest/bin"
    log = project.cudapack("release", "--verbose").stderr
    assert log.count("/cicc ") == 1
    assert len(released(project)) == 4 and "demo-2.0rc1+cpu-cp39-cp39" in released(project)
    for python in (sys.executable, TOOLS / "python-oldest/bin/python"):
        assert (answer_from(project, "gpu", python), answer_from(project, "cpu", python)) == ("42", "1")
    assert "demo-2.0rc1.tar.gz" in (project.out / "release/cpu/demo/index.html").read_text()


@pytest.mark.parametrize(
    ("own_file", "words"),
    [("raise ImportError('broken')", "does not load in a clean place"), (None, "which the wheel's tag")],
)
def test_wheel_that_fails_its_check_is_not_written(project, own_file, words):
    tiled(project, None).write({"demo/__init__.py": own_file or ""}).cudapack("init", "--for", "python")
    if not own_file:
        project.write({"v.c": "int v(void) { return 1; }", "w.c": "int v(void); int w(void) { return v(); }"})
        project.write({"v.map": "GLIBC_2.41 { v; };"})
        project.run("gcc", "-shared", "-fPIC", "v.c", "-Wl,--version-script=v.map", "-o", "libv.so")
        project.run("gcc", "-shared", "-fPIC", "w.c", "-L.", "-lv", "-o", "demo/libw.so")
    assert words in project.cudapack("release", status=1).stderr and released(project) == []


@pytest.mark.parametrize("packages", [["wheel", "sdist"], ["sdist"]])
def test_sdist_that_does_not_build_is_not_written(project, packages):
    generator = {"command": ["sh", "-c", 'cat hidden* >"$0/g.h"', "${out}"], "outputs": ["g.h"]}
    files = {"a.c": '#include "g.h"\nint answer(void) { return N; }', "hidden.txt": "#define N 1"}
    release = {"packages": packages}
    project.tables(files, generate=[generator], library_demo={"sources": ["a.c"]}, release=release)
    assert "it builds here, and not from the sdist" in project.cudapack("release", status=1).stderr
    assert not list(project.out.glob("release/*.tar.gz"))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('packages = ["whel"]', 2, "did you mean `wheel`"),
        ('packages = ["julia"]', 2, "has no `url`"),
        ('packages = ["wheel"]\npython = [3.10]', 3, "in quotes"),
        ('packages = ["wheel"]\npython = ["3.8"]', 3, '"3.9" or a later one'),
        ('packages = ["wheel"]\ntargets = ["x86_64-windows"]', 3, "aarch64-linux-gnu"),
        ('packages = ["wheel"]\nurl = "https://me:secret@example.org"', 3, "would publish"),
        ('packages = ["wheel"]\nurl = "https://example.org/${tag}"', 3, "only ${version}"),
        ('packages = ["wheel"]\nvariants = { "cu 12" = {} }', 3, "cannot name a variant"),
        ('packages = ["wheel"]\nvariants = { a-b = {}, A_b = {} }', 3, "for one name"),
        ('packages = ["wheel"]\nvariants = { a = { cuda = 12.8 } }', 3, "in quotes"),
        ('packages = ["wheel"]\nvariants = { a = { cuda = ">=12" } }', 3, "two numbers"),
        ('packages = ["wheel"]\nvariants = { a = { require = [] } }', 3, "did you mean `requires`"),
        ('packages = ["wheel"]\nvariants = { a = { requires = ["-e ."] } }', 3, "is not a requirement"),
        ('packages = ["wheel"]\n[release.variants]\na = {}\nb = { set = { til = 1 } }', 5, "did you mean `tile`"),
    ],
)
def test_mistake_gets_its_line_before_anything_is_built(project, text, line, words):
    rest = manifest(options={"tile": 1}, library_demo={"sources": ["a.c"]})
    message = (
        project.write({"a.c": SOURCE, "cudapack.toml": f"[release]\n{text}\n{rest}"})
        .cudapack("release", status=2)
        .stderr
    )
    assert f"cudapack.toml:{line}: error" in message and words in message and "secret" not in message
    assert not os.path.exists(project.out)


@pytest.mark.full
def test_package_that_imports_what_it_does_not_require_is_told_where_to_list_it(project):
    files = {"a.c": "int answer(void) { return 1; }", "demo/__init__.py": "import numpy"}
    project.tables(files, library_kernels={"sources": ["a.c"]}, release={"packages": ["wheel"]})
    project.cudapack("init", "--for", "python")
    error = project.cudapack("release", status=1).stderr
    assert "if `numpy` is from another package, list that in `dependencies`" in error and "other packages" not in error


def index_with_headers(folder, value):
    """An index whose one package, `tiles`, has a header that defines TILE."""
    (folder / "tiles").mkdir(parents=True)
    name = "tiles-1-py3-none-any.whl"
    with zipfile.ZipFile(folder / "tiles" / name, "w") as wheel:
        wheel.writestr("tiles/__init__.py", "")
        wheel.writestr("tiles/include/tiles.h", f"#define TILE {value}\n")
        wheel.writestr("tiles-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiles\nVersion: 1\n")
        wheel.writestr("tiles-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiles-1.dist-info/RECORD", "")
    (folder / "tiles/index.html").write_text(f'<a href="{name}">{name}</a>')
    return folder.as_uri()


@pytest.mark.full
def test_each_variant_builds_against_its_own_index_with_the_uv_that_cudapack_installs(project):
    variants = {
        f"t{value}": {"requires": ["tiles"], "index": index_with_headers(project / f"../index-{value}", value)}
        for value in (16, 64)
    }
    project.tables(
        {"a.c": "#include <tiles.h>\n" + SOURCE},
        dependencies={"tiles": {"python": "tiles"}},
        library_demo={"sources": ["a.c"], "deps": ["tiles"]},
        release={"packages": ["wheel"]},
        release_variants=variants,
    )
    project.run(sys.executable, "-m", "venv", "../plain")
    without_uv = {"PATH": f"{project / '../plain/bin'}:/usr/bin:/bin", "CUDAPACK_HOME": str(project / "../home")}
    assert "installing uv into" in project.run(CUDAPACK, "release", env=project.env | without_uv).stderr
    assert (answer_from(project, "t16"), answer_from(project, "t64")) == ("16", "64")


def test_builds_from_another_machine_are_withdrawn_like_its_own(project):
    other = tiled(project).checkout("other")
    other.cudapack("release", "--only", "small")
    project.cudapack("release", "--only", "Very-large")
    shutil.copytree(other.out / "release/small", project.out / "release/small", ignore=shutil.ignore_patterns("*.html"))
    project.cudapack("release", "--assemble")
    # This edit leaves the wheels' bytes as they were, and they are copied in again.
    project.write({"a.c": SOURCE + "\n// More."})
    for wheel in list(project.out.glob("release/*/*.whl")):
        wheel.write_bytes(wheel.read_bytes())
    project.cudapack("release", "--assemble")
    project.edit("cudapack.toml", "[package]\n", '[package]\nversion = "2.0.0"\n')
    project.cudapack("release", "--only", "Very-large")
    assert released(project) == ["demo-2.0.0+very.large-py3-none"]
    shutil.copytree(other.out / "release/small", project.out / "release/small", dirs_exist_ok=True)
    assert "are not of one version" in project.cudapack("release", "--assemble", status=1).stderr


@pytest.mark.full
@pytest.mark.parametrize("edited", ["vendor/tiles/include/t.h", "src/helpers/__init__.py", "LICENSE"])
def test_any_file_of_a_wheel_outdates_the_other_variants(project, edited):
    files = {"a.c": "#include <t.h>\n" + SOURCE, "vendor/tiles/include/t.h": "#define TILE 1", "LICENSE": "Use it."}
    project.tables(
        files | {"src/demo/__init__.py": "", "src/helpers/__init__.py": ""},
        options={"tiles": "vendor/tiles"},
        library_kernels={"sources": ["a.c"], "include-dirs": ["${tiles}/include"]},
        release={"packages": ["wheel"]},
        release_variants={"a": {}, "b": {}},
    ).cudapack("init", "--for", "python")
    with (project / "pyproject.toml").open("a") as settings:
        settings.write('[tool.hatch.build.targets.wheel]\npackages = ["src/demo", "src/helpers"]\n')
    project.cudapack("release")
    project.write({edited: (project / edited).read_text() + "\n\n"}).cudapack("release", "--only", "a")
    assert released(project) == ["demo-0.1.0+a-py3-none"]


@pytest.mark.full
def test_wheel_is_checked_with_a_python_that_the_project_allows(project):
    tiled(project, None).cudapack("init", "--for", "python")
    project.edit("pyproject.toml", ">=3.9", "<3.10")
    project.env["PATH"] += f":{TOOLS}/python-oldest/bin"
    project.cudapack("release")
    assert released(project) == ["demo-0.1.0-py3-none"]


@pytest.mark.full
def test_crate_has_its_default_features_and_a_variant_without_libraries(project):
    project.tables(
        {"a.c": "int answer(void) { return 7; }"},
        options={"gpu": False},
        library_demo={"sources": ["a.c"], "when": "gpu"},
        release={"packages": ["crate"]},
        release_variants={"full": {}, "No_gpu": {"set": {"gpu": False}}},
    ).cudapack("init", "--for", "cargo")
    with (project / "Cargo.toml").open("a") as settings:
        settings.write('[features]\ndefault = ["gpu"]\ngpu = []\n')
    project.cudapack("release")
    app = '[package]\nname = "app"\nedition = "2021"\n[dependencies.demo]\ndefault-features = false\npath = "{}"'
    user = project.sibling("user").write({"Cargo.toml": app.format(project.out / "release/crate")})
    user.write({"src/main.rs": "extern crate demo as _;\nfn main() {}"})
    user.run("cargo", "run", env=user.env | {"DEMO_VARIANT": "No_gpu"})
    user.write({"src/main.rs": 'fn main() { print!("{}", demo::demo::answer().unwrap()); }'})
    assert user.output("cargo", "run") == "7"
