"""The id and the tags with which a page is ingested."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tagctl.errors import InputError
from tagctl.policy.author import Author
from tagctl.policy.change import Change, Origin, PageChange, namespace_name
from tagctl.policy.check import MISSING_REQUIRED, TOO_MANY_VALUES
from tagctl.policy.document import Document
from tagctl.policy.rules import stated_tags
from tagctl.policy.typed_tags import as_sentence, check_typed, current_tag, why_not_for_agents
from tagctl.reconcile.decided import Decided
from tagctl.reconcile.editor import TagEditor
from tagctl.reconcile.prior import Prior
from tagctl.registry.model import Registry

INGEST = "ingest"
"""The `by` of the decision that `ingest --tag` makes."""


def id_for(title: str) -> str:
    """The id that Hindsight's `agent_knowledge_ingest` gives a title, so both keep one page."""
    return title.lower().replace(" ", "-")


def superseded(decided: Decided, given: Collection[str]) -> tuple[str, ...]:
    """The tags that an earlier ingest gave, and that a new one does not."""
    return tuple(tag for tag, said in decided.has.items() if said.by == INGEST and tag not in given)


def plan_page(
    registry: Registry,
    page: Document,
    old: Document,
    given: Sequence[str],
    prior: Prior,
    kept: Collection[str],
    author: Author,
) -> Change:
    """The change that stores a page with the given tags, its front matter's and the rules'.

    `page` has its text's front matter and no tags. `prior.decided` is what people said of the old
    page and still stands, and `kept` are old tags that stay whatever the new page brings.
    Raises InputError if the tags would not pass an audit.
    """
    decided = prior.decided
    stated = [tag for tag in _stated(registry, page, given, author) if not decided.forbids(tag)]
    given = [tag for tag in given if not decided.forbids(tag)]
    _require_room(registry, [*given, *stated, *kept])
    # Whatever tagctl does not govern stays, unless the new page brings its own.
    brought = {namespace_name(registry, tag) for tag in given}
    theirs = [
        tag
        for tag in old.tags
        if not _is_governed(registry, tag) and namespace_name(registry, tag) not in brought
    ]
    tagged = replace(page, tags=(*given, *stated, *theirs, *kept))
    fixed = [*kept, *given] if author.is_person else kept
    editor = TagEditor(registry, tagged, prior, fixed=fixed)
    if not author.is_person and (lost := decided.missing_from(editor.tags)):
        raise InputError(f"a person gave this page {lost[0]}, and these tags do not go with that.")
    _require_valid(registry, editor.tags, [*theirs, *kept], author)
    given = [tag for tag in given if tag in editor.tags]
    added = [tag for tag in editor.tags if tag not in old.tags]
    why = {tag: str(Origin.RESTORE if tag in decided.has else Origin.RULE) for tag in added}
    why |= {tag: str(Origin.INGEST) for tag in old.tags if tag not in editor.tags}
    for tag in given:
        is_a_decision = author.is_person and not registry.read(tag).external
        why[tag] = str(Origin.PERSON if is_a_decision else Origin.INGEST)
    return PageChange(
        id=page.id,
        add=tuple(dict.fromkeys([*given, *added])),
        remove=tuple(dict.fromkeys(tag for tag in old.tags if tag not in editor.tags)),
        why=why,
        was=old.tags,
        content_hash=old.content_hash,
        copied=tuple(tag for tag in added if tag in stated and tag not in given),
        page=page.content_hash,
    )


def _stated(
    registry: Registry, page: Document, given: Collection[str], author: Author
) -> list[str]:
    """The front matter's tags. Its author is not always the one who ingests it."""
    tags = []
    for reading in stated_tags(registry, page):
        try:
            tag = current_tag(registry, reading.tag, "in its front matter")
        except InputError as error:
            raise InputError(f"{error} {author.for_bad_front_matter}") from None
        if not author.is_person and (problem := why_not_for_agents(registry, tag)):
            raise InputError(f"in its front matter: {problem}.")
        if (reading.external or reading.is_reserved) and tag not in given:
            owner = "in an external namespace" if reading.external else "reserved for people"
            raise InputError(
                f"in its front matter: {tag} is {owner}. If you vouch for it, give it with --tag."
            )
        tags.append(tag)
    return tags


def _require_room(registry: Registry, tags: Collection[str]) -> None:
    """Raise before a decision can push out a tag that the page itself asks for."""
    for finding in check_typed(registry, tags):
        if finding.code == TOO_MANY_VALUES:
            raise InputError(as_sentence(finding.message))


def _is_governed(registry: Registry, tag: str) -> bool:
    reading = registry.read(tag)
    return reading.namespace is not None and not reading.external


def _require_valid(
    registry: Registry, tags: Collection[str], theirs: Collection[str], author: Author
) -> None:
    for finding in check_typed(registry, tags):
        if finding.code == MISSING_REQUIRED:
            raise InputError(
                f"{finding.message}. Give one with {author.tag_option}, or in the front matter."
            )
        if finding.tag not in theirs:
            raise InputError(as_sentence(finding.message))
