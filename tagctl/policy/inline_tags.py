"""The tags that a note has in its body: `#tag`, and Logseq's `#[[a tag]]` and `tags::` line."""

import re

# Anything but spaces and punctuation, so that every script and emoji is a letter.
_LETTER = r"[^\s!-,.;-@\[-^`{-~\u2000-\u200b\u2010-\u206f\u3000-\u303f\uff01-\uff20]"
_INLINE = re.compile(
    # Not in a URL or an HTML entity, but after a line end that JSON has escaped.
    rf"#(?:(?<![A-Za-z0-9&/]#)|(?<=\\n#))(?:({_LETTER}+)|\[\[([^\[\]\n]+)\]\])"
)
_PROPERTY = re.compile(r"(?im)^[ \t-]*tags::(.*)")


def inline_tags(text: str) -> tuple[str, ...]:
    """Those in code count too. It serves privacy, which must rather find too many."""
    marked = (plain.rstrip("_:/-") or linked for plain, linked in _INLINE.findall(text))
    listed = (tag for line in _PROPERTY.findall(text) for tag in line.split(","))
    return tuple(dict.fromkeys(filter(None, map(str.strip, (*marked, *listed)))))
