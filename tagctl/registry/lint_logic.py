"""Can a registry's rules and constraints ever work?"""

from tagctl.errors import did_you_mean
from tagctl.patterns import glob_matches
from tagctl.registry.constraints import can_never_hold
from tagctl.registry.model import Registry
from tagctl.registry.schema import ConstraintSpec, RuleSpec
from tagctl.registry.source import KeyPath, Source
from tagctl.times import DURATION_HINT, parse_duration


def lint_logic(registry: Registry, source: Source, dropped: set[KeyPath]) -> None:
    broken = {path[:2] for path in dropped}
    # A namespace that lost a part to a shape error may have held the tags named here.
    unsure = {str(path[1]) for path in broken if len(path) == 2 and path[0] == "namespaces"}
    for index, rule in enumerate(registry.spec.rules):
        if ("rules", index) not in broken:
            _check_rule(rule, ("rules", index), source)
            _check_additions(registry, rule, ("rules", index), unsure, source)
    for index, constraint in enumerate(registry.spec.constraints):
        if ("constraints", index) not in broken:
            _check_constraint(registry, constraint, ("constraints", index), unsure, source)
    if not dropped:
        _check_satisfiable(registry, source)


def _check_satisfiable(registry: Registry, source: Source) -> None:
    reported = set()
    # Last first, since the later of two clashing constraints is likely the new one.
    for index, constraint in reversed(list(enumerate(registry.spec.constraints))):
        if any(not _can_match(registry, glob) for glob in [constraint.if_, *constraint.requires]):
            continue
        tag = can_never_hold(registry, constraint.if_)
        if tag is not None and tag not in reported:
            reported.add(tag)
            message = (
                f"no document with {tag} can meet every constraint, max and required namespace "
                "at once. Loosen one of them."
            )
            source.report("unsatisfiable-constraint", ("constraints", index), message)


def _check_rule(rule: RuleSpec, path: KeyPath, source: Source) -> None:
    if not rule.add and not rule.copy_tags:
        source.report("missing-key", path, 'a rule needs "add" or "copy_tags".')
    for key, globs in rule.when.items():
        if key.lower() == "older_than":
            if len(globs) != 1 or parse_duration(globs[0]) is None:
                source.report("bad-rule", (*path, "when", key), f"older_than: {DURATION_HINT}.")
        elif key.lower() not in ("id", "tag") and not key.lower().startswith(
            ("metadata.", "front_matter.")
        ):
            message = f'a rule cannot test "{key}". Use id, tag, metadata.KEY, front_matter.KEY '
            message += "or older_than."
            source.report("bad-rule", (*path, "when", key), message)
        elif not globs:
            source.report("bad-rule", (*path, "when", key), f'"{key}" needs a glob to match.')


def _check_additions(
    registry: Registry, rule: RuleSpec, path: KeyPath, unsure: set[str], source: Source
) -> None:
    for index, tag in enumerate(rule.add):
        reading, place = registry.read(tag), (*path, "add", index)
        if reading.external:
            message = f"a rule adds {tag}, but tagctl never writes an external namespace."
            source.report("rule-external-tag", place, message)
        elif reading.is_template and not reading.defect:
            message = (
                f'a rule adds "{tag}", but nothing fills a placeholder in, so it is never written. '
                "Write a rule for each value."
            )
            source.report("rule-template", place, message)
        elif reading.defect and tag.partition(":")[0] not in unsure:
            hint = did_you_mean(reading.meaning, registry.listed_tags())
            message = f'a rule adds "{tag}", which is not a current tag of this registry.{hint}'
            source.report("rule-unknown-tag", place, message)
    for namespace in registry.namespaces.values():
        added = {tag for tag in rule.add if registry.read(tag).namespace is namespace}
        if namespace.spec.max is not None and len(added) > namespace.spec.max:
            message = f"a rule adds {len(added)} values of {namespace.name}, above its max."
            source.report("bad-rule", (*path, "add"), message)


def _check_constraint(
    registry: Registry, constraint: ConstraintSpec, path: KeyPath, unsure: set[str], source: Source
) -> None:
    if not constraint.requires and not constraint.excludes:
        source.report("missing-key", path, 'a constraint needs "requires" or "excludes".')
    parts = {
        "if": [constraint.if_],
        "requires": constraint.requires,
        "excludes": constraint.excludes,
    }
    for key, globs in parts.items():
        for glob in globs:
            if glob.partition(":")[0] not in unsure and not _can_match(registry, glob):
                hint = did_you_mean(registry.read(glob).meaning, registry.listed_tags())
                message = f'a constraint names "{glob}", which matches no current tag.{hint}'
                source.report("constraint-unknown-tag", (*path, key, glob), message)


def _can_match(registry: Registry, glob: str) -> bool:
    if "*" not in glob:
        return registry.read(glob).defect is None
    if any(glob_matches(glob, tag) for tag in registry.listed_tags()):
        return True
    # What a pattern allows cannot be listed, so a glob that could reach one is given the benefit.
    prefix = glob.partition("*")[0]
    open_names = [f"{ns.name}:" for ns in registry.namespaces.values() if ns.spec.pattern]
    if any(name.startswith(prefix) or prefix.startswith(name) for name in open_names):
        return True
    return bool(registry.spec.bare) and ":" not in prefix
