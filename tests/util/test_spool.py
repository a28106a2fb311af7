import random
from dataclasses import dataclass

import pytest

from tagctl.util.spool import ROWS_AT_ONCE, Spool

KEYS = ["", "a", "a\0b", "ab", "b", "é", "\ud83d", "\uffff", "😀"]


@dataclass
class Item:
    key: str
    number: int


@pytest.mark.parametrize("count", [0, 3, ROWS_AT_ONCE, 3 * ROWS_AT_ONCE + 1])
def test_spool_behaves_as_a_list_would(count):
    chance = random.Random(count)
    items = [Item(chance.choice(KEYS), number) for number in range(count)]
    spool = Spool(Item, lambda item: item.key, items)
    assert (len(spool), list(spool)) == (count, items)
    assert list(spool.sorted()) == sorted(items, key=lambda item: item.key)
    assert list(spool.below("a")) == [item for item in items if item.key.startswith("a")]
    for key in KEYS:
        assert spool.find(key) == next((item for item in items if item.key == key), None)


def test_what_is_added_after_a_lookup_is_found():
    spool = Spool(Item, lambda item: item.key, [Item("a", 1), Item("b", 2)])
    assert (spool.find("c"), spool.first_repeat()) == (None, None)
    spool.extend([Item("c", 3), Item("b", 4), Item("b", 5)])
    assert spool.find("c") == Item("c", 3)
    assert spool.first_repeat() == (Item("b", 2), Item("b", 4))
