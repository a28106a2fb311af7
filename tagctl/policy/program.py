"""How the program that keeps a folder of notes spells, splits and finds their tags."""

import re
from dataclasses import dataclass
from typing import ClassVar

OBSIDIAN_TAG = r"[^\s!-,.:-@\[-^`{-~\u2000-\u206f\u2e00-\u2e7f]+"
"""Any script and emoji, with `_`, `-` and `/`, but no space and no other punctuation."""


@dataclass(frozen=True)
class Program:
    """No program in particular: a tag is written as it is, and only a list is beyond doubt.

    `key` is the front matter's key for the tags, and `string` their value if it is not a list.
    """

    has_body_tags: ClassVar[bool] = False
    """Whether a `#tag` in a note's text is one of its tags."""
    needs_first_line: ClassVar[bool] = False
    """Whether it takes front matter below a blank line for text."""

    def tag_for(self, written: str) -> str:
        """Return the tag that a note means by this spelling."""
        return written

    def spelling_of(self, tag: str) -> str:
        """Spell a tag as a note must have it: the reverse of `tag_for`."""
        return tag

    def spellings(self, tag: str) -> set[str]:
        """Return the ways in which a user of the program may type a tag."""
        return {tag}

    def comparable(self, tag: str) -> str:
        """Return a form that is equal for all that the program takes for one tag."""
        return tag

    def parents(self, tag: str) -> list[str]:
        """Return the spellings of the tags that this one is nested in, the nearest first."""
        return []

    def split(self, key: str, string: str) -> list[str]:
        """Return the tags in a string."""
        parts = [part.strip() for part in re.split(r"[,\n]", string) if part.strip()]
        words = [word for part in parts for word in part.split()]
        # "machine learning" may be one tag, but "a:1 b:2" is two.
        return words if all(re.search(r"^#.|.:.", word) for word in words) else parts

    def why_unsure(self, key: str, string: str | None) -> str | None:
        """Say why the program may read tags in this form otherwise than tagctl, if it may."""
        if string and "," not in string and len(self.split(key, string)) < len(string.split()):
            return (
                "words with no commas may be one tag or several. Write a [list], or set the "
                "target's program in tagctl.toml"
            )
        return None

    def why_no_front_matter(self, path: str) -> str | None:
        """Say why a note that has no front matter must not be given any, if it must not."""
        return None

    def why_form_ignored(self, key: str, string: str | None) -> str | None:
        """Say why the program sees none of the tags in this form, if it sees none."""
        return None

    def why_ignored(self, written: str) -> str | None:
        """Say why the program does not see a tag that is written so, if it does not."""
        return None

    def why_unwritable(self, tag: str) -> str | None:
        """Say why a tag has no spelling that the program reads back as that tag, if it has none."""
        written = self.spelling_of(tag)
        if self.tag_for(written) != tag:
            return f'"{tag}" would be read back as {self.tag_for(written)}'
        return self.why_ignored(written)


class Plain(Program):
    """One that is known to split a string at commas, as Basic Memory does."""

    def why_unsure(self, key: str, string: str | None) -> None:
        """Have no doubt."""


class Obsidian(Program):
    """Obsidian 1.9 and later. Its tags have no colon, so `ns:value` is spelt `ns/value`."""

    has_body_tags = True
    needs_first_line = True

    def tag_for(self, written: str) -> str:
        tag = written.removeprefix("#")
        return tag if ":" in tag.partition("/")[0] else tag.replace("/", ":", 1)

    def spelling_of(self, tag: str) -> str:
        return tag.replace(":", "/", 1)

    def spellings(self, tag: str) -> set[str]:
        written = self.spelling_of(tag)
        return {tag, written, f"#{written}", written.casefold()}

    def comparable(self, tag: str) -> str:
        return self.spelling_of(self.tag_for(tag)).casefold()

    def parents(self, tag: str) -> list[str]:
        written = self.spelling_of(tag)
        return [written[: slash.start()] for slash in re.finditer("/", written)][::-1]

    def split(self, key: str, string: str) -> list[str]:
        return string.replace(",", " ").split()  # As it did before 1.9.

    def why_unsure(self, key: str, string: str | None) -> str | None:
        return f'Obsidian ignores the key "{key}". Call it "tags"' if key.lower() == "tag" else None

    def why_form_ignored(self, key: str, string: str | None) -> str | None:
        if string or key.lower() == "tag":
            return 'Obsidian ignores its tags, since they are not a list under "tags"'
        return None

    def why_ignored(self, written: str) -> str | None:
        name = written.removeprefix("#")
        if ":" in name:
            return f'Obsidian ignores "{written}", since it has a colon: use a /'
        if not re.fullmatch(OBSIDIAN_TAG, name):
            return f'Obsidian ignores "{written}", since it has a space or punctuation'
        if re.fullmatch("[0-9]+", name):
            return f'Obsidian ignores "{written}", since it is only digits'
        return None


class Jekyll(Program):
    """Jekyll, which splits `tags` at spaces alone, and takes `tag` whole."""

    needs_first_line = True

    def split(self, key: str, string: str) -> list[str]:
        return [string] if key == "tag" else string.split()

    def why_unsure(self, key: str, string: str | None) -> str | None:
        if key not in ("tags", "tag"):
            return f'Jekyll ignores the key "{key}". Write it in lower case'
        if string and "," in string:
            return "Jekyll takes a comma for part of a tag. Write a [list]"
        return None

    def why_no_front_matter(self, path: str) -> str | None:
        if re.search(r"(^|/)_(posts|drafts)/", path):
            return None
        return "front matter would make Jekyll publish it as a page"


class Logseq(Program):
    """Logseq, whose pages have `key:: value` lines in place of front matter."""

    def why_no_front_matter(self, path: str) -> str:
        return "it is a Logseq page, which keeps its tags in a tags:: line"


ANY_PROGRAM = Program()
OBSIDIAN = Obsidian()
