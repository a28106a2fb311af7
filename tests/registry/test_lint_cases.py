"""One folder for each lint code, holding its input and exactly what `tagctl lint` prints.

Beside registry.yaml it may have base.yaml (a file to compare with), committed.yaml (the registry as
it is in git), config.json5 (an agent's config) or a bank contract in taxonomy/.
"""

import re
import shutil
from pathlib import Path
from typing import get_args

import pytest

from tagctl.findings import LintCode
from tests.support.git import commit_all
from tests.support.registries import CHECKOUT

CASES = Path(__file__).parent / "cases"
CODES = get_args(LintCode)


def arguments_for(case, root):
    shutil.copytree(case, root, dirs_exist_ok=True)
    arguments = ["lint", "--registry", "registry.yaml"]
    if (case / "committed.yaml").exists():
        shutil.copy(case / "committed.yaml", root / "registry.yaml")
        commit_all(root)
        shutil.copy(case / "registry.yaml", root)
        arguments += ["--base", "HEAD"]
    if (case / "base.yaml").exists():
        arguments += ["--base", "base.yaml"]
    return arguments + [path.name for path in case.glob("config.json5")]


@pytest.mark.parametrize("code", CODES)
def test_case(project, code):
    arguments = arguments_for(CASES / code, project.root)
    result = project.run(*arguments)
    assert result.out == (CASES / code / "expected.txt").read_text("utf-8")
    assert set(re.findall(r"\[([a-z-]+)\]$", result.out, re.MULTILINE)) == {code}
    assert result.code == (": error: " in result.out)
    project.run(*arguments, "--strict", expect=1)


def test_every_code_has_a_case_and_a_line_in_the_docs_with_its_severity():
    assert sorted(path.name for path in CASES.iterdir()) == sorted(CODES)
    page = (CHECKOUT / "docs/registry.md").read_text("utf-8")
    rows = page.partition("| About | Errors | Warnings |")[2].partition("\n\n")[0]
    table = [
        (code, severity)
        for cells in re.findall(r"(?m)^\| [^|]+\|([^|]*)\|([^|]*)\|$", rows)
        for cell, severity in zip(cells, ("error", "warning"), strict=True)
        for code in re.findall("`([a-z-]+)`", cell)
    ]
    assert sorted(code for code, _ in table) == sorted(CODES)
    for code, severity in table:
        assert f": {severity}: " in (CASES / code / "expected.txt").read_text("utf-8")
