"""Every name in docs/python.md, called as a program would call it."""

import importlib
import os
import re
from datetime import timedelta

import pytest

from tagctl.config import ClassifierSettings, Limits, RecallFilter
from tagctl.errors import Incomplete, InputError, Refused, TagctlError
from tagctl.ops.apply import apply
from tagctl.ops.audit import audit
from tagctl.ops.bundle import bundle
from tagctl.ops.check import check
from tagctl.ops.deployment import Deployment
from tagctl.ops.evaluate import evaluate
from tagctl.ops.find import find
from tagctl.ops.ingest import ingest
from tagctl.ops.init import init
from tagctl.ops.inspect import inspect
from tagctl.ops.lint import lint
from tagctl.ops.move import move
from tagctl.ops.plan import plan
from tagctl.ops.progress import Progress
from tagctl.ops.recall import recall, run_tests
from tagctl.ops.revert import revert
from tagctl.ops.show import show
from tagctl.ops.skip import add_skip, list_skips, remove_skip
from tagctl.ops.status import status
from tagctl.ops.sweep import sweep
from tagctl.ops.tag import tag
from tagctl.ops.verify import verify
from tests.support.corpora import row
from tests.support.registries import CHECKOUT


@pytest.fixture
def deployment(project, corpus):
    corpus.put(row("a", "Scope:Global"), row("b", text="[scope:session]"), row("c", "scope:global"))
    return Deployment(project.root)


@pytest.fixture
def settings(model):
    return ClassifierSettings(model="scripted", base_url=f"{model.url}/v1")


def test_every_documented_name_is_imported_here():
    rows = re.findall(
        r"(?m)^\| `(tagctl[\w.]+)` \| (.*)", (CHECKOUT / "docs/python.md").read_text()
    )
    assert len(rows) > 15
    for module, cell in rows:
        for name in re.findall(r"`(\w+)[(`]", cell):
            assert getattr(importlib.import_module(module), name) is globals()[name]


def test_init_and_lint(tmp_path, corpus):
    corpus.put(row("a", "colour:red"))
    deployment = Deployment(root=tmp_path / "new", registry="tags.yaml")
    assert tmp_path / "new/tags.yaml" in init(deployment, source=corpus.target).created
    assert lint(deployment, files=(), base=None).findings == []


def test_audit_and_find(deployment, corpus):
    result = audit(deployment, corpus.target, min_coverage={"scope": 50})
    assert [each.code for each in result.findings] == ["aliased-tag", "missing-required"]
    found = find(deployment, [corpus.target], tags=["scope:global"])
    assert [each.id for each in found.matches] == ["a", "c"]


def test_recall_and_its_tests(deployment, fake_bank):
    fake_bank.put(row("ports", text="The port is 8081."))
    assert recall(deployment, fake_bank.target, "port", expect="ports", save=True).expected.recalled
    assert [each.passed for each in run_tests(deployment, fake_bank.target).tests] == [True]


def test_plan_show_apply_verify_status_and_revert(project, deployment, corpus):
    recall = {"main": RecallFilter(tags=["scope:global"], match="any_strict")}
    assert plan(deployment, corpus.target, out="p.jsonl", recall=recall).changes == 1
    assert show(deployment, "p.jsonl", recall=recall).impact.recall[0].gained == ["a"]
    with pytest.raises(Refused):
        apply(deployment, "p.jsonl")
    project.open_gate()
    assert (
        apply(deployment, "p.jsonl", limit=5, limits=Limits(max_wait=timedelta(0))).stopped is None
    )
    assert verify(deployment, corpus.target).checked == 1
    assert [run.written for run in status(deployment, corpus.target).runs] == [1]
    assert revert(deployment, corpus.target, run=1).changes == 1


def test_sweep_reports_its_progress_and_returns_what_stopped_it(deployment, corpus, settings):
    class Counting(Progress):
        done = 0

        def advance(self, count):
            self.done += count

    spent = sweep(deployment, corpus.target, settings=settings.overridden({"max_calls": 0}))
    assert (isinstance(spent.stopped, Incomplete), spent.remaining) == (True, 1)
    progress = Counting()
    assert sweep(deployment, corpus.target, settings=settings, progress=progress).classified == 1
    assert progress.done == 1


def test_evaluate(deployment, corpus, settings):
    (trial,) = evaluate(deployment, corpus.target, contenders=[settings]).trials
    assert (trial.model, trial.overall.abstentions) == ("scripted", 2)


def test_skips(deployment, corpus):
    add_skip(deployment, corpus.target, "a", "Noise.")
    assert [skip.reason for skip in list_skips(deployment, corpus.target).skips] == ["Noise."]
    assert remove_skip(deployment, corpus.target, "a").skips == []
    with pytest.raises(InputError) as raised:
        remove_skip(deployment, corpus.target, "a")
    assert isinstance(raised.value, TagctlError)


def test_optional_arguments_are_taken_in_the_documented_order(tmp_path, corpus):
    corpus.put(row("a", "colour:red"))
    deployment = Deployment(tmp_path / "new")
    assert list(init(deployment, corpus.target, None).draft.namespaces) == ["colour"]
    assert lint(deployment, (), "taxonomy/registry.yaml").base == "taxonomy/registry.yaml"


def assert_alike(result, printed, counted=()):
    """Each JSON key is an attribute, and a number, a text or a path has the same value."""
    for key, expected in printed.items():
        value = getattr(result, key)
        if key in counted:
            value = len(value)
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(expected, int | str) or key == "models":
            assert (key, value) == (key, expected)
        elif isinstance(expected, list):
            assert (key, len(value)) == (key, len(expected))


def test_attributes_of_what_only_reads_are_its_json_keys(project, deployment, corpus):
    target = corpus.target
    assert_alike(add_skip(deployment, target, "c", "Noise."), project.json("skip", "list", target))
    assert_alike(audit(deployment, target), project.json("audit", target, expect=1), ["skipped"])
    assert_alike(lint(deployment), project.json("lint"))
    assert_alike(plan(deployment, target), project.json("plan", target))
    assert_alike(show(deployment, target), project.json("show", target))
    assert_alike(status(deployment, target), project.json("status", target))
    found = find(deployment, [target], tags=["scope:*"])
    assert_alike(found, project.json("find", target, "--tag", "scope:*"))
    assert_alike(init(deployment), project.json("init"))


def test_attributes_of_what_classifies_are_its_json_keys(
    project, deployment, corpus, model, settings
):
    corpus.put(row("d", text="No value fits."))
    sweep(deployment, corpus.target, settings=settings)
    swept = sweep(deployment, corpus.target, settings=settings)
    printed = project.json("sweep", corpus.target, *model.flags)
    assert printed["warnings"]
    assert_alike(swept, printed)
    evaluated = evaluate(deployment, corpus.target, contenders=[settings])
    printed = project.json("eval", corpus.target, *model.flags)
    assert_alike(evaluated, printed)
    assert_alike(evaluated.trials[0], printed["trials"][0])


def test_attributes_of_what_writes_are_its_json_keys(project, deployment, corpus, settings):
    project.open_gate()
    first = apply(deployment, plan(deployment, corpus.target).plan)
    assert (first.run, first.verified, first.already, first.problems) == (1, 1, 0, [])
    printed = project.json("apply", corpus.target)
    assert_alike(apply(deployment, corpus.target), printed | {"run": printed["run"] + 1})
    assert_alike(verify(deployment, corpus.target), project.json("verify", corpus.target))
    assert_alike(revert(deployment, corpus.target), project.json("revert", corpus.target))
    swept = sweep(deployment, corpus.target, settings=settings, apply=True)
    assert (swept.changes, swept.applied.verified, swept.digest) == (1, 1, None)


def test_attributes_of_what_takes_one_document_are_its_json_keys(project, deployment, fake_bank):
    project.open_gate()
    (project.root / "a.md").write_text("A page.")
    bank, flags = fake_bank.target, ("--tag", "scope:global", "--apply")
    stored = ingest(deployment, bank, ["a.md"], tags=["scope:global"], apply=True)
    assert_alike(stored, project.json("ingest", bank, "a.md", *flags))
    assert_alike(check(deployment, ["scope:global"]), project.json("check", "scope:global"))
    assert_alike(inspect(deployment, bank, "a"), project.json("inspect", bank, "a"))
    planned = tag(deployment, bank, ["a"], set_to=["scope:session"])
    assert_alike(planned, project.json("tag", bank, "a", "--set", "scope:session"))
    assert tag(deployment, bank, ["a"], set_to=["scope:session"], apply=True).verified == 1


def test_bundle(deployment):
    made = bundle(deployment, directory="guard")
    assert (made.directory / "tagctl/guard/extension.py").is_file()
    assert made.settings["PYTHONPATH"] == str(deployment.root / "guard")


def test_move(deployment, corpus):
    add_skip(deployment, corpus.target, "a", "Noise.")
    new = f"jsonl:{corpus.path.rename(corpus.path.with_name('new.jsonl'))}"
    move(deployment, corpus.target, new)
    assert len(list_skips(deployment, new).skips) == 1


def test_a_rename_needs_an_old_name(deployment, corpus):
    with pytest.raises(InputError, match="must be TAG=TAG"):
        plan(deployment, corpus.target, rename=[("", "scope:global")])
