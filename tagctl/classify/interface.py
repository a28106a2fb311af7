"""The interface of a classifier, and the answers that one can give."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tagctl.config import Price
from tagctl.policy.document import Document
from tagctl.policy.verdict import Verdict
from tagctl.registry.model import Namespace

MAX_QUOTE_CHARS = 160


@dataclass
class Usage:
    """The calls and tokens that a classifier has spent, and at which server."""

    JSON_KEYS = "calls prompt_tokens reply_tokens cost"

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    price: Price | None = None
    server: str | None = None

    @property
    def cost(self) -> float | None:
        """What the tokens cost, or None if the model has no price."""
        if self.price is None:
            return None
        return (self.prompt_tokens * self.price.input + self.reply_tokens * self.price.output) / 1e6


@dataclass(frozen=True, slots=True)
class TransportError:
    """A failure to get a usable answer. It holds no values, so it can never become a tag."""

    message: str


Answer = Mapping[str, Verdict] | TransportError
"""For one text: a verdict for each namespace, or why there is none."""


class Withdrawn(Exception):
    """The answer stopped being wanted while its call waited for a turn."""


class Classifier(ABC):
    """Chooses registry values for texts: a chat model, or the built-in learner."""

    name: str
    """Verdicts are cached under it, so it must change whenever the answers might."""

    usage: Usage | None = None
    """What it has spent so far, if it spends anything."""

    def can_answer(self, namespace: Namespace) -> bool:
        """Return whether it can be asked about this namespace at all."""
        return True

    @abstractmethod
    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        """Get ready to answer for these namespaces.

        It is called once before `classify`, and only when there is something to ask.
        """

    @abstractmethod
    def classify(
        self,
        texts: Sequence[str],
        is_wanted: Callable[[], bool] = lambda: True,
        documents: Sequence[Document] = (),
    ) -> Iterator[dict[int, Answer]]:
        """Yield answers by the text's position, after each call made, so that none is lost.

        Runs on several threads at once. Raises TagctlError when the whole run should stop, and
        Withdrawn if `is_wanted` turns false while a call waits for its turn. `documents` are
        those that the texts are from. A chat model is told nothing of them.
        """

    @abstractmethod
    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        """Return what the operator should know of how it went, given the namespaces with gaps."""

    @abstractmethod
    def close(self) -> None:
        """Release any connections."""
