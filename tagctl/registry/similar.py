"""Names that are probably the same thing. Only ever a suggestion: near misses can both be real."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from tagctl.util.patterns import fold

# Below this, one letter tells real names apart: cis and cisa, test and text.
_SHORTEST_TYPO = 5
_LONGEST_NAME = 60
# Digits alone after a hyphen are a date or a number, which tells names apart.
_HASH_AT_THE_END = re.compile(
    r"(?i)(?<=.)([~#@+][0-9a-f]{6,64}|[-_.](?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6,64})$"
)


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """List the pairs that differ by form, word order, a plural or one slip of the keyboard."""
    buckets: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        if len(name) > _LONGEST_NAME:
            continue
        for key in set(_bucket_keys(name)):
            buckets.setdefault(key, []).append(name)
    pairs = {pair for bucket in buckets.values() for pair in combinations(bucket[:20], 2)}
    return sorted(pair for pair in pairs if _same_words(*pair) or _one_typo_apart(*pair))


def abbreviations(names: Iterable[str]) -> list[tuple[str, str]]:
    """List pairs such as infra and infrastructure, or k8s and kubernetes."""
    words = {name.lower(): name for name in sorted(names) if len(name) <= _LONGEST_NAME}
    pairs = []
    for word in filter(str.isalpha, words):
        shorter = [word[:end] for end in range(4, len(word) - 1)]
        shorter.append(f"{word[0]}{len(word) - 2}{word[-1]}")
        pairs += [(words[short], words[word]) for short in shorter if short in words]
    return pairs


def suffixed(names: Iterable[str]) -> list[tuple[str, str]]:
    """List pairs that differ only by a hash at the end, such as lantern and lantern~2c0fe491."""
    buckets: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        buckets.setdefault(fold(_HASH_AT_THE_END.sub("", name)), []).append(name)
    pairs = []
    for stem, (first, *others) in buckets.items():
        # Many hashes and no plain name are a series, such as job-1a2b3c4d.
        if fold(first) == stem or len(others) == 1:
            pairs += [(first, other) for other in others]
    return pairs


def _bucket_keys(name: str) -> Iterator[str]:
    """Yield keys that similar names share, so that not every pair has to be compared."""
    yield from _word_keys(name)
    text = fold(name)
    yield text
    yield from (text[:at] + text[at + 1 :] for at in range(len(text)))


def _word_keys(name: str) -> set[str]:
    words = [_singular(word) for word in re.split(r"[-\s]+", fold(name))]
    if any(word.isdigit() for word in words):
        return {"-".join(words)}
    return {"".join(words), " ".join(sorted(words))}


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 5:
        return f"{word[:-3]}y"
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        return word[:-1]
    return word


def _same_words(first: str, second: str) -> bool:
    return bool(_word_keys(first) & _word_keys(second))


def _one_typo_apart(first: str, second: str) -> bool:
    short, long = sorted((fold(first), fold(second)), key=len)
    # web1 and web2 are a series, and so are team-a and team-b.
    series = re.compile(r"\d+|\b\w\b")
    if series.findall(short) != series.findall(long):
        return False
    at = next((i for i, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        return len(long) >= _SHORTEST_TYPO and short[at:] == long[at + 1 :]
    if short[at + 1 :] == long[at + 1 :]:
        return len(long) >= _SHORTEST_TYPO
    swapped = long[:at] + long[at : at + 2][::-1] + long[at + 2 :]
    return len(long) >= 4 and short == swapped


@dataclass(frozen=True)
class Shape:
    """A kind of machine-made value, such as UUIDs or dates, and the pattern that tells it."""

    name: str
    pattern: str

    def fits(self, text: str) -> bool:
        """Whether the whole text is of this kind."""
        return re.fullmatch(self.pattern, text) is not None


DATE = Shape("dates", r"(19|20)\d\d(-\d\d(-\d\d)?)?")
TIMESTAMP = Shape("timestamps", r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?")
SHAPES = (
    Shape("UUIDs", r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
    TIMESTAMP,
    DATE,
    Shape("hashes or numeric ids", r"(?=.*\d)[0-9a-f]{7,64}"),
    Shape("generated ids", r"(?=(?:\D*\d){4})[A-Za-z0-9_.-]{16,}|[a-z]+_(?=.*\d)[A-Za-z0-9]{12,}"),
)
