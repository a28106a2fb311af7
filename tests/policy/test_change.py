"""The types of change, and the rule that every kind of subject has one."""

from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest

from tagctl.policy.change import change_type
from tagctl.policy.check import check
from tagctl.policy.document import Document, Kind
from tagctl.policy.rules import tags_from
from tagctl.registry.schema import RuleSpec
from tagctl.state.plans import Changes
from tagctl.stores.hindsight.writer import _REQUESTS
from tests.support.registries import SAMPLE


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_has_a_type_that_outlasts_the_spool_and_a_request(kind):
    made = change_type(kind).between(["a", "b"], ["c", "b"], id="x", kind=kind)
    (change,) = Changes([made])
    assert change == made
    assert set(change.applied_to(["a", "b"])) == {"b", "c"}
    assert change.holds_in(change.applied_to(["a", "b"]))
    assert not change.holds_in(["a", "b"])
    assert change.drift(SAMPLE, ("a", "b")) is None
    assert change.drift(SAMPLE, ("b",))
    assert kind in _REQUESTS


def test_a_caller_cannot_spoil_the_cached_violations():
    with pytest.raises(AttributeError):
        check(SAMPLE, []).clear()


def test_a_rule_takes_the_time_from_its_caller():
    rule = RuleSpec(when={"older_than": ["2d"]}, add=["scope:global"])
    made = datetime(2020, 1, 1, tzinfo=UTC)
    document = Document("a", (), "", date=made)
    given = [tags_from(SAMPLE, rule, document, (), made + timedelta(days)) for days in (1, 3)]
    assert given == [[], ["scope:global"]]
