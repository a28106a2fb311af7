"""What the tools return. A client gets these shapes as each tool's output schema."""

from pydantic import BaseModel, ConfigDict, Field


class _Shape(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Result(_Shape):
    """What every tool's result has."""

    cut: list[str] = Field(default=[], description="What was left out to keep this short.")


class Problem(_Shape):
    """Something that is wrong with a tag or a document."""

    code: str
    severity: str
    message: str
    tag: str | None = None
    document: str | None = None


class Value(_Shape):
    """A tag that an agent may give."""

    tag: str
    description: str


class NamespaceEntry(_Shape):
    """A namespace in which an agent may give tags."""

    name: str
    description: str
    required: bool
    max: int | None
    pattern: str | None = Field(description="Any other value that matches this is valid too.")
    values: list[Value]


class Vocabulary(Result):
    """The tags that an agent may give."""

    namespaces: list[NamespaceEntry]
    bare: list[str] = Field(description="Patterns for tags that have no namespace.")
    constraints: list[str]
    not_for_agents: list[str] = Field(description="Tags to search by, and never to give.")


class Checked(Result):
    """Whether some tags would pass on one document."""

    ok: bool = Field(description="False if any finding is an error.")
    tags: list[str] = Field(description="The tags as they should be spelt.")
    findings: list[Problem]


class Match(_Shape):
    """A document that was found."""

    target: str
    id: str
    tags: list[str]


class Found(Result):
    """The documents that have some tags."""

    documents: int = Field(description="How many were searched.")
    private: int = Field(description="How many of those are private. They never match.")
    total: int = Field(description="How many match.")
    matches: list[Match]
    warnings: list[Problem]


class Memory(_Shape):
    """A fact or an observation."""

    text: str
    documents: list[str]
    tags: list[str]


class Recalled(Result):
    """What memory holds about a query, the best first."""

    results: list[Memory]
    tags: list[str] = Field(description="The tags that were used, as they should be spelt.")
    private: int = Field(description="How many results were left out as private.")


class Fact(_Shape):
    """Something that was extracted from a document."""

    text: str
    labels: list[str]


class TagOrigin(_Shape):
    """One of a document's tags, and who set it."""

    tag: str
    origin: str
    by: str | None
    date: str | None
    reason: str | None


class Event(_Shape):
    """One change to a document's tags."""

    date: str
    command: str
    add: list[str]
    remove: list[str]
    releases: list[str]
    state: str | None
    reason: str | None


class Inspected(Result):
    """One document. Of a private one, every field but `private` is empty."""

    id: str = ""
    private: bool
    skipped: bool = Field(default=False, description="Whether it is on the operator's skip list.")
    tags: list[TagOrigin] = []
    decided: list[str] = Field(
        default=[], description="The namespaces on which a person has spoken."
    )
    facts: list[Fact] = []
    findings: list[Problem] = []
    history: list[Event] = Field(default=[], description="Newest first.")
    text: str | None = Field(default=None, description="Null if it is private or has no text.")
    next_offset: int | None = Field(default=None, description="Where the text goes on, if it does.")


class Coverage(_Shape):
    """How many documents have a tag in one namespace."""

    namespace: str
    required: bool
    percent: float


class Cause(_Shape):
    """One finding, and how often it occurs."""

    code: str
    severity: str
    message: str
    count: int = 0
    examples: list[str] = Field(default=[], description="The ids of up to three documents.")


class Audited(Result):
    """An audit in counts."""

    documents: int
    private: int = Field(description="They are in the counts, and in no finding.")
    untagged: int
    skipped: int
    left_out: int = Field(description="Files and folders in the store that are not documents.")
    errors: int
    warnings: int
    failures: list[str] = Field(description="The banks that could not be read, and why.")
    coverage: list[Coverage]
    findings: list[Cause] = Field(description="Errors first, and the commonest first.")


class Ingested(Result):
    """A page that is stored, and has been read back."""

    id: str
    action: str = Field(description="`create`, `replace`, or `keep` if it was there already.")
    tags: list[str]
    removed: list[str]
    run: int = Field(description="What the operator needs to revert it.")
    warnings: list[Problem]
