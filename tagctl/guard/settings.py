"""The registry and the gate, as the guard last read them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from time import sleep

from tagctl.errors import TagctlError
from tagctl.gate import GATE_PATH, allows_irreversible, guarded_banks
from tagctl.guard import log
from tagctl.guard.records import Records
from tagctl.registry.load import MAX_BYTES, REGISTRY_PATH, load_registry
from tagctl.registry.model import Registry
from tagctl.util.patterns import glob_matches

SECONDS_BETWEEN_LOOKS = 1


@dataclass(frozen=True)
class Settings:
    """What the guard goes by."""

    registry: Registry | None = None
    """The last registry that loaded, if any has."""
    banks: tuple[str, ...] = ()
    allows_irreversible: bool = False

    def guards(self, names: Iterable[str]) -> bool:
        """Whether the gate lets the guard change the requests of a bank with these names."""
        return any(glob_matches(glob, name) for name in names for glob in self.banks)


class Watcher:
    """Follows edits to a deployment's registry and gate. No request ever waits for it."""

    def __init__(self, root: Path, server: str | None = None) -> None:
        self.settings = Settings()
        self.root = root
        self.records = Records(root, server and server.rstrip("/"))
        self._seen: dict[Path, bytes | None] = {}

    def start(self) -> None:
        """Read the files now, and from then on in a thread of its own."""
        self.look()
        threading.Thread(target=self._keep_looking, name="tagctl guard", daemon=True).start()

    def look(self) -> None:
        """Read whichever file has changed. The last settings serve until the new are ready."""
        before = self.settings
        is_first = not self._seen
        if self._has_changed(GATE_PATH):
            self.settings = Settings(
                before.registry, self._read_gate(), allows_irreversible(self.root)
            )
        if self._has_changed(REGISTRY_PATH):
            self.settings = replace(self.settings, registry=self._read_registry())
        if is_first or self.settings != before:
            self._announce()

    def _keep_looking(self) -> None:
        while True:
            sleep(SECONDS_BETWEEN_LOOKS)
            try:
                self.look()
            except Exception as error:
                log.failed(error, "its files could not be read, so it goes by what they last said")

    def _has_changed(self, name: Path) -> bool:
        """By content, since an edit can leave a file's size and time as they were."""
        try:
            with (self.root / name).open("rb") as stream:
                content: bytes | None = stream.read(MAX_BYTES + 1)
        except OSError:
            content = None
        has_changed = name not in self._seen or self._seen[name] != content
        self._seen[name] = content
        return has_changed

    def _read_gate(self) -> tuple[str, ...]:
        try:
            return tuple(guarded_banks(self.root))
        except TagctlError as error:
            log.warn("the gate counts as closed: %s", error)
        except Exception as error:
            log.failed(error, "the gate counts as closed")
        return ()

    def _read_registry(self) -> Registry | None:
        last = self.settings.registry
        fate = "the last good registry stays in use" if last else "there is no registry to go by"
        if self._seen[REGISTRY_PATH] is None:
            log.warn("%s: %s cannot be read", fate, self.root / REGISTRY_PATH)
            return last
        try:
            return load_registry(self.root / REGISTRY_PATH)
        except (TagctlError, OSError) as error:
            log.warn("%s: %s", fate, error)
        except Exception as error:
            log.failed(error, fate)
        return last

    def _announce(self) -> None:
        registry, banks = self.settings.registry, self.settings.banks
        if registry is None:
            log.warn("on for %s, and changing nothing until its registry loads", self.root)
        elif banks:
            log.tell("on for %s, registry %.19s, banks %s", self.root, registry.digest, [*banks])
        else:
            log.tell(
                "on for %s, registry %.19s, and only logging, since the gate opens no bank to it",
                self.root,
                registry.digest,
            )
