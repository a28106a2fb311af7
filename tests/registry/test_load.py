import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagctl.registry.load import inspect_file, inspect_text, load_registry
from tests.support.registries import CHECKOUT, SAMPLE, SAMPLE_TEXT, STARTER, registry_from


def found(text):
    return [(f.line, f.code) for f in inspect_text(text, "r").findings if f.severity == "error"]


def test_checkout_holds_the_starter_registry():
    assert load_registry(CHECKOUT / "taxonomy/registry.yaml").digest == STARTER.digest


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_file_as_windows_saves_it_is_the_same_registry(tmp_path, encoding):
    text = SAMPLE_TEXT.replace("\n", "\r\n\r\n").replace("set_by: model", "Set-By: Model")
    (tmp_path / "r.yaml").write_bytes(text.replace("true", "TRUE").encode(encoding))
    assert load_registry(tmp_path / "r.yaml").digest == SAMPLE.digest


def test_unquoted_scalars_stay_as_written():
    values = ["no", "2026", "1.10", "010", "true", "null", "2026-03-01", "1e3"]
    listed = f"namespaces: {{n: {{values: [{', '.join(values)}]}}}}"
    keyed = "namespaces:\n  n:\n    values:\n" + "".join(f"      {v}: {v}\n" for v in values)
    assert [list(registry_from(t).spec.namespaces["n"].values) for t in (listed, keyed)] == [
        values
    ] * 2


def test_yaml_anchors_and_merges_work():
    registry = registry_from("namespaces:\n  a: &a {max: 1, values: [x]}\n  b: {<<: *a, max: 2}")
    assert (registry.namespaces["b"].spec.max, registry.read("b:x").defect) == (2, None)


def test_every_problem_is_reported_once_in_one_run():
    text = """\
namespaces:
  scope:
    requierd: true
    max: many
    valeus:
      a: {aliases: [x]}
      b: {aliases: [x]}
  other: {pattern: "("}
  broken: 3
rules:
  - {add: ["scope:a"]}
  - {when: {id: x}, add: ["scope:a", "broken:x", "nowhere:x"]}
"""
    assert found(text) == [
        (3, "unknown-key"),
        (4, "invalid-value"),
        (5, "unknown-key"),
        (7, "alias-collision"),
        (8, "bad-pattern"),
        (9, "invalid-value"),
        (11, "missing-key"),
        (12, "rule-unknown-tag"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)),
        "a0: &a0 {k: x}\n"
        + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12)),
        "a: &a [*a]",
        "[" * 5000,
        "#" * 5_000_001,
    ],
    ids=["aliases", "merges", "cycle", "deep", "large"],
)
def test_bomb_or_huge_file_is_refused(tmp_path, text):
    (tmp_path / "r.yaml").write_text(text)
    assert [finding.code for finding in inspect_file(tmp_path / "r.yaml").findings] == ["too-large"]


@given(st.data())
def test_no_damage_to_a_registry_causes_a_crash(data):
    text = SAMPLE_TEXT
    junk = st.sampled_from(
        ["", "[]", "{}", "x", ":", "\n", "- ", "3", "*", "&a ", "~", "!!x ", "\t", "[[x]]"]
    )
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        text = text[:start] + data.draw(junk) + text[start + data.draw(st.integers(0, 12)) :]
    inspection = inspect_text(text, "r")
    assert inspection.salvaged or inspection.findings
    assert all(1 <= finding.line <= text.count("\n") + 1 for finding in inspection.findings)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("%YAML 1.3\n---\nnamespaces: {}", ["syntax"]),
        ('namespaces: {a: {values: ["\\U99999999"]}}', ["syntax"]),
        ('namespaces: {a: {values: {"\\ud800": {bogus: 1}}}}', ["syntax"]),
        ('version: one\nnamespaces: {a: {pattern: "(?a)(?u)x"}}', ["invalid-value", "bad-pattern"]),
        ("version: 2\nnamespaces: {a: {future: x}}", ["invalid-value", "unknown-key"]),
        (
            "namespaces: {a: {deprecated: true, replaced_by: b, values: [x, y]}, b: {values: [x]}}",
            ["bad-replacement"],
        ),
        pytest.param("namespaces: {a: {values: [" + "v," * 300_000, ["too-large"], id="many"),
    ],
)
def test_odd_registry_is_findings(text, codes):
    assert [code for _, code in found(text)] == codes
