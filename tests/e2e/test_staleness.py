"""Changes that a build must notice. The cache is warm and shared, so it is tested as much as the journal."""

import json
import os
import shutil
import time
from datetime import datetime, timedelta

import pytest
from support import CUDAPACK, KERNEL, manifest

USES_HEADER = '#include "n.h"\nint answer() { return N; }'


@pytest.fixture(params=["a.c", "a.cu"])
def source(request):
    return request.param


@pytest.mark.parametrize("shift", [0, -(10**9), 10**8])
def test_edit_that_keeps_the_size_whatever_the_clock_says(project, shift):
    assert project.library({"a.c": USES_HEADER, "n.h": "#define N 1"}).value() == "1"
    before = (project / "n.h").stat()
    project.write({"n.h": "#define N 2"})
    os.utime(project / "n.h", ns=(before.st_atime_ns, before.st_mtime_ns + shift * 10**9))
    assert project.value() == "2"
    assert project.build() == []


@pytest.mark.parametrize("file", ["n.h", "source"])
def test_edit_during_the_compile(project, source, file):
    project.own_cache().library({source: USES_HEADER + "\n", "n.h": "#define N 1\n"})
    edit = "sed -i s/1/2/ n.h" if file == "n.h" else f"sed -i s/N/2/ {source}"
    project.wrap_compiler(after=f"[[ $* == *-MD* && $* == *{source}* ]] && mkdir once 2>/dev/null && {edit}")
    assert project.value() == "2"
    project.write({source: USES_HEADER + "\n", "n.h": "#define N 1\n"})
    assert project.value() == "1"


def test_new_header_shadows_an_old_one(project, source):
    files = {
        f"src/{source}": '#include "sub/n.h"\n#include <iso646.h>\nint answer() { return N; }',
        "late/sub/n.h": "#define N 1",
        "early/x": "",
    }
    assert project.library(files, include_dirs=["early", "late"]).value() == "1"
    assert project.write({"early/sub/n.h": "#define N 2"}).value() == "2"
    assert project.write({"src/sub/n.h": "#define N 3"}).value() == "3"
    assert project.write({"late/iso646.h": "#undef N\n#define N 4"}).value() == "4"


@pytest.mark.parametrize("name", ['"extra.h"', "NAME"])
def test_has_include_turns(project, source, name):
    text = f'#define NAME "extra.h"\n#if __has_include({name})\nint answer() {{ return 2; }}\n#else\nint answer() {{ return 1; }}\n#endif'
    assert project.library({source: text}).value() == "1"
    assert project.write({"extra.h": ""}).value() == "2"
    (project / "extra.h").unlink()
    assert project.value() == "1"


def test_file_that_assembly_or_a_flag_reads(project, source):
    text = 'asm(".pushsection .rodata\\nblob: .incbin \\"blob\\"\\n.popsection");\nextern const char blob[] __attribute__((visibility("hidden")));\nint answer() { return blob[0] - 48 + N; }'
    assert project.library({source: text, "blob": "1", "options": "-DN=10"}, host_flags=["@options"]).value() == "11"
    assert project.write({"blob": "2"}).value() == "12"
    assert project.write({source: "int answer() { return N; }"}).value() == "10"
    assert project.write({"options": "-DN=20"}).value() == "20"


def test_deleted_source_and_target(project):
    files = {"src/a.c": "int a(void) { return 1; }", "src/b.c": "int b(void) { return 2; }"}
    project.write(
        files | {"cudapack.toml": manifest(library_demo={"sources": ["src/*.c"]}, library_old={"sources": ["src/a.c"]})}
    ).build()
    (project / "src/b.c").unlink()
    project.build()
    assert project.exported() == ["a"]
    project.library({}, sources=["src/*.c"], kind=["shared"]).build()
    assert project.artifacts() == project.clean_artifacts()


@pytest.mark.parametrize("flag", ["-Icurrent", "-isystem{}/current"])
def test_retargeted_symlink(project, flag):
    project.library(
        {"a.c": USES_HEADER, "1/n.h": "#define N 1", "2/n.h": "#define N 2"}, host_flags=[flag.format(project.path)]
    )
    for version in "12":
        project.run("ln", "-sfn", version, "current")
        assert project.value() == version


def test_compiler_replaced_in_place(project, source):
    project.library({source: "int answer() { return N; }"})
    for value in "12":
        assert project.wrap_compiler(f'set -- "$@" -DN={value}').value() == value


@pytest.mark.parametrize("command", ["gcc -fPIC -c v.c && ar rcs libv.a v.o", "gcc -shared -fPIC v.c -o libv.so"])
def test_changed_prebuilt_library(project, command):
    project.library({"a.c": "int v(void);\nint answer(void) { return v(); }"}, links=["v"], link_dirs=["vendor"])
    for value in "12":
        project.write({"vendor/v.c": f"int v(void) {{ return {value}; }}"}).run(
            "sh", "-c", command, cwd=project / "vendor"
        )
        assert project.value() == value
    project.write({"vendor/v.c": "int other;"}).run("sh", "-c", command, cwd=project / "vendor")
    assert "undefined reference to `v'" in project.error()


def test_any_output_or_state_deleted_or_altered(project):
    project.library({"k.cu": KERNEL}).build()
    good = project.artifacts()
    for index, path in enumerate(
        sorted(path for path in project.out.rglob("*") if path.is_file() and path.name != ".gitignore")
    ):
        if index % 2:
            path.unlink()
        else:
            path.write_bytes(b"x" * path.stat().st_size)
        project.build()
        assert project.artifacts() == good, path
    shutil.rmtree(project.out / ".cudapack")
    assert project.value() == "42"


def test_macro_around_has_include(project):
    text = '#define HAS(x) __has_include(x)\n#if HAS("extra.h")\n#define N 2\n#else\n#define N 1\n#endif\nint answer(void) { return N; }'
    assert project.library({"a.c": text}).value() == "1"
    assert project.write({"extra.h": ""}).value() == "2"


def test_folders_and_files_that_an_options_file_names(project):
    files = {
        "a.c": USES_HEADER.replace("N;", "N + M;"),
        "options": "-Ione -Itwo\n@more",
        "more": "-DM=10",
        "one/x": "",
        "two/n.h": "#define N 1",
    }
    assert project.library(files, host_flags=["@options"]).value() == "11"
    assert project.write({"one/n.h": "#define N 2"}).value() == "12"
    assert project.write({"more": "-DM=20"}).value() == "22"


def test_precompiled_header(project):
    project.own_cache().library({"a.c": USES_HEADER})
    for value in "12":
        project.write({"n.h": f"#define N {value}"}).run("gcc", "-O3", "-fPIC", "-fexceptions", "-g", "n.h")
        assert project.value() == value


def test_newer_version_of_a_library_and_a_folder_that_is_no_longer_a_build(project):
    project.library(
        {"src/a.c": "int v(void);\nint answer(void) { return v(); }"},
        sources=["src/**/*.c"],
        links=["v"],
        link_dirs=["vendor"],
    )
    project.write({"src/x/CMakeCache.txt": "", "src/x/b.c": "int more(void) { return 0; }"})
    for version in ("2", "10"):
        project.write({"vendor/v.c": f"int v(void) {{ return {version}; }}"})
        project.run("gcc", "-shared", "vendor/v.c", "-o", f"vendor/libv.so.{version}")
        assert project.value() == version
    (project / "src/x/CMakeCache.txt").unlink()
    assert project.value("more()") == "0"


def test_build_that_reads_its_own_output_is_refused(project):
    files = {"a.c": "int a(void) { return 1; }", "b.c": "int a(void);\nint answer(void) { return a(); }"}
    first = {"sources": ["a.c"], "kind": ["static"]}
    project.write(files | {"cudapack.toml": manifest(library_first=first)}).build()
    second = {"sources": ["b.c"], "links": ["first"], "link_dirs": ["cudapack-out/lib"]}
    project.write({"cudapack.toml": manifest(library_first=first, library_demo=second)})
    for _ in range(2):
        assert "reads cudapack-out/lib/libfirst.a, which it also writes" in project.error(status=2)


@pytest.mark.parametrize(
    "flags", [["-isystem=early,late"], ["--system-include early,late"], ["-Xcompiler -Iearly,-Ilate"]]
)
def test_header_shadows_through_nvccs_lists(project, flags):
    project.library({"a.cu": USES_HEADER, "early/x": "", "late/n.h": "#define N 1"}, nvcc_flags=flags)
    assert project.value() == "1"
    assert project.write({"early/n.h": "#define N 2"}).value() == "2"


def test_header_that_gcc_took_for_its_twin(project, source):
    project.library(
        {
            source: '#include "x/n.h"\n#include <n.h>\nint answer() { return N; }',
            "x/n.h": "#pragma once\n#define N 1\n",
            "y/y": "",
        },
        include_dirs=["y"],
    )
    shutil.copy2(project / "x/n.h", project / "y/n.h")
    assert project.value() == "1"
    assert project.write({"y/n.h": "#pragma once\n#undef N\n#define N 2\n"}).value() == "2"


def test_timestamp_is_the_files(project, source):
    project.library({source: '#include "n.h"\nconst char* answer() { return N; }', "n.h": "#define N __TIMESTAMP__"})
    for year, seconds in ((2001, 10**9), (2004, 11 * 10**8)):
        os.utime(project / source, (seconds, seconds))
        assert project.value().endswith(f"{year}'")


def test_another_cudapack_splits_files_again_and_shares_their_stages(project):
    project.own_cache().library({"k.cu": KERNEL}).build()
    other = project.checkout("other")
    shutil.copy(CUDAPACK, other / "cudapack")
    assert "preprocess" not in other.output("./cudapack", "build", "--message-format", "json")
    with (other / "cudapack").open("ab") as program:
        program.write(b"another build")
    events = map(json.loads, other.output("./cudapack", "build", "--message-format", "json").splitlines())
    ran = {event["verb"] for event in events if event.get("from") == "ran"}
    assert "preprocess" in ran and "cicc" not in ran


DATED = {
    "a.cu": '#include "stamp.h"\nconst char* built() { return STAMP; }',
    "b.cpp": '// Not __DATE__.\nint answer() { return sizeof "__TIME__"; }',
}


@pytest.mark.parametrize(
    ("header", "defines"), [('#define STAMP __DATE__ " " __TIME__', {}), ("", {"STAMP": '__DATE__ " " __TIME__'})]
)
def test_date_and_time_are_those_of_the_compile(project, header, defines):
    def built(checkout):
        return datetime.strptime(checkout.python("print(demo.built())"), "b'%b %d %Y %H:%M:%S'")

    project.env.pop("SOURCE_DATE_EPOCH", None)
    sources = [{"files": "a.cu", "defines": defines}, "b.cpp"]
    project.own_cache().library(DATED | {"stamp.h": header}, sources=sources).build()
    assert abs(datetime.now() - built(project)) < timedelta(minutes=5)
    assert project.build() == []
    time.sleep(1)
    other = project.checkout("other")
    events = map(json.loads, other.cudapack("build", "--message-format=json").stdout.splitlines())
    compiles = {event["subject"]: event["from"] for event in events if event.get("verb") == "compile"}
    assert (compiles["a.cu (demo)"], compiles["b.cpp (demo)"]) == ("ran", "cache")
    assert built(other) > built(project)
    other.env["SOURCE_DATE_EPOCH"] = "86400"
    other.build()
    assert built(other) == datetime(1970, 1, 2)


@pytest.mark.parametrize("place", ["CXXFLAGS", "host_flags", "nvcc_flags"])
def test_users_flag_for_a_depfile_hides_no_header(project, place):
    files = {"a.cu": '#include <n.h>\nextern "C" int answer() { return N; }', "third/n.h": "#define N 1"}
    flags = ["-MMD", "-MP", "-isystem", "third"]
    if place == "CXXFLAGS":
        project.library(files).env |= {place: " ".join(flags), "LDFLAGS": "-MMD"}
    else:
        project.library(files, **{place: flags})
    assert project.value() == "1"
    assert project.write({"third/n.h": "#define N 2"}).value() == "2"


@pytest.mark.parametrize("flags", [["-Wp,-MMD,a.d"], ["@options"]])
def test_wrapped_flag_for_a_depfile_is_refused(project, flags):
    assert "`-MMD` would keep" in project.library({"a.c": "", "options": "-MMD"}, host_flags=flags).error(status=2)


def test_header_shadows_one_in_a_folder_with_doubled_slashes(project):
    files = {"a.c": "#include <n.h>\nint answer() { return N; }", "late/n.h": "#define N 1", "early/x": ""}
    assert project.library(files, host_flags=["-Iearly", "-Ilate//"]).value() == "1"
    assert project.write({"early/n.h": "#define N 2"}).value() == "2"


@pytest.mark.parametrize("flag", ["-Wl,-Tn.ld", "-Wl,@options"])
def test_file_that_the_linker_reads_indirectly(project, flag):
    files = {"a.c": "extern char n[];\nint main(void) { return (long)n & 15; }", "options": "-Tn.ld"}
    project.tables(files, program_app={"sources": ["a.c"], "host-flags": [flag]})
    for n in (1, 2):
        project.write(
            {"n.ld": f"SECTIONS {{ .n : ALIGN(16) {{ . += {n}; n = .; BYTE(0) }} }} INSERT AFTER .data;"}
        ).build()
        project.run(project.out / "bin/app", status=n)
