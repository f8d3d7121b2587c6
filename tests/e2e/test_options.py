"""Settings by file, and from outside the manifest."""

import json
import random
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support import CUDAPACK, KERNEL, LONG, ROOT, manifest

OPTIONS = {"fast": False, "tile": 8, "label": {"env": "LABEL", "default": "none"}}
SOURCES = {
    "a.c": "#define QUOTE(x) #x\n#define TEXT(x) QUOTE(x)\nint tile(void) { return TILE; }\nconst char* label(void) { return LABEL; }\n"
    + "#ifdef FAST\nint is_fast(void) { return 1; }\n#else\nint is_fast(void) { return 0; }\n#endif",
    "b.c": '#include "config.h"\nint own(void) { return TILE + CONFIG; }',
    "fast.c": "int way(void) { return 1; }",
    "slow.c": "int way(void) { return 2; }",
    "usual/config.h": "#define CONFIG 100",
    "special/config.h": "#define CONFIG 200",
}
LIBRARY = {
    "sources": [
        "*.c",
        {"files": "b.c", "defines": {"TILE": "1${tile}"}, "include-dirs": ["special"], "host-flags": ["-O1"]},
        {"files": "fast.c", "when": "fast"},
        {"files": ["slow.*"], "when": "!fast"},
    ],
    "include_dirs": ["usual"],
    "defines": {"TILE": "${tile}", "FAST": "${fast}", "LABEL": '"${label} ${other} $x"'},
}


@pytest.fixture
def configurable(project):
    return project.write(SOURCES | {"cudapack.toml": manifest(options=OPTIONS, library_demo=LIBRARY)})


def test_options_reach_the_code_and_stay_text(configurable):
    def values(*arguments):
        configurable.build(*arguments)
        return configurable.python("print(demo.tile(), demo.own(), demo.is_fast(), demo.way(), demo.label().decode())")

    assert values() == "8 218 0 2 none ${other} $x"
    assert values("--set", "fast=ON", "--set", "tile=010") == "10 310 1 1 none ${other} $x"
    configurable.env["LABEL"] = "${tile} `id` $(id), a;b"
    assert values() == "8 218 0 2 ${tile} `id` $(id), a;b ${other} $x"
    assert configurable.build() == []
    configurable.env["LABEL"] = "b"
    assert values().endswith(" b ${other} $x") and values("--set", "label=c=d", "--set", "fast").endswith(
        "1 c=d ${other} $x"
    )


@pytest.mark.parametrize(
    ("setting", "words"),
    [("tiel=1", "`tile`"), ("tile=1.5", "whole number"), ("fast=maybe", "true or false"), ("tile", "needs a value")],
)
def test_wrong_setting_is_refused(configurable, setting, words):
    assert words in configurable.error("--set", setting, status=2)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"when": "fast"}, "no `files`"),
        ({"files": "k.cu", "when": "fats"}, "`fast`"),
        ({"files": "k.cu", "when": "tile"}, "true or false"),
        ({"files": "k.cu", "rdc": True}, "cannot differ by file"),
        ({"files": "k.cu", "archs": "newer"}, "no requirement"),
        ({"files": "k.cu", "archs": ["sm_90a"]}, "no source of `demo` can be built for sm_80"),
        ({"files": "k.cu", "host-flags": ["-lz"]}, "cannot differ by file"),
        ({"files": "k.cu", "nvcc-flags": ["-arch=sm_90"]}, "use the key `archs`"),
        ({"files": "none.cu"}, "matches no source"),
    ],
)
def test_wrong_table_is_refused_with_its_line(project, table, words):
    project.write({"k.cu": KERNEL, "cudapack.toml": manifest(options=OPTIONS, library_demo={"sources": [table]})})
    said = project.error(status=2)
    assert words in said and "cudapack.toml:10" in said and not project.out.exists()


def codes_by_source(project, *arguments):
    plan = json.loads(project.cudapack("build", "--dry-run", "--message-format", "json", *arguments).stdout)
    return {
        action["subject"].split()[0]: re.findall(r",code=(\w+)", " ".join(action["argv"]))
        for action in plan["actions"]
        if action["verb"] == "compile" and ".cu" in action["subject"]
    }


def test_file_gets_the_architectures_that_fit(project):
    tables = {"a": ["sm_90a"], "b": ">=8.9", "c": ">=sm_80, <90", "d": ["sm_80", "sm_90", "sm_90a"], "e": "<80"}
    sources = [{"files": f"{name}.cu", "archs": archs} for name, archs in tables.items()]
    project.library({f"{name}.cu": "" for name in tables}, sources=sources, rdc=False)
    assert codes_by_source(project, "--arch", "sm_86,sm_90") == {
        "a.cu": ["sm_90a"],
        "b.cu": ["sm_90", "compute_90"],
        "c.cu": ["sm_86"],
        "d.cu": ["sm_80", "compute_90", "sm_90a"],
    }


def test_hopper_file_beside_device_linked_ones(project):
    project.copy_from("tests/projects/hopper")
    assert project.value("has_specific()") == "True" and project.described()["rdc"]
    assert "leaves out specific.cu" in project.cudapack("build", "--arch", "sm_80").stderr
    assert project.python("print(demo.has_specific())") == "False"

    state = "__device__ inline int& count() { static int n; return n; }\n__global__ void %s() { ++count(); }\n"
    for name in ("specific", "twice"):
        project.write({f"{name}.cu": (project / f"{name}.cu").read_text() + state % f"bump_{name}"})
    project.edit(
        "portable.cu",
        "static __managed__",
        "__global__ void bump_twice();\nvoid bump() { bump_twice<<<1, 1>>>(); }\nstatic __managed__",
    )
    assert "would each have a copy" in project.error()


@pytest.mark.parametrize(
    ("variables", "in_manifest", "codes"),
    [
        ({"TORCH_CUDA_ARCH_LIST": "8.0+PTX;9.0a"}, False, "sm_80 compute_80 sm_90a"),
        ({"TORCH_CUDA_ARCH_LIST": "Ada 9.0", "CUDA_COMPUTE_CAP": "80"}, False, "sm_89 sm_90 compute_90"),
        ({"CUDAARCHS": "86-real;86-virtual", "TORCH_CUDA_ARCH_LIST": "9.0"}, False, "sm_86 compute_86"),
        ({"CUDA_COMPUTE_CAP": "89", "CUDAARCHS": ""}, False, "sm_89 compute_89"),
        ({"CUDAARCHS": "90"}, True, "sm_80 compute_80"),
        ({"CUDAPACK_ARCHS": "90"}, True, "sm_90 compute_90"),
    ],
)
def test_architectures_from_variables(project, variables, in_manifest, codes):
    build = {"archs": ["sm_80"]} if in_manifest else {}
    project.write(
        {"k.cu": KERNEL, "cudapack.toml": manifest(build=build, library_demo={"sources": ["k.cu"], "rdc": False})}
    )
    project.env |= variables
    assert codes_by_source(project)["k.cu"] == codes.split()
    assert codes_by_source(project, "--arch", "75")["k.cu"] == ["sm_75", "compute_75"]


def test_changed_variable_rebuilds_and_is_named(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).build()
    project.env["CUDAPACK_ARCHS"] = "all-major"
    assert "from CUDAPACK_ARCHS=all-major" in project.cudapack("build").stderr
    assert {"sm_80", "sm_90"} < set(project.described()["archs"])


@pytest.mark.long
def test_other_code_learns_which_files_were_built(project):
    files = {
        "a.c": "int answer(void) {\n#ifdef has_new\nreturn 2;\n#endif\nreturn 1; }",
        "new.cu": "__global__ void k() {}",
    }
    project.library(files, sources=["a.c", {"files": "new.cu", "archs": ">=90", "provides": "has_new"}])
    for arch, value in (("80", "1"), ("90", "2")):
        said = project.cudapack("emit", "cargo", "--arch", arch).stdout
        assert "check-cfg=cfg(has_new)" in said and ("rustc-cfg=has_new" in said) == (value == "2")
        assert project.python("print(demo.answer())") == value


def test_random_settings_equal_clean_builds(configurable):
    rng = random.Random(0)
    script = """
        import pathlib, sys
        out, number = pathlib.Path(sys.argv[1]), int(open("number").read()) + int(sys.argv[2])
        for name in sys.argv[3:]:
            (out / name).write_text(f"int made() {{ return {number}; }}" if "." in name else f"#define EXTRA {number}")"""
    reader = '#if __has_include("extra")\n#include "extra"\n#else\n#define EXTRA 0\n#endif\nint extra(void) { return EXTRA; }'
    configurable.write({"gen.py": script, "extra.c": reader})
    for _ in range(60 if LONG else 8):
        arguments = rng.sample(["--set=fast=1", f"--set=tile={rng.randint(1, 3)}"], rng.randint(0, 2))
        configurable.env["LABEL"] = rng.choice(["", "a"])
        configurable.write({f"{rng.choice(['usual', 'special'])}/config.h": f"#define CONFIG {rng.randint(1, 2)}"})
        outputs = [rng.choice(["made.c", "made.cu"]), *rng.sample(["extra"], rng.randint(0, 1))]
        generator = {
            "command": ["python3", "gen.py", "${out}", "${tile}", *outputs],
            "inputs": ["number"],
            "outputs": outputs,
        }
        sources = [entry for i, entry in enumerate(LIBRARY["sources"]) if i != 1 or rng.random() < 0.6]
        library = LIBRARY | {"sources": [*sources, "extra.c", "${out}/made.*"]}
        configurable.tables(
            {"number": str(rng.randint(1, 2))}, options=OPTIONS, generate=[generator], library_demo=library
        )
        configurable.build(*arguments)
        assert configurable.artifacts() == configurable.clean_artifacts(*arguments)


def test_pip_sets_options_in_an_sdist_that_has_every_way(configurable):
    configurable.cudapack("init", "--for", "python")
    sdist = configurable.cudapack("package", "sdist").stdout.strip()
    with tarfile.open(sdist) as archive:
        assert {"fast.c", "slow.c"} < {Path(name).name for name in archive.getnames()}
    configurable.run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-cache-dir",
        "--target",
        "site",
        "--config-settings=fast=true",
        sdist,
    )
    assert configurable.output(sys.executable, "-c", "import demo; print(demo.way())", cwd=configurable / "site") == "1"


@pytest.mark.full
def test_crate_with_optional_cuda(project):
    project.copy_from("examples/optional").env["CUDAPACK_ARCHS"] = "80"
    assert project.output("cargo", "run") == "built with CUDA, for 32-bit sums\non the CPU: 6.5"
    assert "64-bit" in project.output("cargo", "run", "--features", "precise")

    # No toolkit is found where the machine's are hidden.
    env = {"HOME": str(project / "home"), "PATH": str(project / "home"), "OUT_DIR": str(project / "out")}
    homes = {
        Path(line.split()[1]).resolve().parents[1]
        for line in project.cudapack("toolkit", "list", env=env).stdout.splitlines()
    }
    hide = "".join(f"{shutil.which('mount')} -t tmpfs none {home} && " for home in homes)
    unshared = [
        shutil.which("unshare"),
        "--map-root-user",
        "--mount",
        "/bin/sh",
        "-c",
        f"{hide}{CUDAPACK} emit cargo --optional",
    ]
    said = project.output(*unshared, env=env)
    assert (
        "cargo:warning=no CUDA toolkit" in said and "check-cfg=cfg(cudapack_total)" in said and "rustc-cfg" not in said
    )
    assert project.output("cargo", "run", env=without_cudapack(project)) == "on the CPU: 6.5"


def without_cudapack(project):
    folders = [folder for folder in project.env["PATH"].split(":") if not Path(folder, "cudapack").exists()]
    return project.env | {"PATH": ":".join(folders)}


@pytest.mark.full
def test_what_init_writes_builds_on_docs_rs(project):
    project.library({"k.cu": KERNEL}).cudapack("init", "--for", "cargo")
    assert "warning" not in project.run("cargo", "doc", env=without_cudapack(project) | {"DOCS_RS": "1"}).stderr


@pytest.mark.full
def test_rust_calls_the_runtime_and_cublas_itself(project):
    project.library({"cuda/k.cu": KERNEL}, cudart="shared", links=["cublas"]).cudapack("init", "--for", "cargo")
    main = """
        unsafe extern "C" {
            fn cudaRuntimeGetVersion(version: *mut i32) -> i32;
            fn cublasGetProperty(which: i32, value: *mut i32) -> i32;
        }
        fn main() {
            let (mut runtime, mut cublas) = (0, 0);
            unsafe { cudaRuntimeGetVersion(&mut runtime); cublasGetProperty(0, &mut cublas) };
            println!("{:?} {}", demo::demo::answer(), cublas >= 12);
        }"""
    assert project.write({"src/main.rs": main}).output("cargo", "run") == "Ok(42) true"


@pytest.mark.parametrize(("given", "expected"), [("4", "25"), ("010", "10"), ("2e1", "5"), (" -4 ", "-25")])
def test_real_option_stays_real(project, given, expected):
    library = {"sources": ["a.c"], "defines": {"R": "${r}"}}
    project.tables({"a.c": "int answer(void) { return 100 * (1 / (R)); }"}, options={"r": 2.5}, library_demo=library)
    project.build("--set", f"r={given}")
    assert project.python("print(demo.answer())") == expected
    assert "is a number, and `nan` is not" in project.error("--set", "r=nan", status=2)


def test_path_is_never_a_glob(project):
    files = {"run[1]/a.c": "int meant(void) { return 1; }", "run1/a.c": "int other(void) { return 2; }"}
    project.tables(files, options={"dir": "run1"}, library_demo={"sources": ["${dir}/*.c"]})
    project.build("--set", "dir=run[1]")
    assert project.exported() == ["meant"]
    for pattern in ("run*", "run?", "run[12]"):
        assert "matches no source file" in project.error("--set", f"dir={pattern}", status=2)
    project.library({}, sources=["run[1]/a.c"]).build()
    assert project.exported() == ["meant"]


@pytest.mark.parametrize("folder", ["{}/src", "../project/src"])
def test_table_holds_however_its_files_are_spelt(project, folder):
    library = {"sources": ["src/*.c", {"files": "${folder}/b.c", "when": "!${off}"}], "host_flags": ["${more}"]}
    files = {"src/a.c": "int answer(void) { return 1; }", "src/b.c": "#error"}
    project.tables(
        files, options={"folder": folder.format(project.path), "off": True, "more": ""}, library_demo=library
    )
    assert project.value() == "1"


def test_editable_install_forgets_an_option_that_is_gone(project):
    project.tables({"a.c": "int answer(void) { return 1; }"}, options={"x": 1}, library_demo={"sources": ["a.c"]})
    project.cudapack("package", "wheel", "--editable", "--set=x=2")
    project.edit("cudapack.toml", "x = 1", "y = 1")
    assert project.value() == "1"


def test_backend_passes_each_repeated_setting(project):
    code = "from cudapack.backend import _options; print(*_options({'--arch': ['80', '90'], 'n': ['1', '2']}))"
    printed = project.output(sys.executable, "-B", "-c", code, env={"PYTHONPATH": str(ROOT / "runtime")})
    assert printed == "--arch=80 --arch=90 --set=n=2"
