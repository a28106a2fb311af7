import pytest

from tests.support.corpora import row


@pytest.mark.parametrize("made_by", ["flag", "json output"])
def test_only_new_findings_fail_against_a_baseline(project, corpus, made_by):
    corpus.put(row("a"), row("b", "scope:globl"), row("c", "scope:repository"), row("d"))
    if made_by == "flag":
        project.run("audit", corpus.target, "--write-baseline", "known.json", expect=0)
    else:
        output = project.run("audit", corpus.target, "--format", "json").out
        (project.root / "known.json").write_text(output, "utf-16")
    audit = ("audit", corpus.target, "--baseline", "known.json")
    assert project.json(*audit)["baselined"] == 4
    corpus.delete("a")
    corpus.put(row("b", "scope:globl", "junk"), row("e"))
    result = project.json(*audit, expect=1)
    assert [(f["document"], f["code"]) for f in result["findings"]] == [
        ("b", "unknown-bare-tag"),
        ("e", "missing-required"),
    ]
    assert (result["baselined"], result["fixed"]) == (3, 1)


@pytest.mark.parametrize(
    "content", [None, "{", "[]", '{"findings": [3]}', '{"version": 2, "findings": []}']
)
def test_bad_baseline_is_an_error(project, corpus, content):
    corpus.put(row("a"))
    if content is not None:
        (project.root / "known.json").write_text(content)
    assert (
        "known.json"
        in project.run("audit", corpus.target, "--baseline", "known.json", expect=2).err
    )


@pytest.mark.parametrize("path", ["taxonomy/apply_gate.py", "memories.jsonl", "scan.json"])
def test_baseline_is_not_written_over_another_file(project, corpus, path):
    corpus.put(row("a"))
    (project.root / "scan.json").write_text('{"tool": "other", "findings": []}')
    before = (project.root / path).read_bytes()
    project.run("audit", corpus.target, "--write-baseline", path, expect=2)
    assert (project.root / path).read_bytes() == before


@pytest.mark.parametrize(
    ("floor", "code"),
    [
        ("domain=50", 0),
        ("Domain=50%", 0),
        ("domain=50.1", 1),
        ("domian=5", 2),
        ("domain", 2),
        ("domain=101", 2),
        ("domain=nan", 2),
    ],
)
def test_min_coverage(project, corpus, floor, code):
    corpus.put(row("a", "scope:global", "domain:storage"), row("b", "scope:global"))
    project.run("audit", corpus.target, "--min-coverage", floor, expect=code)


def test_baseline_does_not_hide_low_coverage(project, corpus):
    corpus.put(row("a"))
    floor = ("--min-coverage", "scope=90")
    project.run("audit", corpus.target, "--write-baseline", "known.json", *floor, expect=1)
    findings = project.json("audit", corpus.target, "--baseline", "known.json", *floor, expect=1)[
        "findings"
    ]
    assert [finding["code"] for finding in findings] == ["low-coverage"]


def test_vocabulary_shows_drift_without_failing(project, corpus):
    common = [
        "scope:global",
        "project:kubernetes",
        "project:backup",
        "authority:cis",
        "authority:cisa",
    ]
    corpus.put(*(row(f"n{n}", *common, f"host:node{n}") for n in range(20)))
    corpus.put(
        row("a", "scope:global", "project:k8s", "project:backups"), row("b", *common, "host:node1")
    )
    result = project.json("audit", corpus.target)
    assert result["synonyms"] == [
        ["project:backups", "project:backup"],
        ["project:k8s", "project:kubernetes"],
    ]
    assert (len(result["singletons"]), result["tag_sets"], result["per_document"]) == (
        21,
        21,
        ["host"],
    )


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["lantern", "lantern~2c0fe491"], 1),
        (["lantern", "lantern-2c0fe491"], 1),
        (["lantern~2c0fe491", "lantern~77aa0b13"], 1),
        (["backup", "backup-20260301"], 0),
        (["job-2c0fe491", "job-77aa0b13", "job-9d1e44f0"], 0),
    ],
)
def test_names_that_differ_by_a_hash_are_likely_synonyms(project, corpus, names, count):
    project.registry.write_text('namespaces: {project: {pattern: ".+"}}')
    corpus.put(*(row(name, f"project:{name}") for name in names))
    assert len(project.json("audit", corpus.target)["synonyms"]) == count


@pytest.mark.parametrize(
    ("scopes", "named"), [("shared", []), ([["scope:global"]], []), ("combined", ["host"])]
)
def test_session_tags_are_named_only_where_they_split_observations(project, bank, scopes, named):
    rows = [row(f"n{n}", "scope:global", f"host:s{n}") for n in range(20)]
    bank.put(*(each | {"observation_scopes": scopes} for each in rows))
    assert project.json("audit", bank.target)["per_document"] == named


def test_one_more_value_is_a_new_finding(project, corpus):
    corpus.put(row("a", "scope:global", "host:a", "host:b"))
    project.run("audit", corpus.target, "--write-baseline", "known.json", expect=0)
    corpus.retag("a", "scope:global", "host:a", "host:b", "host:c")
    project.run("audit", corpus.target, "--baseline", "known.json", expect=1)
