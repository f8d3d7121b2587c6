"""The sources keep to the layout that docs/architecture.md shows."""

import re

from support import ROOT


def sources(*modules):
    return [
        path for module in modules for top in ("src", "include/cudapack") for path in ROOT.glob(f"{top}/{module}/*")
    ]


def test_modules_use_only_what_the_architecture_page_says():
    modules = (ROOT / "docs/architecture.md").read_text().split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?`) \|.*\| *(.*?) *\|$", modules, re.MULTILINE)
    allowed = {name: uses.split(", ") for names, uses in rows for name in re.findall(r"`(\w+)`", names)}
    assert {path.name for path in ROOT.glob("src/*") if path.is_dir()} == allowed.keys()
    above = []
    for name, uses in allowed.items():
        assert uses == ["all above"] or set(uses) <= {"", *above}, name
        for path in sources(name):
            used = set(re.findall(r'#include "cudapack/(\w+)/', path.read_text()))
            assert used <= {"base", name, *(above if uses == ["all above"] else uses)}, path
        above.append(name)


def test_only_tools_spells_a_builds_flags():
    for path in sources("plan", "steps", "seal", "emit", "configure"):
        flags = set(re.findall(r'"(--?[A-Za-z][^" ]*)"', path.read_text()))
        # Parts of file names, and an option of cudapack's own.
        assert flags <= {"-sys", "-linux_", "-linux-gnu", "--arch"}, path


def test_driver_touches_no_file():
    for path in sources("driver"):
        assert not re.search(r"<(fstream|filesystem|unistd.h|cstdio)>", path.read_text()), path


def test_nothing_is_decided_by_what_is_shown():
    for path in sources("driver", "plan", "steps", "tools", "exec", "explain", "commands"):
        assert not re.search(
            r"\b(verb|subject|finding.kind|known.kind) *[=!]=|[(\[][\w.]*\.verb[)\]]", path.read_text()
        ), path


def test_no_type_is_defined_twice():
    """The linker would silently use one definition's functions for both. Lint catches any other clash in headers."""
    places = {}
    for path in sources("*"):
        shared = re.sub(r"^namespace \{$.*?^\}  // namespace$", "", path.read_text(), flags=re.MULTILINE | re.DOTALL)
        for name in re.findall(r"^(?:struct|class|union|enum class|enum) (\w+) (?:final )?[:{]", shared, re.MULTILINE):
            places.setdefault(name, []).append(path.name)
    assert len(places) > 100
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
