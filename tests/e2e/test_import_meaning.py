"""A program that `init --from` imports behaves as its original command's does, or `init` lists the difference."""

import json
import random
import shlex

import pytest
from support import NVCC

MACROS = [
    "A",
    "B",
    "C",
    "F(2)",
    "WHO",
    "QUOTED",
    "FIRST",
    "linux",
    "__STRICT_ANSI__",
    "__cplusplus",
    "__STDC_VERSION__",
]
MACROS += [
    "__FAST_MATH__",
    "__FINITE_MATH_ONLY__",
    "__SSE4_2__",
    "__POPCNT__",
    "_REENTRANT",
    "__EXCEPTIONS",
    "__GXX_RTTI",
]
PROGRAM = f"""
#include <stdio.h>
#include <angled.h>
#include "quoted.h"
#define TEXT(...) #__VA_ARGS__
#define SHOW(name) printf("%s %s\\n", #name, TEXT(name));
enum small {{ one }};
int main(void) {{
  {" ".join(f"SHOW({name})" for name in MACROS)}
  printf("%d %d\\n", (char)200, (int)sizeof(enum small));
  return 0;
}}
"""
FOLDERS = ["a", "b", "c d", "e"]


def host_flag(draw, is_c):
    """Paths start at build/, where the command runs."""
    folder, macro = "../" + draw.choice(FOLDERS), draw.choice("ABC")
    value = draw.choice(["1", "2", "x y", '"s, t"', "a,b", "", "(1 + 2)", "$v", "-1"])
    standards = (
        ["c99", "gnu11", "c17"] if is_c else ["c++14", "gnu++14", "c++17", "gnu++17", "gnu++2a", "c++20", "c++98"]
    )
    plain = (
        "-fsigned-char -funsigned-char -ffast-math -fno-fast-math -fno-finite-math-only -Ofast -O2 -O0 -fshort-enums"
    )
    plain += " -fno-short-enums -msse4.2 -mno-sse4.2 -march=nehalem -mno-popcnt -pthread -Wall -g -fPIC -Ulinux -pipe"
    plain += "" if is_c else " -fno-exceptions -fexceptions -fno-rtti"
    return draw.choice(
        [
            [f"-I{folder}"],
            [draw.choice(["-I", "-isystem", "-iquote", "-idirafter"]), folder],
            [draw.choice(["-isystem", "-iquote", "-Wp,-I"]) + folder],
            [draw.choice(["-include", "-imacros"]), f"{folder}/first.h"],
            [f"-D{macro}={value}"],
            ["-D", macro],
            [draw.choice(["-U", "-Wp,-D", "-Wp,-U"]) + macro],
            [f"-DF(x)=x + {draw.randrange(9)}"],
            ["--param", "max-inline-insns-single=9"],
            ["-std=" + draw.choice(standards)],
            ["@flags.rsp"],
            *([flag] for flag in draw.sample(plain.split(), 4)),
        ]
    )


def nvcc_flag(draw):
    one, other = ("../" + name for name in draw.sample("abe", 2))
    macro = draw.choice("ABC")
    return draw.choice(
        [
            [f"-I{one},{other}"],
            [draw.choice(["--include-path", "-isystem"]), one],
            [f"-isystem={one},{other}"],
            ["-include", f"{one}/first.h"],
            [f"-D{macro}={draw.randrange(9)},B=7"],
            [f"--define-macro={macro}=1\\,2"],
            [f"-U{macro}"],
            ["-Xcompiler", f"-funsigned-char,-D{macro}=9,-I{one}"],
            ["--compiler-options=-fsigned-char,-mpopcnt"],
            ["-std", draw.choice(["c++17", "c++20"])],
            ["-Xptxas", "-O2", "--fmad", "false", "-O2"],
        ]
    )


def draw_command(seed):
    draw = random.Random(seed)
    compiler, source = draw.choice([("gcc", "m.c"), ("gcc", "m.c"), ("g++", "m.cpp"), ("g++", "m.cpp"), ("g++", "m.c")])
    if seed % 8 == 0:
        flags = [word for _ in range(draw.randint(3, 8)) for word in nvcc_flag(draw)]
        return [NVCC, "-arch=sm_80", *flags, "-isystem", "../last"], "m.cu"
    flags = [word for _ in range(draw.randint(3, 12)) for word in host_flag(draw, compiler == "gcc")]
    return [compiler, *flags, "-idirafter", "../last"], source


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.full] if n >= 20 else []) for n in range(200)])
def test_imported_command_keeps_its_meaning(project, seed):
    command, source = draw_command(seed)
    for folder in [*FOLDERS, "last"]:
        headers = {"angled.h": "WHO", "quoted.h": "QUOTED", "first.h": "FIRST"}
        project.write(
            {f"{folder}/{name}": f"#undef {macro}\n#define {macro} {folder}\n" for name, macro in headers.items()}
        )
    project.write({source: PROGRAM, "work/flags.rsp": '-DC=5 "-I../c d"\n-funsigned-char'})
    project.run(*command, f"../{source}", "-o", "../../plain", cwd=project / "work")
    words = [*command, "-c", f"../{source}"]
    entry = {"arguments": words} if seed % 2 else {"command": shlex.join(words)}
    project.write({"db.json": json.dumps([entry | {"directory": str(project / "work"), "file": f"../{source}"}])})

    said = project.cudapack("init", "--from", "db.json").stdout
    expected, imported = project.output("../plain"), project.cudapack("run", "-q").stdout.strip()
    # Of all that is listed, only these can show in the program's output.
    if "C without -fexceptions" in said:
        expected = expected.replace("__EXCEPTIONS __EXCEPTIONS", "__EXCEPTIONS 1")
    if "-std=c++98: `std` has the nearest" in said:
        expected = expected.replace("199711L", "201103L")
    assert imported == expected, (project / "cudapack.toml").read_text()


def import_commands(project, *commands):
    entries = [{"directory": str(project.path), "command": one, "file": one.split()[-1]} for one in commands]
    return project.write({"db.json": json.dumps(entries)}).cudapack("init", "--from", "db.json").stdout


def test_files_keep_their_own_order_of_folders_and_flags(project):
    source = "#include <c.h>\nint NAME(void) { return WHO * (char)200; }"
    project.write({"a/c.h": "#define WHO 1", "b/c.h": "#define WHO 2", "x.c": source, "y.c": source})
    import_commands(
        project,
        "gcc -DNAME=x -Ia -Ib -fsigned-char -funsigned-char -c x.c",
        "gcc -DNAME=y -Ib -Ia -funsigned-char -fsigned-char -c y.c",
    )
    project.build()
    assert project.python("print(project.x(), project.y())", imports="project") == "200 -112"


def test_program_gets_nothing_that_is_its_librarys_alone(project):
    main = "#include <config.h>\n#if __FAST_MATH__ || PRIVATE || __cplusplus > 201703\n#error\n#endif\nint main() { return WHO; }"
    project.write(
        {"lib/config.h": "#define WHO 1", "app/config.h": "#define WHO 42", "lib/a.cpp": "int a;", "m.cpp": main}
    )
    import_commands(
        project,
        "g++ -std=c++20 -DPRIVATE -ffast-math -Ilib -o CMakeFiles/core.dir/a.o -c lib/a.cpp",
        "g++ -std=c++17 -isystem app -o CMakeFiles/app.dir/m.o -c m.cpp",
    )
    project.cudapack("run", status=42)


def test_source_that_two_targets_compile_differently_is_listed(project):
    project.write({"a.c": "int a(void) { return N; }", "m.c": "int main(void) {}"})
    said = import_commands(
        project,
        "gcc -DN=1 -o CMakeFiles/core.dir/a.o -c a.c",
        "gcc -DN=2 -o CMakeFiles/app.dir/a.o -c a.c",
        "gcc -DN=2 -o CMakeFiles/app.dir/m.o -c m.c",
    )
    assert "a.c: a program compiles it with other flags" in said
