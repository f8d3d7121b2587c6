"""What must stay shared when a library is sealed, and what must not. test_differential.py has the random cases."""

import shutil
import sys
import zipfile

import pytest
from support import ARM, manifest

pytestmark = pytest.mark.matrix


def vendor(project, source, kind="so"):
    project.write({"vendor/v.cpp": source})
    command = "-shared v.cpp -Wl,-soname,libv.so -o libv.so" if kind == "so" else "-c v.cpp && ar rcs libv.a v.o"
    project.run("sh", "-c", f"g++ -O2 -fPIC {command}", cwd=project / "vendor")
    return {"links": ["v"], "link_dirs": ["vendor"]}


def global_symbols(project):
    lines = project.output("nm", "-g", "--defined-only", project.out / "lib/libdemo.a").splitlines()
    return sorted(line.split()[2] for line in lines if line.count(" ") == 2 and "demo_cudapack_" not in line)


def printing(expression, before=""):
    return f'#include <stdio.h>\n{before}\n#include "demo.h"\nint main(void) {{ printf("%d", {expression}); }}'


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ('namespace c { extern "C" int digest(long); }\nint f() { return c::digest(1); }', "so", "in libv.so"),
        ("int twice(int);\nint f() { return twice(1); }", "so", "in libv.so"),
        ("int twice(int);\nint f() { return twice(1); }", "a", "an archive in `links`"),
        ('namespace c { extern "C" int digest(long); }\nint f() { return c::digest(1); }', None, "the sources call"),
    ],
)
def test_plain_name_never_takes_anothers_place(project, source, kind, words):
    theirs = 'extern "C" int digest(long x) { return x; }\nint twice(int x) { return 2 * digest(x); }'
    keys = vendor(project, theirs, kind) if kind else {}
    message = project.library({"a.cpp": source + "\nint digest(int) { return -1; }"}, **keys).error()
    assert words in message and '{ name = "demo_digest", from = "digest(int)" }' in message
    if kind:
        project.library({}, sources=["a.cpp"], exports=["f", {"name": "demo_digest", "from": "digest(int)"}], **keys)
        assert project.value("f()") in ("1", "2")


def test_static_is_one_even_if_the_other_library_was_loaded_first(project):
    header = "inline int& level() { static int v; return v; }\ninline int& mine() { static int v; return v; }\n"
    keys = vendor(project, header + "int theirs() { return level(); }")
    source = header + 'int theirs();\nextern "C" int f() { level() = 7 + mine()++; return theirs(); }'
    project.library({"a.cpp": source}, **keys).build()
    assert global_symbols(project) == ["_ZZ5levelvE1v", "f"]
    assert project.python("ctypes.CDLL('vendor/libv.so'); import demo; print(demo.f())", "ctypes") == "7"
    assert project.link_c(printing("f()")) == "7"


def test_hidden_thread_local_keeps_its_own_initialiser(project):
    header = '#include <cstdlib>\ninline thread_local int level = std::atoi("7");\n'
    keys = vendor(project, header + "int theirs() { return level; }")
    source = header + 'int theirs();\nextern "C" int f() { return theirs() + level; }'
    project.library({"a.cpp": source}, host_flags=["-fvisibility=hidden"], **keys).build()
    assert global_symbols(project) == ["f"]
    assert project.link_c(printing("f()")) == "14"


def test_library_that_ours_needs_only_through_another_can_call_back(project):
    project.write({"vendor/w.cpp": "int hook();\nint deep() { return hook(); }"})
    project.write({"vendor/v.cpp": "int deep();\nint theirs() { return deep(); }"})
    script = "g++ -fPIC -shared w.cpp -o libw.so && g++ -fPIC -shared v.cpp -L. -lw -Wl,-rpath,'$ORIGIN' -o libv.so"
    project.run("sh", "-c", script, cwd=project / "vendor")
    source = 'int theirs();\nint hook() { return 7; }\nextern "C" int answer() { return theirs(); }'
    assert project.library({"a.cpp": source}, links=["v"], link_dirs=["vendor"]).value() == "7"


def test_library_loads_if_only_link_dirs_leads_to_the_library_of_its_library(project):
    project.write(
        {"deep/w.c": "int deep(void) { return 7; }", "v/v.c": "int deep(void);\nint f(void) { return deep(); }"}
    )
    script = "gcc -fPIC -shared deep/w.c -Wl,-soname,libw.so -o deep/libw.so; gcc -fPIC -shared v/v.c -Ldeep -lw -o v/libv.so"
    project.run("sh", "-ec", script)
    source = "int f(void);\nint answer(void) { return f(); }"
    assert project.library({"a.c": source}, links=["v"], link_dirs=["v", "deep"]).value() == "7"


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--profile", "dev"],
        *(pytest.param(["--target", ARM, *more], marks=pytest.mark.full) for more in ([], ["--profile", "dev"])),
    ],
)
def test_host_call_of_a_device_function_is_refused(project, options):
    sources = {
        "a.cu": "#include <cstdlib>\n__device__ int twice(int n) { return 2 * n; }\n"
        "void quit() { exit(1); }\nvoid leave(int status) { exit(status); }",
        "b.cpp": "int twice(int);\nvoid quit(), leave(int);\n"
        'extern "C" int f(int n) { if (n < 0) quit(); if (n > 99) leave(n); return twice(n); }',
    }
    project.library(sources)
    if ARM in options:
        project.with_platform("--target", ARM)
    assert "b.cpp: error: it calls `twice(int)` on the host, and a.cu defines" in project.error(*options)
    project.edit("a.cu", "__device__", "__host__ __device__")
    project.build(*options)


def test_program_may_not_call_its_librarys_device_function(project):
    sources = {
        "a.cu": "__device__ int twice(int n) { return 2 * n; }",
        "main.cpp": "int twice(int);\nint main() { return twice(0); }",
    }
    project.tables(
        sources,
        library_a={"sources": ["a.cu"], "kind": ["internal"]},
        program_p={"sources": ["main.cpp"], "deps": ["a"]},
    )
    assert "it calls `twice(int)` on the host" in project.error()


def test_lists_for_the_device_link_stay_inside(project):
    source = "__constant__ int step = 2;\n__global__ void k(int* x) { *x = step; }\nvoid f(int* x) { k<<<1, 1>>>(x); }"
    project.library({"k.cu": source}, rdc=True).build()
    assert global_symbols(project) == ["f"]


def test_replaced_allocator_serves_the_cxx_runtime_too(project):
    source = """
        #include <cstdlib>
        #include <sstream>
        void* operator new(size_t n) { return static_cast<char*>(std::malloc(n + 16)) + 16; }
        void operator delete(void* p) noexcept { if (p) std::free(static_cast<char*>(p) - 16); }
        void operator delete(void* p, size_t) noexcept { operator delete(p); }
        extern "C" int answer() { std::ostringstream s; for (int i = 0; i < 100; ++i) s << i; return s.str().size(); }
        """
    assert project.library({"a.cu": source}).link_c(printing("answer()")) == "190"
    assert project.python("print(demo.answer())") == "190"


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_weak_default_gives_way_and_common_symbol_stays_inside(project, kind):
    source = "int count;\n__attribute__((weak)) int hook(void) { return 0; }\nint f(void) { return hook() + ++count; }"
    project.library({"a.c": source}, host_flags=["-fcommon"], exports=["f"], kind=[kind])
    assert project.link_c(printing("f()")) == "1"
    assert project.link_c(printing("f()", "int count = 100; int hook(void) { return 40; }")) == "41"


def test_two_libraries_keep_their_own_statics_of_one_archive(project):
    keys = vendor(project, "inline int& count() { static int v; return v; }\nint bump() { return ++count(); }", "a")
    files = {f"{name}.cpp": f'int bump();\nextern "C" int {name}() {{ return bump(); }}' for name in ("demo", "other")}
    tables = {f"library_{name}": keys | {"sources": [f"{name}.cpp"]} for name in ("demo", "other")}
    project.write(files | {"cudapack.toml": manifest(**tables)})
    assert project.link_c(printing("demo() * 10 + other()", '#include "other.h"')) == "11"
    assert global_symbols(project) == ["demo"]
    assert project.python("print(demo.demo(), other.other())", "demo, other") == "1 1"


THROWS = """
#include <stdexcept>
extern "C" int fail(int n) { if (n) throw std::runtime_error("no"); return std::uncaught_exceptions(); }
"""
CATCHES = """
#include <cstdio>
#include <dlfcn.h>
#include <stdexcept>
int main(int, char** paths) {
    auto fail = reinterpret_cast<int (*)(int)>(dlsym(dlopen(paths[1], RTLD_NOW), "fail"));
    try { fail(1); } catch (const std::exception& e) { std::printf("%s %d ", e.what(), std::uncaught_exceptions()); }
    std::printf("%d", fail(0));
}
"""


def packaged(project):
    wheel = project.cudapack("package", "wheel").stdout.strip()
    shutil.rmtree(project / "site", ignore_errors=True)
    zipfile.ZipFile(wheel).extractall(project / "site")
    return wheel, project.inspect("site/demo/libdemo.so")["needed"]


def test_package_with_its_own_cxx_runtime_shares_the_exceptions_in_flight(project):
    project.library({"a.cpp": THROWS}).write({"host.cpp": CATCHES}).run("g++", "host.cpp", "-o", "host")
    assert "libstdc++.so.6" not in packaged(project)[1]
    assert project.output("./host", "site/demo/libdemo.so") == "no 0 0"


def test_package_that_meets_other_cxx_uses_the_hosts_runtime(project):
    keys = vendor(project, "#include <string>\nint size(const std::string& s) { return (s + s).size(); }")
    project.library(
        {"a.cpp": '#include <string>\nint size(const std::string&);\nint f() { return size("ab"); }'}, **keys
    )
    assert "libstdc++.so.6" in packaged(project)[1]
    source = "#include <condition_variable>\n#include <iostream>\nvoid f() { std::cout << 1; }\n"
    source += "void g(void* c, void* l) { static_cast<std::condition_variable*>(c)->wait(*static_cast<std::unique_lock<std::mutex>*>(l)); }"
    wheel, needed = packaged(project.library({"a.cpp": source}))
    assert "libstdc++.so.6" in needed
    report = " ".join(project.output(sys.executable, "-m", "auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "{wheel.removesuffix(".whl").split("-")[-1]}"' in report
