"""How the program that keeps a folder of notes spells, splits and finds their tags."""

import re
from dataclasses import dataclass
from typing import ClassVar

from tagctl.registry.tags import with_colon, with_slash

OBSIDIAN_TAG = r"[^\s!-,.:-@\[-^`{-~\u2000-\u206f\u2e00-\u2e7f]+"
"""Any script and emoji, with `_`, `-` and `/`, but no space and no other punctuation."""

SAVED_LIST = re.compile(r"\s*\[(?!\[).*\]\s*")
"""A list that was saved as text, which YAML splits and no program's rule."""

_CLEARLY_A_TAG = re.compile(r"^#.|.:.")
# With the commas and the semicolon of Chinese, Japanese and Arabic.
_OTHER_SEPARATOR = re.compile(r'[;|"\uff0c\u3001\uff1b\u060c]|\[\[')
_POST = re.compile(r"(^|/)_(posts|drafts)/")
_UNCLEAR_SPLIT = "it is not clear where one of its tags ends and the next starts. Write a [list]"


@dataclass(frozen=True)
class Program:
    """No program in particular: a tag is written as it is, and only a list is beyond doubt.

    `key` is the front matter's key for the tags, and `string` their value if it is not a list.
    """

    has_body_tags: ClassVar[bool] = False
    """Whether a `#tag` in a note's text is one of its tags."""
    needs_first_line: ClassVar[bool] = False
    """Whether it takes front matter below a blank line for text."""
    needs_strict_yaml: ClassVar[bool] = False
    """Whether it ignores front matter that gives a key twice, or that `...` closes."""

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
        return words if all(map(_CLEARLY_A_TAG.search, words)) else parts

    def why_unsure(self, key: str, string: str | None) -> str | None:
        """Say why the program may read tags in this form otherwise than tagctl, if it may."""
        if not string:
            return None
        tags = self.split(key, string)
        if "," not in string and len(tags) < len(string.split()):
            return (
                "words with no commas may be one tag or several. Write a [list], or set the "
                "target's program in tagctl.toml"
            )
        if SAVED_LIST.fullmatch(string):
            return None
        later_words = [word for tag in tags for word in tag.split()[1:]]
        if _OTHER_SEPARATOR.search(string) or any(map(_CLEARLY_A_TAG.search, later_words)):
            return _UNCLEAR_SPLIT
        return None

    def why_no_front_matter(self, path: str) -> str | None:
        """Say why a note that has no front matter must not be given any, if it must not."""
        return None

    def why_harmful(self, path: str, key: str | None) -> str | None:
        """Say what else a write to this note would change. `key` is None if it has no tags key."""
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

    def why_unsure(self, key: str, string: str | None) -> str | None:
        return None if key == "tags" else f'its program may ignore the key "{key}". Call it "tags"'


class Obsidian(Program):
    """Obsidian 1.9 and later. Its tags have no colon, so `ns:value` is spelt `ns/value`."""

    has_body_tags = True
    needs_first_line = True
    needs_strict_yaml = True

    def tag_for(self, written: str) -> str:
        tag = written.removeprefix("#")
        return with_colon(tag)

    def spelling_of(self, tag: str) -> str:
        return with_slash(tag)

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
        if key.lower() == "tag":
            return f'Obsidian ignores the key "{key}". Call it "tags"'
        if not string or SAVED_LIST.fullmatch(string):
            return None
        # Whoever puts commas between tags may mean "machine learning" as one.
        later_words = [word for part in string.split(",") for word in part.split()[1:]]
        is_mixed = "," in string and not all(word.startswith("#") for word in later_words)
        return _UNCLEAR_SPLIT if is_mixed or _OTHER_SEPARATOR.search(string) else None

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


@dataclass(frozen=True)
class Jekyll(Program):
    """Jekyll, which splits `tags` at spaces alone, and takes `tag` whole."""

    has_default_tags: bool = False
    """Whether the site's config gives tags to some notes that have no key of their own."""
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
        return None if _POST.search(path) else "front matter would make Jekyll publish it as a page"

    def why_harmful(self, path: str, key: str | None) -> str | None:
        if "/_site/" in path:
            return "Jekyll makes _site/ anew at each build"
        if key is None and self.has_default_tags:
            return 'a "tags" key would replace any that the defaults in _config.yml give it'
        if key == "tag" and not _POST.search(path):
            return 'the "tag" of a page may name the one that it lists, and must stay one value'
        return None


class Logseq(Program):
    """Logseq, whose pages have `key:: value` lines in place of front matter."""

    def why_no_front_matter(self, path: str) -> str:
        return "it is a Logseq page, which keeps its tags in a tags:: line"


ANY_PROGRAM = Program()
OBSIDIAN = Obsidian()
