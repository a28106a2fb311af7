"""What says nothing of a text's subject, and would crowd it out of an excerpt."""

import re

GAP = "[…]"
_SHORTEST_BLOB = 200
_LONGEST_WORDLESS = 600
_MARGIN = 40

# What a memory plugin recalled and put in front of a turn. It is about other documents.
_RECALLED = re.compile(
    r"<((?:hindsight|relevant)[_-]memories)(?: [^<>]{0,200})?>(?:(?!<\1).)*?</\1>\s*", re.DOTALL
)
_DATA_URI = re.compile(r"data:[\w/+.;=-]{1,100},[!#-&(*-=?-~]{100,}")
# Long unbroken runs of ASCII, on one line or wrapped as mail and PEM wrap them.
_RUNS = re.compile(r"(?<![!-~])[!-~]{40,}+(?:[\s>#]{1,40}+[!-~]{40,}+)*+")
# Letters in a word's pattern of case that stand apart and are not just hex.
_WORD = (
    r"(?<![A-Za-z0-9])(?![A-Fa-f]++(?![A-Za-z]))"
    r"(?:[A-Z]{3,20}|[A-Za-z][a-z]{2,20}(?:[A-Z][a-z]{2,20})*)(?![A-Za-z0-9])"
)
_WORDS = re.compile(rf"{_WORD}|[a-z]{{30,}}|\\u[0-9a-fA-F]{{4}}")
_PHRASES = re.compile(rf"{_WORD}[\W_]{{1,3}}(?:\w\w?\s)?{_WORD}|[^\x00-\x7f…]+")


def without_noise(text: str) -> str:
    """The text without recalled memories, and with a gap for each encoded blob. May be empty."""
    text = _RUNS.sub(_unless_a_blob, _DATA_URI.sub(GAP, _RECALLED.sub("", text)))
    return text if text.replace(GAP, "").strip() else ""


def without_wordless_stretches(text: str) -> str:
    """For a text that must be shortened anyway: hex dumps and columns of numbers go first."""
    kept, start, end = [], 0, 0
    for phrase in _PHRASES.finditer(text):
        if phrase.start() - end > _LONGEST_WORDLESS:
            kept.append(text[start : end + _MARGIN])
            start = phrase.start() - _MARGIN
        end = phrase.end()
    if not end:
        return text
    kept.append(
        text[start : end + _MARGIN] if len(text) - end > _LONGEST_WORDLESS else text[start:]
    )
    return f" {GAP} ".join(kept)


def _unless_a_blob(run: re.Match[str]) -> str:
    """Any encoding has few words in it. URLs, paths, CSV and compact JSON have many."""
    text = run[0]
    if len(text) < _SHORTEST_BLOB or sum(map(len, _WORDS.findall(text))) > len(text) / 16:
        return text
    return GAP
