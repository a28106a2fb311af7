"""Edits, re-ingests, a person's word, pages, crashes and reverts, in any order, lose no tag."""

import shutil
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tagctl.deployment.deployment import Deployment
from tagctl.errors import InputError
from tagctl.ops.apply import apply
from tagctl.ops.ingest import ingest
from tagctl.ops.inspect import inspect
from tagctl.ops.plan import plan
from tagctl.ops.revert import revert
from tagctl.ops.status import status
from tagctl.ops.tag import tag
from tagctl.stores.hindsight.writer import HindsightWriter
from tests.support.corpora import Bank, row
from tests.support.fake_hindsight import FakeHindsight
from tests.support.project import Project
from tests.support.real_hindsight import TOKEN
from tests.support.registries import SAMPLE_TEXT
from tests.support.trials import examples

IDS = st.sampled_from(["a", "openclaw:b", "c/chunks"])
POOL = [
    *("scope:global", "scope:session", "Scope:Global", "scope:repo", "project:old", "project:new"),
    *("domain:storage", "topic:security", "source:upload", "folder:Work", "junk"),
]
TAGS = st.lists(st.sampled_from(POOL), max_size=4, unique=True)
REQUESTS = st.sampled_from(
    [{}, {"rename": [("project:old", "project:new")]}, {"remove": ["junk"]}, {"redo": True}]
)


class Crash(BaseException):
    """Nothing in tagctl catches it, so it leaves the journal as a kill would."""


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        project = Project(root)
        project.registry.write_text(SAMPLE_TEXT)
        project.open_gate()
        self.deployment = Deployment(root)
        self.bank = self.stack.enter_context(
            closing(Bank(self.stack.enter_context(FakeHindsight(TOKEN))))
        )
        self.bank.put(
            row("a", "Scope:Global", "junk"),
            row("openclaw:b", "project:old"),
            row("c/chunks", "scope:repo"),
        )
        self.expected = self.bank.tags()
        self.pending = None

    def teardown(self):
        self.stack.close()

    @rule(id=IDS, tags=TAGS)
    def someone_edits(self, id, tags):
        self.bank.retag(id, *tags)
        self.expected[id] = set(tags)

    @rule(id=IDS, tags=TAGS, text=st.sampled_from([None, "Another turn."]))
    def re_ingest(self, id, tags, text):
        self.bank.put(row(id, *tags, text=text))
        self.expected[id] = set(tags)

    @rule(requests=REQUESTS)
    def make_plan(self, requests):
        self.pending = plan(self.deployment, self.bank.target, **requests).plan

    @rule(pick=st.integers(0, 9))
    def make_revert(self, pick):
        runs = [run.id for run in status(self.deployment, self.bank.target).runs if run.written]
        if runs:
            self.pending = revert(
                self.deployment, self.bank.target, run=runs[pick % len(runs)]
            ).plan

    @precondition(lambda self: self.pending)
    @rule(crash_at=st.sampled_from([None, 0, 1]), committed=st.booleans())
    def apply_pending(self, crash_at, committed):
        self._apply(self.pending, crash_at, committed)

    @rule(requests=REQUESTS, crash_at=st.sampled_from([None, 0, 1]), committed=st.booleans())
    def revert_gives_back_exactly_what_a_run_changed(self, requests, crash_at, committed):
        before, self.pending = self.bank.tags(), None
        self._apply(plan(self.deployment, self.bank.target, **requests).plan, crash_at, committed)
        if self.bank.tags() != before:
            self._apply(revert(self.deployment, self.bank.target).plan)
            # But for a person's word that the run restored.
            for id, tags in self.bank.tags().items():
                assert tags == before[id] or inspect(self.deployment, self.bank.target, id).decided

    @rule(
        id=IDS,
        value=st.sampled_from(["scope:global", "scope:session"]),
        tags=TAGS,
        loses=st.booleans(),
    )
    def a_word_outlasts_a_retain(self, id, value, tags, loses):
        self.pending = None
        tag(self.deployment, self.bank.target, [id], set_to=[value], apply=True)
        self.bank.append(id, "One more turn.", *tags)
        self.expected[id] = set(tags)
        if loses:
            shutil.rmtree(self.deployment.root / "state")
        self._apply(plan(self.deployment, self.bank.target, redo=True).plan)
        assert {each for each in self.expected[id] if "scope:" in each.lower()} == {value}

    @rule(
        id=IDS, add=TAGS, remove=TAGS, crash_at=st.sampled_from([None, 0]), committed=st.booleans()
    )
    def a_person_edits(self, id, add, remove, crash_at, committed):
        self.pending = None
        with suppress(InputError):
            edit = tag(self.deployment, self.bank.target, [id], add=add[:1], remove=remove[:1])
            self._apply(edit.plan, crash_at, committed)

    @rule(id=st.sampled_from(["a", "new"]))
    def a_page_is_stored_and_reverted(self, id):
        self.pending, text = None, self.bank.text("a")
        (self.deployment.root / "page.md").write_text(f"Not {text}")
        with suppress(InputError):  # A person's word may clash with the page's tags.
            options = {"tags": ["scope:session"], "replace": True, "apply": True}
            assert ingest(
                self.deployment, self.bank.target, ["page.md"], id=id, **options
            ).applied.verified
            assert apply(self.deployment, revert(self.deployment, self.bank.target)).verified
        assert self.bank.text("a") == text

    @rule()
    def second_plan_is_empty(self):
        self.pending = None
        self._apply(plan(self.deployment, self.bank.target).plan)
        assert plan(self.deployment, self.bank.target).changes == 0

    @invariant()
    def the_store_holds_what_people_and_plans_put_there(self):
        assert self.bank.tags() == self.expected

    def _apply(self, planned, crash_at=None, committed=False):
        real, calls = HindsightWriter._patch, []

        def crashing(writer, edit):
            calls.append(edit)
            if len(calls) - 1 != crash_at:
                return real(writer, edit)
            if committed:
                real(writer, edit)
            raise Crash

        with patch.object(HindsightWriter, "_patch", crashing), suppress(Crash):
            assert not apply(self.deployment, planned.path).applied.mismatched
        now = self.bank.tags()
        for change in planned.changes:
            if change.page is not None:  # The revert of a page's revert.
                self.expected = now
                continue
            whole = self.expected[change.id] - set(change.remove) | set(change.add)
            assert "folder:Work" not in change.remove
            if now[change.id] == whole:
                self.expected[change.id] = whole


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=examples(25), stateful_step_count=15)
