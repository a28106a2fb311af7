import pytest

from tests.support.corpora import row


@pytest.fixture
def planned(project, corpus):
    corpus.put(
        row("a", "Scope:Global", "odd"), row("b", "Scope:Global", "correction:operator-confirmed")
    )
    project.run("plan", corpus.target, "--out", project.plan, expect=0)
    project.open_gate()


def test_moved_documents_are_stale_and_other_peoples_tags_survive(project, store):
    store.put(*(row(id, "Scope:Global") for id in ("text", "clash", "gone", "other", "done")))
    project.run("plan", store.target, "--out", project.plan, expect=0)
    store.put(row("text", "Scope:Global", text="Rewritten."))
    store.retag("clash", "Scope:Global", "scope:session")
    store.delete("gone")
    store.retag("other", "Scope:Global", "domain:storage", "odd")
    store.retag("done", "scope:global")
    before = store.tags()
    project.open_gate()
    result = project.json("apply", project.plan, expect=4)
    assert (result["verified"], result["already"], result["stale"]) == (1, 1, 3)
    assert store.tags() == before | {"other": {"scope:global", "domain:storage", "odd"}}


def test_applying_twice_writes_once(project, fake, fake_bank):
    fake_bank.put(row("a", "Scope:Global"))
    project.run("plan", fake_bank.target, "--out", project.plan, expect=0)
    project.open_gate()
    assert [project.json("apply", project.plan)["already"] for _ in range(2)] == [0, 1]
    assert len(fake.patches()) == 1


def test_deleting_a_line_drops_its_change_and_a_short_line_is_enough(project, corpus, planned):
    project.edit_plan({"id": "a", "add": ["domain:storage"], "remove": ["odd"]})
    project.run("apply", project.plan, expect=0)
    assert corpus.tags()["a"] == {"Scope:Global", "domain:storage"}
    assert "Scope:Global" in corpus.tags()["b"]


def test_plan_resaved_on_windows_still_applies(project, planned):
    project.plan.write_bytes(project.plan.read_text().replace("\n", "\r\n\r\n").encode("utf-16"))
    assert project.json("apply", project.plan)["verified"] == 2


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"add": ["scope:globl"]}, 'Did you mean "scope:global"'),
        ({"add": ["scope:repo"]}, "not a current tag"),
        ({"add": ["scope:global", "scope:session"]}, "scope allows 1"),
        ({"add": ["scope:repository"]}, "requires project:*"),
        ({"add": []}, "required and missing"),
        ({"remove": ["correction:operator-confirmed"]}, "external"),
        ({"remove": ["scope:global"]}, "both added and removed"),
        ({"add": ["scope:global", "host:dev"], "why": {"host:dev": "model"}}, "a model may set"),
        ({"add": "scope:global"}, '"add"'),
        ({"ad": []}, 'Did you mean "add"'),
        ({"id": "a"}, "already has a change on line 2"),
    ],
)
def test_bad_edit_is_refused_by_line_before_any_write(project, corpus, planned, edit, cause):
    before, changes = corpus.tags(), project.planned()
    project.edit_plan(changes["a"], changes["b"] | edit)
    error = project.run("apply", project.plan, expect=2).err
    assert error.startswith("error: plan.jsonl:3: ")
    assert cause in error
    assert corpus.tags() == before


def test_short_line_is_vetted_against_the_live_tags(project, corpus, planned):
    project.edit_plan({"id": "a", "add": ["scope:session"]})
    assert project.json("apply", project.plan, expect=4)["stale"] == 1


def test_document_skipped_after_planning_is_left_alone(project, corpus, planned):
    project.run("skip", "add", corpus.target, "a", "--reason", "leave it", expect=0)
    assert project.json("apply", project.plan)["skipped"] == 1
    assert "Scope:Global" in corpus.tags()["a"]


def test_value_dropped_from_the_registry_after_planning_is_not_written(project, planned):
    project.registry.write_text(project.registry.read_text().replace(" global:", " everywhere:"))
    assert project.json("show", project.plan)["warnings"][0]["code"] == "registry-changed"
    project.run("apply", project.plan, expect=2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a plan"),
        ('{"id": "a"}', "not a plan"),
        ('{"kind": "plan", "version": 9, "target": "", "registry": ""}', "Upgrade"),
    ],
)
def test_file_that_is_not_a_plan_of_this_version_is_refused(project, content, cause):
    project.plan.write_text(content)
    assert cause in project.run("apply", project.plan, expect=2).err
