"""Hindsight's tag filters, as a test works out what they find."""

from tagctl.bank.filters import matches


def passes(group, tags, spell=lambda tag: tag):
    return matches(_spelt(group, spell), list(map(spell, tags)))


def _spelt(group, spell):
    if "not" in group:
        return {"not": _spelt(group["not"], spell)}
    if "tags" in group:
        return group | {"tags": list(map(spell, group["tags"]))}
    return {joint: [_spelt(each, spell) for each in parts] for joint, parts in group.items()}


def whole(filter):
    own = [{"tags": filter.tags, "match": filter.match}] if filter.tags else []
    return {"and": own + filter.groups}
