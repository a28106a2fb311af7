"""`init --from --starter`: add to a draft what the starter registry has and the store lacks."""

from tagctl.drafting.infer import NamespaceDraft, RegistryDraft, exclude_suspects
from tagctl.registry.schema import ConstraintSpec, NamespaceSpec, RegistrySpec
from tagctl.registry.tags import name_of
from tagctl.util.patterns import fold


def add_starter(draft: RegistryDraft, starter: RegistrySpec) -> None:
    """Add the missing namespaces, and the constraints that still hold. The store's own stay."""
    in_use = {fold(name) for name in draft.namespaces}
    for name, spec in starter.namespaces.items():
        if fold(name) not in in_use:
            draft.namespaces[name] = _as_draft(name, spec)
            exclude_suspects(draft.namespaces[name], draft.suspects)
    for constraint in starter.constraints:
        if obstacle := _obstacle(draft, constraint):
            draft.remarks.append(
                f"The starter's constraint on {constraint.if_} is left out: {obstacle}."
            )
        else:
            draft.constraints.append(constraint)
    globs = [glob for rule in starter.rules for glob in rule.copy_tags]
    draft.copied = [glob for glob in globs if _namespace_of(glob) in draft.added]
    _waive_mixed_separators(draft)


def _as_draft(name: str, spec: NamespaceSpec) -> NamespaceDraft:
    return NamespaceDraft(
        name=name,
        description=spec.description,
        set_by=spec.set_by,
        required=spec.required,
        max=spec.max,
        unclassified=spec.unclassified,
        pattern=spec.pattern,
        values={value: each.description for value, each in spec.values.items()},
        aliases={value: each.aliases for value, each in spec.values.items() if each.aliases},
        lint_ignore=set(spec.lint_ignore),
        from_starter=True,
    )


def _obstacle(draft: RegistryDraft, constraint: ConstraintSpec) -> str | None:
    """Why a constraint of the starter would do harm in this draft, if it would."""
    trigger = _namespace_of(constraint.if_)
    if trigger not in draft.added:
        return f"{trigger} is the store's own, and its documents were not tagged to meet it"
    for name in map(_namespace_of, [*constraint.requires, *constraint.excludes]):
        if name not in draft.namespaces:
            return f"the store spells {name} in another way"
    for name in map(_namespace_of, constraint.requires):
        if name not in draft.for_model:
            return f"it requires {name}, which no model may fill here"
    return None


def _namespace_of(glob: str) -> str:
    return name_of(glob)


def _waive_mixed_separators(draft: RegistryDraft) -> None:
    """The starter's names have "_". Beside a store's "-", that is no slip for lint to report."""
    hyphens = [each for each in draft.namespaces.values() if "-" in each.name]
    underscores = [each for each in draft.namespaces.values() if "_" in each.name]
    if hyphens and any(each.from_starter for each in underscores):
        for namespace in [*hyphens, *underscores]:
            namespace.lint_ignore.add("mixed-separators")
