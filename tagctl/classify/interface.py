"""What every classifier offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tagctl.config import Price
from tagctl.policy.verdict import Verdict
from tagctl.registry.model import Namespace

MAX_QUOTE_CHARS = 160


@dataclass
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    price: Price | None = None

    @property
    def cost(self) -> float | None:
        if self.price is None:
            return None
        return (self.prompt_tokens * self.price.input + self.reply_tokens * self.price.output) / 1e6


@dataclass(frozen=True, slots=True)
class TransportError:
    """No usable answer came. It holds no values, so it can never become a tag."""

    message: str


Answer = Mapping[str, Verdict] | TransportError
"""For one text: a verdict for each namespace, or why there is none."""


class Withdrawn(Exception):
    """The answer stopped being wanted while its call waited for a turn."""


class Classifier(ABC):
    name: str
    """Verdicts are cached under it, so it must change whenever the answers might."""

    usage: Usage | None = None
    """What it has spent so far, if it spends anything."""

    def can_answer(self, namespace: Namespace) -> bool:
        return True

    @abstractmethod
    def prepare(self, namespaces: Sequence[Namespace]) -> None:
        """Called once before `classify`, and only when there is something to ask."""

    @abstractmethod
    def classify(
        self, texts: Sequence[str], is_wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[dict[int, Answer]]:
        """Answers by position, yielded after each call that it makes, so that none is lost.

        Runs on several threads at once. Raises TagctlError when the whole run should stop, and
        Withdrawn if `is_wanted` turns false while a call waits for its turn.
        """

    @abstractmethod
    def notes(self, wanted: Collection[Namespace]) -> list[str]:
        """What the operator should know of how it went, given the namespaces with gaps."""

    @abstractmethod
    def close(self) -> None: ...
