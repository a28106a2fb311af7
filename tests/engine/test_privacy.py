"""What is private reaches no model, however its tag or its path is spelt."""

import json

import pytest

from tests.support.corpora import Bank, row

REGISTRY = """\
namespaces:
  scope: {set_by: model, required: true, max: 1, values: {global: Everywhere., session: Here.}}
  folder: {set_by: external, pattern: ".+", aliases: [dir]}
  area:
    max: 1
    aliases: [topic]
    values:
      health: {aliases: [medical]}
      mental_health:
      body: {deprecated: true, replaced_by: health}
      work:
  field: {deprecated: true, replaced_by: area}
rules:
  - {when: {id: "by rule"}, add: ["area:health"]}
  - {when: {front_matter.kind: "diagnosis"}, add: ["area:health"]}
"""


@pytest.fixture
def sent(project, model):
    """Sets `[privacy]`, sweeps, and gives the texts that the model saw."""
    project.registry.write_text(REGISTRY)

    def sweep(target, **privacy):
        lines = (
            f"{key} = {json.dumps([glob], ensure_ascii=False)}" for key, glob in privacy.items()
        )
        (project.root / "tagctl.toml").write_text("\n".join(["[privacy]", *lines]), "utf-8")
        shown = project.run("sweep", target, *model.flags, "--show-prompt", expect=0).out
        assert "SECRET" not in shown
        sweep.result = project.json("sweep", target, *model.flags)
        return [text.rpartition("\n")[2] for text in model.texts()]

    return sweep


@pytest.fixture
def vault(tmp_path):
    def write(path, text):
        file = tmp_path / "Vault" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")

    (tmp_path / "Vault/.obsidian").mkdir(parents=True)
    write(
        "Life/Open.md",
        "---\ntags: [area/work]\n---\nSee a.example/#private and #privateer.\n\nopen",
    )
    return write


@pytest.mark.parametrize(
    ("glob", "tag"),
    [
        ("folder:diary", "dir:diary"),
        ("dir:diary", "folder:diary"),
        ("dir:*", "folder:anything"),
        ("folder:diary", "Dir: Diary/2026"),
        ("area:health", "topic:medical"),
        ("area:medical", "area:health"),
        ("area:med*", "area:health"),
        ("area:health", "area:body"),
        ("area:body", "area:health"),
        ("field:*", "area:health"),
        ("area:unlisted", "field:unlisted"),
        ("area/health", "area:health"),
        ("area:health", "#area/health"),
        ("private", "private diary"),
    ],
)
def test_tag_is_compared_by_what_both_sides_mean(sent, corpus, glob, tag):
    corpus.put(row("a", tag, text="SECRET"), row("b", "host:dev", text="open"))
    assert sent(corpus.target, tags=glob) == ["open"]
    assert (sent.result["private"], sent.result["warnings"]) == (1, [])


def test_alias_is_still_private_after_its_repair_was_reverted(project, sent, corpus):
    corpus.put(row("a", "area:medical", text="SECRET"), row("b", text="open"))
    project.mend("plan", corpus.target)
    project.mend("revert", corpus.target)
    assert corpus.tags()["a"] == {"area:medical"}
    assert sent(corpus.target, tags="area:health") == ["open"]


def test_tag_that_tagctl_wrote_still_counts_once_something_has_replaced_it(project, sent, corpus):
    corpus.put(row("a", "area:medical", text="SECRET"), row("b", text="open"))
    project.mend("plan", corpus.target)
    corpus.retag("a", "area:work")
    assert sent(corpus.target, tags="area:health") == ["open"]


def test_omg_keyword_counts(sent, tmp_path):
    nodes = tmp_path / "agent/memory/omg/nodes/fact"
    nodes.mkdir(parents=True)
    (nodes / "a.md").write_text("---\ntags: [private]\n---\nSECRET")
    (nodes / "b.md").write_text("---\ntags: [public]\n---\nopen")
    assert sent("omg:agent", tags="private") == ["open"]


def test_rules_tag_counts_even_where_there_is_no_room_for_it(sent, corpus):
    corpus.put(row("by rule", "area:work", text="SECRET"), row("b", text="open"))
    assert sent(corpus.target, tags="area:health") == ["open"]


@pytest.mark.parametrize(
    "text",
    [
        "SECRET #area/health",
        "---\ntags: [area/medical]\n---\nSECRET",
        "---\nkind: diagnosis\n---\nSECRET",
        json.dumps([{"role": "user", "content": "SECRET\n#area/health"}]),
        json.dumps([{"role": "user", "content": "SECRET\u00a0#area/h\u0065alth\u3002"}]),
        "---\ntitle: Therapy: week 3\ntags: [area/health]\n---\nSECRET",
        "---\ntags:\n\t- other\n\t- area/health\n---\nSECRET",
        '+++\ntags = [\n  "area/health",\n]\n+++\nSECRET',
        "title:: x\n---\ntags: area/health\n---\nSECRET",
    ],
    ids=range(9),
)
def test_tag_in_a_banks_text_counts_and_repairs_still_apply(sent, fake_bank, text):
    fake_bank.put(row("a", "Area:Work", text=text), row("b", text="open"))
    assert sent(fake_bank.target, tags="area:health") == ["open"]
    assert (sent.result["outcomes"]["private"], sent.result["changes"]) == (1, 1)


@pytest.mark.parametrize(
    ("glob", "note"),
    [
        ("area/health", "---\ntags: [area/health]\n---\n"),
        ("#Area/Health", "---\ntags: area/health/sleep\n---\n"),
        ("area/*", "---\ntags: [topic/health]\n---\n"),
        ("area/mental health", "---\ntags: [area/Mental-Health]\n---\n"),
        ("#private", "---\ntags: [private]\n---\n"),
        ("private", '---\ntags: ["#Private"]\n---\n'),
        ("private", '---\ntags: \'["private", "x"]\'\n---\n'),
        ("private", "A day. #private\n"),
        ("private", "**#private/diary**, "),
        ("private", "tags:: [[private]], x\n"),
        ("private", "#todo#private "),
        ("private", "* A task [tags:: private] "),
        ("private", "#private🔒 "),
        ("private", "\uff03private "),
        ("private", "---\ntags: [private\u200b]\n---\n"),
        ("私密", json.dumps([{"role": "user", "content": "#私密"}])),
        ("#私密", "今天#私密。"),
        ("area:health", "(#area/medical) "),
    ],
)
def test_note_is_private_in_each_spelling_of_its_tag(sent, vault, glob, note):
    vault("Life/Open.md", "See a.example/#private and #privateer.\n\nopen")
    vault("Day.md", f"{note}SECRET")
    assert sent("markdown:Vault", tags=glob) == ["open"]
    assert (sent.result["private"], sent.result["warnings"]) == (1, [])


@pytest.mark.parametrize("target", ["Vault", "Vault/Life"])
@pytest.mark.parametrize(
    "glob",
    [
        "Life/My Café/*",
        "life/my café/**",
        "Life/My Cafe\u0301/",
        "Life/My Café",
        "./Life/My Café/*",
        "/Life/My Café/*",
        "Life\\My Café\\*",
        "**/My Café/*.md",
        "Vault/Life/My Café/Day",
        "Life/My%20Caf%C3%A9/Day.md",
        "[[Day]]",
        "{root}/Vault/Life/My Café/*",
        "~/Vault/Life/My Café",
        "Link/*",
    ],
)
def test_note_is_private_in_each_spelling_of_its_path(
    sent, vault, tmp_path, monkeypatch, target, glob
):
    monkeypatch.setenv("HOME", str(tmp_path))
    vault("Life/My Café/Day.md", "SECRET")
    (tmp_path / "Link").symlink_to("Vault/Life/My Café")
    assert sent(f"markdown:{target}", ids=glob.format(root=tmp_path)) == ["open"]


def test_documents_that_have_nothing_to_send_do_not_use_up_every_runs_limit(project, corpus, model):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["private"]')
    corpus.put(row("a", text="#private"), row("b", text="9F3A" * 99), row("c"), row("d"))
    for _ in range(2):
        project.run("sweep", corpus.target, *model.flags, "--limit", "2", expect=0)
    assert (len(model.texts()), project.json("status", corpus.target)["errors"]) == (2, [])


def test_learner_and_eval_never_read_a_text_that_is_private_by_its_own_tag(project, corpus, model):
    (project.root / "tagctl.toml").write_text('[privacy]\ntags = ["private"]')
    corpus.put(
        row("a", "scope:global", text="SECRET #private"), row("b", "scope:global", text="open")
    )
    assert project.json("eval", corpus.target, *model.flags)["documents"] == 1
    assert model.texts() == ["open"]


@pytest.mark.parametrize("command", ["sweep", "eval"])
def test_glob_that_matches_nothing_is_told_before_the_first_call(project, corpus, model, command):
    (project.root / "tagctl.toml").write_text('[privacy]\nids = ["dairy/*", "diary/*"]')
    corpus.put(row("diary/1"), row("b", "domain:storage"))
    result = project.run("--verbose", command, corpus.target, *model.flags, "--format", "json")
    assert 0 <= result.err.find('warning: "dairy/*"') < result.err.find("POST")
    assert [each["code"] for each in result.json["warnings"]].count("privacy-unmatched") == 1


@pytest.mark.parametrize("flags", [(), ("--estimate",)])
def test_glob_need_match_in_only_one_of_several_banks(project, fake, fake_bank, model, flags):
    (project.root / "tagctl.toml").write_text('[privacy]\nids = ["dairy/*", "diary/*"]')
    Bank(fake, "team-a").put(row("a"))
    Bank(fake, "team-b").put(row("diary/1"))
    result = project.json("sweep", f"{fake.url}/v1/default/banks/team-*", *model.flags, *flags)
    (warning,) = [each for each in result["warnings"] if each["code"] == "privacy-unmatched"]
    assert "dairy" in warning["message"]
