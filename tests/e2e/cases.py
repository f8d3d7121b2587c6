"""Small projects that are kept as tables of a TOML file.

`files` are the project's. `keys` are those of the library `demo`, which by default has the sources at the top and one
architecture. `prepare` is a shell script that runs first.
"""

import json
import re

import tomllib
from support import ROOT, TOOLKIT


def cases_in(path):
    return tomllib.loads((ROOT / path).read_text())


def run_script(project, script):
    tools = {"TOOLKIT": str(TOOLKIT), "PATH": f"{TOOLKIT}/bin:{project.env['PATH']}"}
    project.run("sh", "-ec", script, env=project.env | tools)


def write_case(project, case):
    keys = case.get("keys", "")
    sources = [name for name in case["files"] if re.fullmatch(r"\w+\.(cu|cpp|c)", name)]
    for key, default in (("sources", json.dumps(sources)), ("archs", '["sm_80"]')):
        if not re.search(rf"^{key} =", keys, re.M):
            keys = f"{key} = {default}\n{keys}"
    project.write({"cudapack.toml": f'[package]\nname = "demo"\n[library.demo]\n{keys}\n'})
    project.write({name: text.rstrip("\n") + "\n" for name, text in case["files"].items()})
    run_script(project, case.get("prepare", ""))
