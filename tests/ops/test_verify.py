import pytest

from tests.support.corpora import row

TEXT = "Pools [scope:global] [domain:storage]"


def verdict(project, store, expect):
    findings = project.json("verify", store.target, expect=expect)["findings"]
    return {(f["document"], f["code"], f.get("tag")) for f in findings}


def test_wiped_tags_are_noticed_and_restored_with_no_model_call(project, store, model):
    original = [
        row("a", text=TEXT),
        row("b/chunks", text=f"b {TEXT}"),
        row("c", "scope:global", "junk", "old"),
    ]
    store.put(*original)
    project.mend("sweep", store.target, *model.flags)
    project.mend("plan", store.target, "--remove", "junk", "--rename", "old=host:new")
    repaired = store.tags()
    assert verdict(project, store, 0) == set()
    store.put(*original)
    assert verdict(project, store, 1) == {
        *(
            (id, "erased-tag", tag)
            for id in ("a", "b/chunks")
            for tag in ("scope:global", "domain:storage")
        ),
        *(("c", "returned-tag", tag) for tag in ("junk", "old")),
        ("c", "erased-tag", "host:new"),
    }
    # With the namespace reworded no verdict is cached, so only the journal can restore these.
    project.registry.write_text(project.registry.read_text().replace("How widely", "How far"))
    project.mend("sweep", store.target, *model.flags)
    assert {why for change in project.planned().values() for why in change["why"].values()} == {
        "restore"
    }
    assert (store.tags(), len(model.requests)) == (repaired, 1)
    assert verdict(project, store, 0) == set()


@pytest.mark.parametrize("kept", [[], ["scope:global"]])
def test_changed_text_is_classified_again_and_not_restored(project, corpus, model, kept):
    corpus.put(row("a", text=TEXT))
    project.mend("sweep", corpus.target, *model.flags)
    corpus.put(row("a", *kept, text="Keys [scope:global] [domain:security]"))
    assert "sweep" in project.run("verify", corpus.target, expect=1).out
    assert project.json("plan", corpus.target)["changes"] == 0
    project.mend("sweep", corpus.target, *model.flags)
    assert corpus.tags() == {"a": {"scope:global", "domain:security"}}
    assert verdict(project, corpus, 0) == set()


def test_value_that_someone_replaced_is_their_decision(project, corpus, model):
    project.replace_rules('rules: [{when: {id: "*"}, add: ["source:chat"]}]\n')
    corpus.put(row("a", text=TEXT))
    project.mend("sweep", corpus.target, *model.flags)
    corpus.retag("a", "scope:session", "domain:security", "source:upload")
    assert {code for _, code, _ in verdict(project, corpus, 0)} == {"replaced-tag"}
    assert project.json("plan", corpus.target)["changes"] == 0


def test_document_erased_again_names_its_likely_writer_and_the_remedy(project, corpus):
    turn = [row("openclaw:agent:main:main", "Scope:Global", text=f"Turn {n}") for n in range(3)]
    for each in turn[:2]:
        corpus.put(each)
        assert "erased-repeatedly" not in project.run("verify", corpus.target).out
        project.mend("plan", corpus.target)
    corpus.put(turn[2])
    out = project.run("verify", corpus.target, expect=1).out
    assert "erased 2 times, probably by OpenClaw's Hindsight plugin" in out
    assert "retainTags" in out


def test_deleted_skipped_and_retired_are_not_erasures(project, corpus):
    corpus.put(
        *(row(id, "Scope:Global") for id in ("deleted", "skipped")), row("retired", "Harness:Codex")
    )
    project.mend("plan", corpus.target)
    corpus.delete("deleted")
    corpus.put(row("skipped"), row("retired"))
    project.run("skip", "add", corpus.target, "skipped", "--reason", "live", expect=0)
    project.registry.write_text(project.registry.read_text().replace("  harness:", "  runner:"))
    result = project.json("verify", corpus.target)
    assert (result["checked"], result["erased"], result["deleted"]) == (1, 0, 1)


@pytest.mark.parametrize(
    ("start", "renames", "expected"),
    [
        (["host:a", "host:b"], ["host:a=host:b"], "host:b"),
        (["host:a"], ["host:a=host:b", "host:b=host:c"], "host:c"),
        (["Host:Dev", "host:dev"], ["x=host:x"], "host:dev"),
    ],
)
def test_old_tag_that_comes_back_alone_is_renamed_again_not_dropped(
    project, corpus, start, renames, expected
):
    corpus.put(row("a", *start))
    for rename in renames:
        project.mend("plan", corpus.target, "--rename", rename)
    corpus.put(row("a", start[0], text="Rewritten."))
    project.mend("plan", corpus.target)
    assert corpus.tags() == {"a": {expected}}


def test_earlier_write_is_watched_again_once_a_later_one_is_reverted(project, corpus):
    corpus.put(row("a", "host:a"))
    for rename in ("host:a=host:b", "host:b=host:c"):
        project.mend("plan", corpus.target, "--rename", rename)
    project.mend("revert", corpus.target)
    corpus.put(row("a"))
    assert verdict(project, corpus, 1) == {("a", "erased-tag", "host:b")}


def test_no_text_is_fetched_even_if_a_rule_reads_front_matter(project, fake, fake_bank):
    fake_bank.put(row("page", text="---\ntags: [scope:global]\n---\nText"))
    project.replace_rules('rules:\n  - {when: {id: "*"}, copy_tags: ["scope:*"]}\n')
    project.mend("plan", fake_bank.target)
    fake.requests.clear()
    assert project.json("verify", fake_bank.target)["checked"] == 1
    assert [each.path for each in fake.requests if "/documents/" in each.path] == []
