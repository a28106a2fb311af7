"""An audit says how to allow or replace a value that an agent invented."""

import re
import shlex

import pytest

from tests.support.corpora import row

REGISTRY = """\
version: 1
namespaces:
  project:
    values:
      atlas: The map service.
"""


@pytest.mark.parametrize("value", ["billing", "it's: #1", "2026"])
def test_the_line_that_a_finding_gives_allows_the_value(project, corpus, value):
    project.registry.write_text(REGISTRY)
    corpus.put(row("a", f"project:{value}"))
    (finding,) = project.json("audit", corpus.target, expect=1)["findings"]

    line = re.search("add `(.*?)` to the values of project", finding["message"])[1]
    project.registry.write_text(f"{REGISTRY}      {line}\n")

    project.run("audit", corpus.target, expect=0)


def test_the_rename_that_an_audit_gives_mends_a_slip(project, corpus):
    project.registry.write_text(REGISTRY)
    corpus.put(row("a", "project:atlass"))
    out = project.run("audit", corpus.target, expect=1).out
    assert "`tagctl plan --rename project:atlass=project:atlas`" in " ".join(out.split())

    step = next(line for line in out.splitlines() if line.endswith("if these are slips"))
    words = shlex.split(step, comments=True)
    project.mend(*words[words.index("plan") :])

    assert corpus.tags() == {"a": {"project:atlas"}}
