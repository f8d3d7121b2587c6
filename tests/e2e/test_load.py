"""cudapack.load"""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from support import FAILURE, KERNEL, TOOLS


@pytest.fixture
def project(project):
    project.own_cache().env["PYTHONPATH"] = project.cudapack("python-path").stdout.strip()
    return project


def run(project, code, python=sys.executable):
    return project.output(python, "-c", "import cudapack, pathlib\n" + FAILURE + textwrap.dedent(code)).splitlines()


@pytest.mark.parametrize("python", [sys.executable, "python-oldest"])
@pytest.mark.full
def test_strings(project, python):
    code = """
        text = '#include "n.h"\\nextern "C" int seven() { return N + M; }'
        first = cudapack.load(source=text, defines={"M": 6})
        print(first.seven(), first is cudapack.load(source=text, defines={"M": 6}))
        pathlib.Path("n.h").write_text("#define N 2")
        print(cudapack.load(source=text, defines={"M": 6}).seven(), first.seven())"""
    assert run(project.write({"n.h": "#define N 1"}), code, python) == ["7 True", "8 7"]


def test_edited_file_gives_new_code_and_a_new_interface(project):
    code = """
        file = pathlib.Path("k.cu")
        old = cudapack.load("k.cu")
        file.write_text(file.read_text().replace("42", "43"))
        new = cudapack.load(file)
        file.write_text("int other(int x) { return x; }")
        print(old.answer(), new.answer(), cudapack.load(file).other(5))
        file.write_text("__global__ void step(float* x) {}")
        print(callable(cudapack.load(file, profile="dev").step))"""
    assert run(project.write({"k.cu": KERNEL}), code) == ["42 43 5", "True"]
    assert [path.name for path in project.path.iterdir()] == ["k.cu"]


def test_project_with_options_and_several_targets(project):
    files = {"a.c": "int answer(void) { return N; }", "broken.c": "no"}
    library = {"sources": ["a.c"], "defines": {"N": "${n}"}}
    project.tables(files, options={"n": 1}, library_a=library, library_b=library, test_t={"sources": ["broken.c"]})
    code = """
        one, two = cudapack.load("."), cudapack.load("cudapack.toml", target="b", options={"n": 2})
        print(one.a.answer(), one.b.answer(), two.answer())
        failure(cudapack.load, ".", defines={})"""
    assert run(project, code) == ["1 1 2", "TypeError: `defines` belongs in the manifest"]


def test_reloading_plain_bindings_gives_the_new_code_too(project):
    project.library({"a.c": "int answer(void) { return 1; }"}).build()
    code = """
        import importlib, pathlib, subprocess
        pathlib.Path("a.c").write_text("int answer(void) { return 2; }")
        subprocess.run(["cudapack", "build", "-q"], check=True)
        print(importlib.reload(demo).answer())"""
    assert project.python(code) == "2"


def test_function_that_a_reload_leaves_behind_keeps_its_library_and_its_types(project):
    project.library({"a.c": "struct P { int a; }; int old(struct P p) { return p.a; }"}).build()
    code = """
        import importlib, pathlib, subprocess
        earlier = demo.P(7)
        pathlib.Path("a.c").write_text("struct P { double a, b; }; int later(struct P p) { return p.b; }")
        subprocess.run(["cudapack", "build", "-q"], check=True)
        importlib.reload(demo)
        print(demo.old(earlier), demo.later(demo.P(1, 2)))"""
    assert project.python(code) == "7 2"


def test_file_that_gains_a_host_function_becomes_a_library(project):
    code = """
        import pathlib
        kernel = "__global__ void k(float* x) { *x = 1; }"
        for text in (kernel, kernel, kernel + " int answer() { return 3; }", kernel):
            pathlib.Path("k.cu").write_text(text)
            print(hasattr(cudapack.load("k.cu"), "answer"))"""
    assert run(project, code) == ["False", "False", "True", "False"]


@pytest.mark.full
def test_each_build_keeps_its_own_operator(project):
    code = """
        import torch
        def load(n):
            text = "void add(const float* x, float* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i] + %d; }" % n
            return cudapack.load(source=text, name="ops", exports=[{"name": "add", "arrays": {"x": "host in[n]", "y": "host out[n]"}}])
        old, new, x = load(1), load(2), torch.zeros(1, requires_grad=True)
        print(old.add(x).item(), new.add(x).item(), torch.ops.ops.add(x).item())
        print(torch.compile(lambda x: old.add(x) + new.add(x), fullgraph=True, backend="eager")(x.detach()).item())"""
    assert run(project, code, "python-frameworks") == ["1.0 2.0 2.0", "3.0"]


def test_errors(project):
    code = """
        failure(cudapack.load, source="\\n\\nint f() { return missing; }")
        failure(cudapack.load, source="int f();", defnes={})
        failure(cudapack.load, "int f() { return 1; }")
        failure(cudapack.load, "absent.cu")"""
    said = "\n".join(run(project, code))
    assert 'BuildError: source.cu(3): error: identifier "missing" is undefined\n  int f() { return missing; }' in said
    assert "did you mean `defines`?" in said and "write load(source=" in said and "FileNotFoundError" in said


def test_sixteen_processes_compile_once_and_a_killed_one_blocks_nobody(project):
    wait = "[[ -e {0}/hold ]] && touch {0}/held && while [[ -e {0}/hold ]]; do sleep 0.05; done"
    project.wrap_compiler(
        f'if [[ $* == *-MD* && $* == *" -c "* ]]; then echo >>{project.path}/compiles; {wait.format(project.path)}; fi'
    )
    command = [sys.executable, "-c", "import cudapack; print(cudapack.load('k.cu').answer())"]

    def start():
        return subprocess.Popen(
            command, cwd=project.path, env=project.env, stdout=subprocess.PIPE, start_new_session=True
        )

    project.write({"k.cu": KERNEL, "hold": ""})
    killed = start()
    while not (project / "held").exists():
        assert killed.poll() is None
        time.sleep(0.05)
    others = [start() for _ in range(16)]
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()
    (project / "hold").unlink()
    assert [process.communicate()[0] for process in others] == [b"42\n"] * 16
    assert len((project / "compiles").read_text()) == 2


KERNEL_ALONE = "__global__ void step(float* x) { *x += 1; }\n"


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("int answer() { return 42; }", "library"),
        ('extern "C" { int answer() { return 42; } }', "library"),
        ('extern "C" __host__ __device__ int answer() { return 42; }', "library"),
        ('#include "answer.h"', "library"),
        ("#define DEFINE(name) int name() { return 42; }\nDEFINE(answer)", "library"),
        ('// int answer() { k<<<1, 1>>>(); }\nconst char* text = R"(int f() {})";', "module"),
        ("#define BOTH __host__ __device__\nBOTH int helper() { return 1; }", "module"),
        ("struct alignas(8) P { int f() { return 1; } };\nstatic int local() { return 1; }\nint declared();", "module"),
        ('extern "C" {\n__global__ void __launch_bounds__(32) other() {}\n}', "module"),
    ],
)
def test_load_and_init_lose_no_host_function(project, code, kind):
    project.write({"k.cu": KERNEL_ALONE + code, "answer.h": "int answer() { return 42; }"})
    assert run(project, "lib = cudapack.load('k.cu'); print(hasattr(lib, 'answer'), hasattr(lib, 'step'))") == [
        f"{kind == 'library'} {kind == 'module'}"
    ]
    project.cudapack("init")
    assert f"[{kind}." in (project / "cudapack.toml").read_text()


def test_every_keyword_is_used_or_refused(project):
    files = {"run[1]/a.cpp": "int inner();\nint outer() { return inner(); }", "b.cpp": "int inner() { return 2; }"}
    code = """
        lib = cudapack.load("run[1]/a.cpp", sources=["b.cpp"]); print(lib.outer(), hasattr(lib, "other"))
        for keywords in ({"kind": "shared"}, {"sources": "b.cpp"}, {"define": {}}, {"options": {"n": 1}}, {"target": "t"}):
            try: cudapack.load("b.cpp", **keywords)
            except (TypeError, ValueError, cudapack.BuildError) as error: print(type(error).__name__)
        """
    said = run(project.write(files | {"run1/a.cpp": "int other() { return 3; }"}), code)
    assert said == ["2 False", "ValueError", "TypeError", "BuildError", "BuildError", "BuildError"]


def test_function_is_sent_to_a_worker(project):
    script = """
        import concurrent.futures, multiprocessing, pathlib, pickle, subprocess, sys
        if __name__ == "__main__":
            import cudapack
            lib = cudapack.load("a.c")
            for method in ("spawn", "fork"):
                with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
                    print(pool.submit(lib.answer).result())
            sent = pickle.dumps(lib.answer)
            pathlib.Path("a.c").write_text("int answer(void) { return 2; }"); cudapack.load("a.c")
            late = subprocess.run([sys.executable, "-c", f"import pickle; pickle.loads({sent})"], capture_output=True)
            print(b"call cudapack.load() in this process" in late.stderr)
        """
    project.write({"main.py": script, "a.c": "int answer(void) { return 1; }"})
    assert project.output(sys.executable, "main.py").split() == ["1", "1", "True"]


def test_home_that_cannot_be_written(project):
    project.library({"a.c": "int answer(void) { return 1; }", "../file": "", "../tmp/.keep": ""})
    project.cudapack("init", "--for", "python")
    project.env = {name: value for name, value in project.env.items() if "CACHE_" not in name}
    project.env |= {"HOME": str(project / "../file/home"), "TMPDIR": str(project.path.parent / "tmp")}
    assert run(project, "print(cudapack.load('a.c').answer())") == ["1"]
    project.env["PYTHONPATH"] = ""
    project.run(sys.executable, "-m", "pip", "install", "--no-index", "--no-cache-dir", "--target", "site", ".")
    assert project.output(sys.executable, "-c", "import demo; print(demo.answer())", cwd=project / "site") == "1"
    # Code is loaded from there, so a folder that others can write to will not do.
    next(project.path.parent.glob("tmp/cudapack-cache-*")).chmod(0o777)
    assert "CUDAPACK_CACHE_DIR" in project.cudapack("python-path", status=1).stderr


EXTENSION = """
    #include <Python.h>
    int answer();
    static PyObject* get(PyObject*, PyObject*) { return PyLong_FromLong(answer()); }
    static PyMethodDef methods[] = {{"get", get, METH_NOARGS, ""}, {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "own", "", -1, methods};
    PyMODINIT_FUNC PyInit_own() { return PyModule_Create(&definition); }
"""


def test_several_files_give_an_extension_and_an_edit_gives_the_new_one(project):
    project.write({"bind [1].cpp": EXTENSION, "answer.cpp": "int answer() { return 1; }"})
    code = """
        files = ["answer.cpp", pathlib.Path("bind [1].cpp")]
        first = cudapack.load(files)
        print(first.get(), first is cudapack.load(files))
        pathlib.Path("answer.cpp").write_text("int answer() { return 2; }")
        print(cudapack.load(files).get(), first.get())
        failure(cudapack.load, [])
        failure(cudapack.load, files, deps="torch")
    """
    assert run(project, code) == [
        "1 True",
        "2 1",
        "ValueError: the list of sources is empty",
        "TypeError: deps must be a list, not str",
    ]
    project.tables({}, extension_own={"sources": ["*.cpp"]})
    assert run(project, "print(cudapack.load('.').get())") == ["2"]


@pytest.mark.full
def test_pytorch_extension_gets_the_flags_of_setup_py(project):
    binding = """
        #include <pybind11/pybind11.h>
        #include <torch/library.h>
        bool asserts_in_cuda();
        #ifndef NDEBUG
        #error "setup.py defines it for C++"
        #endif
        TORCH_LIBRARY(loaded, m) { m.def("seven() -> int", [] { return int64_t(7); }); }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("asserts", &asserts_in_cuda); }
    """
    project.write({"bind.cpp": binding, "op.cu": "#ifndef NDEBUG\nbool asserts_in_cuda() { return true; }\n#endif"})
    code = """
        ops = cudapack.load(["op.cu", "bind.cpp"], deps=["torch"])
        import torch
        print(ops.asserts(), torch.ops.loaded.seven())
        pathlib.Path("op.cu").write_text("bool asserts_in_cuda() { return false; }")
        failure(cudapack.load, ["op.cu", "bind.cpp"], deps=["torch"])
        # In another order they are another project, and only the operators show that it is the same code.
        failure(cudapack.load, ["bind.cpp", "op.cu"], deps=["torch"])
    """
    assert run(project, code, TOOLS / "torch-with-cuda/bin/python") == [
        "True 7",
        "ImportError: this extension defines operators that PyTorch has from an earlier one; start a new process",
        "ImportError: this extension defines operators that PyTorch has from an earlier one; start a new process",
    ]


def test_linked_source_takes_the_header_beside_the_link_and_exclusions_hold(project):
    files = {"real/k.c": '#include "n.h"\nint answer(void) { return N; }', "real/n.h": "#define N 1"}
    project.write(files | {"here/n.h": "#define N 2", "more/a.c": "", "more/bad.c": "#error"})
    (project / "here/k.c").symlink_to("../real/k.c")
    code = 'print(cudapack.load(["here/k.c"], sources=["more/*.c", "!more/bad.c"]).answer())'
    assert run(project, code) == ["2"]


@pytest.mark.full
def test_operator_is_that_of_the_build_that_was_loaded_last(project):
    source = """
        #include <cstdint>
        void name(const float* x, float* y, int n) {}
        void scale(const float* x, float* y, int n, uint64_t seed, const char* note) { *y = K * *x + seed % 2; }
    """
    code = """
        import torch
        exports = [{"name": "*", "arrays": {"x": "host in[n]", "y": "host out[n]"}}]
        for k in (2, 3, 2):
            lib = cudapack.load("k.cpp", name="vm", defines={"K": k}, exports=exports)
            print(torch.ops.vm.scale(torch.ones(1), 0, None).item())
        print(lib.scale(torch.ones(1, requires_grad=True), 2**63 + 1, None).item())
    """
    assert run(project.write({"k.cpp": source}), code, "python-frameworks") == ["2.0", "3.0", "2.0", "3.0"]


def test_settings_may_have_tables_and_numpys_numbers(project):
    files = {"a.c": "int b(void);\nint a(void) { return N + b(); }", "b.c": '#include "m.h"\nint b(void) { return M; }'}
    code = """
        import numpy
        more = {"files": "b.c", "include_dirs": ["inc"]}
        print(cudapack.load("a.c", sources=[more], defines={"N": numpy.int64(3)}).a())
    """
    assert run(project.write(files | {"inc/m.h": "#define M 4"}), code) == ["7"]


def test_helper_library_that_was_built_again_is_refused(project):
    code = """
        import subprocess
        for n in (1, 2):
            pathlib.Path("h.c").write_text(f"int h(void) {{ return {n}; }}")
            subprocess.run(["gcc", "-shared", "h.c", "-Wl,-soname,libh.so", "-o", "libh.so"], check=True)
            failure(lambda: print(cudapack.load("a.c", links=["h"], link_dirs=["."]).a()))
    """
    first, second = run(project.write({"a.c": "int h(void);\nint a(void) { return 10 + h(); }"}), code)
    assert first == "11" and second.endswith("libh.so has changed since this process loaded it; start a new process")


def test_extensions_helper_library_that_was_built_again_is_refused(project):
    code = """
        import subprocess
        for n in (1, 2):
            pathlib.Path("h.cpp").write_text(f"int answer() {{ return {n}; }}")
            subprocess.run(["g++", "-shared", "h.cpp", "-Wl,-soname,libh.so", "-o", "libh.so"], check=True)
            failure(lambda: print(cudapack.load("own.cpp", links=["h"], link_dirs=["."]).get()))
    """
    first, second = run(project.write({"own.cpp": EXTENSION}), code)
    assert first == "1" and second.endswith("start a new process")
