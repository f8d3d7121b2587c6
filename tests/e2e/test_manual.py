"""The manual's examples work as they are written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from support import ROOT, TOOLS

BLOCK = re.compile(r"^```(\w*) ?([^\n]*)\n(.*?)^```", re.S | re.M)
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
WITH_EXAMPLES = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/guides/*.md"))]
TORCH = TOOLS / "torch-with-cuda/bin/python"
FRAMEWORKS = {"README": TORCH, "pytorch": TORCH, "jax": "python-frameworks"}


def activate_environment(project, python):
    """A new environment, in which that Python's packages can be imported but not changed."""
    folder = project.path.parent / "environment"
    project.run(python, "-m", "venv", folder)
    if python != "python3":
        packages = project.output(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
        (next(folder.glob("lib/*/site-packages")) / "frameworks.pth").write_text(packages)
    project.env["PATH"] = f"{folder}/bin:{project.env['PATH']}"


@pytest.mark.full
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_example_works_as_written(project, page):
    folder = project.sibling("vecmath")
    blocks = BLOCK.findall(page.read_text())
    commands = "".join(text for language, _, text in blocks if language == "sh")
    assert "cudapack" in commands
    if re.search(r"^python ", commands, re.M):
        activate_environment(folder, FRAMEWORKS.get(page.stem, "python3"))
    folder.env["GOCACHE"] = str(project / "go-cache")
    if page.stem == "pytorch":
        folder.env["CUDAPACK_ARCHS"] = "80"

    script = "set -e\nexec 2>&1\n"
    for language, label, text in blocks:
        if label.startswith("title="):
            path = folder / label.removeprefix("title=")
            script += f"mkdir -p {path.parent}\nprintf %s {shlex.quote(text)} > {path}\n"
        elif language == "sh":
            script += text
        elif label == "output":
            script += "echo '== output'\n"
    if page.stem == "README":
        script += "python main.py\n"
    if page.stem == "ci":
        script += "actionlint .github/workflows/*.yml\n"
    printed = folder.output("bash", "-c", script).split("== output")
    for expected, actual in zip([text for _, label, text in blocks if label == "output"], printed[:-1], strict=True):
        assert all(line in actual for line in expected.splitlines()), actual


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_reach_every_page():
    reached = {ROOT / "README.md"}
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)):
            path, _, anchor = link.partition("#")
            target = Path(page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
            if page.name == "README.md":
                reached.add(target)
    assert broken == []
    assert set(PAGES) <= reached


def test_scripts_and_tests_that_the_manual_names_exist():
    text = "".join(page.read_text() for page in PAGES)
    names = re.findall(r"\bscripts/[\w.-]*\w", text) + [
        f"tests/*/{name}" for name in re.findall(r"`(test_\w+\.py)`", text)
    ]
    assert len(names) > 20 and [name for name in names if not any(ROOT.glob(name))] == []
