"""cudapack_import, under the real CMake with Ninja and with Make."""

import pytest
from support import CUDAPACK, ROOT, manifest


def configure(project, generator="Ninja", *options):
    folder = project.cudapack("cmake-path").stdout.strip()
    project.run("cmake", "-B", "b", "-G", generator, f"-Dcudapack_DIR={folder}", *options)


def build(project, *options):
    """Whether cudapack was started, and all that was printed."""
    result = project.run("cmake", "--build", "b", *options)
    return "cudapack.toml" in result.stdout, result.stdout + result.stderr


def small_tree(project, source, lines="", **keys):
    return project.write(
        {
            "CMakeLists.txt": f"""
                cmake_minimum_required(VERSION 3.22)
                project(app C)
                find_package(cudapack REQUIRED)
                cudapack_import(MANIFEST cudapack.toml {lines})
                add_executable(app main.c)
                target_link_libraries(app PRIVATE demo::demo)
            """,
            "main.c": '#include "demo.h"\nint main(void) { return answer(); }',
            "src/a.c": source,
            "cudapack.toml": manifest(options={"n": 1}, library_demo={"sources": ["src/*.c"]} | keys),
        }
    )


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_outer_build_runs_cudapack_when_it_must_and_only_then(project, generator):
    project = project.sibling("a tree").copy_from("examples/cmake")
    sources = set(project.path.rglob("*"))
    configure(project, generator, "-DCMAKE_CUDA_ARCHITECTURES=80-real")
    assert build(project)[0]
    assert project.output("b/app").startswith("blocks: 4\nno GPU")
    assert {path for path in project.path.rglob("*") if "b" not in path.relative_to(project.path).parts} == sources
    assert '"sm_80"' in (project / "b/cudapack/squares/squares.json").read_text()
    assert not build(project)[0]

    project.edit("cuda/launch.cuh", "256", "100")
    assert build(project)[0] and project.output("b/app").startswith("blocks: 10\n")
    (project / "cuda/launch.cuh").touch()
    has_run, printed = build(project)
    assert has_run and "Linking" not in printed
    assert not build(project)[0]

    # A new file, which needs a library that the program did not link before.
    more = (
        '#include <cublas_v2.h>\nextern "C" int blas() { int v = 0; cublasGetProperty(MAJOR_VERSION, &v); return v; }'
    )
    project.write({"cuda/more.cu": more}).edit("main.c", "blocks_for(1000)", "blas() > 0")
    assert build(project)[0] and project.output("b/app").startswith("blocks: 1\n")


def test_each_configuration_has_its_own_profile_and_flags(project):
    source = "int answer(void) {\n#ifdef NDEBUG\nreturn N;\n#else\nreturn 10 * N;\n#endif\n}"
    small_tree(project, source, "SET n=3", defines={"N": "${n}"}, kind=["shared"])
    configure(project, "Ninja Multi-Config")
    for name in ("Debug", "Release"):
        build(project, "--config", name)
    project.run("b/Debug/app", status=30)
    project.run("b/Release/app", status=3)
    assert (project / "b/cudapack/demo/Debug/.cudapack/debug").is_dir()


def test_make_shares_its_jobserver(project):
    small_tree(project, "int answer(void) { return 0; }").wrap_compiler(
        'if [[ $* == *-MD* ]]; then echo "$(tr "\\0" " " </proc/$PPID/environ) $(ls -l /proc/$PPID/fd)" >>seen; fi'
    )
    configure(project, "Unix Makefiles")
    build(project, "-j3")
    seen = (project / "seen").read_text()
    descriptor = seen.split("--jobserver-auth=")[1].split(",")[0]
    assert descriptor.startswith("fifo:") or f" {descriptor} -> pipe:" in seen


def test_edit_during_the_build_is_not_lost(project):
    small_tree(project, "int answer(void) { return 1; }")
    project.wrap_compiler(after="[[ $* == *-shared* ]] && sed -i s/1/2/ src/a.c")
    configure(project)
    build(project)
    assert build(project)[0]
    project.run("b/app", status=2)


def test_mistake_in_the_manifest_stops_configuring_with_its_line(project):
    small_tree(project, "", sorces=[])
    folder = project.cudapack("cmake-path").stdout.strip()
    error = project.run("cmake", "-B", "b", f"-Dcudapack_DIR={folder}", status=1).stderr
    assert "cudapack.toml:9" in error and "did you mean `sources`" in error


def test_installed_package_is_found_from_the_path_alone(project):
    prefix = project.path.parent / "prefix"
    project.run("install", "-D", CUDAPACK, prefix / "bin/cudapack")
    project.run("install", "-D", "-t", prefix / "share/cmake/cudapack", ROOT / "runtime/cmake/cudapackConfig.cmake")
    project.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    assert project.output("cudapack", "cmake-path") == f"{prefix}/share/cmake/cudapack"
    small_tree(project, "int answer(void) { return 4; }").run("cmake", "-B", "b", "-G", "Ninja")
    build(project)
    project.run("b/app", status=4)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_modules_of_a_group_give_their_ptx_and_hide_no_system_header(project, generator):
    lists = """
        cmake_minimum_required(VERSION 3.22)
        project(app CXX)
        find_package(cudapack REQUIRED)
        cudapack_import(MANIFEST cudapack.toml)
        add_custom_command(OUTPUT copy.ptx COMMAND cp ${math_PTX} copy.ptx DEPENDS ${math_PTX})
        add_executable(app main.cpp copy.ptx)
        target_link_libraries(app PRIVATE kernels::kernels)
    """
    main = '#include <math.h>\n#include "kernels_math.h"\nint main(int n, char**) { return sqrt(n) - 1; }'
    files = {"CMakeLists.txt": lists, "main.cpp": main, "cuda/math.cu": "__global__ void first() {}"}
    configure(project.tables(files, module_kernels={"sources": ["*/*.cu"], "each": True}), generator)
    assert build(project)[0] and not build(project)[0]
    project.edit("cuda/math.cu", "first", "second")
    assert build(project)[0] and "second" in (project / "b/copy.ptx").read_text()

    # The header of a file that is added later is a product too, so the program follows it in the same build.
    project.write({"cuda/more.cu": "struct P { int a; };\n__global__ void more(P) {}"})
    project.write({"main.cpp": '#include "more.h"\nint main() { return sizeof(P); }'})
    build(project)
    project.edit("cuda/more.cu", "int a;", "int a, b;")
    build(project)
    project.run("b/app", status=8)


def test_map_of_configurations_for_other_packages_does_no_harm(project):
    options = ["-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DCMAKE_MAP_IMPORTED_CONFIG_RELWITHDEBINFO=Release"]
    configure(small_tree(project, "int answer(void) { return 3; }"), "Ninja", *options)
    build(project)
    project.run("b/app", status=3)
    project.edit("CMakeLists.txt", "cudapack_import(MANIFEST cudapack.toml )", "find_package(demo REQUIRED)")
    configure(project, "Ninja", f"-DCMAKE_PREFIX_PATH={project / 'b/cudapack/demo'}")
    build(project)
    project.run("b/app", status=3)


def test_compiler_behind_a_launcher_is_the_hosts(project):
    small_tree(project, "int answer(void) { return __clang__ + N; }").edit("CMakeLists.txt", "app C)", "app C CXX)")
    project.env["CXX"] = "ccache clang++"
    configure(project, "Unix Makefiles", "-DCMAKE_C_FLAGS=-DN=4")
    del project.env["CXX"]
    build(project)
    project.run("b/app", status=5)


def test_make_comes_to_rest_after_a_build_that_could_not_be_tracked(project):
    configure(small_tree(project, "int answer(void) { return 0; }"), "Unix Makefiles", "-DCMAKE_C_FLAGS=-march=native")
    assert build(project)[0] and build(project)[0]
    configure(project, "Unix Makefiles", "-DCMAKE_C_FLAGS=")
    assert build(project)[0] and not build(project)[0]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_options_follow_their_variables_and_stay_text(project, generator):
    defines = {"N": "${n}", "TEXT": '"${text}"'}
    small_tree(project, "int answer(void) { return N + sizeof TEXT; }", 'SET "text=80;90"', defines=defines)
    project.edit("cudapack.toml", "n = 1", 'n = { env = "N", default = 1 }\ntext = ""')
    configure(project, generator)
    for number in (10, 20):
        project.env["N"] = str(number)
        build(project)
        project.run("b/app", status=number + 6)
