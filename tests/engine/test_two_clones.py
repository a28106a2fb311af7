"""Two clones of one deployment, merged by git, agree on what people decided, and on no more."""

import json
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tagctl.config import ClassifierSettings
from tagctl.deployment.deployment import Deployment
from tagctl.ops.apply import apply
from tagctl.ops.plan import plan
from tagctl.ops.revert import revert
from tagctl.ops.review import review
from tagctl.ops.sweep import sweep
from tagctl.ops.tag import tag
from tests.support.corpora import Bank, row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.git import git
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN
from tests.support.scripted_model import ScriptedModel, tags_in_brackets
from tests.support.trials import examples

REGISTRY = """\
version: 1
namespaces:
  scope: {max: 1, values: [global, session]}
  area: {pattern: "[a-z0-9]+"}
  topic: {set_by: model, required: true, values: {disks: Disks., keys: Keys.}}
"""
IDS = st.sampled_from(["a", "b"])
CLONES = st.sampled_from([0, 1])
SCOPES = st.sampled_from(["scope:global", "scope:session"])


class Machine(RuleBasedStateMachine):
    """`said` is what people did, in order: a document, a kind of decision and its value."""

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.bank = self.stack.enter_context(
            closing(Bank(self.stack.enter_context(FakeHindsight(TOKEN))))
        )
        self.bank.put(*(row(id, text=f"{id} [topic:disks]") for id in "ab"))
        model = self.stack.enter_context(ScriptedModel(tags_in_brackets))
        self.settings = ClassifierSettings(
            model="scripted", base_url=f"{model.url}/v1", precision=0
        )
        first = Project(root / "first")
        first.registry.write_text(REGISTRY)
        first.open_gate()
        git(first.root, "init")
        self._commit(first.root)
        git(root, "clone", "first", "second")
        self.clones = [Deployment(root / "first"), Deployment(root / "second")]
        self.said = []
        self.acts = 0
        self.last = {}
        self.area = 0

    def teardown(self):
        try:
            self.the_latest_decision_stands_in_both_clones()
        finally:
            self.stack.close()

    @rule(id=IDS, scope=st.none() | SCOPES, has_area=st.booleans(), is_new_text=st.booleans())
    def an_agent_retains(self, id, scope, has_area, is_new_text):
        tags = [*filter(None, [scope]), *([f"area:{self.area}"] * has_area)]
        text = self.bank.text(id) + " More." * is_new_text
        self.bank.put(row(id, *tags, text=text))

    @rule(clone=CLONES, id=IDS, scope=SCOPES)
    def a_person_sets(self, clone, id, scope):
        self._tag(clone, (id, "scope", scope), set_to=[scope])

    @rule(clone=CLONES, id=IDS, is_wanted=st.booleans())
    def a_person_adds_or_removes(self, clone, id, is_wanted):
        edit = {"add" if is_wanted else "remove": [f"area:{self.area}"]}
        self._tag(clone, (id, "area", is_wanted), **edit)

    @rule(clone=CLONES)
    def a_person_rejects(self, clone):
        deployment = self.clones[clone]
        result = sweep(deployment, self.bank.target, settings=self.settings)
        with review(deployment, result.plan.path) as session:
            for proposal in session.proposals()[:1]:
                session.reject([proposal])
                self.said.append((proposal.document, "topic", False))
                self.acts += 1

    @rule(clone=CLONES)
    def a_sweep_writes(self, clone):
        sweep(self.clones[clone], self.bank.target, settings=self.settings, apply=True)

    @rule(clone=CLONES)
    def a_person_renames(self, clone):
        self.git_merges()
        deployment, names = self.clones[clone], (f"area:{self.area}", f"area:{self.area + 1}")
        assert not apply(deployment, plan(deployment, self.bank.target, rename=[names])).stale
        self.area += 1
        self.acts += 2
        self.last = {}
        self.git_merges()

    @precondition(lambda self: self.last)
    @rule()
    def a_person_reverts_an_edit(self):
        self.git_merges()
        said, (clone, run) = self.last.popitem()
        deployment = self.clones[clone]
        assert not apply(deployment, revert(deployment, self.bank.target, run=run)).stale
        # The revert is the latest decision on that value: nothing is left that insists on it.
        id, kind, _ = said
        self.said = [each for each in self.said if each[:2] != (id, kind)]
        self.acts += 1

    @rule()
    def git_merges(self):
        first, second = (each.root for each in self.clones)
        self._commit(first)
        self._commit(second)
        git(second, "pull", "--no-rebase", "--no-edit", str(first), "HEAD")
        git(first, "pull", "--no-rebase", "--no-edit", str(second), "HEAD")

    @rule()
    def the_latest_decision_stands_in_both_clones(self):
        self.git_merges()
        latest = {(id, kind): value for id, kind, value in self.said}
        for deployment in self.clones:
            assert not apply(deployment, plan(deployment, self.bank.target)).stale
            for (id, kind), value in latest.items():
                tags = self.bank.tags()[id]
                if kind == "scope":
                    assert {each for each in tags if "scope:" in each} == {value}
                else:
                    subject = f"area:{self.area}" if kind == "area" else "topic:disks"
                    assert (subject in tags) == value
        logs = self.clones[0].root.glob("taxonomy/decisions/*")
        lines = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
        assert len(lines) <= self.acts
        assert {each["by"] for each in lines} <= {"tag", "review", "plan", "revert"}

    def _tag(self, clone, said, **edit):
        result = tag(self.clones[clone], self.bank.target, [said[0]], apply=True, **edit)
        assert not result.stale
        self.said.append(said)
        self.acts += 1
        self.last = {said: (clone, result.run)} if result.verified else {}

    @staticmethod
    def _commit(root):
        git(root, "add", "-A")
        git(root, "commit", "--allow-empty", "-m", "Decide")


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=examples(12), stateful_step_count=12)
