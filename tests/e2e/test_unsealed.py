"""The ways out of sealing: `imports`, `seal = false`, and references to classes."""

import pytest
from support import KERNEL, manifest

CALLS_BACK = 'extern "C" { int host_one(); int host_two(); }\nextern "C" int sum() { return host_one() + host_two(); }'
CALLER = '#include <stdio.h>\n#include "demo.h"\nint host_one(void) { return 1; }\nint host_two(void) { return 2; }\n'
PRINTS = 'int main(void) { printf("%d", sum()); }'


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_imports_are_left_to_the_caller(project, kind):
    project.library({"k.cu": CALLS_BACK}, imports=["host_*"], kind=[kind], host_flags=["-fuse-ld=lld"])
    assert project.link_c(CALLER + PRINTS) == "3"
    assert project.described()["imports"] == ["host_one", "host_two"]


def test_symbol_that_imports_does_not_name_still_fails(project):
    error = project.library({"a.cpp": CALLS_BACK}, imports=["host_one"]).error()
    assert "host_two" in error and "host_one" not in error


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"imports": ["f(int)"]}, "`f(int)` is not a symbol's name"),
        ({"seal": False, "late_link": True}, "`late-link` works only in a sealed library"),
        ({"seal": False, "kind": ["device"]}, "is never sealed"),
        ({"seal": "no"}, "`seal` must be true or false"),
    ],
)
def test_mistakes(project, keys, message):
    assert message in project.library({"k.cu": KERNEL}, **keys).error(status=2)


SHARED_HEADER = "inline int& counter() { static int n; return n; }\nstruct Options { int size = 8; };"


@pytest.mark.cuda12
def test_two_unsealed_archives_share_cxx_with_each_other_and_the_program(project):
    unsealed = {"seal": False, "rdc": True, "kind": ["static"]}
    files = {
        "shared.h": SHARED_HEADER,
        "base.cu": """
            #include "shared.h"
            __global__ void first() {}
            namespace pool { int take() { return ++counter(); } }
            extern "C" int base_size(Options options) { return options.size; }
        """,
        "user.cu": """
            #include "shared.h"
            __global__ void second() {}
            namespace pool { int take(); }
            extern "C" int user_size(Options options) { return options.size + pool::take(); }
        """,
        "unused.cpp": 'int nowhere();\nint main() { return nowhere(); }\nextern "C" int unused() { return 0; }',
        "main.cpp": """
            #include <cstdio>
            #include "shared.h"
            extern "C" int user_size(Options), cudaRuntimeGetVersion(int*);
            int main() {
                int version = 0;
                cudaRuntimeGetVersion(&version);
                const int size = user_size({});
                std::printf("%d %d %d", size, counter(), version > 12000 - 1);
            }
        """,
    }
    project.tables(
        files,
        library_base={"sources": ["base.cu", "unused.cpp"]} | unsealed,
        library_user={"sources": ["user.cu"]} | unsealed,
    ).build()
    for linker in ("bfd", "lld"):
        libraries = ["cudapack-out/lib/libuser.a", "cudapack-out/lib/libbase.a"]
        project.run("g++", f"-fuse-ld={linker}", "main.cpp", *libraries, "-o", "app")
        assert project.output("./app") == "9 1 1"
    assert project.inspect("cudapack-out/lib/libuser.a")
    assert project.artifacts() == project.clean_artifacts()


def test_unsealed_library_has_bindings_for_what_c_can_call(project):
    source = """
        #include <stdexcept>
        #include <string>
        __global__ void fill() {}
        struct Options { int size = 8; };
        int helper() { return 1; }
        namespace math { int twice(int x) { return 2 * x; } }
        extern "C" int size_of(Options options) { return options.size; }
        extern "C" void fail() { throw std::runtime_error("no"); }
        extern "C" int length(std::string text) { return text.size(); }
    """
    project.library({"k.cu": source}, seal=False).build()
    assert project.exported() == ["fail", "length", "size_of"]
    code = """
        print(demo.size_of(demo.Options()), demo.raw._Z6helperv(), hasattr(demo, "length"))
        try: demo.fail()
        except demo.Error as error: print(error)
    """
    assert project.python(code) == "8 1 False\nno"
    project.library({"k.cu": source}, seal=False, exports=[{"name": "twice", "from": "math::twice"}])
    main = '#include <stdio.h>\n#include "demo.h"\nint main(void) { printf("%d %d", twice(2), demo_cudapack_call_twice(3)); }'
    assert project.link_c(main) == "4 6"


def test_dry_run_of_an_unsealed_library_builds_it(project):
    project.library({"a.c": "int answer(void) { return 1; }"}, seal=False)
    project.run("sh", "-e", input=project.cudapack("build", "--dry-run").stdout)
    assert " T answer" in project.output("nm", "cudapack-out/lib/libdemo.a")


def test_extern_c_function_takes_a_class_as_a_handle(project):
    source = """
        #include <vector>
        struct Ticket { int number; virtual ~Ticket() {} };
        extern "C" Ticket* make(int number) { auto* ticket = new Ticket; ticket->number = number; return ticket; }
        extern "C" Ticket& same(Ticket& ticket) { return ticket; }
        extern "C" int number_of(const Ticket& ticket) { return ticket.number; }
        extern "C" int length_of(const std::vector<int>& numbers) { return numbers.size(); }
    """
    project.library({"a.cpp": source})
    assert project.value("number_of(demo.same(demo.make(5)))") == "5"
    assert "length_of" in project.exported()
    assert "int32_t number_of(const Ticket *ticket);" in (project.out / "include/demo.h").read_text()


@pytest.mark.full
def test_crates_share_a_cxx_function_and_call_back_into_rust(project):
    script = 'fn main() { assert!(std::process::Command::new("cudapack").args(["emit", "cargo"]).status().unwrap().success()) }'
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    static = {"sources": ["cuda/*.cu"], "kind": ["static"]}
    project.write(
        {
            "Cargo.toml": crate.format("app") + '[dependencies]\nbase = { path = "base" }\n',
            "build.rs": script,
            "cudapack.toml": manifest(library_app=static | {"imports": ["pool::take", "heard"]}),
            "cuda/k.cu": """
                namespace pool { int take(); }
                extern "C" int heard(int);
                extern "C" int next() { return heard(pool::take()); }
            """,
            "src/main.rs": """
                mod cuda { include!(env!("APP_BINDINGS")); }
                #[no_mangle]
                pub extern "C" fn heard(number: i32) -> i32 { 10 * number }
                fn main() { println!("{:?} {:?}", base::take(), cuda::next()); }
            """,
            "base/Cargo.toml": crate.format("base"),
            "base/build.rs": script,
            "base/cudapack.toml": manifest(library_base=static | {"seal": False}),
            "base/cuda/k.cu": """
                __global__ void idle() {}
                namespace pool { int take() { static int n; return ++n; } }
                extern "C" int take() { return pool::take(); }
            """,
            "base/src/lib.rs": 'include!(env!("BASE_BINDINGS"));',
        }
    )
    for linker in ("bfd", "lld"):
        project.run("cargo", "rustc", "--release", "--", f"-Clink-arg=-fuse-ld={linker}")
        assert project.output("target/release/app") == "Ok(1) Ok(20)"


@pytest.mark.full
def test_go_program_finds_the_shared_library_when_it_starts(project):
    main = 'package main\n\n// #cgo pkg-config: demo\n// #include "demo.h"\nimport "C"\n\nfunc main() { print(C.answer()) }\n'
    project.library({"a.c": "int answer(void) { return 42; }"}).write({"go/main.go": main}).build()
    project.env |= {"PKG_CONFIG_PATH": str(project.out / "lib/pkgconfig"), "GOCACHE": str(project / "go-cache")}
    project.run("go", "build", "-o", "app", "go/main.go")
    assert project.run(project / "app", cwd="/").stderr == "42"


def test_imports_name_templates_and_a_class_to_derive_from(project):
    header = "namespace pool { struct Pool { virtual ~Pool(); virtual int size(); }; template <class T> struct Of { static T get(); }; }\n"
    source = 'struct Own : pool::Pool {};\nextern "C" int sum() { Own* volatile own = new Own; return own->size() + pool::Of<int>::get(); }'
    project.library({"a.cpp": header + source}, imports=["pool::Pool::*", "pool::Of::get"]).build()
    program = """pool::Pool::~Pool() {}
        int pool::Pool::size() { return 1; }
        template <> int pool::Of<int>::get() { return 2; }
        extern "C" int sum();
        int main() { return sum(); }"""
    project.write({"main.cpp": header + program}).run("g++", "main.cpp", "cudapack-out/lib/libdemo.a", "-o", "program")
    project.run("./program", status=3)


def test_imports_cover_thunks_and_thread_local_variables(project):
    header = """struct A { virtual int f(); };
        struct B { virtual int g(); };
        struct Both : A, B { int g() override; };
        struct Made { Made(); int n; };
        extern thread_local Made made;
    """
    source = 'struct Own : Both {};\nextern "C" int sum() { B* volatile own = new Own; return own->g() + made.n; }'
    project.library({"a.cpp": header + source}, imports=["A::*", "B::*", "Both::*", "made"]).build()
    program = """int A::f() { return 0; } int B::g() { return 0; } int Both::g() { return 1; }
        Made::Made() : n(2) {}
        thread_local Made made;
        extern "C" int sum();
        int main() { return sum(); }"""
    project.write({"main.cpp": header + program}).run("g++", "main.cpp", "cudapack-out/lib/libdemo.a", "-o", "program")
    project.run("./program", status=3)
