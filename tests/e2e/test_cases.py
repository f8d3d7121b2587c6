"""Projects that trip other build tools. cudapack builds each, or its own checks say what is wrong."""

import pytest
from cases import cases_in, run_script, write_case

pytestmark = pytest.mark.full

ACCEPTED, REFUSED = cases_in("tests/projects/accepted.toml"), cases_in("tests/projects/refused.toml")


@pytest.mark.parametrize("name", ACCEPTED)
def test_project_builds_as_it_is(project, name):
    write_case(project, ACCEPTED[name])
    assert project.build()


@pytest.mark.parametrize("name", REFUSED)
def test_project_is_refused_until_it_is_mended(project, name):
    case = REFUSED[name]
    write_case(project, case)
    result = project.cudapack("build", "-q", status=None)
    assert result.returncode in (1, 2)
    for words in case["says"]:
        assert words in result.stderr
    # A fix replaces text in a file, or with "" appends to it.
    for file, old, new in case.get("fix", []):
        if old:
            project.edit(file, old, new)
        else:
            project.write({file: ((project / file).read_text() if (project / file).exists() else "") + new + "\n"})
    run_script(project, case.get("then", ""))
    project.build()
