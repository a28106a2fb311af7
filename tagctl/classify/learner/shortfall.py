"""Say which values and which kinds of document the learner needs examples of."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tagctl.classify.learner.examples import Example, labels_in
from tagctl.registry.model import Namespace

_MOST_VALUES = 12
# A few documents look strange by chance.
_SMALLEST_SHARE = 0.1


def values_without_examples(documents: Sequence[Example], namespace: Namespace) -> str | None:
    """A sentence that names the namespace's values that no example has, if there are any."""
    seen = {value for each in documents for value in each.labels.get(namespace.name, ())}
    unseen = [namespace.tag(value) for value in namespace.offered if value not in seen]
    if not unseen:
        return None
    more = f" or {len(unseen) - _MOST_VALUES} more" if len(unseen) > _MOST_VALUES else ""
    return f"There is no example of {', '.join(unseen[:_MOST_VALUES])}{more}."


def unlike_the_examples(
    documents: Sequence[Example],
    texts: Sequence[str],
    namespace: Namespace,
    density: Mapping[int, float],
    below: float,
) -> str | None:
    """A sentence on the gaps around which the examples' density is `below` this, if many are."""
    strangers = sorted((at for at in density if density[at] < below), key=density.__getitem__)
    if not strangers or len(strangers) < _SMALLEST_SHARE * len(density):
        return None
    examples = labels_in(documents, namespace, precision=0)
    sentence = (
        f"{len(strangers) / len(density):.0%} of the documents that lack {namespace.name} are "
        f"unlike those that have it, such as {', '.join(documents[at].id for at in strangers[:3])}."
    )
    tags = _telling(*([documents[at].tags for at in side] for side in (strangers, examples)))
    words = _telling(*([_words(texts[at]) for at in side] for side in (strangers, examples)))
    if tags:
        sentence += f" Many have {', '.join(tags)}."
    if words and len(strangers) >= 3:
        sentence += f" Their typical words are: {', '.join(words)}."
    return sentence


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{4,20}", text.lower()))


def _telling(these: Sequence[Collection[str]], others: Sequence[Collection[str]]) -> list[str]:
    """The few things that many of these have, and hardly any of the others."""
    here, there = (Counter(each for row in rows for each in row) for rows in (these, others))
    lead = {each: here[each] / len(these) - 3 * there[each] / len(others) for each in sorted(here)}
    return [each for each in sorted(lead, key=lambda each: -lead[each])[:5] if lead[each] > 0.15]
