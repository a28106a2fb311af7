"""Hindsight's tag filters, as a test works out what they find."""

from tagctl.bank.impact import recalls
from tagctl.config import RecallFilter


def passes(group, tags, spell=lambda tag: tag):
    if "not" in group:
        return not passes(group["not"], tags, spell)
    if "tags" in group:
        asked = RecallFilter(tags=list(map(spell, group["tags"])), match=group["match"])
        return recalls(asked, list(map(spell, tags)))
    ((joint, parts),) = group.items()
    return (all if joint == "and" else any)(passes(each, tags, spell) for each in parts)


def whole(filter):
    own = [{"tags": filter.tags, "match": filter.match}] if filter.tags else []
    return {"and": own + filter.groups}
