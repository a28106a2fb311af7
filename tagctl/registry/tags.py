"""A tag's two parts, and its spelling in programs that take no colon."""


def name_of(tag: str) -> str:
    """Return the name of a tag's namespace as it is spelt there, or all of a bare tag."""
    return tag.partition(":")[0]


def value_of(tag: str) -> str:
    """Return what follows a tag's namespace, which for a bare tag is nothing."""
    return tag.partition(":")[2]


def with_slash(tag: str) -> str:
    """Spell `ns:value` as `ns/value`."""
    return tag.replace(":", "/", 1)


def with_colon(tag: str) -> str:
    """Spell `ns/value` as `ns:value`, unless it has a namespace already."""
    return tag if ":" in tag.partition("/")[0] else tag.replace("/", ":", 1)
