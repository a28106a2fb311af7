"""The registry and the gate, as the guard last read them."""

import threading
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from tagctl.errors import TagctlError
from tagctl.gate import GATE_PATH, guarded_banks
from tagctl.guard import log
from tagctl.registry.load import MAX_BYTES, REGISTRY_PATH, load_registry
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches

SECONDS_BETWEEN_LOOKS = 1


@dataclass(frozen=True)
class Settings:
    """What the guard goes by."""

    registry: Registry | None = None
    """The last that loaded, if any has."""
    banks: tuple[str, ...] = ()

    def guards(self, bank: str) -> bool:
        """Whether the gate lets the guard change this bank's requests."""
        return any(glob_matches(glob, bank) for glob in self.banks)


class Watcher:
    """Follows edits to a deployment's registry and gate."""

    def __init__(self, root: Path) -> None:
        self.settings = Settings()
        self._root = root
        self._seen: dict[Path, bytes | None] = {}
        self._next_look = 0.0
        self._lock = threading.Lock()

    @property
    def is_due(self) -> bool:
        """Whether it is time to look at the files again."""
        return monotonic() >= self._next_look

    def look(self) -> None:
        """Read whichever file has changed. It blocks, so keep it off the server's event loop."""
        with self._lock:
            if not self.is_due:
                return
            before = self.settings
            is_first = not self._seen
            if self._has_changed(GATE_PATH):
                self.settings = Settings(self.settings.registry, self._read_gate())
            if self._has_changed(REGISTRY_PATH):
                self.settings = Settings(self._read_registry(), self.settings.banks)
            self._next_look = monotonic() + SECONDS_BETWEEN_LOOKS
            if is_first or self.settings != before:
                self._announce()

    def _has_changed(self, name: Path) -> bool:
        """By content, since an edit can leave a file's size and time as they were."""
        try:
            with (self._root / name).open("rb") as stream:
                content: bytes | None = stream.read(MAX_BYTES + 1)
        except OSError:
            content = None
        has_changed = name not in self._seen or self._seen[name] != content
        self._seen[name] = content
        return has_changed

    def _read_gate(self) -> tuple[str, ...]:
        try:
            return tuple(guarded_banks(self._root))
        except TagctlError as error:
            log.warn("the gate counts as closed: %s", error)
        except Exception as error:
            log.failed(error, "the gate counts as closed")
        return ()

    def _read_registry(self) -> Registry | None:
        last = self.settings.registry
        fate = "the last good registry stays in use" if last else "there is no registry to go by"
        if self._seen[REGISTRY_PATH] is None:
            log.warn("%s: %s cannot be read", fate, self._root / REGISTRY_PATH)
            return last
        try:
            return load_registry(self._root / REGISTRY_PATH)
        except (TagctlError, OSError) as error:
            log.warn("%s: %s", fate, error)
        except Exception as error:
            log.failed(error, fate)
        return last

    def _announce(self) -> None:
        registry, banks = self.settings.registry, self.settings.banks
        if registry is None:
            log.warn("on for %s, and changing nothing until its registry loads", self._root)
        elif banks:
            log.tell("on for %s, registry %.19s, banks %s", self._root, registry.digest, [*banks])
        else:
            log.tell(
                "on for %s, registry %.19s, and only logging, since the gate opens no bank to it",
                self._root,
                registry.digest,
            )
