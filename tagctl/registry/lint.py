"""Check that a registry agrees with itself: its vocabulary, its rules and its style."""

import re
import warnings
from collections.abc import Callable, Mapping

from tagctl.errors import did_you_mean
from tagctl.registry.constraints import can_never_hold
from tagctl.registry.model import Defect, Namespace, Registry, well_formed
from tagctl.registry.rule_logic import undoing_pairs, why_never_given
from tagctl.registry.schema import ConstraintSpec, Named, RuleSpec
from tagctl.registry.similar import lookalikes
from tagctl.registry.source import KeyPath, Source
from tagctl.registry.tags import name_of
from tagctl.util.patterns import fold, glob_matches, literal_text
from tagctl.util.times import DURATION_HINT, parse_duration


def lint_vocabulary(registry: Registry, source: Source, dropped: set[KeyPath]) -> None:
    """Report faults in names, aliases, patterns and replacements.

    `dropped` has the paths of the parts that validation has already reported and taken out.
    """
    if not registry.namespaces and not registry.spec.bare:
        message = "there are no namespaces, so nothing would be checked. Add one."
        source.report("empty-namespace", ("namespaces",), message)
    _check_names(registry.spec.namespaces, ("namespaces",), "namespace", source)
    _check_bare(registry, source)
    for namespace in registry.namespaces.values():
        path = ("namespaces", namespace.name)
        _check_names(namespace.spec.values, (*path, "values"), namespace.name, source)
        if namespace.spec.pattern is not None:
            _check_pattern(namespace.spec.pattern, (*path, "pattern"), namespace.name, source)
        # What was dropped for its shape has been reported, and its absence is not news.
        if not any(gone[:2] == path for gone in dropped):
            _check_namespace(namespace, path, source)
            _check_namespace_replacement(registry, namespace, path, source)
            _check_value_replacements(registry, namespace, path, source)


def _check_bare(registry: Registry, source: Source) -> None:
    literals = filter(None, map(literal_text, registry.spec.bare_patterns))
    owners = {fold(tag): tag for tag in literals}
    for index, entry in enumerate(registry.spec.bare):
        if isinstance(entry, str):
            _check_pattern(entry, ("bare", index), "bare", source)
            continue
        for tag, spec in entry.items():
            for spelling in (tag, *spec.aliases):
                owner = owners.setdefault(fold(spelling), tag)
                if ":" in spelling or spelling != spelling.strip() or not well_formed(spelling):
                    fault = "a colon, no text, outer spaces or a control character"
                    message = f'bare: "{spelling}" has {fault}. Rename it.'
                    source.report("invalid-name", ("bare", index), message)
                elif owner != tag:
                    message = f'bare: "{spelling}" points at both {owner} and {tag}. Keep one.'
                    source.report("alias-collision", ("bare", index), message)


def _check_names(specs: Mapping[str, Named], path: KeyPath, label: str, source: Source) -> None:
    forbids_colon = path == ("namespaces",)
    owners = {fold(name): name for name in specs}
    for name, spec in specs.items():
        for spelling in (name, *spec.aliases):
            has_colon = forbids_colon and ":" in spelling
            if has_colon or spelling != spelling.strip() or not well_formed(spelling):
                fault = "a colon" if has_colon else "no text, outer spaces or a control character"
                message = f'{label}: "{spelling}" has {fault}, so no tag can match it. Rename it.'
                source.report("invalid-name", (*path, name), message)
        for alias in spec.aliases:
            owner = owners.setdefault(fold(alias), name)
            if owner != name:
                message = f'{label}: alias "{alias}" points at both {owner} and {name}. Keep one.'
                source.report("alias-collision", (*path, name, "aliases", alias), message)
        if spec.replaced_by is not None and not spec.deprecated:
            message = f'{label}: "{name}" has replaced_by, so it needs "deprecated: true" too.'
            source.report("bad-replacement", (*path, name, "replaced_by"), message)


def _check_pattern(pattern: str, path: KeyPath, label: str, source: Source) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        message = f'{label}: "{pattern}" is not a regular expression: {error}.'
        source.report("bad-pattern", path, message)


def _check_namespace(namespace: Namespace, path: KeyPath, source: Source) -> None:
    name, spec = namespace.name, namespace.spec
    if not (spec.values or spec.pattern or spec.deprecated):
        message = f'{name}: no value is allowed. Give it "values" or a "pattern".'
        source.report("empty-namespace", path, message)
    elif spec.set_by == "model" and not spec.deprecated and not namespace.offered:
        message = f"{name}: a model chooses only from listed values, and there are none to offer."
        source.report("nothing-to-offer", (*path, "set_by"), message, "warning")
    if spec.required and spec.deprecated:
        message = f"{name}: a deprecated namespace cannot be required."
        source.report("invalid-value", (*path, "required"), message)
    if spec.unclassified is not None:
        listed = spec.values.get(spec.unclassified)
        if listed is None or listed.deprecated:
            message = f'{name}: unclassified names "{spec.unclassified}", not a current value.'
            hint = did_you_mean(spec.unclassified, spec.values) if listed is None else ""
            source.report("bad-unclassified", (*path, "unclassified"), message + hint)
        elif listed.reserved:
            message = f'{name}: a model gives "{spec.unclassified}", so it cannot be reserved.'
            source.report("bad-unclassified", (*path, "unclassified"), message)


def _check_namespace_replacement(
    registry: Registry, namespace: Namespace, path: KeyPath, source: Source
) -> None:
    target, specs = namespace.spec.replaced_by, registry.spec.namespaces
    if target is None:
        return
    if target not in specs:
        message = f'{namespace.name}: replaced_by names "{target}", which is not a namespace.'
        source.report(
            "bad-replacement", (*path, "replaced_by"), message + did_you_mean(target, specs)
        )
    elif cycle := _describe_cycle(
        namespace.name, lambda n: specs[n].replaced_by if n in specs else None
    ):
        source.report("circular-replacement", (*path, "replaced_by"), cycle)
    elif namespace.spec.deprecated:
        for value, spec in namespace.spec.values.items():
            if not spec.deprecated and not registry.read(namespace.tag(value)).replacement:
                message = (
                    f'{namespace.tag(value)} has nowhere to go: {target} has no "{value}". '
                    "Add it there, or deprecate it here."
                )
                source.report("bad-replacement", (*path, "values", value), message)


def _check_value_replacements(
    registry: Registry, namespace: Namespace, path: KeyPath, source: Source
) -> None:
    def successor(tag: str) -> str | None:
        name, _, value = tag.partition(":")
        owner = registry.namespaces.get(name)
        return registry.successor(owner, value) if owner else None

    for value, spec in namespace.spec.values.items():
        tag, place = namespace.tag(value), (*path, "values", value, "replaced_by")
        if not spec.deprecated or spec.replaced_by is None:
            continue
        target = registry.read(successor(tag) or "")
        if cycle := _describe_cycle(tag, successor):
            source.report("circular-replacement", place, cycle)
        elif target.defect is Defect.DEPRECATED and not target.replacement:
            message = (
                f"{tag}: replaced_by names {target.tag}, which is deprecated and leads nowhere."
            )
            source.report("bad-replacement", place, message)
        elif target.defect not in (None, Defect.DEPRECATED):
            hint = did_you_mean(target.tag, registry.listed_tags())
            message = f'{tag}: replaced_by names "{spec.replaced_by}", which is not a value.{hint}'
            source.report("bad-replacement", place, message)


def _describe_cycle(start: str, successor: Callable[[str], str | None]) -> str | None:
    """Return a message if following replacements from `start` comes round again."""
    trail = [start]
    while (step := successor(trail[-1])) is not None:
        if step in trail:
            return f"replacements go in a circle: {' → '.join([*trail, step])}. End it at one."
        trail.append(step)
    return None


def lint_logic(registry: Registry, source: Source, dropped: set[KeyPath]) -> None:
    """Report the rules and constraints that are incomplete, name no real tag, or cannot hold."""
    broken = {path[:2] for path in dropped}
    # A namespace that lost a part to a shape error may have held the tags named here.
    incomplete = {str(path[1]) for path in broken if len(path) == 2 and path[0] == "namespaces"}
    for index, rule in enumerate(registry.spec.rules):
        if ("rules", index) not in broken:
            _check_rule(rule, ("rules", index), source)
            _check_additions(registry, rule, ("rules", index), incomplete, source)
    for index, constraint in enumerate(registry.spec.constraints):
        if ("constraints", index) not in broken:
            _check_constraint(registry, constraint, ("constraints", index), incomplete, source)
    if not dropped:
        _check_satisfiable(registry, source)
        _check_rules_take_effect(registry, source)


def _check_rules_take_effect(registry: Registry, source: Source) -> None:
    for index, rule in enumerate(registry.spec.rules):
        for tag in rule.gives:
            if reason := why_never_given(registry, rule, tag):
                message = f"this rule can never give {tag}: {reason}."
                source.report("rule-never-fires", ("rules", index), message)
    for first, second, name in undoing_pairs(registry):
        message = (
            f"this rule and the one on line {source.line_of(('rules', first))} can undo each "
            f'other in {name}. Narrow a "when", or give a first value with "add" under "max: 1".'
        )
        source.report("rules-undo-each-other", ("rules", second), message)


def _check_satisfiable(registry: Registry, source: Source) -> None:
    reported = set()
    # Last first, since the later of two clashing constraints is likely the new one.
    for index, constraint in reversed(list(enumerate(registry.spec.constraints))):
        if any(not can_match(registry, glob) for glob in [constraint.if_, *constraint.requires]):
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
    if not rule.gives and not rule.copy_tags:
        source.report("missing-key", path, 'a rule needs "add", "set" or "copy_tags".')
    for key, globs in rule.when.items():
        if key.lower() == "older_than":
            if len(globs) != 1 or parse_duration(globs[0]) is None:
                source.report("bad-rule", (*path, "when", key), f"older_than: {DURATION_HINT}.")
        elif key.lower() not in ("id", "tag", "text") and not key.lower().startswith(
            ("metadata.", "front_matter.")
        ):
            message = f'a rule cannot test "{key}". Use id, tag, text, metadata.KEY, '
            message += "front_matter.KEY or older_than."
            source.report("bad-rule", (*path, "when", key), message)
        elif not globs:
            source.report("bad-rule", (*path, "when", key), f'"{key}" needs a glob to match.')


def _check_additions(
    registry: Registry, rule: RuleSpec, path: KeyPath, incomplete: set[str], source: Source
) -> None:
    places = {tag: (*path, "add", index) for index, tag in enumerate(rule.add)}
    places |= {tag: (*path, "set", index) for index, tag in enumerate(rule.set)}
    for tag, place in places.items():
        resolved = registry.read(tag)
        if resolved.external:
            message = f"a rule adds {tag}, but tagctl never writes an external namespace."
            source.report("rule-external-tag", place, message)
        elif resolved.is_reserved:
            message = f"a rule adds {tag}, which is reserved for people."
            source.report("bad-rule", place, message)
        elif resolved.is_template and not resolved.defect:
            message = (
                f'a rule adds "{tag}", but nothing fills a placeholder in, so it is never written. '
                "Write a rule for each value."
            )
            source.report("rule-template", place, message)
        elif resolved.defect and name_of(tag) not in incomplete:
            hint = did_you_mean(resolved.canonical, registry.listed_tags())
            message = f'a rule adds "{tag}", which is not a current tag of this registry.{hint}'
            source.report("rule-unknown-tag", place, message)
        elif tag in rule.set and not (resolved.namespace or resolved.defect):
            message = f'a rule sets "{tag}", which has no namespace to replace in. Use "add".'
            source.report("bad-rule", place, message)
    for namespace in registry.namespaces.values():
        added = {tag for tag in rule.gives if registry.read(tag).namespace is namespace}
        if namespace.spec.max is not None and len(added) > namespace.spec.max:
            message = f"a rule adds {len(added)} values of {namespace.name}, above its max."
            source.report("bad-rule", places[min(added)][:-1], message)


def _check_constraint(
    registry: Registry,
    constraint: ConstraintSpec,
    path: KeyPath,
    incomplete: set[str],
    source: Source,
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
            if name_of(glob) not in incomplete and not can_match(registry, glob):
                hint = did_you_mean(registry.read(glob).canonical, registry.listed_tags())
                message = f'a constraint names "{glob}", which matches no current tag.{hint}'
                source.report("constraint-unknown-tag", (*path, key, glob), message)


def can_match(registry: Registry, glob: str) -> bool:
    """Whether a glob matches some tag that the registry allows."""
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


def lint_style(registry: Registry, source: Source) -> None:
    """Warn of names that look alike, mixed separators, and values with no description."""
    _check_spellings(registry.spec.namespaces, ("namespaces",), "namespaces", source)
    for namespace in registry.namespaces.values():
        path = ("namespaces", namespace.name, "values")
        # Another system's spellings are not this registry's to choose.
        if namespace.spec.set_by != "external":
            _check_spellings(namespace.spec.values, path, namespace.name, source)
        for value, description in namespace.offered.items():
            if not description:
                message = f"{namespace.tag(value)} has no description, so a model must guess."
                source.report("missing-description", (*path, value), message, "warning")


def _check_spellings(specs: Mapping[str, Named], path: KeyPath, label: str, source: Source) -> None:
    names = [name for name, spec in specs.items() if not spec.deprecated]
    position = {name: at for at, name in enumerate(names)}
    for pair in lookalikes(names):
        first, second = sorted(pair, key=position.__getitem__)
        message = f'{label}: "{second}" is very like "{first}". If they are one, make it an alias.'
        source.report("near-duplicate", (*path, second), message, "warning")
    hyphens = [name for name in names if "-" in name]
    underscores = [name for name in names if "_" in name]
    if hyphens and underscores:
        usual, odd = sorted(
            (hyphens, underscores), key=lambda group: (-len(group), position[group[0]])
        )
        for name in odd:
            message = f'{label}: "{name}" mixes "_" and "-" with names such as "{usual[0]}".'
            source.report("mixed-separators", (*path, name), message, "warning")
