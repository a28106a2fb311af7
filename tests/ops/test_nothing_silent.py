"""Commands that checked nothing, or left something out, say so."""

import shutil

import pytest

from tests.support.corpora import Bank, row


def codes(warnings):
    return [(each["code"], each.get("tag")) for each in warnings]


def test_verify_in_a_fresh_clone_is_exit_2_every_time(project, corpus):
    corpus.put(row("a", "Scope:Global"))
    project.mend("plan", corpus.target)
    project.run("verify", corpus.target, expect=0)
    shutil.rmtree(project.root / "state")
    project.run("skip", "add", corpus.target, "a", "--reason", "Leaves a folder.", expect=0)
    for _ in range(2):
        assert "nothing was checked" in project.run("verify", corpus.target, expect=2).err
        project.run("verify", corpus.target, "--allow-empty", expect=0)
        project.run("plan", corpus.target, expect=0)


def test_verify_of_several_banks_needs_state_for_one_and_names_the_rest(project, fake):
    old, new, glob = Bank(fake, "team-a"), Bank(fake, "team-b"), f"{fake.url}/v1/default/banks/*"
    old.put(row("a", "Scope:Global"))
    new.put(row("a"))
    project.run("verify", glob, expect=2)
    project.mend("plan", old.target)
    findings = project.json("verify", glob)["findings"]
    assert [(each["code"], each["target"]) for each in findings] == [("no-state", "team-b")]


def test_failed_skip_remove_does_not_make_a_misspelt_target_known(project, corpus):
    assert "no file" in project.run("skip", "remove", corpus.missing_target, "a", expect=2).err
    assert not list(project.root.glob("state/*/"))
    project.run("status", corpus.missing_target, expect=2)


def test_folder_with_no_records_does_not_make_a_target_known(project, corpus):
    project.run("skip", "remove", corpus.target, "a", expect=2)
    corpus.path.unlink()
    project.run("status", corpus.target, expect=2)


@pytest.mark.parametrize(
    ("flags", "nearest"),
    [
        (("--tag", "domain:secuirty"), "domain:security"),
        (("--exclude", "domain:secuirty"), "domain:security"),
        (("--tag", "project:shpo"), "project:shop"),
        (("--tag", "domian:s*"), "domain:storage"),
        (("--tag", "domain:storage"), None),
        (("--tag", "project:*"), None),
    ],
)
def test_find_warns_of_a_tag_that_nothing_knows(project, corpus, flags, nearest):
    corpus.put(row("a", "project:shop"))
    error = project.run("find", corpus.target, *flags, expect=0).err
    assert error.startswith("warning: ") if nearest else error == ""
    assert "*" in flags[1] or not nearest or f'Did you mean "{nearest}"' in error


@pytest.mark.parametrize("command", ["plan", "sweep"])
def test_front_matter_tag_that_is_not_copied_is_named_with_the_cause(project, corpus, command):
    project.replace_rules(
        'rules: [{when: {id: "*"}, copy_tags: ["domain:*", "scope:*", "correction:*"]}]'
    )
    tags = "domain/storage, Domain:Secuirty, scope:session, correction:operator-confirmed, other"
    corpus.put(row("a", "scope:global", text=f"---\ntags: [{tags}]\n---\nA page."))
    result = project.json(command, corpus.target, "--out", project.plan)
    assert project.planned()["a"]["add"] == ["domain:storage"]
    said = {each["tag"]: each["message"] for each in result["warnings"]}
    assert said.keys() == {"Domain:Secuirty", "scope:session", "correction:operator-confirmed"}
    assert 'Did you mean "security"' in said["Domain:Secuirty"]
    assert "max" in said["scope:session"]


def test_front_matter_that_no_rule_can_read_is_a_warning(project, corpus):
    project.replace_rules('rules: [{when: {id: "*"}, copy_tags: "*"}]')
    corpus.put(
        row("a", text="---\ntitle: Q: a\ntags: [scope:global]\n---\n"), row("b", text='{"a": 1}')
    )
    (warning,) = project.json("plan", corpus.target)["warnings"]
    assert (warning["code"], warning["document"]) == ("unreadable-front-matter", "a")


@pytest.mark.parametrize(
    ("value", "is_template"),
    [
        *((each, True) for each in ("$PROJECT", "${A:-x}", "{a-b}", "{0}", "{{ a|b }}", "%(a)s")),
        *((each, False) for each in ("$AAPL", "50%", "{3f2a9c1e-77aa-4b1c-9d2e-0123456789ab}")),
    ],
)
def test_placeholder_of_any_language_is_found_unless_it_is_a_listed_value(
    project, value, is_template
):
    project.registry.write_text(
        'namespaces: {project: {pattern: ".+", values: [$AAPL]}}\n'
        f'rules: [{{when: {{id: "*"}}, add: ["project:{value}"]}}]'
    )
    project.run("lint", expect=int(is_template))


def test_template_is_a_lint_error_and_is_never_written(project, corpus):
    project.registry.write_text(
        'namespaces: {project: {pattern: ".+"}, source: {values: [chat]}}\n'
        'rules: [{when: {id: "*"}, add: ["project:{project}", "source:chat"], copy_tags: "*"}]'
    )
    corpus.put(row("a", text='---\ntags: ["project:{{title}}"]\n---\n'), row("b", "Project:{x}"))
    assert codes(project.json("lint", expect=1)["findings"]) == [("rule-template", None)]
    project.mend("plan", corpus.target)
    assert corpus.tags() == {"a": {"source:chat"}, "b": {"Project:{x}", "source:chat"}}
    project.edit_plan({"id": "a", "add": ["project:{project}"]})
    assert "template" in project.run("apply", project.plan, expect=2).err


def test_audit_of_facts_warns_of_filters_that_can_select_nothing(project, bank):
    bank.put(row("a", "scope:global", "domain:storage"), row("b", "scope:session"))
    apart = ["scope:session", "domain:storage"]
    models = {
        "sound": {"tags": ["scope:global", "domain:storage"]},
        "typo": {"tags": ["domain:secuirty"]},
        "apart": {"tags": apart},
        "either": {"tags": apart, "trigger": {"tags_match": "any_strict"}},
        "unmet": {"trigger": {"tag_groups": [{"tags": apart, "match": "all_strict"}]}},
        "met": {"trigger": {"tag_groups": [{"not": {"tags": apart, "match": "all_strict"}}]}},
        "grouped": {"trigger": {"tag_groups": [{"tags": ["domian:storage"], "match": "any"}]}},
    }
    for name, fields in models.items():
        bank.call("POST", "/mental-models", {"name": name, "source_query": "What?", **fields})
    bank.call(
        "POST", "/directives", {"name": "rule", "content": "Be brief.", "tags": ["scope:all"]}
    )
    findings = project.json("audit", bank.target, "--facts")["findings"]
    assert {each["message"].split('"')[1]: each["code"] for each in findings} == {
        "typo": "dependant-unknown-tag",
        "apart": "dependant-matches-nothing",
        "unmet": "dependant-matches-nothing",
        "grouped": "dependant-unknown-tag",
        "rule": "dependant-unknown-tag",
    }


def test_eval_says_how_many_doubts_it_left_out_and_json_has_them_all(project, corpus, model):
    corpus.put(*(row(f"n{n}", "scope:session", text=f"{n} [scope:global]") for n in range(40)))
    command = ("eval", corpus.target, *model.flags)
    assert "and 30 more; --format json" in project.run(*command, expect=0).out
    assert len(project.json(*command)["trials"][0]["doubts"]) == 40


def test_status_says_how_many_runs_it_left_out(project, corpus):
    corpus.put(row("a", "scope:global"))
    for _ in range(18):
        project.run("sweep", corpus.target, expect=0)
    assert "8 more before these; --format json" in project.run("status", corpus.target).out


def test_plan_names_a_note_that_it_cannot_read(project, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.md").write_text("---\ntags: [\n---\n")
    (tmp_path / "notes/b.md").write_text("Fine.")
    assert codes(project.json("plan", "markdown:notes")["warnings"]) == [("unreadable-file", None)]


def test_apply_counts_the_changes_that_it_did_not_reach(project, corpus):
    corpus.put(*(row(f"n{n}", "Scope:Global") for n in range(3)))
    project.run("plan", corpus.target, "--out", project.plan, expect=0)
    project.open_gate()
    result = project.json("apply", project.plan, "--limit", "1")
    assert (result["verified"], result["remaining"]) == (1, 2)


def test_sweep_that_is_stopped_counts_the_repairs_that_it_did_not_reach(project, fake, fake_bank):
    fake_bank.put(*(row(f"n{n}", "Scope:Global") for n in range(6)))
    project.open_gate()

    def close_the_gate(request, proceed):
        if len(fake.patches()) == 3:
            project.close_gate()
        return proceed()

    fake.intercept = close_the_gate
    result = project.json("sweep", fake_bank.target, "--apply", "--batch-size", "2", expect=3)
    assert (
        result["applied"]["verified"],
        result["remaining"],
        result["outcomes"]["remaining"],
    ) == (3, 3, 3)
