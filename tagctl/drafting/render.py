"""A drafted registry as commented YAML. Tags come from a store, so each is quoted as text."""

import textwrap
from collections.abc import Iterable, Iterator

from tagctl.drafting.infer import NamespaceDraft, RegistryDraft, Suspect
from tagctl.util.patterns import fold
from tagctl.util.yaml_scalars import quote, quote_if_needed

MOST_SUSPECTS = 200
_HEADER = """\
# yaml-language-server: $schema=registry.schema.json
#
# Drafted from the tags on {documents:,} documents. A number after a value counts its documents.
# Read it before you commit it:
#   - For a namespace that a classifier should fill, write "set_by: model" and describe its values.
#   - Add "required: true" and "max: 1" where they should hold.
#   - Suspected mistakes are comments, so an audit reports them. To have one repaired, add it to the
#     "aliases" of the right value. If it is real, list it, and take it out of any pattern that
#     shuts it out."""
_BARE_ADVICE = """\
# A tag here takes aliases too, as in "- draft: {aliases: [drafts]}". To give one a namespace,
# use `tagctl plan --rename OLD=NEW`."""


def draft_yaml(draft: RegistryDraft) -> str:
    """Write a draft as the text of registry.yaml, with counts and suspects as comments."""
    lines = [_HEADER.format(documents=draft.documents), *map(_comment, draft.remarks)]
    lines += ["version: 1", "", "namespaces:" if draft.namespaces else "namespaces: {}"]
    suspects: dict[str, list[Suspect]] = {}
    for suspect in sorted(draft.suspects, key=lambda each: (-each.documents, each.tag)):
        name, colon, _ = suspect.tag.partition(":")
        suspects.setdefault(fold(name) if colon else "", []).append(suspect)
    for namespace in draft.namespaces.values():
        own = suspects.pop(fold(namespace.name), [])
        body = "\n".join([*_namespace_lines(namespace), *_suspect_comments(own)])
        lines += [f"  {quote_if_needed(namespace.name)}:", textwrap.indent(body, "    "), ""]
    if draft.bare:
        patterns = (
            f"  - {_quote_legibly(each)} {_comment(why)}" for each, why in draft.bare.items()
        )
        lines += [_BARE_ADVICE, "bare:", *patterns, ""]
    if draft.copied:
        rule = f'  - {{when: {{id: "*"}}, copy_tags: {_inline_list(draft.copied)}}}'
        lines += ["rules:", "  # A page gets these tags from its front matter.", rule]
        lines += [*draft.examples, ""]
    lines += _suspect_comments([suspect for group in suspects.values() for suspect in group])
    return "\n".join(lines).rstrip() + "\n"


def _namespace_lines(namespace: NamespaceDraft) -> Iterator[str]:
    if namespace.from_starter:
        yield "# From the starter. Make its values your own, or delete it."
    else:
        yield _comment(" ".join([f"Documents: {namespace.documents:,}.", *namespace.remarks]))
    if namespace.description:
        yield f"description: {_quote_legibly(namespace.description)}"
    yield f"set_by: {namespace.set_by}"
    if namespace.required:
        yield "required: true"
    if namespace.max:
        yield f"max: {namespace.max}"
    if namespace.unclassified:
        yield f"unclassified: {quote_if_needed(namespace.unclassified)}"
    if namespace.lint_ignore:
        yield f"lint_ignore: {_inline_list(sorted(namespace.lint_ignore))}"
    if namespace.pattern:
        yield f"pattern: {_quote_legibly(namespace.pattern)}"
    if namespace.values:
        yield "values:"
    elif namespace.set_by == "model":
        yield '# A classifier picks only from listed values, as in: values: {shop: "The web shop."}'
    for value, description in namespace.values.items():
        count = "" if namespace.from_starter else f" # {namespace.counts[value]:,}"
        yield f"  {quote_if_needed(value)}: {_meaning(namespace, value, description)}{count}"


def _meaning(namespace: NamespaceDraft, value: str, description: str) -> str:
    settings = []
    if aliases := namespace.aliases.get(value):
        settings.append(f"aliases: {_inline_list(aliases)}")
    if value in namespace.hidden:
        settings.append("hidden: true")
    if not settings:
        return _quote_legibly(description)
    return f"{{description: {_quote_legibly(description)}, {', '.join(settings)}}}"


def _inline_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quote, texts))}]"


def _suspect_comments(suspects: list[Suspect]) -> Iterator[str]:
    for each in suspects[:MOST_SUSPECTS]:
        yield _comment(f'Suspect: "{each.tag[:200]}" ({each.documents:,}), {each.reason}.')
    if len(suspects) > MOST_SUSPECTS:
        yield _comment(f"And {len(suspects) - MOST_SUSPECTS:,} more.")


def _quote_legibly(text: str) -> str:
    """Quote text, in single quotes where double ones would double a pattern's backslashes."""
    if "\\" in text and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return quote(text)


def _comment(text: str) -> str:
    """Write a comment, escaping any character that could end it."""
    chars = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return f"# {''.join(chars)}"
