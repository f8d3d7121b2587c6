"""Each case in tests/explained fails for its stated kind of cause, and builds once the advice is followed.

`keys` are those of the library `demo`, by default with the sources at the top and one architecture. `code` is k.cu, and with
`also-cxx` k.cpp in a second run. `kinds` are what the diagnoses must be, and `says` what the message must have. A `fix` replaces
text in a file or in `code`, or with "" appends to it; `then` is a command. With neither, the diagnosis's own edit is applied.
With no `kinds` and no `says`, the failure cannot happen with cudapack, and the case builds as it is.
"""

import json
import re
import sys

import pytest
import tomllib
from support import KERNEL, LONG, NVCC, ROOT, TOOLKIT, VERSION


def forms_of(name, case):
    if "report" in case or "cudapack.toml" in case.get("files", {}):
        return {name: case}
    # A library must export something.
    files = case.get("files", {}) | {"anchor.c": "int anchor(void) { return 1; }"}
    forms = {}
    for source in ["k.cu", "k.cpp"] if case.get("also-cxx") else ["k.cu"]:
        fix = [edit if len(edit) == 3 else [source, *edit] for edit in case.get("fix", [])]
        code = {source: case["code"]} if "code" in case else {}
        forms[name + " in C++" * (source == "k.cpp")] = case | {"files": code | files, "fix": fix}
    return forms


CASES = {
    form_name: form
    for path in ROOT.glob("tests/explained/*.toml")
    for name, case in tomllib.loads(path.read_text()).items()
    for form_name, form in forms_of(name, case).items()
}

TABLE_KINDS = sorted(name for path in ROOT.glob("templates/explain/*.toml") for name in tomllib.loads(path.read_text()))


def run_script(project, script):
    tools = {"TOOLKIT": str(TOOLKIT), "PATH": f"{TOOLKIT}/bin:{project.env['PATH']}"}
    project.run("sh", "-ec", script, env=project.env | tools)


def write_case(project, case):
    keys = case.get("keys", "")
    sources = [name for name in case["files"] if re.fullmatch(r"\w+\.(cu|cpp|c)", name)]
    for key, default in (("sources", json.dumps(sources)), ("archs", '["sm_80"]')):
        keys = keys if re.search(rf"^{key} =", keys, re.M) else f"{key} = {default}\n{keys}"
    project.write({"cudapack.toml": f'[package]\nname = "demo"\n[library.demo]\n{keys}\n'})
    project.write({name: text.rstrip("\n") + "\n" for name, text in case["files"].items()})
    run_script(project, case.get("prepare", ""))


def failure_of(project, *arguments):
    """The diagnoses, and the message."""
    project.env.setdefault("CUDAPACK_TRIAL_SECONDS", "600")
    result = project.cudapack("build", "-q", "--message-format", "json", *arguments, status=None)
    assert result.returncode in (1, 2), result.stderr
    events = map(json.loads, result.stdout.splitlines())
    return next((event["diagnoses"] for event in events if "diagnoses" in event), []), result.stderr


def short_form():
    """Of those that nvcc compiles: the smallest of each kind, for a third of the tables' kinds, and none with Thrust or CUB."""

    def cost(name):
        text = str(CASES[name]["files"])
        return any(source.endswith(".cu") for source in CASES[name]["files"]), "<thrust" in text or "<cub" in text

    seen = set(TABLE_KINDS) - set(TABLE_KINDS[::3])
    for name in sorted(CASES, key=lambda name: (cost(name), len(str(CASES[name])), name)):
        kinds = set(CASES[name].get("kinds", []))
        if not cost(name)[1] and (not cost(name)[0] or not kinds or kinds - seen):
            yield name
        seen |= kinds


@pytest.mark.long
@pytest.mark.parametrize("name", sorted(CASES) if LONG else sorted(short_form()))
def test_failure_is_explained_and_the_advice_builds(project, name):
    case = CASES[name]
    write_case(project, case)
    if case.get("kinds") or case.get("says"):
        diagnoses, message = failure_of(project)
        assert [one["kind"] for one in diagnoses] == case.get("kinds", []), message
        assert not re.search(r":\d{9}:", message)
        for words in case.get("says", []):
            assert words in message, message
        for file, old, new in case.get("fix", []):
            if old:
                project.edit(file, old, new)
            else:
                project.write({file: ((project / file).read_text() if (project / file).exists() else "") + new + "\n"})
        if not case.get("fix") and "then" not in case:
            edit = diagnoses[0]["edit"]
            lines = (project / edit["file"]).read_text().split("\n")
            lines[edit["line"] - 1] = edit["text"]
            (project / edit["file"]).write_text("\n".join(lines))
        run_script(project, case.get("then", ""))
    project.build()


def test_every_kind_of_advice_has_a_case():
    kinds = set(TABLE_KINDS)
    for path in ROOT.glob("src/explain/*.cpp"):
        kinds |= set(
            re.findall(r'(?:iagnosis\{|return \{|folders, | : | \? )\s*"([a-z]+(?:-[a-z]+)+)"', path.read_text())
        )
    kinds |= {"architectures", "punctuation"}
    kinds -= {"host-flags", "nvcc-flags"}
    in_other_tests = {"in-other-toolkit", "disk-full", "no-such-instance", "offloaded-call"}
    in_other_tests |= {"compiler-crashed", "driver-stub"}
    # These need nvc++, which cannot be installed. tests/unit/explain has their messages.
    out_of_reach = {"offloaded-routine-elsewhere", "foreign-gpu-object"}
    assert kinds - in_other_tests - out_of_reach == {kind for case in CASES.values() for kind in case.get("kinds", [])}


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
    assert diagnosis["cause"] == "k.cu fails for sm_75; the least that it compiles for is sm_80" and diagnosis["tried"]
    assert message.count("incomplete type") == 1
    assert not list(project.out.glob("lib/*"))
    advised = re.search(r"set archs = (\[.*?\])", diagnosis["fix"])[1]
    assert project.library({"k.cu": BFLOAT}, archs=json.loads(advised)).value() == "42"


def test_trials_can_be_switched_off_and_claim_nothing_then(project):
    project.library({"k.cu": BFLOAT}, archs=["sm_75"]).env["CUDAPACK_TRIAL_SECONDS"] = "0"
    assert failure_of(project)[0] == []
    project.env["CUDAPACK_TRIAL_SECONDS"] = "soon"
    assert "not a number of seconds" in project.error(status=2)


def test_trial_that_hangs_is_cut_off(project):
    project.library({"a.cpp": "int answer() { return FLT_MAX > 0; }"})
    project.wrap_compiler("[[ $* == */trial* ]] && sleep 1000").env["CUDAPACK_TRIAL_SECONDS"] = "1"
    assert not any(one["tried"] for one in failure_of(project)[0])


@pytest.mark.parametrize("mistake", ["x[0] = total;", "x[0] = 1", "x[0] = x;", "fill(x);", "x.size();"])
def test_slip_of_the_pen_gets_no_advice_and_after_an_edit_no_settings_are_tried(project, mistake):
    project.library(
        {"k.cu": "__global__ void k(int* x) { /**/ }\nint answer() { return 42; }"}, nvcc_flags=["-lineinfo"]
    )
    project.wrap_compiler(f'[[ $* == *std=c++[12][04]* ]] && touch "{project.path}-tried"').build()
    project.edit("k.cu", "/**/", mistake)
    diagnoses, message = failure_of(project)
    assert diagnoses == [] and "help:" not in message and "k.cu(1): error" in message
    assert not list(project.path.parent.glob("*-tried"))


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


def test_header_or_name_that_only_another_toolkit_has(project):
    # A second toolkit: the first one's files, and one more header.
    other = project.toolkit_copy("other")
    for folder in other.glob("targets/*/include"):
        (folder / "cuda_extra.h").write_text("inline int cudaExtra() { return 42; }\n")
    project.env |= {"CUDAPACK_NVCC": NVCC, "CUDA_HOME": str(other)}
    for source in (
        "int answer() { return cudaExtra(); }",
        "#include <cuda_extra.h>\nint answer() { return cudaExtra(); }",
    ):
        (diagnosis,), _ = failure_of(project.library({"k.cu": source}))
        assert diagnosis["kind"] == "in-other-toolkit"
    project.env["CUDAPACK_NVCC"] = diagnosis["fix"].removeprefix("set CUDAPACK_NVCC=")
    assert project.value() == "42"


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
    assert [one["kind"] for one in failure_of(project)[0]] == ["driver-stub"]
    for neighbour in list(toolkit.rglob("cuda_runtime.h")):
        neighbour.with_name("nvml.h").write_text("#define NVML_API_VERSION 42\n")
    assert project.value() == "42"


def test_compiler_that_nvcc_cannot_use_is_blamed_and_not_the_toolkit(project):
    project.library(
        {"k.cu": KERNEL, "cxx": '#!/bin/sh\ncase "$*" in *tmpxft*) exit 1;; esac\nexec g++ "$@"'}, host_compiler="./cxx"
    )
    message = project.error()
    assert "nvcc does not work with the host compiler" in message and "g++ would do" in message


def test_compilers_flags_that_are_wrapped_for_the_linker_reach_the_compiler(project):
    flags = ["-Xlinker=-Wl,-rpath=/opt/demo/lib", "-Xlinker", "-fopenmp", "-Xlinker=-pthread", "-Wp,-DANSWER=42"]
    assert project.library({"k.cu": "int answer() { return ANSWER; }"}, nvcc_flags=flags).value() == "42"
    dynamic = project.output("readelf", "-d", "cudapack-out/lib/libdemo.so")
    assert "/opt/demo/lib" in dynamic and "AUXILIARY" not in dynamic


def test_wrapped_flags_stay_whole_in_a_list_for_the_host_compiler(project):
    flags = ["-Xcompiler", "-O2,-Wp,-DANSWER=42,-Wa,--noexecstack"]
    assert project.library({"k.cu": "int answer() { return ANSWER; }"}, nvcc_flags=flags).value() == "42"


def test_edit_is_tried_in_a_copy_and_given_as_data(project):
    source = "int answer() {\r\n  int größe = 42\r\n  return größe;\r\n}\r\n"
    project.library({"a.cpp": ""})
    (project / "a.cpp").write_bytes(source.encode())
    (diagnosis,), message = failure_of(project)
    assert diagnosis["edit"] == {"file": "a.cpp", "line": 2, "text": "  int größe = 42;"} and diagnosis["tried"]
    assert "edit: a.cpp:2: int größe = 42;" in message and (project / "a.cpp").read_bytes() == source.encode()


def test_probe_that_fails_gives_its_real_reason(project):
    project.library({"k.cu": KERNEL}, host_compiler="g++", host_flags=["-stdlib=libc++"])
    message = project.error()
    assert "it works without `-stdlib=libc++`" in message and "install" not in message
    project.library({"k.cu": KERNEL, "cxx": "#!/bin/sh\necho 'its licence has run out' >&2; exit 1"})
    project.env["CUDAHOSTCXX"] = str(project / "cxx")
    message = project.error()
    assert (
        "its licence has run out" in message
        and "would do; name it in CUDAHOSTCXX" in message
        and "install" not in message
    )
    del project.env["CUDAHOSTCXX"]
    broken = (
        f"#!/bin/sh\n[ $1 = --version ] && echo 'release, V{VERSION}' || {{ echo 'nvcc.profile is damaged'; exit 1; }}"
    )
    project.write({"bin/nvcc": broken}).env["CUDAPACK_NVCC"] = str(project / "bin/nvcc")
    message = project.error()
    assert "no CUDA toolkit here works" in message and "nvcc.profile is damaged" in message


def test_host_flags_among_nvccs_reach_their_tool(project):
    flags = ["-pthread", "-Wl,-rpath,/opt/mpi/lib", "-fopenmp", "-Wall", "-mpopcnt", "-fmad=false", "-Werror"]
    source = "#if _OPENMP && _REENTRANT && __POPCNT__\nint answer() { return 42; }\n#endif"
    assert project.library({"k.cu": source}, nvcc_flags=flags).value() == "42"
    assert "/opt/mpi/lib" in project.inspect("cudapack-out/lib/libdemo.so")["run_path"]


def test_exports_that_an_edit_hides_are_reported(project):
    project.library({"a.cpp": "int add(int a) { return a; }\nint old() { return 0; }"}, sources=["*.cpp"]).build()
    project.edit("a.cpp", "int old() { return 0; }", "")
    assert "note: `demo` no longer exports `old`" in project.cudapack("build").stderr
    message = project.write({"b.cpp": 'extern "C" int version() { return 1; }'}).error(status=0)
    assert "warning: `demo` no longer exports `add`" in message and 'exports = ["*"]' in message
    assert project.library({}, sources=["*.cpp"], exports=["*"]).error(status=0) == ""
    assert project.exported() == ["add", "version"]


def test_history_is_what_the_script_reads_from_this_toolkit():
    removed = re.findall(r"^removed (\S+) (.*)", (ROOT / "templates/explain/history.txt").read_text(), re.M)
    sys.path.insert(0, str(ROOT / "scripts"))
    from cuda_history import read_toolkit, version_of

    folder = next(TOOLKIT.glob("targets/*/include"))
    parts = read_toolkit(folder).values()
    gone = [n for v, row in removed for n in row.split() if tuple(map(int, v.split("."))) <= version_of(folder)]
    assert len(gone) > 100 and not [name for name in gone if any(name in part.names for part in parts)]


def test_failed_compile_leaves_nothing_in_the_temporary_folder(project, tmp_path):
    project.env["TMPDIR"] = str(tmp_path / "temporary")
    (tmp_path / "temporary").mkdir()
    assert "is undefined" in project.library({"k.cu": "__global__ void k(int* x) { *x = y; }"}).error()
    assert not list((tmp_path / "temporary").iterdir())


def test_program_starts_once_the_library_of_its_library_is_found(project):
    case = CASES["library-of-a-library-not-found"]
    write_case(project, case)
    assert "loader_count" in project.error()
    project.edit("cudapack.toml", '["vendor"]', '["vendor", "vendor/private"]')
    project.cudapack("run", "inspect")
