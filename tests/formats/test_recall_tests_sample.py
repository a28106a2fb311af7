"""A file of recall tests, as version 1 has it, still opens."""

from pathlib import Path

from tagctl.bank.recall_tests import read_tests


def test_each_key_keeps_its_meaning():
    (test,), errors = read_tests(Path(__file__).with_name("recall-tests-1.yaml"), {})
    assert (errors, test.finds, test.never, test.top) == ([], ["shop-ports"], ["blog-ports"], 3)
    assert (test.recall.match, test.recall.tags) == ("any_strict", ["project:shop"])
