import json
import os
import re

import pytest
from support import CUDA, CUDAPACK, KERNEL, ROOT, manifest

pytestmark = pytest.mark.matrix

READER = "__global__ void read(int* x) { *x = %s; }\nvoid launch(int* x) { read<<<1, 1>>>(x); }\n"
NEEDS_RDC = {
    "function": {"a.cu": "__device__ int f();\n" + READER % "f()", "b.cu": "__device__ int f() { return 1; }"},
    "variable": {"a.cu": "extern __device__ int v;\n" + READER % "v", "b.cu": "__device__ int v;"},
    "launch": {"a.cu": "__global__ void child() {}\n" + READER % "0; child<<<1, 1>>>()"},
}


@pytest.mark.cuda12
def test_smallest_manifest(project):
    project.copy_from("examples/hello").build()
    described = project.described("vecmath")
    assert described["archs"][:2] == (["sm_75", "sm_80"] if CUDA >= (13, 0) else ["sm_50", "sm_60"])
    assert described["archs"][-1].startswith("compute_") and not described["rdc"]
    for file, table in (("libvecmath.a", "-g"), ("libvecmath.so", "-D")):
        symbols = re.findall(
            r"^\w+ \w (\S+)$", project.output("nm", table, "--defined-only", project.out / "lib" / file), re.M
        )
        assert sorted(name for name in symbols if not name.startswith("vecmath_cudapack_")) == [
            "blocks_for",
            "vector_add",
        ]
        assert ".debug_info" not in project.output("readelf", "-SW", project.out / "lib" / file)
    assert project.output("python3", "-B", "main.py").startswith("blocks for 1000: 4\nno GPU: cudaError")
    project.run("git", "init", "-q")
    assert "cudapack-out" not in project.output("git", "status", "--porcelain")


def test_sources_with_one_name_all_count(project):
    files = {
        "a.cpp": "int one() { return 1; }",
        "a.cu": "int two() { return 2; }",
        "x/a.cu": "int three() { return 3; }",
        "a.c": "int four(void) { return 4; }",
    }
    project.library(files, exports=["*"], rdc=True).build()
    assert project.python("print(demo.one(), demo.two(), demo.three(), demo.four())") == "1 2 3 4"
    commands = json.loads((project.out / "compile_commands.json").read_text())
    assert sorted(os.path.relpath(entry["file"], entry["directory"]) for entry in commands) == sorted(files)


@pytest.mark.parametrize(
    "reason", [pytest.param(reason, marks=[pytest.mark.cuda12] * (reason == "launch")) for reason in NEEDS_RDC]
)
def test_auto_notices_and_false_refuses(project, reason):
    project.library(NEEDS_RDC[reason], nvcc_flags=["-w", "-diag-suppress", "20044"]).build()
    assert project.described()["rdc"]
    assert project.inspect(project.out / "lib/libdemo.a")["problems"] == []
    assert 'set rdc = "auto"' in project.library(NEEDS_RDC[reason], rdc=False, nvcc_flags=["-w"]).error()


@pytest.mark.parametrize("hiding", ["#pragma GCC system_header", "#pragma nv_diag_suppress 20044"])
def test_auto_notices_a_variable_that_nvcc_keeps_quiet_about(project, hiding):
    files = {
        "v.h": hiding + "\nextern __device__ int v;",
        "a.cu": '#include "v.h"\n' + READER % "v",
        "b.cu": "__device__ int v;",
    }
    project.library(files).build()
    assert project.described()["rdc"]


def test_auto_follows_the_inputs_both_ways(project):
    project.library(NEEDS_RDC["function"]).build()
    assert project.build() == []
    project.write({"a.cu": KERNEL}).build()
    assert not project.described()["rdc"]
    assert project.artifacts() == project.clean_artifacts()


@pytest.mark.full
def test_debug_keeps_debug_information_and_release_comes_back(project):
    project.library({"k.cu": KERNEL}).build()
    release = project.artifacts()
    project.build("--profile", "debug")
    assert "k.cu" in project.output("readelf", "--debug-dump=decodedline", project.out / "lib/libdemo.so")
    assert ".debug_info" in project.output("cuobjdump", "-ptx", project.out / "lib/libdemo.so")
    assert project.build() == ["publish"]
    assert project.artifacts() == release


def test_exact_architecture_gets_no_generic_pass(project):
    source = '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }\nvoid launch() { k<<<1, 1>>>(); }'
    project.library({"k.cu": source}, archs=["sm_90a"]).build()
    assert project.described()["archs"] == ["sm_90a"]
    assert 'set archs = ["sm_90a"]' in project.error("--arch", "sm_90")


@pytest.mark.parametrize("stages", [[], ["--stages"]])
def test_dry_run_writes_nothing_and_its_script_works(project, stages):
    files = NEEDS_RDC["launch"] | {
        "h.cpp": "template <class T> T twice(T x) { return x * TWO; }",
        "m.cu": "__global__ void plain() {}",
    }
    library = {
        "sources": ["a.cu", "h.cpp"],
        "defines": {"TWO": "(1, 2)"},
        "exports": ["launch", {"name": "twice", "from": "twice<int>"}],
    }
    project.write(files | {"cudapack.toml": manifest(library_demo=library, module_m={"sources": ["m.cu"]})})
    before = sorted(project.path.rglob("*"))
    script = project.cudapack("build", "--dry-run", *stages).stdout
    assert sorted(project.path.rglob("*")) == before
    assert all((tool in script) == bool(stages) for tool in ("/cicc ", "/ptxas ", "/nvlink "))
    assert (" -dc " in script) != bool(stages)
    project.run("sh", input=script, cwd="/")
    assert project.python("print(demo.twice(21))") == "42"
    assert project.inspect(project.out / "modules/m.fatbin")["kernels"][0]["symbol"] == "plain"


def test_nothing_to_do_starts_no_process(project):
    project.library({"k.cu": '#include "k.h"\n' + KERNEL, "k.h": ""}).build()
    for change in ("true", "touch k.h", "touch unrelated; rm cudapack-out/.cudapack/release/last-build"):
        project.run("sh", "-c", change)
        trace = project.run("strace", "-f", "-e", "trace=execve", CUDAPACK, "build").stderr
        assert trace.count("execve(") == 1 and "up to date" in trace


def test_user_text_stays_text(project):
    text = "a, b $(touch x) `touch x` 'q' \\\\ é;"
    odd = project.sibling("my project (é) 'x'")
    files = {
        "a dir/日本 k.cu": '#include "odd.h"\n__global__ void k() {}\nconst char* label() { return LABEL SUFFIX; }',
        "in $c, d/odd.h": '#define SUFFIX "!"',
    }
    odd.library(files, defines={"LABEL": f'"{text}"'}, include_dirs=["in $c, d"], rdc=True)
    for options in ([], ["--plain-nvcc", "--out-dir", "o ut"]):
        odd.build(*options)
        assert odd.python("print(demo.label().decode())") == text.replace("\\\\", "\\") + "!"
        odd.out = odd / "o ut"
    assert odd.link_c('#include <stdio.h>\n#include "demo.h"\nint main(void) { putchar(*label()); }') == "a"
    assert not (odd / "x").exists()


@pytest.mark.parametrize("character", '$`"')
def test_path_that_nvcc_cannot_take_is_named(project, character):
    assert f"character `{character}`" in project.sibling(f"a{character}b").library({"k.cu": KERNEL}).error(status=2)
    assert f"character `{character}`" in project.library({f"k{character}.cu": KERNEL}).error(status=2)


def test_diagnostics_come_whole(project):
    project.library(
        {
            f"{n}.c": "".join(f'#warning "{n} {i}"\n' for i in range(50)) + f"int f{n}(void) {{ return 0; }}"
            for n in "abcd"
        }
    )
    log = project.cudapack("build", "-j4").stderr
    owners = re.findall(r"^(\w)\.c:\d+:\d+: warning", log, re.M)
    assert len(owners) == 200 and all(len(set(owners[i : i + 50])) == 1 for i in range(0, 200, 50))
    assert "\r" not in log and re.search(r"^\[\d+/\d+\] compile a.c \(demo\)", log, re.M)


def test_errors_become_annotations_in_github_actions(project):
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.path.parent)}
    assert (
        "::error file=project/k.cu,line=2::error: identifier"
        in project.library({"k.cu": "\nint f() { return x; }"}).error()
    )
    assert "::error file=project/cudapack.toml,line=7::unknown key" in project.library(
        {}, sources=["k.cu"], ltoo=True
    ).error(status=2)


def test_init_writes_a_manifest_that_builds(project):
    project.write(
        {"cuda/deep/k.cu": KERNEL, "tests/t.cu": "int main() {}", "target/CACHEDIR.TAG": "", "target/x.cu": ""}
    )
    project.cudapack("init")
    assert (
        project / "cudapack.toml"
    ).read_text() == '[package]\nname = "project"\n\n[library.project]\nsources = ["cuda/**/*.cu"]\n'
    project.build("--arch", "80")
    assert project.exported("project") == ["answer", "launch"]
    assert "already" in project.cudapack("init", status=2).stderr


def test_command_line(project):
    assert re.fullmatch(r"cudapack \d+\.\d+\.\d+\n", project.cudapack("--version").stdout)
    assert "did you mean `build`" in project.cudapack("biuld", status=2).stderr
    assert "did you mean `--dry-run`" in project.cudapack("build", "--dryrun", status=2).stderr
    assert "did you mean `demo`" in project.library({"k.cu": KERNEL}).error("deno", status=2)
    reference = (ROOT / "docs/reference/commands.md").read_text()
    for command in re.findall(r"^  (\w[\w-]*)  ", project.cudapack("--help").stdout, re.M):
        assert f"`{command}" in reference
        options = re.findall(r"--[a-z-]+", project.cudapack(command, "--help").stdout.partition("Examples:")[0])
        assert [option for option in options if option not in reference] == []


def test_deep_deps_are_planned_in_time(project):
    """Each library names the two before it, so that there are billions of ways to the first."""
    tables = {
        f"library_l{i}": {"kind": ["internal"], "sources": ["a.c"], "deps": [f"l{j}" for j in range(i)][-2:]}
        for i in range(60)
    }
    project.tables({"a.c": "", "m.c": "int main(void) {}"}, **tables, program_m={"sources": ["m.c"], "deps": ["l59"]})
    assert project.cudapack("build", "--dry-run").stdout.count(" a.c") >= 60


@pytest.mark.parametrize("profile", ["dev", "debug"])
def test_host_function_that_exits_is_no_device_stub(project, profile):
    exits = """#include <cstdlib>
        void require(bool ok) { int status = 1; if (!ok) exit(status); }
        void die() { int status = 1; exit(status); }"""
    user = 'void require(bool); void die();\nextern "C" int answer(bool fails) { require(true); if (fails) die(); return 1; }'
    project.library({"a.cu": exits, "b.cpp": user}).build("--profile", profile)
    assert project.python("print(demo.answer(False))") == "1"
