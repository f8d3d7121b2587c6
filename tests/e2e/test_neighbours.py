"""A package keeps to itself: it takes nothing from its neighbours in a process, and nothing that is private to its author."""

import sys
import tarfile
import zipfile

import pytest
from support import TOOLKIT, manifest
from test_backend import mixed
from test_consumers import BUILD_SCRIPT, crate
from test_extensions import PLAIN


def unpack_wheel(project, site):
    with zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()) as wheel:
        wheel.extractall(site)
    return site


def with_helper(project, name, version, prefix=""):
    """Its helper has versioned symbols, and needs a second library of the project's."""
    own = project.sibling(name).write(
        {
            "inner.c": f"int {prefix}inner(void) {{ return {version}; }}",
            "helper.c": f"int {prefix}inner(void); int {prefix}helper(void) {{ return {prefix}inner(); }}",
            "versions": "HELPER_1 { global: *; };",
            "a.c": f"int {prefix}helper(void); int version(void) {{ return {prefix}helper(); }}",
            "cudapack.toml": manifest(
                package={"name": name},
                **{f"library_{name}": {"sources": ["a.c"], "links": ["helper", "inner"], "link_dirs": ["vendor"]}},
            ),
            "vendor/.keep": "",
        }
    )
    own.run("gcc", "-shared", "-fPIC", "inner.c", "-Wl,-soname,libinner.so", "-o", "vendor/libinner.so")
    options = ["-Wl,-soname,libhelper.so,--version-script=versions,-rpath,$ORIGIN", "-Lvendor", "-linner"]
    own.run("gcc", "-shared", "-fPIC", "helper.c", *options, "-o", "vendor/libhelper.so")
    return own


@pytest.mark.full
def test_packages_that_bring_libraries_of_one_name(project):
    both = [with_helper(project, "left", 1), with_helper(project, "right", 2)]
    for own in both:
        unpack_wheel(own, project / "site")
    for order in ("left, right", "right, left"):
        code = f"import {order}; print(left.version(), right.version())"
        assert project.output(sys.executable, "-c", code, cwd=project / "site") == "1 2"
    for library in project.path.glob("site/left/*.so"):
        assert project.run("readelf", "--all", library).stderr == ""

    packages = [own.cudapack("package", "julia").stdout.strip() for own in both]
    loads = "".join(f'push!(LOAD_PATH, "{package}"); ' for package in packages)
    assert project.julia(loads + "import Left, Right; print(Left.version(), Right.version())") == "12"

    # A program has one function of each name, so here only the libraries' names are the same.
    both[1] = with_helper(project, "right", 2, prefix="other_")
    crates = [own.cudapack("package", "crate").stdout.strip() for own in both]
    dependencies = f'[dependencies]\nleft-sys = {{ path = "{crates[0]}" }}\nright-sys = {{ path = "{crates[1]}" }}'
    main = 'fn main() { println!("{:?} {:?}", left_sys::version(), right_sys::version()); }'
    project.write({"Cargo.toml": crate("app", dependencies), "src/main.rs": main})
    assert project.output("cargo", "run", "-q") == "Ok(1) Ok(2)"


PLAIN_CRATE = {
    "Cargo.toml": crate("plain"),
    "vendored.c": "int vendored(void) { return 0; }",
    "user.c": "int vendored(void); int plain(void) { return vendored(); }",
    "src/lib.rs": 'extern "C" { fn plain() -> i32; }\npub fn call() -> i32 { unsafe { plain() } }',
    "build.rs": """fn main() {
        let script = "cd $OUT_DIR && cc -fPIC -c $CARGO_MANIFEST_DIR/*.c && ar rcs libplain.a user.o vendored.o";
        assert!(std::process::Command::new("sh").args(["-c", script]).status().unwrap().success());
        println!("cargo:rustc-link-search={}\\ncargo:rustc-link-lib=static=plain", std::env::var("OUT_DIR").unwrap());
    }""",
}


@pytest.mark.parametrize("linker", ["lld", "bfd"])
@pytest.mark.full
def test_crates_that_hold_one_c_library_each_call_their_own(project, linker):
    def with_copy(folder, name, number):
        code = f'extern "C" int vendored() {{ return {number}; }}\nextern "C" int only_{name}() {{ return {number}; }}'
        tables = manifest(**{f"library_{name}": {"sources": ["a.cpp"]}})
        folder.write({"a.cpp": code, "cudapack.toml": tables, "build.rs": BUILD_SCRIPT})
        return f"""pub mod own {{ include!(env!("{name.upper()}_BINDINGS")); }}
            extern "C" {{ fn only_{name}() -> i32; }}
            pub fn call() -> [i32; 3] {{ unsafe {{ [own::vendored().unwrap(), own::raw::vendored(), only_{name}()] }} }}
            """

    project.sibling("plain").write(PLAIN_CRATE)
    for number, name in enumerate(("a", "z"), 1):
        folder = project.sibling(name)
        folder.write({"Cargo.toml": crate(name), "src/lib.rs": with_copy(folder, name, number)})
    dependencies = "[dependencies]\n" + "".join(f'{name} = {{ path = "../{name}" }}\n' for name in ("a", "plain", "z"))
    main = 'fn main() { println!("{:?}", (a::call(), plain::call(), z::call(), call())); }'
    project.write({"Cargo.toml": crate("app", dependencies), "src/main.rs": with_copy(project, "app", 3) + main})
    project.env["RUSTFLAGS"] = f"-Clink-arg=-fuse-ld={linker}"
    assert project.output("cargo", "run", "-q") == "([1, 1, 1], 0, [2, 2, 2], [3, 3, 3])"


def test_nothing_that_git_ignores_is_packaged_unless_the_build_reads_it(project):
    mixed(project, "").write(
        {
            ".gitignore": "*.log\nkey.h\nread.h\nprivate/\n",
            "native/key.h": "secret",
            "native/read.h": "",
            "native/a.c": '#include "read.h"\nint seven(void) { return N; }',
            "demo/data/.gitignore": "*.pem\n!wanted.log\n",
            "demo/data/[a] b*.pem": "secret",
            "demo/data/wanted.log": "",
            "demo/private/token": "secret",
            "demo/local.cfg": "secret",
            "demo/inner/.gitignore": "hidden",
            "demo/inner/hidden": "secret",
            "demo/inner/shown": "",
            "assets/linked.log": "secret",
            "assets/linked.txt": "",
            "LICENSE.log": "secret",
            "PKG-INFO": "Metadata-Version: 2.1\nName: demo\nVersion: 0.1.0\n",
        }
    )
    (project / "demo/assets").symlink_to("../assets")
    (project / "demo/token").symlink_to("private/token")
    project.run("git", "init", "-q")
    project.run("git", "init", "-q", "demo/inner")
    project.write({".git/info/exclude": "local.cfg"})
    with tarfile.open(project.cudapack("package", "sdist").stdout.strip()) as sdist:
        in_sdist = {member.name.split("/", 1)[1]: sdist.extractfile(member).read() for member in sdist}
    with zipfile.ZipFile(project.cudapack("package", "wheel").stdout.strip()) as wheel:
        in_wheel = {name: wheel.read(name) for name in wheel.namelist()}
    for files in (in_sdist, in_wheel):
        assert [name for name, content in files.items() if content == b"secret"] == []
        assert {"demo/data/wanted.log", "demo/inner/shown", "demo/assets/linked.txt"} < files.keys()
    assert "native/read.h" in in_sdist

    project.write({".git/HEAD": "damaged"})
    assert "cannot ask git which files it ignores" in project.cudapack("package", "sdist", status=1).stderr


def test_nvidias_wheel_is_found_in_any_folder_of_the_path(project):
    compiles = """#include <nvrtc.h>
        int answer() { nvrtcProgram p; nvrtcCreateProgram(&p, "__global__ void f() {}", "f.cu", 0, 0, 0); return nvrtcCompileProgram(p, 0, 0); }"""
    project.tables(
        {"a.cpp": compiles, "m.cpp": PLAIN + compiles},
        library_core={"sources": ["a.cpp"]},
        extension__native={"sources": ["m.cpp"]},
    )
    site, folder = unpack_wheel(project, project / "site"), project / "elsewhere/nvidia/any/lib"
    folder.mkdir(parents=True)
    for library in TOOLKIT.glob("lib*/libnvrtc*.so.*"):
        (folder / library.name).unlink(missing_ok=True)
        (folder / library.name).symlink_to(library)
    # Without the loader's cache, as on a machine that has no toolkit.
    python = ["/lib64/ld-linux-x86-64.so.2", "--inhibit-cache", sys.executable]
    project.env |= {"PYTHONPATH": f"{site}:{project / 'elsewhere'}", "LD_LIBRARY_PATH": ""}
    (site / "demo/__init__.py").write_text("")
    for module in ("core", "_native"):
        assert project.output(*python, "-c", f"from demo import {module}; print({module}.answer())") == "0"


def test_import_without_a_driver_says_so(project):
    if project.run(sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')", status=None).returncode == 0:
        pytest.skip("this machine has a GPU driver")
    asks = "#include <cuda.h>\nint answer() { int version = 0; cuDriverGetVersion(&version); return version; }"
    project.tables(
        {"a.cpp": asks, "m.cpp": PLAIN + asks},
        library_core={"sources": ["a.cpp"]},
        extension__native={"sources": ["m.cpp"]},
    )
    site = unpack_wheel(project, project / "site")
    (site / "demo/__init__.py").write_text("")
    for module in ("core", "_native"):
        said = project.run(sys.executable, "-c", f"import demo.{module}", cwd=site, status=1).stderr
        assert "cannot be loaded without NVIDIA's driver" in said


@pytest.mark.parametrize("inputs", [{"inputs": ["data/*"]}, {"inputs": ["data"]}, {}])
def test_sdist_has_what_a_generator_may_read_but_no_secret(project, inputs):
    generator = {"command": ["sh", "-c", "cat $0/n >$1/n.h", "data", "${out}"], "outputs": ["n.h"]} | inputs
    files = {"a.c": 'int n(void) { return\n#include "n.h"\n; }', "data/n": "7", "data/.env": "", "data/a.key": ""}
    project.tables(files | {".gitignore": "*.key"}, generate=[generator], library_demo={"sources": ["a.c"]})
    project.run("git", "init", "-q")
    with tarfile.open(project.cudapack("package", "sdist").stdout.strip()) as sdist:
        assert [name.split("/")[-1] for name in sdist.getnames() if "/data/" in name] == ["n"]


def test_two_loaded_libraries_never_share_a_helper_by_its_name(project):
    for value in ("1", "2"):
        project.write({f"{value}/helper.c": f"int helper(void) {{ return {value}; }}"})
        project.run("gcc", "-shared", "-fPIC", "helper.c", "-o", "libhelper.so", cwd=project / value)
    project.env["PYTHONPATH"] = project.cudapack("python-path").stdout.strip()
    code = """
        source = 'extern "C" int helper(); int f() { return helper(); }'
        load = lambda folder: cudapack.load(source=source, links=["helper"], link_dirs=[os.path.abspath(folder)], archs=["sm_80"])
        print(load("1").f())
        try: print(load("2").f())
        except ImportError as error: print("under the same name" in str(error))
        """
    assert project.python(code, "cudapack, os").split() == ["1", "True"]


@pytest.mark.full
def test_packages_with_targets_of_one_name_keep_their_own_operators(project):
    exports = [{"name": "scale", "arrays": {"x": "host in[n]", "y": "host out[n]"}}]
    for name, factor in (("left", 2), ("right", 3)):
        source = f"void scale(const float* x, float* y, int n) {{ while (n--) y[n] = {factor} * x[n]; }}"
        own = project.sibling(name)
        own.tables({"a.c": source}, package={"name": name}, library_kernels={"sources": ["a.c"], "exports": exports})
        unpack_wheel(own, project / "site")
    code = """
import torch, left, right
torch.library.register_autograd("left_kernels::scale", lambda _, dy: left.scale(dy))
torch.library.register_autograd("right_kernels::scale", lambda _, dy: right.scale(dy))
x = torch.ones(1, requires_grad=True)
for scale in (left.scale, right.scale, torch.ops.left_kernels.scale):
    print(scale(x).item(), torch.autograd.grad(scale(x), x)[0].item())
"""
    assert project.output("python-frameworks", "-c", code, cwd=project / "site") == "2.0 2.0\n3.0 3.0\n2.0 2.0"
