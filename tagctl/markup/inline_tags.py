"""Find what may be tags inside a text. It serves privacy, so it errs towards too many."""

import re
import unicodedata
from collections.abc import Iterator

# Anything but spaces and punctuation, so that every script and emoji is a letter.
_LETTER = r"[^\s!-,.;-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3000-\u303f]"
# Not in a URL or an HTML entity. One may follow another with no space.
_HASHTAGS = re.compile(
    rf"#(?<![A-Za-z0-9&/]#)(?:({_LETTER}+(?:#{_LETTER}+)*)|\[\[([^\[\]\n]+)\]\])"
)
# YAML or TOML, valid or not, and Logseq's or Dataview's `tags::`. With the lines that continue it.
_LISTS = re.compile(
    r"""(?im)(?:^[ \t"']{0,40}tags?["' \t]{0,9}[:=]|\btags?::)(.*(?:\r?\n[ \t"'-].*)*)"""
)
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\[nrt]")


def inline_tags(text: str) -> tuple[str, ...]:
    """Return a text's `#tags`, in code too, and the items of whatever looks like a tag list."""
    text = unicodedata.normalize("NFKC", _JSON_ESCAPES.sub(_unescaped, text))
    found = (tag.strip("\"' \t\r_:/-") for tag in (*_hashtags(text), *_listed(text)))
    return tuple(dict.fromkeys(filter(None, found)))


def _hashtags(text: str) -> Iterator[str]:
    for joined, linked in _HASHTAGS.findall(text):
        yield linked
        for tag in joined.split("#"):
            yield from (tag, re.split(r"[^\w/:-]", tag)[0])  # Also without a trailing emoji.


def _listed(text: str) -> Iterator[str]:
    for items in _LISTS.findall(text):
        yield from re.split(r"[,\n\[\]()]", items)


def _unescaped(escape: re.Match[str]) -> str:
    """Decode a JSON escape, since a transcript is JSON and a model reads it decoded."""
    halves = escape[0].encode().decode("unicode_escape")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
