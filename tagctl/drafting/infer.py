"""Work out a registry from the tags in use, leaving out what looks like a mistake."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from tagctl.bank.labels import LabelGroup
from tagctl.drafting.presets import PRESETS, Stamps
from tagctl.policy.document import Document
from tagctl.registry.model import well_formed
from tagctl.registry.similar import SHAPES, TIMESTAMP, Shape, lookalikes
from tagctl.registry.tags import name_of
from tagctl.util.patterns import fold, literal_pattern

MOST_LISTED = 30
MOST_BARE_LISTED = 200
# A lookalike is a suspected typo when the other spelling is this many times as common.
TYPO_RATIO = 3
_LONGEST_TAG = 500
_SLUG = Shape("slugs", r"[a-z0-9][a-z0-9._/-]*")
_TEMPLATE = re.compile(r"\{\w+\}|\$[A-Z_]{2,}")
_JOINED_TAGS = re.compile(r",\s*[\w-]+:\S")


@dataclass
class NamespaceDraft:
    """A proposed namespace, with the counts and remarks that become its comments."""

    name: str
    documents: int = 0
    description: str = ""
    set_by: str = "rule"
    required: bool = False
    max: int | None = None
    unclassified: str | None = None
    pattern: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, list[str]] = field(default_factory=dict)
    """By value."""
    hidden: set[str] = field(default_factory=set)
    lint_ignore: set[str] = field(default_factory=set)
    from_starter: bool = False
    """Whether only the starter has it."""
    is_label: bool = False
    """Whether the bank's entity labels define it."""
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Suspect:
    """A tag that looks like a mistake, and so is left out of the draft."""

    tag: str
    documents: int
    reason: str


@dataclass
class RegistryDraft:
    """A proposed registry, before it is written as YAML."""

    documents: int = 0
    namespaces: dict[str, NamespaceDraft] = field(default_factory=dict)
    bare: dict[str, str] = field(default_factory=dict)
    """Patterns, each with a remark."""
    copied: list[str] = field(default_factory=list)
    """The globs of the tags that a rule copies from front matter."""
    examples: list[str] = field(default_factory=list)
    """Further rules, as YAML comments."""
    suspects: list[Suspect] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def added(self) -> list[str]:
        """The namespaces that came from the starter registry."""
        return [name for name, each in self.namespaces.items() if each.from_starter]

    @property
    def for_model(self) -> list[str]:
        """The namespaces that a classifier may fill."""
        return [name for name, each in self.namespaces.items() if each.set_by == "model"]


def infer(documents: Iterable[Document], labels: Collection[LabelGroup]) -> RegistryDraft:
    """Draft a registry from each document's tags and from the bank's entity labels."""
    usage = _TagCounts(documents)
    draft = RegistryDraft(usage.documents, suspects=usage.suspects)
    for group in labels:
        _import_labels(draft, group)
    used = _merge_namespaces(usage, draft)
    for name, counts in sorted(used.items(), key=lambda pair: (-pair[1].total(), pair[0])):
        namespace = draft.namespaces.setdefault(name, NamespaceDraft(name))
        namespace.documents, namespace.counts = usage.documents_with[fold(name)], counts
        if name in PRESETS and not namespace.is_label:
            _apply_preset(namespace, usage.stamps.among(name, counts))
        _describe_values(draft, namespace)
    _describe_bare(draft, usage)
    _exclude_suspects_from_patterns(draft)
    return draft


class _TagCounts:
    """How many documents have each tag, with what can never be a good tag set aside."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.documents = 0
        self.documents_with: Counter[str] = Counter()
        self.namespaced: dict[str, Counter[str]] = {}
        self.bare: Counter[str] = Counter()
        self.from_notes: set[str] = set()
        """Bare tags on Obsidian notes, which are the notes' own tags and aliases, verbatim."""
        self.suspects: list[Suspect] = []
        self.stamps = Stamps()
        counts: Counter[str] = Counter()
        for document in documents:
            tags = document.tags_and_labels
            self.stamps.observe(document)
            self.documents += 1
            counts.update(set(tags))
            names = {fold(name_of(tag)) for tag in tags if ":" in tag}
            self.documents_with.update(names)
            if "vault" in names:
                self.from_notes.update(tags)
        for tag, count in sorted(counts.items()):
            self._sort_tag(tag, count)

    def _sort_tag(self, tag: str, count: int) -> None:
        """Record a tag as a suspect, as a bare tag, or under its namespace."""
        name, colon, value = tag.partition(":")
        is_prose = tag in self.from_notes and (" " in name.strip() or value.startswith(" "))
        if not well_formed(tag) or (colon and not (name.strip() and value.strip())):
            self.suspects.append(Suspect(tag, count, "malformed"))
        elif len(tag) > _LONGEST_TAG:
            self.suspects.append(Suspect(tag, count, "too long to be meant as a tag"))
        elif _TEMPLATE.search(tag):
            self.suspects.append(Suspect(tag, count, "a template that was never filled in"))
        elif colon and _JOINED_TAGS.search(value):
            self.suspects.append(Suspect(tag, count, "several tags joined into one"))
        elif not colon or TIMESTAMP.fits(tag) or is_prose:
            self.bare[tag] = count
        else:
            self.namespaced.setdefault(name.strip(), Counter())[value.strip()] += count


def _import_labels(draft: RegistryDraft, group: LabelGroup) -> None:
    name = group.key.strip()
    values = {v.strip(): text for v, text in group.values.items() if well_formed(v)}
    pattern = _label_pattern(group)
    if ":" in name or not well_formed(name) or not (values or pattern):
        draft.remarks.append(f"The entity label {group.key} has no form as a namespace.")
        return
    draft.namespaces[name] = NamespaceDraft(
        name=name,
        description=group.description,
        set_by="rule" if pattern else "model",
        # A label that never becomes a tag cannot be asked of every document.
        required=group.required and group.tags_facts,
        max=None if group.type.startswith(("multi", "map")) else 1,
        pattern=pattern,
        values=values,
        is_label=True,
        remarks=["From the bank's entity_labels."],
    )


def _label_pattern(group: LabelGroup) -> str | None:
    """Return the pattern of a label whose values are not a list."""
    if group.type == "map" and group.fields:
        return f"(?i:{'|'.join(map(literal_pattern, group.fields))}):.+"
    if group.type == "map" or group.type.endswith("text"):
        return ".+"
    return None


def _merge_namespaces(usage: _TagCounts, draft: RegistryDraft) -> dict[str, Counter[str]]:
    """Count values by namespace, folding in loose spellings and setting misspelt ones aside."""
    totals = Counter({name: values.total() for name, values in usage.namespaced.items()})
    meant = _misspellings(totals, trusted=draft.namespaces)
    used: dict[str, Counter[str]] = {}
    for name, values in usage.namespaced.items():
        right = meant.get(name, name)
        if right == name:
            used.setdefault(name, Counter()).update(values)
        else:
            for value, count in values.items():
                draft.suspects.append(
                    Suspect(f"{name}:{value}", count, f"probably {right}:{value}")
                )
            if fold(right) == fold(name):
                usual = {fold(value): value for value in usage.namespaced.get(right, ())}
                for value, count in values.items():
                    used.setdefault(right, Counter())[usual.get(fold(value), value)] += count
    return used


def _misspellings(counts: Mapping[str, int], trusted: Collection[str] = ()) -> dict[str, str]:
    """Map each suspected misspelling to the name that was probably meant."""

    def credibility(name: str) -> tuple[bool, int, bool]:
        return name in trusted, counts.get(name, 0), name == name.lower()

    meant: dict[str, str] = {}
    for pair in lookalikes([*counts, *trusted]):
        rare, common = sorted(pair, key=credibility)
        outweighed = common in trusted or counts[common] >= TYPO_RATIO * counts[rare]
        if rare not in trusted and (outweighed or fold(rare) == fold(common)):
            meant[rare] = max(common, meant.get(rare, common), key=credibility)
    return meant


def _apply_preset(namespace: NamespaceDraft, stamped: set[str]) -> None:
    """Make a namespace external if every value is an integration's, and leave room if some are."""
    preset = PRESETS[namespace.name]
    if stamped and preset.values:
        namespace.values = dict.fromkeys(preset.values, "")
    elif stamped or preset.is_boundary:
        namespace.pattern = ".+"
    if stamped == namespace.counts.keys():
        namespace.set_by, namespace.description = "external", preset.description
    elif stamped:
        namespace.remarks.append(
            f"An integration writes some of these, such as {min(stamped)}: do not rename those."
        )
    elif preset.is_boundary:
        namespace.remarks.append("It may decide who recalls a memory, so no spelling is repaired.")


def _describe_values(draft: RegistryDraft, namespace: NamespaceDraft) -> None:
    """Decide whether a namespace lists its values or has a pattern, and fill it in."""
    counts = namespace.counts
    if namespace.pattern:
        return
    rest = list(counts) if namespace.values else _infer_pattern(namespace)
    meant = _misspellings({value: counts[value] for value in rest}, trusted=namespace.values)
    for value, right in meant.items():
        reason = f"probably {namespace.name}:{right}"
        draft.suspects.append(Suspect(f"{namespace.name}:{value}", counts[value], reason))
    rest = sorted((value for value in rest if value not in meant), key=lambda v: (-counts[v], v))
    nearly_unique = len(rest) >= 12 and sum(counts[value] for value in rest) < 1.2 * len(rest)
    if namespace.values or not (len(rest) > MOST_LISTED or nearly_unique):
        namespace.values |= {value: "" for value in rest if value not in namespace.values}
        return
    are_slugs = all(_SLUG.fits(value) for value in counts if value not in meant)
    namespace.pattern = _SLUG.pattern if are_slugs else ".+"
    namespace.remarks.append(f"{len(rest):,} values, too many to list.")
    # Listed, a value's loose spellings are repaired even though the pattern would allow them.
    namespace.values = dict.fromkeys(sorted(set(meant.values()) - meant.keys()), "")


def _infer_pattern(namespace: NamespaceDraft) -> list[str]:
    """Give the namespace a pattern if its values are mostly ids or dates. Returns the others."""
    shapes = {value: _shape_of(value) for value in namespace.counts}
    found = [shape for shape in SHAPES if shape in shapes.values()]
    if all(value.isdecimal() for value in shapes) and len(shapes) > 12:
        found, shapes = [Shape("numbers", r"\d+")], {}
    rest = [value for value, shape in shapes.items() if shape is None]
    if not found or 2 * len(rest) > len(namespace.counts):
        return list(namespace.counts)
    namespace.pattern = "|".join(shape.pattern for shape in found)
    namespace.remarks.append(f"Its values are {' and '.join(shape.name for shape in found)}.")
    return rest


def _shape_of(text: str) -> Shape | None:
    return next((shape for shape in SHAPES if shape.fits(text)), None)


def _describe_bare(draft: RegistryDraft, usage: _TagCounts) -> None:
    """Add patterns for the tags that have no namespace."""
    counts, words = usage.bare, {}
    for tag, count in counts.most_common():
        if shape := _shape_of(tag):
            draft.bare[shape.pattern] = f"{shape.name}, such as integrations stamp for a session"
        else:
            words[tag] = count
    meant = _misspellings(words)
    for namespace in draft.namespaces.values():
        for value in namespace.values.keys() & words.keys():
            if namespace.counts[value] >= TYPO_RATIO * words[value]:
                meant[value] = f"{namespace.name}:{value}"
    for tag in sorted(meant.keys() - usage.from_notes):
        draft.suspects.append(Suspect(tag, words.pop(tag), f"probably {meant[tag]}"))
    if len(words) > MOST_BARE_LISTED:
        draft.bare["[^:]+"] = f"{len(words):,} free keywords, too many to list"
        words = {tag: count for tag, count in words.items() if ":" in tag}
    for tag, count in words.items():
        draft.bare[literal_pattern(tag)] = f"{count:,}"


def _exclude_suspects_from_patterns(draft: RegistryDraft) -> None:
    for namespace in draft.namespaces.values():
        exclude_suspects(namespace, draft.suspects)
    bare = [suspect.tag for suspect in draft.suspects]
    draft.bare = {_excluding(pattern, bare): remark for pattern, remark in draft.bare.items()}


def exclude_suspects(namespace: NamespaceDraft, suspects: Iterable[Suspect]) -> None:
    """Make a namespace's pattern refuse the suspects, or an audit would never report them."""
    if namespace.pattern:
        parts = (suspect.tag.partition(":") for suspect in suspects)
        own = (value for owner, _, value in parts if owner == namespace.name)
        namespace.pattern = _excluding(namespace.pattern, own)


def _excluding(pattern: str, texts: Iterable[str]) -> str:
    matched = sorted(
        literal_pattern(t) for t in texts if well_formed(t) and re.fullmatch(pattern, t)
    )
    return f"(?!(?:{'|'.join(matched)})$)(?:{pattern})" if matched else pattern
