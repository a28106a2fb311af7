from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagctl.policy.change import objection
from tagctl.policy.check import check, new_violations
from tagctl.policy.document import Document
from tagctl.policy.verdict import Abstained, Labelled, Undecided
from tagctl.reconcile.plan import plan_document, questions_for
from tagctl.reconcile.prior import Prior
from tests.support.registries import SAMPLE, registry_from
from tests.support.trials import examples


def document(*tags, id="a", **metadata):
    return Document(id, tags, "hash", metadata=metadata)


def outcome(doc, written=(), **verdicts):
    verdicts = {n: Labelled((v,)) if isinstance(v, str) else v for n, v in verdicts.items()}
    change = plan_document(SAMPLE, doc, Prior(verdicts, dict.fromkeys(written, "m")))
    return set(change.applied_to(doc.tags) if change else doc.tags)


def asked(doc, known=None, registry=SAMPLE, chosen=()):
    chosen = [registry.namespaces[name] for name in chosen]
    return [namespace.name for namespace in questions_for(registry, doc, known or Prior(), chosen)]


@pytest.mark.parametrize(
    ("tags", "subjects"),
    [
        (["urgent"], ["urgent requires owner:*"]),
        (["urgent", "who:me"], ["who:me"]),
        (["owner:me", "not-a-draft"], ["owner:me excludes *-draft"]),
        (["owner:you", "not-a-draft", "kind:x"], []),
        (["kind:x", "kind:y", "owner:a", "owner:b"], ["kind"]),
    ],
)
def test_tag_of_no_limited_namespace_still_counts_in_a_constraint(tags, subjects):
    registry = registry_from("""
        namespaces: {owner: {pattern: .+, aliases: [who]}, kind: {pattern: .+, max: 1}}
        bare: ["[a-z-]+"]
        constraints: [{if: urgent, requires: "owner:*"}, {if: "owner:me", excludes: "*-draft"}]
    """)
    assert [violation.subject for violation in check(registry, tags)] == subjects


@pytest.mark.parametrize(
    ("tags", "codes"),
    [
        (["scope:global", "project:x", "scope:global"], []),
        ([], ["missing-required"]),
        (["scope:"], ["malformed-tag", "missing-required"]),
        (["scope:bogus"], ["unknown-value"]),
        (["Scope:Global", "scope:global"], ["aliased-tag"]),
        (["scope:global", "scope:session"], ["too-many-values"]),
        (["scope:repo"], ["aliased-tag", "broken-constraint"]),
        (["scope:global", "project_scope:none", "project:x"], ["broken-constraint"]),
    ],
)
def test_check_reports_each_cause_once(tags, codes):
    assert [violation.code for violation in check(SAMPLE, tags)] == codes


def test_repairs_say_why_and_keep_unknown_and_external_tags():
    doc = document("scope:repo-local", "Domain:Storage", "authority:cisx", "Folder:Work", "odd")
    change = plan_document(SAMPLE, doc, Prior())
    assert change.why == {
        "scope:repo-local": "deprecated",
        "scope:repository": "deprecated",
        "Domain:Storage": "alias",
        "domain:storage": "alias",
    }


def test_rules_match_ids_metadata_and_tags_that_a_model_gave():
    assert outcome(document(id="openclaw:a/b")) == {"source:chat"}
    assert outcome(document(kind=["x", "file_1"])) == {"source:upload"}
    assert outcome(document(id="cis/1"), domain="security") == {"domain:security", "authority:cis"}
    assert outcome(document(id="other"), domain="security") == {"domain:security"}


def test_rule_does_not_overfill_a_namespace():
    assert outcome(document("source:upload", id="openclaw:a")) == {"source:upload"}


@pytest.mark.parametrize("present", ["scope:session", "scope:bogus", "scope:unclassified"])
def test_model_overwrites_nothing(present):
    assert outcome(document(present), scope="global") == {present}


def test_only_an_abstention_gives_unclassified():
    assert outcome(document(), scope=Abstained(), domain=Abstained()) == {"scope:unclassified"}
    assert outcome(document(), scope=Undecided()) == set()


def test_own_unclassified_is_asked_about_and_replaced_once_its_verdict_lapses():
    doc, written = document("scope:unclassified"), {"scope:unclassified": "m"}
    assert asked(doc, Prior({"scope": Abstained()}, written)) == []
    assert asked(doc, Prior({}, written)) == ["scope", "domain", "project"]
    assert asked(doc) == []
    assert outcome(doc, written, scope="global") == {"scope:global"}
    assert outcome(doc, written, scope="repository") == {"scope:unclassified"}


def test_value_that_breaks_a_constraint_is_left_out_and_the_rest_kept():
    assert outcome(document(), scope="repository", domain="storage") == {"domain:storage"}
    both = {"scope": "repository", "project": "openclaw"}
    assert outcome(document(), **both) == {"scope:repository", "project:openclaw"}
    assert outcome(document("project_scope:none"), **both) == {"project_scope:none"}


def test_sweep_takes_documents_that_lack_a_required_namespace():
    assert asked(document("domain:storage")) == ["scope", "project"]
    assert asked(document("Scope:Global")) == []
    assert asked(document("scope:global"), chosen=["domain"]) == ["domain"]


def test_with_nothing_required_a_sweep_takes_documents_with_no_model_tag():
    registry = registry_from("namespaces: {a: &a {set_by: model, values: [x]}, b: *a}")
    assert asked(document("other"), registry=registry) == ["a", "b"]
    assert asked(document("a:x"), registry=registry) == []


TAGS = [
    *SAMPLE.listed_tags(),
    *("scope:repo", "Scope:Global", "scope:team", "scope:repo-local", "scope:bogus", "scope:"),
    *("repo:x", "project:x", "topic:security", "folder:A", "Folder:A", "odd", "Source:Upload"),
]
VERDICTS = {
    ns.name: st.sampled_from([Abstained(), Undecided(), *(Labelled((v,)) for v in ns.offered)])
    for ns in SAMPLE.classifiable
}


@settings(max_examples=examples(500))
@given(
    st.lists(st.sampled_from(TAGS), max_size=6),
    st.sampled_from(["a", "openclaw:a", "cis/a"]),
    st.fixed_dictionaries({}, optional=VERDICTS),
    st.sampled_from([{}, {"scope:unclassified": "m"}]),
)
def test_plan_adds_no_violation_loses_no_tag_and_is_final(tags, id, verdicts, written):
    doc, known = document(*tags, id=id), Prior(verdicts, written)
    change = plan_document(SAMPLE, doc, known)
    after = change.applied_to(tags) if change else tuple(tags)
    assert new_violations(SAMPLE, tags, after) == []
    assert change is None or objection(SAMPLE, change, tags) is None
    assert all(SAMPLE.read(tag).canonical in after or tag in (*after, *written) for tag in tags)
    assert plan_document(SAMPLE, replace(doc, tags=after), known) is None
