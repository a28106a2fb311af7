"""What says nothing of a text's subject, and would crowd it out of an excerpt."""

import re

GAP = "[…]"
_SHORTEST_BLOB = 200

# What a memory plugin recalled and put in front of a turn. It is about other documents.
_RECALLED = re.compile(r"<((?:hindsight|relevant)[_-]memories)>(?:(?!<\1>).)*?</\1>\s*", re.DOTALL)
_DATA_URI = re.compile(r"data:[\w/+.;=-]{1,100},[^\s\"')>]{100,}")
# Long unbroken runs of ASCII, on one line or wrapped as mail and PEM wrap them.
_RUNS = re.compile(r"(?<![!-~])[!-~]{40,}+(?:[\s>]{1,12}+[!-~]{40,}+)*+")
_WORDS = re.compile(r"[a-z]{4,}|\\u[0-9a-fA-F]{4}")


def without_noise(text: str) -> str:
    """The text without recalled memories, and with a gap for each encoded blob. May be empty."""
    text = _RUNS.sub(_unless_a_blob, _DATA_URI.sub(GAP, _RECALLED.sub("", text)))
    return text if text.replace(GAP, "").strip() else ""


def _unless_a_blob(run: re.Match[str]) -> str:
    """Any encoding has few words in it. URLs, paths and compact JSON have many."""
    text = run[0]
    if len(text) < _SHORTEST_BLOB or sum(map(len, _WORDS.findall(text))) > len(text) / 5:
        return text
    return GAP
