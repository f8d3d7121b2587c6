"""An sdist is made without a compiler, and builds with any options."""

import sys
import tarfile

import pytest

SOURCE = """
#define STRING(x) #x
#define NAMED(x) STRING(x)
#include NAMED(TABLE)
#include NAMED(kinds/KIND.txt)
#include "gen.h"
#include <tiny.h>
#ifdef IN_LARGER_TREE
#include "../../outside.h"
#endif
#ifdef MORE
#include "more.txt"
#endif
__asm__(".section .rodata\\n.globl blob\\nblob: .incbin \\"data/d.bin\\"\\n.text");
#define EMBED_FILE(file) __asm__(".section .rodata\\n.incbin \\"" file "\\"\\n.text")
#define EMBED(file) EMBED_FILE(file)
EMBED("data/e.bin");
struct { int include; } options;
const char* key(void) { return options.include ? "key.pem" : "data/other.bin"; }
extern const char blob[];
int backend(void);
int answer(void) { return ENTRY + GENERATED + tiny() + FORCED + backend() + (blob[0] == 'x'); }
"""
FILES = {
    "src/a.c": SOURCE,
    "src/small.tbl": "#define ENTRY 10",
    "src/large.tbl": "#define ENTRY 20",
    "src/more.txt": "",
    "backends/one.c": "int backend(void) { return 100; }",
    "backends/two.c": '#include "two.body"',
    "backends/two.body": "int backend(void) { return 200; }",
    "extra/e.c": '#include "e.part"',
    "extra/e.part": "int extra(void) { return 5; }",
    "config/forced.txt": "#define FORCED 1000",
    "data/d.bin": "x",
    "data/e.bin": "y",
    "src/kinds/plain.txt": "",
    "config/for-small.txt": "",
    "config/for-large.txt": "",
    "../outside.h": "",
    "gen.sh": '#!/bin/sh\necho "#define GENERATED 2" >"$1/gen.h"\n',
    "third/tiny/include/tiny.h": "static inline int tiny(void) { return 4; }",
    "third/tiny/LICENSE.txt": "keep",
    "third/NOTICE": "keep",
    "src/key.pem": "secret",
    "data/other.bin": "secret",
}


@pytest.fixture
def unpacked(project):
    project.tables(
        FILES,
        options={"backend": "one", "size": "small", "more": False},
        dependencies={"tiny": {"path": "third/tiny"}},
        generate=[{"command": ["./gen.sh", "${out}"], "inputs": [], "outputs": ["gen.h"]}],
        library_demo={
            "sources": ["src/a.c", "backends/${backend}.c"],
            "deps": ["tiny"],
            "defines": {"TABLE": "${size}.tbl", "MORE": "${more}", "KEY": "key.pem", "KIND": "plain"},
            "host_flags": ["-include", "config/forced.txt", "-include", "config/for-${size}.txt"],
        },
        library_extra={"sources": ["extra/e.c"], "when": "more"},
    )
    # Nothing can be compiled, since there is no such compiler.
    sdist = project.cudapack("package", "sdist", env=project.env | {"CUDAPACK_NVCC": "/nonexistent"}).stdout.strip()
    project.run("tar", "xf", sdist, "-C", "..")
    with tarfile.open(sdist) as archive:
        assert not [member.name for member in archive if b"secret" in archive.extractfile(member).read()]
    return project.sibling("demo-0.1.0")


def test_builds_with_any_options_and_keeps_licences(unpacked):
    assert unpacked.value() == "1117"
    unpacked.build("--set=backend=two", "--set=size=large", "--set=more")
    assert unpacked.python("print(demo.answer(), extra.extra())", "demo, extra") == "1227 5"
    assert (unpacked / "third/tiny/LICENSE.txt").exists() and (unpacked / "third/NOTICE").exists()


def test_library_of_the_project_goes_in_even_if_git_ignores_it(project):
    files = {"a.c": "int v(void); int answer(void) { return v(); }", ".gitignore": "*.so"}
    project.library(files, links=["v"], link_dirs=["lib"]).write({"lib/v.c": "int v(void) { return 6; }"})
    project.run("sh", "-c", "git init -q && gcc -shared -fPIC lib/v.c -o lib/libv.so")
    project.run("tar", "xf", project.cudapack("package", "sdist").stdout.strip(), "-C", "..")
    assert project.sibling("demo-0.1.0").value() == "6"


def test_backend_says_how_to_get_cudapack(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).cudapack("init", "--for", "python")
    result = project.run(sys.executable, "-c", "import cudapack_backend", env={"PATH": "/nonexistent"}, status=1)
    assert "install cudapack's wheel" in result.stderr and "Traceback" not in result.stderr


def packed(project):
    with tarfile.open(project.cudapack("package", "sdist").stdout.strip()) as archive:
        return {name.partition("/")[2] for name in archive.getnames()}


@pytest.mark.parametrize("pattern", ["${config}", "${config}.inc"])
def test_option_in_a_macro_brings_no_ignored_file(project, pattern):
    files = {"src/a.c": "#include CONFIG", ".gitignore": "secret*", "config/secret.inc": "", "config/plain.inc": ""}
    library = {"sources": ["src/a.c"], "defines": {"CONFIG": f'"../config/{pattern}"'}}
    default = "plain" if pattern.endswith(".inc") else "plain.inc"
    project.tables(files, options={"config": default}, library_demo=library).run("git", "init", "-q")
    assert {name for name in packed(project) if name.startswith("config/")} == {"config/plain.inc"}


def test_has_what_defaults_and_variants_name(project):
    needed = {"pre/x.a", "conf/deep/forced.txt", "conf/deep/named.txt", "in/a.in", "in/b.in", "v1/v.h", "v2/v.h"}
    options = {"blob": "pre/x.a", "forced": "conf/deep/forced.txt", "named": "conf/deep/named.txt"}
    project.tables(
        dict.fromkeys(needed, "") | {"src/a.c": "#include NAMED"},
        options=options | {"input": "a", "vendor": "v1"},
        dependencies={"v": {"path": "${vendor}"}},
        generate=[{"command": ["true"], "inputs": ["in/${input}.in"], "outputs": ["g.h"]}],
        library_demo={
            "sources": ["src/a.c"],
            "deps": ["${blob}", "v"],
            "host_flags": ["-include", "${forced}"],
            "defines": {"NAMED": '"${named}"'},
        },
        release={"variants": {"other": {"set": {"input": "b", "vendor": "v2"}}}},
    )
    assert needed - packed(project) == set()


def test_builds_if_an_entry_names_only_what_is_left_out(project):
    files = {"a.c": "int answer(void) { return 1; }", "b.c": "#error"}
    project.library(files, sources=["*.c", {"files": "b.c", "defines": {"A": 1}}, "!b.c"])
    project.run("tar", "xf", project.cudapack("package", "sdist").stdout.strip(), "-C", "..")
    assert project.sibling("demo-0.1.0").value() == "1"


def test_empty_submodule_is_refused(project):
    project.tables({"a.c": ""}, dependencies={"v": {"path": "v"}}, library_demo={"sources": ["a.c"], "deps": ["v"]})
    (project / "v").mkdir()
    assert "git submodule update" in project.cudapack("package", "sdist", status=1).stderr
