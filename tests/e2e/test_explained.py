"""cudapack explains a failure only where it has evidence, and a remedy that it prints makes the project build.

In the cases of tests/explained, `kinds` are what the diagnoses must be, and `says` is what the message must have.
"""

import json
import re
import sys

import pytest
import tomllib
from cases import cases_in, write_case
from support import KERNEL, NVCC, ROOT, TOOLKIT, manifest

REMEDIES, CAUSES, SILENCE = (cases_in(f"tests/explained/{name}.toml") for name in ("remedies", "causes", "silence"))


def failure_of(project, *arguments):
    """The diagnoses, and the message."""
    project.env.setdefault("CUDAPACK_TRIAL_SECONDS", "600")
    result = project.cudapack("build", "-q", "--message-format", "json", *arguments, status=1)
    events = map(json.loads, result.stdout.splitlines())
    return next((event["diagnoses"] for event in events if "diagnoses" in event), []), result.stderr


def change_key(target, step):
    key, values = step["key"], step["values"]
    if step["do"] == "set" and "file" in step:
        target["sources"].append({"files": step["file"], key: values[0]})
    elif step["do"] == "set":
        target[key] = values if key == "archs" else values[0]
    elif key == "defines":
        macros = dict(value.split("=", 1) for value in values)
        kept = {name: value for name, value in target.get(key, {}).items() if name not in macros}
        target[key] = kept | macros if step["do"] == "add" else kept
    elif step["do"] == "add":
        target[key] = target.get(key, []) + values
    else:
        assert set(values) <= set(target[key])
        target[key] = [value for value in target[key] if value not in values]


def follow(project, diagnosis):
    """Does what the diagnosis says, and nothing else. The manifest's last target is the one that has failed."""
    tables = tomllib.loads((project / "cudapack.toml").read_text())
    sections = {
        f"{kind}_{name}": keys
        for kind in ("library", "module", "program")
        for name, keys in tables.pop(kind, {}).items()
    }
    for step in diagnosis["remedy"]:
        if step["do"] == "run":
            project.run(*step["command"])
        elif step["do"] == "include":
            edit = diagnosis["edit"]
            lines = (project / edit["file"]).read_text().split("\n")
            lines[edit["line"] - 1] = edit["text"]
            (project / edit["file"]).write_text("\n".join(lines))
        else:
            assert all(value.split("=")[0] in diagnosis["fix"] for value in step["values"])
            change_key(list(sections.values())[-1], step)
    project.write({"cudapack.toml": manifest(**{"build": {}} | tables | sections)})


def explained(project, case):
    write_case(project, case)
    diagnoses, message = failure_of(project)
    assert [one["kind"] for one in diagnoses] == case["kinds"], message
    assert not re.search(r":\d{9}:", message)
    for words in [*case.get("says", []), *(one["fix"] for one in diagnoses)]:
        assert words in message
    return diagnoses


@pytest.mark.parametrize("name", REMEDIES)
def test_project_builds_once_the_printed_remedy_is_followed(project, name):
    project.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "protocol.file.allow", "GIT_CONFIG_VALUE_0": "always"}
    for diagnosis in explained(project, REMEDIES[name]):
        follow(project, diagnosis)
    # One failure shows only the first few of its causes.
    if len(REMEDIES[name]["kinds"]) == 4:
        for diagnosis in failure_of(project)[0]:
            follow(project, diagnosis)
    project.build()


@pytest.mark.full
@pytest.mark.parametrize("name", CAUSES)
def test_cause_without_a_remedy_gets_no_help(project, name):
    assert [one["fix"] for one in explained(project, CAUSES[name]) if one["fix"] or one["tried"]] == []


@pytest.mark.parametrize("name", SILENCE)
def test_without_evidence_nothing_is_added_or_tried(project, name):
    write_case(project, SILENCE[name])
    message = project.cudapack("build", "--explain", status=1).stderr
    assert "error" in message and not re.search(r"cause:|help:|note: trying", message), message


def test_every_kind_of_finding_has_a_case():
    kinds = set(tomllib.loads((ROOT / "templates/explain/messages.toml").read_text()))
    for path in ROOT.glob("src/explain/*.cpp"):
        kinds |= set(
            re.findall(r'(?:Finding(?: finding)?\(|in_one_of\(folders, |return \{)\s*"([a-z-]+)"', path.read_text())
        )
    in_other_tests = {"in-other-toolkit", "other-host-compiler", "disk-full", "no-toolkit"}
    # tests/unit/explain has the messages of these.
    in_unit_tests = set(re.findall(r'"([a-z-]+)"\}', (ROOT / "tests/unit/explain/messages_test.cpp").read_text()))
    with_a_case = {kind for case in (REMEDIES | CAUSES).values() for kind in case["kinds"]}
    assert kinds - in_other_tests - in_unit_tests - with_a_case == set()


BFLOAT = """
    #include <mma.h>
    #include <cuda_bf16.h>
    namespace w = nvcuda::wmma;
    __global__ void peek(const __nv_bfloat16* in) {
        w::fragment<w::matrix_a, 16, 16, 16, __nv_bfloat16, w::row_major> tile;
        w::load_matrix_sync(tile, in, 16);
    }
    int answer() { return 42; }"""


@pytest.mark.parametrize("options", [[], ["--plain-nvcc"]])
def test_failing_architectures_are_named_and_the_error_is_shown_once(project, options):
    project.library({"k.cu": BFLOAT}, archs=["sm_75", "sm_86", "sm_90"])
    (diagnosis,), message = failure_of(project, *options)
    assert diagnosis["cause"] == "k.cu fails for sm_75; the least that it suits is sm_80" and diagnosis["tried"]
    assert message.count("incomplete type") == 1
    assert not list(project.out.glob("lib/*"))
    follow(project, diagnosis)
    assert project.value() == "42"


def test_trials_can_be_switched_off_and_claim_nothing_then(project):
    project.library({"k.cu": BFLOAT}, archs=["sm_75"]).env["CUDAPACK_TRIAL_SECONDS"] = "0"
    assert failure_of(project)[0] == []
    project.env["CUDAPACK_TRIAL_SECONDS"] = "soon"
    assert "not a number of seconds" in project.error(status=2)


def test_trial_that_hangs_is_cut_off(project):
    project.library({"a.cpp": "int answer() { return FLT_MAX > 0; }"})
    project.wrap_compiler("[[ $* == */trial* ]] && sleep 1000").env["CUDAPACK_TRIAL_SECONDS"] = "1"
    assert not any(one["tried"] for one in failure_of(project)[0])


def test_flood_is_cut_and_a_shared_header_is_blamed_once(project):
    header = "".join(f"Missing value{n};\n" for n in range(40))
    project.library({"h.h": header, "a.cu": '#include "h.h"', "b.cu": '#include "h.h"'}, archs=["sm_75", "sm_90"])
    message = project.error()
    assert message.count("error: identifier") == 3 and "37 more errors" in message and message.count("could not") == 1
    assert project.cudapack("build", "-v", status=1).stderr.count("error: identifier") >= 40


def test_line_that_fills_pages_is_cut(project):
    types = ", ".join(f"Tag<{n}>" for n in range(900))
    source = (
        f"template <int> struct Tag;\ntemplate <class...> struct List {{}};\nusing All = List<{types}>;\nint n = All();"
    )
    message = project.library({"a.cpp": source.replace("All()", "All::size")}).error()
    assert "is not a member of" in message and max(map(len, message.splitlines())) < 1600


def test_crash_of_a_tool_is_not_blamed_on_the_source(project):
    toolkit = project.toolkit_copy("other")
    (toolkit / "bin/ptxas").unlink()
    project.library({"k.cu": KERNEL, "../other/bin/ptxas": "#!/bin/sh\nkill -SEGV $$"})
    project.env["CUDAPACK_NVCC"] = str(toolkit / "bin/nvcc")
    assert [one["kind"] for one in failure_of(project)[0]] == ["compiler-crashed"]
    project.env["CUDAPACK_NVCC"] = NVCC
    assert project.value() == "42"


def test_part_of_the_toolkit_that_is_not_installed(project):
    toolkit = project.toolkit_copy("other")
    for header in list(toolkit.rglob("nvml.h")):
        header.unlink()
    project.library({"a.cpp": "#include <nvml.h>\nint answer() { return NVML_API_VERSION; }"})
    project.env["CUDAPACK_NVCC"] = str(toolkit / "bin/nvcc")
    assert [one["kind"] for one in failure_of(project)[0]] == ["not-in-toolkit"]
    for neighbour in list(toolkit.rglob("cuda_runtime.h")):
        neighbour.with_name("nvml.h").write_text("#define NVML_API_VERSION 42\n")
    assert project.value() == "42"


def test_history_is_what_the_script_reads_from_this_toolkit():
    removed = re.findall(r"^removed (\S+) (.*)", (ROOT / "templates/explain/history.txt").read_text(), re.M)
    sys.path.insert(0, str(ROOT / "scripts"))
    from cuda_history import read_toolkit, version_of

    folder = next(TOOLKIT.glob("targets/*/include"))
    parts = read_toolkit(folder).values()
    gone = [n for v, row in removed for n in row.split() if tuple(map(int, v.split("."))) <= version_of(folder)]
    assert len(gone) > 100 and not [name for name in gone if any(name in part.names for part in parts)]


def test_header_that_only_another_toolkit_has(project):
    other = project.toolkit_copy("other")
    for folder in other.glob("targets/*/include"):
        (folder / "cuda_extra.h").write_text("inline int cudaExtra() { return 42; }\n")
    project.env |= {"CUDAPACK_NVCC": NVCC, "CUDA_HOME": str(other)}
    (diagnosis,), _ = failure_of(
        project.library({"k.cu": "#include <cuda_extra.h>\nint answer() { return cudaExtra(); }"})
    )
    assert diagnosis["kind"] == "in-other-toolkit"
    project.env["CUDAPACK_NVCC"] = diagnosis["cause"].split()[-1]
    assert project.value() == "42"


def test_host_compiler_that_fails_in_a_system_header(project):
    """The stand-in is GCC with a macro that breaks the C library's header."""
    project.library({"k.cpp": "#include <stdlib.h>\nint answer() { return 42; }"}, host_compiler="tools/g++")
    project.write({"tools/g++": '#!/bin/sh\ncase "$*" in *k.cpp*) exec g++ -Dlldiv_t=1 "$@";; esac\nexec g++ "$@"'})
    (diagnosis,), _ = failure_of(project)
    assert diagnosis["kind"] == "other-host-compiler" and diagnosis["tried"]
    follow(project, diagnosis)
    assert project.value() == "42"


def test_package_that_python_finds_through_a_pth_file(project):
    project.run(sys.executable, "-m", "venv", "--without-pip", "../env")
    project.write({"../elsewhere/kit/include/kit.h": ""}).library({"k.cpp": "#include <kit.h>"})
    next(project.path.parent.glob("env/lib/*/site-packages")).joinpath("kit.pth").write_text(
        str(project / "../elsewhere")
    )
    project.env["CUDAPACK_PYTHON"] = str(project / "../env/bin/python")
    assert 'kit = { python = "kit" }' in failure_of(project)[0][0]["cause"]


def test_failed_front_end_spares_the_other(project):
    project.library({"k.cu": "Missing value;"})
    result = project.cudapack("build", "-j1", "-v", status=1)
    assert len(re.findall(r"^\S*/(?:cicc|cudafe\+\+) ", result.stderr, re.M)) == 1
