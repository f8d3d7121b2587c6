"""Random C++ libraries, built by cudapack and by the compiler alone, must do the same in every way of loading them."""

import random
import sys
from collections import defaultdict

import pytest
from support import LONG, NVCC, manifest

HEADER = """
#pragma once
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <typeinfo>
#define API __attribute__((visibility("default")))
"""
LOADER = """
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** paths) {
    void* library = 0;
    for (int i = 1; i < count; ++i) if (!(library = dlopen(paths[i], RTLD_LAZY))) return puts(dlerror()), 1;
    ((void (*)(void))dlsym(library, "run"))();
}
"""


class Program:
    """A header, a linked library `ext`, our sources `a`, `b` and `c`, and a program `main`."""

    def __init__(self, rng):
        self.rng = rng
        self.text = defaultdict(str)
        self.probes = []  # expressions that our library prints
        self.exports = ["run"]
        self.structs = []
        self.may_be_refused = False
        self.replaces_new = False

    def add(self, n, **parts):
        for place, code in parts.items():
            self.text[place] += code.replace("@", str(n)) + "\n"

    def show(self, n, *expressions):
        self.probes += [expression.replace("@", str(n)) for expression in expressions]

    def inline_state(self, n):
        api = self.rng.choice(["", "API"])
        kind = self.rng.choice(["", "thread_local"])
        start = self.rng.choice(["3", 'std::printf("made\\n")'])
        definition = self.rng.choice(
            [
                f"{api} inline int& state@() {{ static {kind} int v = {start}; return v; }}",
                f"{api} inline {kind} int v@ = {start}; inline int& state@() {{ return v@; }}",
                f"template <class T> struct {api} Box@ {{ static {kind} T v; }}; template <class T> {kind} T Box@<T>::v = 3;"
                "inline int& state@() { return Box@<int>::v; }",
            ]
        )
        # A program is not known when the library is sealed, so it shares no state of this kind, and must not ask for it.
        self.add(n, header=f"#ifndef IN_PROGRAM\n{definition}\n#endif\nAPI int ext_bump@(); int b_bump@();")
        self.add(n, ext="int ext_bump@() { return state@() += 10; }", b="int b_bump@() { return state@() += 100; }")
        self.show(n, *self.rng.choices(["++state@()", "ext_bump@()", "b_bump@()"], k=4))

    def weak_default(self, n):
        linkage = self.rng.choice(["", 'extern "C"'])
        is_function = self.rng.random() < 0.7
        body = "hook@() { return %d; }" if is_function else "hook@ = %d;"
        use = "hook@()" if is_function else "hook@"
        self.add(n, header=f"{linkage or 'extern'} API int {use}; API int ext_hook@();")
        self.add(n, a="__attribute__((weak)) int " + body % 1, ext=f"int ext_hook@() {{ return {use}; }}")
        for value, place in enumerate(self.rng.sample(["b", "ext", "main"], self.rng.randint(0, 1)), 2):
            self.add(n, **{place: "int " + body % value})
        self.show(n, use, "ext_hook@()")

    def common(self, n):
        self.add(n, c="int common@; int next@(void) { return ++common@; }", header='extern "C" int next@();')
        self.show(n, "next@()")
        if elsewhere := self.rng.choice(["", "int common@ = 50;", "extern int common@;"]):
            self.add(n, header="API int ext_common@();")
            self.add(n, ext=f'extern "C" {{ {elsewhere} }} int ext_common@() {{ return common@ *= 2; }}')
            self.show(n, "ext_common@()", "next@()")

    def call_back(self, n):
        self.add(n, header="API int ours@(); extern API int our_value@; API int ext_calls@();")
        self.add(n, b="int ours@() { return 7; } int our_value@ = 30;")
        self.add(n, ext="int ext_calls@() { return ours@() + our_value@++; }")
        if self.rng.random() < 0.5:
            self.add(n, ext="int ours@() { return 8; } int our_value@ = 40;")
        self.show(n, "ext_calls@()", "our_value@", "ours@()")

    def same_name(self, n):
        self.add(n, header="API int ext_helps@();", a="int helper@() { return 1; }")
        self.add(n, ext="int helper@() { return 2; } int ext_helps@() { return helper@(); }")
        self.show(n, "helper@()", "ext_helps@()")

    def exception(self, n):
        self.add(
            n,
            header="struct API Error@ : std::runtime_error { using std::runtime_error::runtime_error; };"
            "API int ext_catches@(void (*f)()); API void ext_throws@();",
            ext='void ext_throws@() { throw Error@("ext"); }'
            "int ext_catches@(void (*f)()) { try { f(); } catch (const Error@& e) { return *e.what() + std::uncaught_exceptions(); } return 0; }",
            a='static void throws@() { throw Error@("ours"); } extern "C" API void fail@() { throws@(); }'
            "static int catches@() { try { ext_throws@(); } catch (const std::exception& e) { return typeid(e) == typeid(Error@); } return 2; }",
            main='extern "C" void fail@();',
            in_main='try { fail@(); } catch (const Error@& e) { std::printf("%s %d\\n", e.what(), std::uncaught_exceptions()); }',
        )
        self.exports.append(f"fail{n}")
        self.show(n, "ext_catches@(throws@)", "std::uncaught_exceptions()", "catches@()", "std::uncaught_exceptions()")

    def identity(self, n):
        self.add(n, header="API inline int same@() { return @; } API void* ext_address@();")
        self.add(n, ext="void* ext_address@() { return (void*)&same@; }")
        self.show(n, "ext_address@() == (void*)&same@")

    def allocator(self, n):
        if self.replaces_new:
            return
        self.replaces_new = True
        self.add(
            n,
            header="API std::string* ext_text(); extern int allocations;",
            ext="std::string* ext_text() { return new std::string(100, 'x'); }",
            b="int allocations; void* operator new(size_t n) { ++allocations; return (char*)std::malloc(n + 32) + 32; }"
            "void operator delete(void* p) noexcept { if (p) std::free((char*)p - 32); }"
            "void operator delete(void* p, size_t) noexcept { operator delete(p); }",
            a="static int trade() { int before = allocations; delete ext_text(); return allocations - before; }",
        )
        self.show(n, "trade()")

    def struct(self, n):
        fields = [(self.rng.choice(["int", "double", "short", "float"]), self.rng.randint(1, 99)) for _ in range(3)]
        style = self.rng.choice(["members", "inline", "elsewhere", "computed", "nested"])
        body = "".join(
            f"{kind} f{i}{f' = {value}' if style in ('members', 'nested') and i != 1 else ''}; "
            for i, (kind, value) in enumerate(fields)
        )
        values = ", ".join(f"f{i}({value})" for i, (_, value) in enumerate(fields))
        body += {
            "inline": f"S@() : {values} {{}}",
            "elsewhere": "S@();",
            "computed": f'S@() : {values} {{ f1 = std::atoi("17"); }}',
        }.get(style, "")
        name, path = (f"Outer{n}", "s.inner") if style == "nested" else (f"S{n}", "s")
        self.add(n, header=f"struct API S@ {{ {body} }}; struct Outer@ {{ char tag; S@ inner; }};")
        self.add(
            n, header=f'extern "C" API int use@({name} s);', b=f"S@::S@() : {values} {{}}" * (style == "elsewhere")
        )
        self.add(n, a=f"int use@({name} s) {{ return {path}.f0 * 10000 + {path}.f1 * 100 + {path}.f2; }}")
        self.add(n, header='extern "C" API int use_default@();', a=f"int use_default@() {{ return use@({name}()); }}")
        self.add(n, in_main='std::printf("default %d\\n", use_default@());')
        self.exports += [f"use{n}", f"use_default{n}"]
        self.structs.append(f"print('default', demo.use{n}(demo.{name}()))")

    def plain_name(self, n):
        if self.rng.random() < 0.6:
            return
        self.add(n, ext='extern "C" API int digest@(long, long) { return 5; }', b="int digest@(int x) { return x; }")
        self.add(n, a='extern "C" int digest@(long, long);')
        self.exports.append(f"digest{n}")
        self.show(n, "digest@(1L, 2L)")
        self.may_be_refused = True


FEATURES = [Program.inline_state] * 3 + [Program.weak_default, Program.struct] * 2
FEATURES += [Program.common, Program.call_back, Program.same_name, Program.exception, Program.identity]
FEATURES += [Program.allocator, Program.plain_name]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(300 if LONG else 5))
def test_library_does_what_the_compiler_alone_would(project, seed):
    rng = random.Random(seed)
    program = Program(rng)
    for n, feature in enumerate(rng.choices(FEATURES, k=7)):
        feature(program, n)
    text = program.text
    flags = ["-fcommon", *rng.choice([[], [], ["-fvisibility=hidden"]])]
    first = rng.choice(["a.cpp"] * 7 + ["a.cu"])
    profile, level = rng.choice([("release", "-O3")] * 3 + [("debug", "-O0")])
    run = "".join(f'std::printf("{n}: %d\\n", int({probe}));\n' for n, probe in enumerate(program.probes))
    library = {"sources": [first, "b.cpp", "c.c"], "links": ["ext"], "link_dirs": ["ext"], "host_flags": flags}
    project.write(
        {
            "shared.h": HEADER + text["header"] + "API int ext_is_linked();",
            "ext/ext.cpp": '#include "../shared.h"\nint ext_is_linked() { return 0; }\n' + text["ext"],
            first: '#include "shared.h"\n' + text["a"] + f'extern "C" API void run() {{ ext_is_linked();\n{run} }}',
            "b.cpp": '#include "shared.h"\n' + text["b"],
            "c.c": "#pragma GCC visibility push(default)\n" + text["c"],
            "main.cpp": f'#include "shared.h"\n{text["main"]}extern "C" void run();\nint main() {{ run(); {text["in_main"]} }}',
            "loader.c": LOADER,
            "cudapack.toml": manifest(library_demo=library | {"exports": program.exports}),
        }
    )
    project.run("g++", "-O2", "-fPIC", "-shared", "ext/ext.cpp", "-Wl,-soname,libext.so", "-o", "ext/libext.so")
    built = project.cudapack("package", "wheel", "--profile", profile, status=None)
    if built.returncode != 0:
        assert program.may_be_refused and "would take the place of" in built.stderr, built.stderr
        return
    project.run(sys.executable, "-m", "zipfile", "-e", built.stdout.strip(), "site")

    compiler = [NVCC, "-ccbin", "g++", "-arch=sm_80", "-Xcompiler=" + ",".join(["-fPIC", *flags])]
    project.run(*(compiler if first == "a.cu" else ["g++", "-fPIC", *flags]), "-std=c++17", level, "-c", first)
    project.run("gcc", level, "-fPIC", *flags, "-c", "b.cpp", "c.c")
    project.run("gcc", "-DIN_PROGRAM", "-c", "main.cpp")
    project.run("gcc", "loader.c", "-o", "loader")
    driver = [NVCC, "-ccbin", "g++"] if first == "a.cu" else ["g++"]
    ext = ["-Lext", "-lext", "-Xlinker", f"-rpath={project / 'ext'}"]
    project.run(*driver, "-shared", "a.o", "b.o", "c.o", *ext, "-o", "libplain.so")

    def as_program(*inputs):
        project.run(*driver, "main.o", *inputs, *ext, "-o", "program")
        return project.output("./program")

    ours, plain = project.out / "lib/libdemo.so", project / "libplain.so"
    expected = as_program("a.o", "b.o", "c.o")
    assert as_program(project.out / "lib/libdemo.a") == expected
    shared = ["-Xlinker", f"-rpath={ours.parent}", f"-L{ours.parent}", "-ldemo"]
    assert as_program(*shared) == as_program("-Xlinker", f"-rpath={project.path}", "-L.", "-lplain")
    # A host may have loaded the other library first, as Python has a framework.
    others = {
        ours: project / "ext/libext.so",
        project / "site/demo/libdemo.so": next(project.path.glob("site/demo/libext-*")),
    }
    for is_first in [False, True][: 1 if program.replaces_new else 2]:
        reference = project.run("./loader", *[others[ours]] * is_first, plain, status=None if is_first else 0)
        for path, other in others.items() if reference.returncode == 0 else ():
            assert project.output("./loader", *[other] * is_first, path) == reference.stdout.strip(), (is_first, path)
    if program.structs:
        defaults = [line for line in expected.splitlines() if line.startswith("default")]
        assert [line for line in project.python("; ".join(program.structs)).splitlines() if line != "made"] == defaults
