"""each = true"""

import pytest
from support import manifest


def kernel(factor):
    return f"/// Scales.\n__global__ void apply(float* x) {{ *x *= {factor}; }}"


def group(project, files, **keys):
    return project.tables(files, module_kernels={"sources": ["cuda/*.cu"], "each": True, "formats": ["ptx"]} | keys)


def test_each_file_is_a_module_that_is_built_and_removed_by_itself(project):
    group(project, {"cuda/relu.cu": kernel(2), "cuda/2d-conv.cu": kernel(3), "cuda/none.cu": "// no kernel"}).build()
    modules = project.out / "modules"
    assert sorted(path.name for path in modules.iterdir()) == ["kernels_2d_conv.ptx", "none.ptx", "relu.ptx"]
    assert ".entry apply" in (modules / "relu.ptx").read_text()
    assert project.python("print(relu.apply.__doc__.split()[0])", "relu") == "Scales."

    (project / "cuda/none.cu").unlink()
    printed = project.write({"cuda/relu.cu": kernel(4)}).cudapack("build", "kernels").stderr
    assert "relu.cu" in printed and "conv.cu" not in printed
    assert not (modules / "none.ptx").exists() and "none" not in (project.out / "bindings/kernels.rs").read_text()
    assert project.artifacts() == project.clean_artifacts()


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        (["a/k.cu", "b/k.cu"], {"sources": ["{a,b}/*.cu"]}, "b/k.cu would be the module `k`, and a/k.cu has that name"),
        (["cuda/k.cu"], {"kernels": ["apply"]}, "`kernels` cannot go with `each = true`"),
        (["cuda/k.cu"], {"each": 1}, "`each` must be true or false"),
    ],
)
def test_mistakes(project, files, keys, message):
    assert message in group(project, dict.fromkeys(files, ""), **keys).error(status=2)


def test_file_with_the_name_of_another_target(project):
    tables = {"library_k": {"sources": ["a.c"]}, "module_all": {"sources": ["k.cu"], "each": True}}
    error = project.write({"a.c": "", "k.cu": "", "cudapack.toml": manifest(**tables)}).error(status=2)
    assert "k.cu would be the module `k`, and the target at cudapack.toml:5" in error


@pytest.mark.full
def test_one_rust_module_holds_them_all_under_cargo_and_in_a_package(project):
    group(project, {f"cuda/{name}.cu": kernel(2) for name in ("kernels", "loop", "relu")})
    project.cudapack("init", "--for", "cargo")
    main = """
        use demo::kernels;
        fn main() {
            let is_same = kernels::relu::PTX.to_str() == Ok(kernels::RELU);
            println!("{:?} {is_same} {}", kernels::loop_::kernels::apply, kernels::KERNELS.contains(".entry"));
        }
    """
    expected = '"apply" true true'
    project.write({"src/main.rs": main}).run("cargo", "clippy", "--", "-Dwarnings")
    assert project.output("cargo", "run") == expected
    crate = project.cudapack("package", "crate").stdout.strip()
    assert project.output("cargo", "run", cwd=project.sibling("packaged").copy_from(crate).path) == expected


@pytest.mark.full
def test_megabytes_of_ptx_compile_in_rust(project):
    table = "__device__ int table[1000000] = {" + "1," * 1000000 + "};"
    project.module({"k.cu": table + kernel(2)}, formats=["ptx"]).build()
    project.write(
        {"main.rs": 'include!("cudapack-out/bindings/demo.rs");\nfn main() { print!("{}", PTX.to_bytes().len()) }'}
    )
    project.run("rustc", "--edition=2021", "main.rs")
    assert int(project.output("./main")) == (project.out / "modules/demo.ptx").stat().st_size > 3e6
