"""What rules come to, whatever the documents: which never fire, and which undo each other."""

from collections.abc import Iterable, Iterator
from itertools import combinations, permutations, product

from tagctl.registry.constraints import can_hold_together, examples_of
from tagctl.registry.model import Registry
from tagctl.registry.schema import RuleSpec
from tagctl.registry.tags import name_of
from tagctl.util.patterns import glob_matches

# A document has one id, but any number of tags and words, and an age above many limits.
_HOLD_TOGETHER = ("tag", "text", "older_than")


def why_never_given(registry: Registry, rule: RuleSpec, tag: str) -> str | None:
    """Return why no document that a rule matches could be given this tag of the rule's."""
    globs = _tests(rule).get("tag", [])
    triggers = [each for glob in globs for each in examples_of(registry, glob) if each != tag]
    if not triggers:
        return None
    readings = list(map(registry.read, triggers))
    if all(reading.repairable for reading in readings):
        return f"{triggers[0]} is repaired before rules run. Test {readings[0].canonical}"
    replaced = _namespaces(rule.set)
    for trigger in triggers:
        if name_of(trigger) in replaced or can_hold_together(registry, {trigger, tag}):
            return None
    reason = f"a max or a constraint keeps it off any document with {' or '.join(globs)}"
    if name_of(tag) in _namespaces(triggers):
        return f'{reason}. To replace the value, write "set" in place of "add"'
    return reason


def undoing_pairs(registry: Registry) -> Iterator[tuple[int, int, str]]:
    """Yield the positions of two rules that would change a namespace in turn, and its name."""
    rules = registry.spec.rules
    if not any(rule.set for rule in rules):
        return
    followers: dict[int, set[int]] = {index: set() for index in range(len(rules))}
    for first, second in permutations(followers, 2):
        if _may_follow(registry, rules[first], rules[second]):
            followers[first].add(second)
    reached = {index: _reachable(followers, index) for index in followers}
    for first, second in combinations(followers, 2):
        if first in reached[second] and second in reached[first]:
            disputed = _emptied(rules[first], rules[second]) | _emptied(rules[second], rules[first])
            if disputed:
                yield first, second, min(disputed)


def _reachable(followers: dict[int, set[int]], start: int) -> set[int]:
    found: set[int] = set()
    waiting = [start]
    while waiting:
        new = followers[waiting.pop()] - found
        found |= new
        waiting.extend(new)
    return found


def _may_follow(registry: Registry, first: RuleSpec, second: RuleSpec) -> bool:
    """Whether the second rule may have work to do because the first has fired."""
    is_set_off = any(
        glob_matches(glob, tag) for glob, tag in product(_tests(second).get("tag", []), first.gives)
    )
    if not (is_set_off or _emptied(first, second) or _emptied(second, first)):
        return False
    if not _may_match_one_document(first, second):
        return False
    has_room = any(can_hold_together(registry, {*first.gives, tag}) for tag in second.add)
    if not (second.set or has_room):
        return False
    return is_set_off or _may_match_after(registry, first, second)


def _may_match_after(registry: Registry, first: RuleSpec, second: RuleSpec) -> bool:
    """Whether the second rule's test of tags can pass on what the first leaves in place."""
    if "tag" not in _tests(second):
        return True
    replaced = _namespaces(first.set)
    before = [tag for tag in _triggers(registry, first) if name_of(tag) not in replaced]
    for trigger in _triggers(registry, second):
        if name_of(trigger) in replaced:
            continue
        if not before or any(can_hold_together(registry, {trigger, tag}) for tag in before):
            return True
    return False


def _may_match_one_document(first: RuleSpec, second: RuleSpec) -> bool:
    """Whether one id, and one value of each field, can pass both rules' tests."""
    ours, theirs = _tests(first), _tests(second)
    for key in ours.keys() & theirs.keys():
        pairs = product(ours[key], theirs[key])
        if key not in _HOLD_TOGETHER and not any(_overlap(*pair) for pair in pairs):
            return False
    return True


def _overlap(first: str, second: str) -> bool:
    """Whether some text matches both globs."""
    if "*" not in first or "*" not in second:
        return glob_matches(first, second) or glob_matches(second, first)
    short_start, long_start = sorted((first.split("*")[0], second.split("*")[0]), key=len)
    short_end, long_end = sorted((first.split("*")[-1], second.split("*")[-1]), key=len)
    return long_start.startswith(short_start) and long_end.endswith(short_end)


def _emptied(setter: RuleSpec, giver: RuleSpec) -> set[str]:
    """Return the namespaces in which one rule's `set` takes off a tag that another gives."""
    others = [tag for tag in giver.gives if tag not in setter.gives]
    return _namespaces(setter.set) & _namespaces(others)


def _triggers(registry: Registry, rule: RuleSpec) -> list[str]:
    return [tag for glob in _tests(rule).get("tag", []) for tag in examples_of(registry, glob)]


def _tests(rule: RuleSpec) -> dict[str, list[str]]:
    tests = {}
    for key, globs in rule.when.items():
        kind, dot, name = key.partition(".")
        tests[f"{kind.lower()}{dot}{name}"] = globs
    return tests


def _namespaces(tags: Iterable[str]) -> set[str]:
    return set(map(name_of, tags))
