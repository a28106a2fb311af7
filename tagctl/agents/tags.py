"""Find and check the tags in an agent's config: those it stamps, and those it recalls by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from tagctl.agents.config import Placed, Variables, mappings_in, plain_key
from tagctl.findings import Finding, Severity
from tagctl.policy.check import BROKEN_CONSTRAINT, TOO_MANY_VALUES, Violation, check
from tagctl.policy.explain import explain
from tagctl.registry.model import Defect, Namespace, Registry
from tagctl.util.patterns import glob_matches

_PLACEHOLDER = re.compile(r"\$?\{\{?\s*[\w.]+\s*\}\}?|\$[A-Z_][A-Z0-9_]*")
_PER_CONVERSATION = re.compile(r"(?i)session|conversation|thread|task.?id|timestamp|run.?id|uuid")
# What a placeholder may turn out to be. A template passes if the registry allows any of them.
_SAMPLE_NAMES = ("name", "NAME", "1", "1.2.3")
_SAMPLE_TIMES = ("2026-03-01T09:00:06Z", "2026-03-01", "1772355606")
_SAMPLE_IDS = ("3f2b8c1e-7a4d-4e9b-b1c2-5d6e7f8a9b0c", "1772355606000", "ses_3f2b8c1e7a4d4e9b")
_CODES_NOT_FOR_FILTERS = ("per-conversation-tag", "template-in-closed-list")


@dataclass(frozen=True, slots=True)
class Stamp:
    """One tag in an agent's config, and where it is written. It may be a template."""

    tag: str
    file: str
    line: int
    unset: tuple[str, ...] = ()
    """Variables in it whose values are not known here."""
    escaped: bool = False
    """It was written with `$${NAME}`, so what looks like a placeholder is plain text."""

    @property
    def placeholders(self) -> list[str]:
        """The parts that the agent fills in when it runs, such as `{session_id}`."""
        return [] if self.escaped else _PLACEHOLDER.findall(self.tag)

    def finding(self, code: str, message: str, severity: Severity = "error") -> Finding:
        """Make a finding about this tag, at its place in the config."""
        return Finding(str(code), severity, message, tag=self.tag, file=self.file, line=self.line)


def check_stamps(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """Check tags that an agent puts on one document together, singly and as a set.

    A required namespace is not asked of a config, since a sweep can fill it.
    """
    for stamp in stamps:
        yield from _check_tag(registry, stamp)
    by_canonical_tag = {registry.read(stamp.tag).canonical: stamp for stamp in stamps}
    for violation in check(registry, by_canonical_tag):
        if violation.code in (TOO_MANY_VALUES, BROKEN_CONSTRAINT):
            last = [stamp for tag, stamp in by_canonical_tag.items() if tag in violation.tags][-1]
            yield last.finding(violation.code, explain(registry, violation))


def check_filter(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """Check the tags that an agent recalls by, singly, since no document need have them all."""
    tags = {stamp.tag for stamp in stamps}
    for stamp in stamps:
        # An old spelling beside the new one finds what has not been repaired yet.
        if registry.read(stamp.tag).replacement not in tags:
            found = _check_tag(registry, stamp)
            yield from (each for each in found if each.code not in _CODES_NOT_FOR_FILTERS)


def _check_tag(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    if stamp.placeholders:
        yield from _check_template(registry, stamp)
    elif defect := registry.read(stamp.tag).defect:
        yield stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))


def _check_template(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    """Check a tag that has placeholders, as far as its fixed parts allow."""
    for name in stamp.unset:
        message = (
            f'{name} is unset here or named like a secret, so "{stamp.tag}" was only partly '
            "checked. "
            "Where the agent lacks it, the tag is used as written."
        )
        yield stamp.finding("unset-variable", message, "warning")
    if any(map(_PER_CONVERSATION.search, stamp.placeholders)):
        message = (
            f'"{stamp.tag}" gives each conversation a tag set of its own, and Hindsight never '
            "merges observations across tag sets. Put the value in metadata instead."
        )
        yield stamp.finding("per-conversation-tag", message, "warning")
    name, colon, _ = stamp.tag.partition(":")
    if not colon:
        if not stamp.unset and not (registry.spec.bare and _may_be_valid(registry, stamp)):
            yield _template_finding(registry, stamp, Defect.UNKNOWN_BARE)
    elif not _PLACEHOLDER.search(name):
        namespace = registry.find_namespace(name)
        if namespace is None:
            yield _template_finding(registry, stamp, Defect.UNKNOWN_NAMESPACE)
        else:
            yield from _check_template_value(registry, namespace, stamp)


def _check_template_value(
    registry: Registry, namespace: Namespace, stamp: Stamp
) -> Iterator[Finding]:
    """Check the part after the colon of a template whose namespace is known."""
    name, _, value = stamp.tag.partition(":")
    if namespace.spec.deprecated:
        message = f'"{stamp.tag}": {name} is deprecated'
        if namespace.spec.replaced_by:
            message += f" in favour of {namespace.spec.replaced_by}"
        yield stamp.finding(Defect.DEPRECATED, message)
    elif name != namespace.name:
        yield stamp.finding(Defect.ALIASED, f'"{stamp.tag}" should be {namespace.tag(value)}')
    elif namespace.spec.pattern is not None:
        if not _may_be_valid(registry, stamp):
            message = (
                f'"{stamp.tag}" will not match the pattern of {name}, {namespace.spec.pattern}'
            )
            yield stamp.finding(Defect.MALFORMED, message)
    elif not any(glob_matches(_PLACEHOLDER.sub("*", value), v) for v in namespace.spec.values):
        yield stamp.finding(Defect.UNKNOWN_VALUE, f'"{stamp.tag}" can never be a value of {name}')
    elif not stamp.unset:
        message = f'"{stamp.tag}" can take any value, but {name} is a closed list. Add a pattern.'
        yield stamp.finding("template-in-closed-list", message, "warning")


def _may_be_valid(registry: Registry, stamp: Stamp) -> bool:
    """Return whether some likely value of its placeholders makes a template a valid tag."""
    samples: tuple[str, ...]
    if all(map(_PER_CONVERSATION.search, stamp.placeholders)):
        samples = _SAMPLE_TIMES if "timestamp" in stamp.tag.lower() else _SAMPLE_IDS
    elif _PLACEHOLDER.fullmatch(stamp.tag.rpartition(":")[2]):
        return True  # Nothing in it is fixed.
    else:
        samples = _SAMPLE_NAMES + _SAMPLE_TIMES + _SAMPLE_IDS
    return any(registry.read(_PLACEHOLDER.sub(each, stamp.tag)).defect is None for each in samples)


def _template_finding(registry: Registry, stamp: Stamp, defect: Defect) -> Finding:
    reading = registry.read(stamp.tag)
    if reading.defect is defect:
        return stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))
    return stamp.finding(defect, f'"{stamp.tag}" will not be a tag that the registry allows')


_TAG_KEYS = {
    "retaintags": "retainTags",
    "recalltags": "recallTags",
    "recalltaggroups": "recallTagGroups",
}


@dataclass
class ConfigTags:
    """The lists of tags in one config, and what is wrong with how they are given."""

    stamped: list[list[Stamp]] = field(default_factory=list)
    """Each `retainTags`, whose tags land on one document together."""
    recalled: list[list[Stamp]] = field(default_factory=list)
    """Each list of tags that a recall filters by."""
    findings: list[Finding] = field(default_factory=list)


def read_tags(data: Any, variables: Variables, file: str) -> ConfigTags:
    """Collect the tags that are stamped or recalled by, anywhere in a loaded config."""
    found = ConfigTags()

    def stamps_in(key: str, setting: Any) -> list[Stamp]:
        items = setting if isinstance(setting, list) else [setting]
        strings = [item for item in items if isinstance(item, Placed)]
        if len(strings) < len(items):
            place = strings[0] if strings else Placed.at("", file, 1)
            message = f"{key} must be a list of strings, or one string with commas."
            found.findings.append(
                Finding("bad-config", "error", message, file=place.file, line=place.line)
            )
        split_at_commas = isinstance(setting, str)
        return [stamp for each in strings for stamp in _stamps(each, variables, split_at_commas)]

    for key, setting in _settings_in(data):
        match plain_key(key):
            case "retaintags":
                found.stamped.append(stamps_in(key, setting))
            case "recalltags":
                found.recalled.append(stamps_in(key, setting))
            case "recalltaggroups":
                leaves = (each["tags"] for each in mappings_in(setting) if "tags" in each)
                found.recalled += [stamps_in(f"tags in {key}", tags) for tags in leaves]
            case _:
                found.findings += _misspelt(key, setting)
    return found


def _settings_in(data: Any) -> Iterator[tuple[str, Any]]:
    """Yield every key that has a value, at any depth, with that value."""
    for section in mappings_in(data):
        for key, setting in section.items():
            if setting is not None:
                yield key, setting


def _misspelt(key: str, setting: Any) -> Iterator[Finding]:
    """Yield a warning if a key is nearly one that holds tags.

    A plugin passes over a key that it does not know, and then stamps or filters nothing.
    """
    # A key has no place of its own, so the finding takes that of the first string under it.
    first = setting
    while first and isinstance(first, list | dict):
        first = next(iter(first.values() if isinstance(first, dict) else first))
    close = get_close_matches(plain_key(key)[:40], _TAG_KEYS, n=1, cutoff=0.89)
    if close and isinstance(first, Placed):
        message = f'nothing reads the key "{key}". Did you mean {_TAG_KEYS[close[0]]}?'
        yield Finding("misspelt-key", "warning", message, file=first.file, line=first.line)


def _stamps(item: Placed, variables: Variables, split_at_commas: bool) -> Iterator[Stamp]:
    """Yield the tags in one string of a config, with its variables filled in."""
    expansion = variables.expand(item)
    parts = expansion.text.split(",") if split_at_commas else [expansion.text]
    for part in parts:
        if tag := part.strip():
            unset = tuple(name for name in expansion.unset if f"${{{name}}}" in tag)
            escaped = any(variable in tag for variable in expansion.escaped)
            yield Stamp(tag, item.file, item.line, unset, escaped)
