"""`tagctl recall`: what the agent gets, why it missed a memory, and tests that hold it."""

import pytest

from tagctl.bank.recall_tests import read_tests
from tests.support.corpora import row

REGISTRY = """\
version: 1
namespaces:
  project: {max: 1, values: {shop: {aliases: [store]}, blog: {}}}
  lifecycle: {values: {superseded: {hidden: true}}}
  secrecy: {values: [private]}
"""
QUERY = "Which port does the checkout listen on?"
STRICT = ("--recall", "any_strict=project:shop")
TESTS = f"""\
# Ours.
version: 1
tests:
  - query: {QUERY}
    recall: any_strict=project:shop
    finds: [ports]
    never: [blog]
"""


@pytest.fixture(autouse=True)
def _registry(project):
    project.registry.write_text(REGISTRY)
    project.open_gate()


@pytest.fixture
def tests_file(project):
    return project.root / "taxonomy/recall_tests.yaml"


def fill(bank, *tags):
    bank.put(
        row("ports", *tags, text="The checkout does listen on port 8081."),
        row("blog", "project:blog", text="The blog does listen on port 8082."),
        row("shop", "project:shop", text="The checkout is blue."),
    )
    return bank


@pytest.mark.parametrize(
    ("tags", "cause"),
    [([], "gap"), (["project:blog"], "other-value"), (["project:store"], "spelling")],
)
def test_a_missed_memory_is_explained_mended_and_held(project, bank, tags, cause):
    ask = ("recall", fill(bank, *tags).target, QUERY, *STRICT, "--expect", "ports")

    missed = project.json(*ask, "--save")
    assert [each["documents"] for each in missed["results"]] == [["shop"]]
    assert sorted(each["documents"] for each in missed["hidden"]) == [["blog"], ["ports"]]
    assert missed["expected"]["recalled"] is False
    assert missed["expected"]["hit"]["cause"] == cause
    assert project.json("recall", bank.target, expect=1)["tests"][0]["passed"] is False

    project.run(*missed["expected"]["hit"]["mend"], expect=0)
    if cause == "spelling":
        project.run("apply", bank.target, expect=0)

    assert project.json(*ask, "--save")["expected"]["recalled"] is True
    (test,) = project.json("recall", bank.target)["tests"]
    assert (test["query"], test["passed"]) == (QUERY, True)


def test_it_says_who_set_the_tag_that_hid_a_memory(project, fake_bank):
    fill(fake_bank)
    edit = ("--set", "project:blog", "--reason", "It moved.", "--apply")
    project.run("tag", fake_bank.target, "ports", *edit, expect=0)
    out = project.run("recall", fake_bank.target, QUERY, *STRICT, expect=0).out
    assert "it has project:blog (set by: person, tag, run 1, It moved.)" in out
    assert "it has project:blog (set by the agent or a script)" in out


def test_it_only_reads(project, fake, fake_bank):
    fill(fake_bank)
    fake.requests.clear()
    project.run("recall", fake_bank.target, QUERY, *STRICT, "--expect", "ports", expect=0)
    assert {r.path.rpartition("/")[2] for r in fake.requests if r.method != "GET"} == {"recall"}


def test_an_observation_that_its_scopes_hide_has_no_tag_to_mend(project, live_bank):
    live_bank.configure(enable_observations=True, enable_auto_consolidation=False)
    live_bank.put(row("ports", "project:shop", text=QUERY, observation_scopes="shared"))
    live_bank.consolidate()
    settings = (
        '[recall.agent]\ntags = ["project:shop"]\nmatch = "any_strict"\ntypes = ["observation"]'
    )
    (project.root / "tagctl.toml").write_text(settings)
    result = project.json("recall", live_bank.target, QUERY, "--recall", "agent")
    (hidden,) = result["hidden"]
    assert result["results"] == []
    assert (hidden["documents"], hidden["cause"], hidden["mend"]) == (["ports"], "scopes", [])


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_private_text_is_not_shown(project, fake_bank, format):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["secrecy:private"]')
    fill(fake_bank, "secrecy:private")
    for flags in ((), STRICT):
        out = project.run("recall", fake_bank.target, QUERY, *flags, "--format", format).out
        assert "8081" not in out
        assert "8082" in out


def test_a_plan_forecasts_the_tests_that_it_fixes_and_breaks(project, bank, tests_file):
    fill(bank)
    tests_file.write_text(TESTS)
    mend = ("tag", bank.target, "ports", "--set", "project:shop", "--out", project.plan)
    assert project.json(*mend)["impact"]["recall_tests"]["fixed"] == [QUERY]
    page = project.run("show", project.plan, "--format", "html", expect=0).out
    assert page.index("fixed, by a forecast") < page.index("By change")
    project.run("apply", project.plan, expect=0)

    leak = project.json("tag", bank.target, "blog", "--set", "project:shop")["impact"]
    assert leak["recall_tests"] == {"tests": 1, "passing": 1, "fixed": [], "broken": [QUERY]}
    assert "a forecast" in project.run("revert", bank.target, expect=0).out


@pytest.mark.parametrize("format", ["github", "sarif"])
def test_a_failed_test_is_a_finding_at_its_line(project, fake_bank, tests_file, format):
    tests_file.write_text(TESTS)
    out = project.run("recall", fill(fake_bank).target, "--format", format, expect=1).out
    assert "line=4" in out or '"startLine":4' in out


@pytest.mark.parametrize("id", ["ports", "blog"])
def test_a_test_that_names_a_missing_document_fails(project, fake_bank, tests_file, id):
    fill(fake_bank, "project:shop").delete(id)
    tests_file.write_text(TESTS)
    assert "has no document" in project.run("recall", fake_bank.target, expect=1).out


@pytest.mark.parametrize(
    ("good", "bad", "named"),
    [
        ("finds:", "find:", ":6: "),
        ("any_strict=", "strict=", ":5: "),
        ("any_strict=project:shop", "shpo", ":5: "),
        ("never: [blog]", "top: 0", ":7: "),
        ("never: [blog]", "target: mian", ":4: "),
        ("    finds: [ports]\n    never: [blog]\n", "", ":4: "),
        ("version: 1", "version: 2", ":2: "),
        ("[ports]", "[ports", "not valid YAML"),
    ],
)
def test_a_bad_tests_file_is_an_error_with_its_line(
    project, fake_bank, tests_file, good, bad, named
):
    tests_file.write_text(TESTS.replace(good, bad))
    assert named in project.run("recall", fill(fake_bank).target, expect=2).err


def test_saving_keeps_the_files_comments(project, fake_bank, tests_file):
    tests_file.write_bytes(TESTS.replace("\n", "\r\n").encode("utf-8-sig"))
    ask = ("recall", fill(fake_bank, "project:shop").target, "Blue: yes? #1", "--expect", "shop")
    project.run(*ask, "--save", expect=0)
    assert tests_file.read_text().startswith("# Ours.")
    assert project.json("recall", fake_bank.target)["tests"][1]["query"] == "Blue: yes? #1"


def test_no_test_or_no_recall_is_not_a_pass(project, corpus, fake_bank):
    assert "has no recall" in project.run("recall", fill(corpus).target, QUERY, expect=2).err
    assert "nothing was checked" in project.run("recall", fill(fake_bank).target, expect=2).err


def test_a_bank_that_the_gate_names_and_no_guard_serves_is_reported(project, bank):
    fill(bank)
    assert "GUARD_BANKS" in project.json("lint")["notes"][0]
    project.open_gate('GUARD_BANKS = ["test-*"]')
    assert project.json("lint")["notes"] == []
    for command in ("audit", "status", "sweep"):
        assert "guard-off" in project.run(command, bank.target, expect=0).out


def test_a_plan_counts_what_it_hides(project, fake_bank):
    project.open_gate('GUARD_BANKS = ["test-*"]')
    planned = project.json("tag", fill(fake_bank).target, "ports", "--add", "lifecycle:superseded")
    assert planned["impact"]["hidden"]["lost"] == ["ports"]


def test_a_test_with_only_never_fails_on_a_tag_that_no_memory_has(project, bank, tests_file):
    tests_file.write_text(TESTS.replace("    finds: [ports]\n", "").replace("t:shop", "t:shpo"))
    (outcome,) = project.json("recall", fill(bank).target, expect=1)["tests"]
    assert 'Did you mean "project:shop"?' in outcome["why"]


def test_a_fault_in_the_tests_stops_a_sweep_before_it_writes(project, fake_bank, tests_file):
    tests_file.write_text(TESTS.replace("finds", "fnids"))
    project.run("sweep", fill(fake_bank, "project:store").target, "--apply", expect=2)
    assert fake_bank.tags()["ports"] == {"project:store"}


@pytest.mark.parametrize(
    "text", ["{}\n", "tests:\n", "tests:\n  - {query: When?, finds: [2026-02-30, True, +5]}\n"]
)
def test_saving_a_test_changes_no_other(project, fake_bank, tests_file, text):
    tests_file.write_text(text)
    flags = ("--expect", "ports", "--top", 3, "--save")
    project.run("recall", fill(fake_bank).target, QUERY, *flags, expect=0)
    *others, new = read_tests(tests_file, {})[0]
    assert (new.finds, new.top) == (["ports"], 3)
    assert [each.finds for each in others] == [["2026-02-30", "True", "+5"]] * text.count("When")


def test_a_forecast_for_a_guarded_bank_finds_an_alias(project, fake_bank):
    project.open_gate('GUARD_BANKS = ["test-*"]')
    flags = ("--recall", "any_strict=project:store")
    planned = project.json("plan", fill(fake_bank, "project:store").target, *flags)
    assert planned["impact"]["recall"][0]["lost"] == []


def test_a_gap_is_blamed_before_a_hidden_value(project, bank):
    ask = ("recall", fill(bank, "lifecycle:superseded").target, QUERY, *STRICT)
    assert project.json(*ask, "--expect", "ports")["expected"]["hit"]["cause"] == "gap"


def test_lint_names_an_unknown_tag_in_a_tests_filter(project, tests_file):
    tests_file.write_text(TESTS.replace("project:shop", "project:nope"))
    findings = project.json("lint", "--strict", expect=1)["findings"]
    assert [(each["code"], each["line"]) for each in findings] == [("unknown-value", 4)]
