import pytest

from tests.support.registries import SAMPLE, SAMPLE_TEXT, registry_from


@pytest.mark.parametrize(
    ("tag", "defect", "replacement"),
    [
        ("scope:global", None, None),
        ("project:any-slug", None, None),
        ("folder:Work/A b:c", None, None),
        ("authority:cisa", None, None),
        ("0123abcd", None, None),
        ("2026-03-01T09:00", None, None),
        ("scope:repo", "aliased-tag", "scope:repository"),
        ("Scope : REPO ", "aliased-tag", "scope:repository"),
        ("topic:feature_work", "aliased-tag", "domain:feature-work"),
        ("project-scope:none", "aliased-tag", "project_scope:none"),
        ("project:OpenClaw", "aliased-tag", "project:openclaw"),
        ("Project: slug", "aliased-tag", "project:slug"),
        ("scope:repo-local", "deprecated-tag", "scope:repository"),
        ("repo:OpenClaw", "deprecated-tag", "project:openclaw"),
        ("repo:Not A Slug", "deprecated-tag", None),
        ("scope:team", "deprecated-tag", None),
        ("scope:globl", "unknown-value", None),
        ("scope:global,domain:security", "unknown-value", None),
        ("scop:global", "unknown-namespace", None),
        ("global", "unknown-bare-tag", None),
        ("0123abcd0", "unknown-bare-tag", None),
        ("project:{gitProject}", "malformed-tag", None),
        ("folder:a\x1b", "malformed-tag", None),
        pytest.param("project:" + "x" * 3000, "malformed-tag", None, id="long"),
        ("scope:", "malformed-tag", None),
        (":global", "malformed-tag", None),
        ("", "malformed-tag", None),
    ],
)
def test_reading_of_a_tag(tag, defect, replacement):
    reading = SAMPLE.read(tag)
    assert (reading.defect, reading.replacement) == (defect, replacement)


def test_spelling_that_fits_two_values_is_not_guessed():
    registry = registry_from("namespaces: {n: {values: [a-b, a_b]}}")
    assert [registry.read(tag).defect for tag in ("n:a-b", "n:a_b")] == [None, None]
    assert registry.read("n:A-B").replacement is None


def test_model_is_offered_only_current_values_of_its_own_namespaces():
    offered = {namespace.name: list(namespace.offered) for namespace in SAMPLE.classifiable}
    assert offered == {
        "scope": ["global", "session", "repository"],
        "domain": ["storage", "security", "feature-work"],
        "project": ["openclaw"],
    }


def test_digests_follow_meaning_and_not_form():
    commented = registry_from(f"# A note.\n{SAMPLE_TEXT}")
    reworded = registry_from(SAMPLE_TEXT.replace("Disks.", "Pools."))
    assert commented.digest == SAMPLE.digest != reworded.digest
    changed = [
        n for n, ns in reworded.namespaces.items() if ns.question != SAMPLE.namespaces[n].question
    ]
    assert changed == ["domain"]
