"""Who gives a page its tags: a person at the command line, or an agent through MCP."""

from dataclasses import dataclass

AGENT_RUN = "mcp"
"""The command under which the journal has an agent's writes."""


@dataclass(frozen=True)
class Author:
    """Whether the tags are a person's decision, and the remedies that an error may offer."""

    is_person: bool
    tag_option: str
    id_option: str
    title_option: str
    replace_option: str
    for_bad_front_matter: str
    for_a_skip: str


PERSON = Author(
    is_person=True,
    tag_option="--tag",
    id_option="--id",
    title_option="--title",
    replace_option="--replace",
    for_bad_front_matter="To take no tags from there, pass --ignore-front-matter.",
    for_a_skip="Take it off with `tagctl skip remove`.",
)
AGENT = Author(
    is_person=False,
    tag_option="`tags`",
    id_option="`id`",
    title_option="`title`",
    replace_option="`replace: true`",
    for_bad_front_matter="Mend the front matter, or leave it out.",
    for_a_skip="Give this page another `title` or `id`.",
)
