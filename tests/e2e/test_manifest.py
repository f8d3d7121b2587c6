import json
import re

import jsonschema
import pytest
import tomllib
from support import ROOT, manifest

HEAD = '[package]\nname = "demo"\n\n[library.demo]\n'
SOURCES = 'sources = ["a.c"]\n'
FILES = {"a.c": "int answer(void) { return 42; }", "src/k.cu": ""}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + SOURCES + "include_dirs = []", 6, "did you mean `include-dirs`"),
        (HEAD + 'sources = "a.c"', 5, 'write ["a.c"]'),
        (HEAD + 'sources = [\n"a.c",\n"scr/*.cu"]', 7, "did you mean `src`"),
        (HEAD + 'sources = ["src"]', 5, "src/**/*.cu"),
        (HEAD + "sources = ['src\\k.cu']", 5, "write paths with /"),
        (HEAD + "sources = [“a.c”]", 5, "typographic quotes"),
        ("```toml\n" + HEAD + SOURCES + "```", 1, "Markdown's fence"),
        (HEAD + "sources = [été]", 5, "TOML needs quotes"),
        (HEAD + SOURCES + "[.module]", 6, "bare key"),
        (HEAD + SOURCES + 'archs = ["sm_91"]', 6, "did you mean `sm_90`"),
        (HEAD + SOURCES + 'archs = ["sm_35"]', 6, "older toolkit"),
        (HEAD + SOURCES + 'archs = ["native"]', 6, "needs a GPU"),
        (HEAD + SOURCES + 'rdc = "yes"', 6, 'true, false or "auto"'),
        (HEAD + SOURCES + 'kind = ["statik"]', 6, "did you mean `static`"),
        (HEAD + SOURCES + 'formats = ["ptx"]', 6, "belongs in [module.NAME]"),
        (HEAD + SOURCES + 'exports = ["vm::f"]', 6, '{ name = "vm_f", from = "vm::f" }'),
        (HEAD + SOURCES + 'exports = [{ name = "f", from = "g<int>; int x" }]', 6, "not a function's name"),
        (HEAD + SOURCES + 'nvcc-flags = ["-arch=sm_80"]', 6, "use the key `archs`"),
        (HEAD + SOURCES + 'nvcc-flags = ["-Xptxas=$(id)"]', 6, "the `$`"),
        (HEAD + SOURCES + 'defines = { A = "1\\n#error" }', 6, "line break"),
        (HEAD + SOURCES + 'links = ["-lz"]', 6, 'write "z"'),
        (HEAD + SOURCES + 'cuda = "latest"', 6, "not a version requirement"),
        (HEAD + SOURCES + "rdc = false\nlto = true", 6, "needs separate compilation"),
        (HEAD + SOURCES + 'deps = ["demi"]', 6, "did you mean `demo`"),
        (HEAD.replace("library.demo", "library.my-lib") + SOURCES, 4, "`my_lib`"),
        (HEAD.replace("library.demo", "library.cuda") + SOURCES, 4, "hide the system's library"),
        (HEAD + SOURCES + "defines = " + "{ a = " * 100 + "1" + "}" * 100, 6, "nest more than 32"),
        (HEAD + SOURCES + "a." * 100000 + "a = 1", 6, "nest more than 32"),
        ('{"package": {"name": "demo"},\n"library": {"demo": {\n"sorces": []}}}', 3, "did you mean `sources`"),
        ('{"package": {"name": "demo",\n"name": "x"}}', 2, "set twice"),
        ('{"package":\n{"name": "demo",}}', 2, "no comma before"),
        ("{" + '"a":{' * 100000, 1, "nest more than 32"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_error_has_file_line_and_advice(project, text, line, words):
    name = "cudapack.json" if text.startswith("{") else "cudapack.toml"
    message = project.write(FILES | {name: text}).error(status=2)
    assert message.startswith(f"{name}:{line}: error: ")
    assert words in message
    assert not project.out.exists()


def test_every_way_of_saving_gives_one_plan(project):
    project.write(FILES)
    text = HEAD + 'sources = ["src/*.cu"]\nrdc = true\ndefines = { B = 1, A = "x" }\narchs = [%s]\n'
    as_json = "// the same\n" + json.dumps(tomllib.loads(text % "90"), indent=1).replace('"rdc"', '/* on */ "rdc"')
    forms = [("toml", text % arch) for arch in ('"sm_90"', "90", '"9.0"', "9.0")] + [("json", as_json)]
    forms += [(kind, "\ufeff" + form.replace("\n", "\r\n")) for kind, form in (forms[0], forms[-1])]
    commands = []
    for kind, form in forms:
        (project / f"cudapack.{kind}").write_bytes(form.encode())
        plan = json.loads(project.cudapack("build", "--dry-run", "--message-format", "json").stdout)
        commands.append([action["argv"] for action in plan["actions"] if "argv" in action])
        (project / f"cudapack.{kind}").unlink()
    assert "-gencode=arch=compute_90,code=sm_90" in commands[0][0]
    assert all(other == commands[0] for other in commands)


def test_unreadable_manifests(project):
    assert "cudapack init" in project.error(status=2)
    (project / "cudapack.toml").write_bytes(HEAD.encode("utf-16"))
    assert "UTF-16" in project.error(status=2)
    (project / "cudapack.toml").write_text("#" * 5_000_000)
    assert "larger than 4.0 MiB" in project.error(status=2)
    assert "both" in project.write({"cudapack.json": "{}"}).error(status=2)


def test_too_many_sources(project):
    for folder in range(101):
        (project / f"{folder}").symlink_to("real")
    project.write({f"real/{n}.c": "" for n in range(1000)}).library({}, sources=["*/*.c"])
    assert "at most 100000 sources" in project.error(status=2)


def test_found_from_below_and_lists_extend(project):
    build = {
        "defines": {"A": 1, "B": 2, "OFF": False},
        "include-dirs": ["one"],
        "host_flags": ["-DC=100"],
        "std": "c++14",
    }
    library = {
        "sources": ["**/*.cpp", "!old/*"],
        "defines": {"B": 20},
        "include-dirs": ["two"],
        "host_flags": ["-DD=1000"],
        "std": "c++20",
    }
    source = '#include "1.h"\n#include "2.h"\n#ifdef OFF\n#error\n#endif\nlong answer() { return A + B + C + D + __cplusplus / 100 * 10000; }'
    project.write(
        {
            "cudapack.toml": manifest(build=build, library_demo=library),
            "a/b.cpp": source,
            "one/1.h": "",
            "two/2.h": "",
            "old/x.cpp": "broken",
        }
    )
    project.cudapack("build", cwd=project / "a")
    assert project.python("print(demo.answer())") == "20201121"


def test_schema_agrees_with_the_reader_and_the_reference(project):
    schema = json.loads((ROOT / "docs/cudapack.schema.json").read_text())
    for path in [*ROOT.glob("examples/*/cudapack.toml"), *ROOT.glob("tests/projects/**/cudapack.toml")]:
        jsonschema.validate(tomllib.loads(path.read_text()), schema)
    for section in ("build", "library.x", "module.x"):
        message = project.write({"cudapack.toml": f'[package]\nname = "x"\n[{section}]\nzzzzzzzz = 1'}).error(status=2)
        keys = set(re.search("valid here: (.*)", message)[1].split(", "))
        assert keys == set(schema["definitions"][section.split(".")[0]]["properties"])
        assert all(f"`{key}`" in (ROOT / "docs/reference/manifest.md").read_text() for key in keys)


def test_braces_stand_for_each_alternative_unless_a_name_has_them(project):
    names = {"src/left/a.c": "a", "src/right/b.c": "b", "src/right/c.c": "c", "src/up/d.c": "d", "{x,y}/e.c": "e"}
    files = {path: f"int {name}(void) {{ return 0; }}" for path, name in (names | {"x/f.c": "f"}).items()}
    project.library(files, sources=["src/{left,right}/*.{c,cu}", "!src/right/{c,z}.c", "{x,y}/e.c"]).build()
    assert project.exported() == ["a", "b", "e"]
    assert "its braces" in project.library({}, sources=["{p,q}/*.c"]).error(status=2)
