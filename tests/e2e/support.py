"""A project in a temporary folder, and the ways in which tests look at it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CUDAPACK = shutil.which("cudapack") or str(ROOT / "build/cudapack")
TOOLS = Path(os.environ.get("CUDAPACK_TOOLS", ROOT / "build/tools"))
ARM = "aarch64-linux-gnu"
QEMU = ["qemu-aarch64", "-L", f"/usr/{ARM}"]
LONG = bool(os.environ.get("CUDAPACK_LONG_TESTS"))
VERSION, NVCC = subprocess.check_output([CUDAPACK, "toolkit", "list"], text=True).split()[:2]
CUDA = tuple(map(int, VERSION.split(".")[:2]))
TOOLKIT = Path(NVCC).resolve().parents[1]

KERNEL = """
__global__ void fill(int* x) { *x = 1; }
void launch(int* x) { fill<<<1, 1>>>(x); }
int answer() { return 42; }
"""
FAILURE = (
    "def failure(f, *a, **k):\n    try: f(*a, **k)\n    except Exception as e: print(f'{type(e).__name__}: {e}')\n"
)


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def manifest(**tables):
    """manifest(library_x={...}) has [library.x]. One architecture keeps the tests quick."""
    tables = {"package": {"name": "demo"}, "build": {"archs": ["sm_80"]}} | tables
    return "".join(
        (f"[[{name}]]\n" if isinstance(given, list) else f"[{name.replace('_', '.', 1)}]\n")
        + "".join(f"{key.replace('_', '-')} = {toml(value)}\n" for key, value in keys.items())
        for name, given in tables.items()
        for keys in (given if isinstance(given, list) else [given])
    )


def machine_code(project, out=None):
    """Each architecture's functions, as encodings alone: names hold an id that nvcc takes from the path."""
    code = {}
    for section in project.output("cuobjdump", "-sass", (out or project.out) / "lib/libdemo.so").split("code for ")[1:]:
        for function in section.split("Function : ")[1:]:
            code.setdefault(section.split()[0], []).append(re.findall(r"/\* (0x\w{16}) \*/", function))
    return {arch: sorted(functions) for arch, functions in code.items()}


def processes_in(project):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink().is_relative_to(project.path):
                found.append(int(link.parent.name))
        except OSError:
            continue
    return found


class Project:
    def __init__(self, path, env):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = dict(env)
        self.out = self.path / "cudapack-out"

    def __truediv__(self, name):
        return self.path / name

    def write(self, files):
        for name, text in files.items():
            path = self / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))
            if text.startswith("#!"):
                path.chmod(0o755)
        return self

    def library(self, files, **keys):
        """The library `demo`, of those files that are sources."""
        keys.setdefault("sources", [name for name in files if name.endswith((".cu", ".cpp", ".c"))])
        return self.write(files | {"cudapack.toml": manifest(library_demo=keys)})

    def module(self, files, **keys):
        return self.write(files | {"cudapack.toml": manifest(module_demo={"sources": ["*.cu"]} | keys)})

    def tables(self, files, **tables):
        return self.write(files | {"cudapack.toml": manifest(**tables)})

    def copy_from(self, source):
        shutil.copytree(
            ROOT / source,
            self.path,
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns("cudapack-out", "target", "build"),
        )
        return self

    def sibling(self, name):
        return Project(self.path.parent / name, self.env)

    def checkout(self, name):
        return self.sibling(name).copy_from(self.path)

    def toolkit_copy(self, name):
        """A toolkit beside the project, whose files are links. Its folders are its own, so files can come and go."""
        folder = self.path.parent / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        self.run("cp", "-rsL", TOOLKIT, folder)
        (folder / "bin/nvcc").unlink()
        shutil.copy(NVCC, folder / "bin/nvcc")
        return folder

    def own_cache(self):
        self.env["CUDAPACK_CACHE_DIR"] = f"{self.path}-cache"
        return self

    def with_platform(self, *options):
        """With what `toolkit install` brings for these options. It is kept from one run to the next."""
        self.env |= {"CUDAPACK_HOME": str(TOOLS / "platforms"), "CUDAPACK_NVCC": NVCC}
        return self.cudapack("toolkit", "install", *options).stdout.split()

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))

    def run(self, *command, status=0, **options):
        options = {"cwd": self.path, "env": self.env, "timeout": 900} | options
        result = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace", check=False, **options
        )
        assert status is None or result.returncode == status, (
            f"{command}\n{result.stdout[-3000:]}{result.stderr[-6000:]}"
        )
        return result

    def output(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def cudapack(self, *arguments, **options):
        return self.run(CUDAPACK, *arguments, **options)

    def build(self, *arguments):
        """The verbs of the actions and stages that really ran."""
        events = map(json.loads, self.cudapack("build", "--message-format", "json", *arguments).stdout.splitlines())
        return [event["verb"] for event in events if event.get("from") == "ran"]

    def error(self, *arguments, status=1):
        return self.cudapack("build", "-q", *arguments, status=status).stderr

    def python(self, code, imports="demo", python=sys.executable):
        prelude = f"import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {str(self.out / 'bindings')!r}); import {imports}\n"
        return self.output(python, "-c", prelude + textwrap.dedent(code))

    def value(self, expression="answer()"):
        """Builds, and calls the library."""
        self.build()
        return self.python(f"print(demo.{expression})")

    def lint_rust_bindings(self):
        options = ["--edition=2021", "--crate-type=lib", "--emit=metadata", "-Dwarnings"]
        self.run("clippy-driver", *options, self.out / "bindings/demo.rs")

    def julia(self, code, *options):
        return self.output("julia", "--startup-file=no", "-O0", *options, "-e", textwrap.dedent(code))

    def link_c(self, code, *options):
        self.write({"consumer/main.c": code})
        flags = self.cudapack("emit", "flags").stdout
        self.run("sh", "-c", f"gcc -Wall -Werror {' '.join(options)} consumer/main.c -o consumer/main {flags}")
        return self.output("consumer/main")

    def described(self, name="demo"):
        return json.loads((self.out / f"{name}.json").read_text())

    def exported(self, name="demo"):
        return [function["name"] for function in self.described(name)["api"]["functions"]]

    def inspect(self, path, status=0):
        return json.loads(self.cudapack("inspect", "--message-format", "json", path, status=status).stdout)

    def artifacts(self, out=None):
        """Digests of all that was published, but for the one file that names the project's folder."""
        out = out or self.out
        files = (path for path in out.rglob("*") if path.is_file() and ".cudapack" not in path.relative_to(out).parts)
        return {
            str(p.relative_to(out)): hashlib.sha256(p.read_bytes()).hexdigest()
            for p in files
            if p.name != "compile_commands.json"
        }

    def clean_artifacts(self, *arguments):
        """What a first build of the same files gives, elsewhere and with no cache."""
        shutil.rmtree(self.path.parent / "clean", ignore_errors=True)
        clean = self.checkout("clean")
        clean.build("--no-cache", *arguments)
        return clean.artifacts()

    def wrap_compiler(self, before="", after=""):
        """A host compiler that runs shell code around the real one, to inject faults."""
        self.write(
            {"tools/g++": f'#!/bin/bash\n{before}\n{shutil.which("g++")} "$@"\nstatus=$?\n{after}\nexit $status\n'}
        )
        self.env["CUDAHOSTCXX"] = str(self / "tools/g++")
        return self
