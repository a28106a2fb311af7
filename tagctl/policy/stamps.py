"""Judge the tags in an agent's config before they reach a bank."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tagctl.findings import Finding, Severity
from tagctl.patterns import glob_matches
from tagctl.policy.check import BROKEN_CONSTRAINT, TOO_MANY_VALUES, Violation, check
from tagctl.policy.explain import explain
from tagctl.registry.model import Defect, Namespace, Registry

_PLACEHOLDER = re.compile(r"\$?\{\{?\s*[\w.]+\s*\}\}?|\$[A-Z_][A-Z0-9_]*")
_PER_CONVERSATION = re.compile(r"(?i)session|conversation|thread|task.?id|timestamp|run.?id|uuid")
# What a placeholder may turn out to be. A template passes if the registry allows any of them.
_NAMES = ("name", "NAME", "1", "1.2.3")
_TIMES = ("2026-03-01T09:00:06Z", "2026-03-01", "1772355606")
_IDS = ("3f2b8c1e-7a4d-4e9b-b1c2-5d6e7f8a9b0c", "1772355606000", "ses_3f2b8c1e7a4d4e9b")
_ONLY_OF_STAMPS = ("per-conversation-tag", "template-in-closed-list")


@dataclass(frozen=True, slots=True)
class Stamp:
    tag: str
    file: str
    line: int
    unset: tuple[str, ...] = ()
    """Variables in it whose values are not known here."""
    escaped: bool = False

    @property
    def placeholders(self) -> list[str]:
        return [] if self.escaped else _PLACEHOLDER.findall(self.tag)

    def finding(self, code: str, message: str, severity: Severity = "error") -> Finding:
        return Finding(str(code), severity, message, tag=self.tag, file=self.file, line=self.line)


def check_stamps(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """A required namespace is not asked of a config, since a sweep can fill it."""
    for stamp in stamps:
        yield from _check_tag(registry, stamp)
    meanings = {registry.read(stamp.tag).meaning: stamp for stamp in stamps}
    for violation in check(registry, meanings):
        if violation.code in (TOO_MANY_VALUES, BROKEN_CONSTRAINT):
            last = [stamp for tag, stamp in meanings.items() if tag in violation.tags][-1]
            yield last.finding(violation.code, explain(registry, violation))


def check_filter(registry: Registry, stamps: Sequence[Stamp]) -> Iterator[Finding]:
    """A recall's tags, which no document need have together, and which stamp nothing."""
    tags = {stamp.tag for stamp in stamps}
    for stamp in stamps:
        # An old spelling beside the new one finds what has not been repaired yet.
        if registry.read(stamp.tag).replacement not in tags:
            found = _check_tag(registry, stamp)
            yield from (each for each in found if each.code not in _ONLY_OF_STAMPS)


def _check_tag(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
    if stamp.placeholders:
        yield from _check_template(registry, stamp)
    elif defect := registry.read(stamp.tag).defect:
        yield stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))


def _check_template(registry: Registry, stamp: Stamp) -> Iterator[Finding]:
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
            yield _defect(registry, stamp, Defect.UNKNOWN_BARE)
    elif not _PLACEHOLDER.search(name):
        namespace = registry.find_namespace(name)
        if namespace is None:
            yield _defect(registry, stamp, Defect.UNKNOWN_NAMESPACE)
        else:
            yield from _check_template_value(registry, namespace, stamp)


def _check_template_value(
    registry: Registry, namespace: Namespace, stamp: Stamp
) -> Iterator[Finding]:
    name, _, value = stamp.tag.partition(":")
    if namespace.spec.deprecated:
        heir = f" in favour of {namespace.spec.replaced_by}" * bool(namespace.spec.replaced_by)
        yield stamp.finding(Defect.DEPRECATED, f'"{stamp.tag}": {name} is deprecated{heir}')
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
    samples: tuple[str, ...]
    if all(map(_PER_CONVERSATION.search, stamp.placeholders)):
        samples = _TIMES if "timestamp" in stamp.tag.lower() else _IDS
    elif _PLACEHOLDER.fullmatch(stamp.tag.rpartition(":")[2]):
        return True  # Nothing in it is fixed.
    else:
        samples = _NAMES + _TIMES + _IDS
    return any(registry.read(_PLACEHOLDER.sub(each, stamp.tag)).defect is None for each in samples)


def _defect(registry: Registry, stamp: Stamp, defect: Defect) -> Finding:
    reading = registry.read(stamp.tag)
    if reading.defect is defect:
        return stamp.finding(defect, explain(registry, Violation(defect, stamp.tag)))
    return stamp.finding(defect, f'"{stamp.tag}" will not be a tag that the registry allows')
