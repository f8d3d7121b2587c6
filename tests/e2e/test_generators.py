"""[[generate]]"""

import json

import pytest

SCRIPT = """
import pathlib, sys
out, number = pathlib.Path(sys.argv[1]), open("number").read()
(out / "config.h").write_text(f"#define N {number}")
(out / "kernels/made.cu").write_text("template <int I> int made() { return I; }\\n__global__ void k() {}")
print(*sys.argv[2:], file=open("../runs", "a"))
"""
FILES = {"gen.py": SCRIPT, "number": "1", "a.c": '#include "config.h"\nint answer(void) { return N; }', "b.c": "int b;"}
GENERATOR = {
    "command": ["python3", "gen.py", "${out}", "${word}"],
    "inputs": ["number"],
    "outputs": ["config.h", "kernels/made.cu"],
}
LIBRARY = {"sources": ["*.c", "${out}/**/*.cu"], "exports": ["answer", {"name": "seven", "from": "made<7>"}]}


def generating(project, *generators, **library):
    return project.tables(
        FILES, options={"word": "w"}, generate=list(generators or [GENERATOR]), library_demo=LIBRARY | library
    )


def runs(project):
    return (project / "../runs").read_text().splitlines()


def compiled(project, *arguments):
    events = map(json.loads, project.cudapack("build", "--message-format=json", *arguments).stdout.splitlines())
    return [e["subject"].split()[0] for e in events if e.get("verb") == "compile" and e["from"] != "up-to-date"]


def test_runs_when_it_must_and_rebuilds_only_its_readers(project):
    assert generating(project).value("seven(), demo.answer()") == "7 1"
    assert project.build() == []
    assert compiled(project.write({"number": "2"})) == ["a.c"]
    assert project.value() == "2"
    assert compiled(project.write({"gen.py": SCRIPT + "# a comment"})) == []
    assert compiled(project, "--set", "word=$(id) `id`; ${out}") == []
    assert runs(project) == ["w", "w", "w", "$(id) `id`; ${out}"]
    (project.out / ".cudapack/generated/config.h").write_text("#define N 9")
    assert project.value() == "2"


def test_dry_run_shows_it_and_does_not_run_it(project):
    script = generating(project).cudapack("build", "--dry-run").stdout
    assert "gen.py cudapack-out/.cudapack/generated w" in script
    assert not (project / "../runs").exists() and not project.out.exists()
    project.edit("cudapack.toml", ', { name = "seven", from = "made<7>" }', "")
    project.run("sh", input=project.cudapack("build", "--dry-run").stdout)
    assert project.python("print(demo.answer())") == "1"


def test_one_generator_reads_anothers_output(project):
    second = {
        "command": ["sh", "-c", 'sed s/N/M/ "$0/config.h" >"$0/m.h"', "${out}"],
        "inputs": ["${out}/config.h"],
        "outputs": ["m.h"],
    }
    generating(project, GENERATOR, second).write({"a.c": '#include "m.h"\nint answer(void) { return M; }'})
    assert (project.value(), project.write({"number": "3"}).value()) == ("1", "3")


def test_file_that_is_not_listed_is_never_read(project):
    generating(project).build()
    message = generating(project, GENERATOR | {"outputs": ["kernels/made.cu"]}).error()
    assert "removed ${out}/config.h" in message and "config.h: No such file" in message


def test_failures(project):
    assert "did not write" in generating(project, GENERATOR | {"outputs": ["kernels/made.cu", "more.h"]}).error()
    generating(project).write({"gen.py": "raise SystemExit('no table')"})
    assert "no table\nerror: could not generate config.h and 1 more" in project.error()


def test_cargo_watches_its_inputs_and_an_sdist_has_them(project):
    watched = generating(project).cudapack("emit", "cargo").stdout
    assert f"rerun-if-changed={project / 'number'}" in watched and f"rerun-if-changed={project / 'gen.py'}" in watched
    assert ".cudapack/generated" not in watched
    names = project.output("tar", "tf", project.cudapack("package", "sdist").stdout.strip())
    assert "/number" in names and "/gen.py" in names and "made.cu" not in names


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"command": "python3 gen.py"}, "8: error: `command` must be a list"),
        ({"command": ["no-such-program"]}, "7: error: there is no program `no-such-program`"),
        ({"inputs": ["numbre"]}, "9: error: `numbre` matches no file\n  help: did you mean `number`?"),
        ({"outputs": []}, "7: error: this generator has no `outputs`"),
        ({"outputs": ["../x.h"]}, "10: error: `../x.h` is not the name of a file inside"),
        ({"outputs": ["x.h", "x.h"]}, "10: error: `x.h` is generated twice"),
        ({"outputs": ["x.h"]}, "matches no source file\n  help: `${out}` holds the `outputs`"),
    ],
)
def test_mistakes(project, change, message):
    assert message in generating(project, GENERATOR | change).error(status=2)


SUMMING = 'echo "#define N ($(cat $(find -L in $1 -type f) | paste -sd+))" >"$2/config.h"; echo >>../runs'


def summing(project, named, **keys):
    generator = {"command": ["sh", "gen.sh", named, "${out}"], "outputs": ["config.h"]} | keys
    files = {"gen.sh": SUMMING, "in/a": "1\n", "a.c": FILES["a.c"], "b.c": FILES["b.c"]}
    return project.tables(files, generate=[generator], library_demo={"sources": ["*.c"]})


def test_every_file_of_a_folder_counts(project):
    summing(project, "named", inputs=["in"]).write({name: "1\n" for name in ("common/b", "in/.conf/c", "named/d")})
    (project / "in/common").symlink_to("../common")
    assert project.value() == "4"
    assert project.build() == []
    for total, name in enumerate(("common/b", "in/.conf/c", "named/d"), 5):
        assert project.write({name: "2\n"}).value() == str(total)
    for total, name in enumerate(("in/.new", "common/new", "named/.deeper/new"), 8):
        assert project.write({name: "1\n"}).value() == str(total)


def test_folder_that_links_to_itself_ends(project):
    generating(project, GENERATOR | {"inputs": ["number", "in"]}).write({"in/a": ""})
    (project / "in/again").symlink_to(".")
    assert project.value() == "1"


@pytest.mark.parametrize(("named", "keys"), [("", {}), ("../outside", {"inputs": ["in"]})])
def test_runs_in_every_build_if_its_inputs_are_not_known(project, named, keys):
    summing(project, named, **keys).write({"../outside/b": "0\n"}).build()
    assert project.build() == ["generate"] and len(runs(project)) == 2
    assert project.write({"in/a": "5\n"}).value() == "5"


def test_empty_inputs_say_that_it_reads_nothing_more(project):
    summing(project, "", inputs=[]).build()
    assert project.build() == []


def test_generator_that_names_a_generated_folder_follows_its_files(project):
    first = {"command": ["install", "-D", "number", "${out}/d/n"], "inputs": [], "outputs": ["d/n"]}
    second = {"command": ["sh", "-c", 'cat "$0/n" >"$1/n.h"', "${out}/d", "${out}"], "inputs": [], "outputs": ["n.h"]}
    files = {"number": "1", "a.c": 'int answer(void) { return\n#include "n.h"\n; }'}
    project.tables(files, generate=[first, second], library_demo={"sources": ["a.c"]})
    assert (project.value(), project.write({"number": "2"}).value()) == ("1", "2")
