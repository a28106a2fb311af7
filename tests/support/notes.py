"""Documents whose scope a learner can tell from their words."""

import random

from tests.support.corpora import row

WORDS = {
    "global": "always never policy standing every host lasting rule permanent baseline",
    "session": "today now briefly remind afternoon once meanwhile tonight quickly later",
}
FILLER = "the a of disk server note about with for backup container network"


def note(id, scope, *tags, extra=""):
    chance = random.Random(id)
    words = chance.sample(WORDS[scope].split(), 5) + chance.sample(FILLER.split(), 5)
    return row(id, *tags, text=" ".join([*chance.sample(words, 10), extra]))


def examples(count):
    return [
        note(f"{scope}{n}", scope, f"scope:{scope}") for scope in WORDS for n in range(count // 2)
    ]
