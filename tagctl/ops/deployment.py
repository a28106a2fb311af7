"""A deployment: the folder that holds tagctl.toml, taxonomy/ and state/."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tagctl.config import Config, NamedTarget, load_config
from tagctl.errors import InputError, did_you_mean
from tagctl.registry.load import load_registry
from tagctl.registry.model import Registry
from tagctl.targets import FORMS, BankTarget, Target, parse_target, storage_name

CONFIG_PATH = Path("tagctl.toml")
REGISTRY_PATH = Path("taxonomy/registry.yaml")


class Deployment:
    """Relative paths, in arguments and in targets alike, are taken from `root`."""

    def __init__(self, root: Path | str = ".", registry: Path | str | None = None) -> None:
        self.root = Path(root).resolve()
        self.registry_path = self.root / (registry or REGISTRY_PATH)

    @cached_property
    def config(self) -> Config:
        return load_config(self.root / CONFIG_PATH)

    @cached_property
    def registry(self) -> Registry:
        return load_registry(self.registry_path)

    def target(self, spelling: str | None) -> Target:
        """Resolve a target, a name from tagctl.toml, or with None the default target."""
        named = self.config.targets
        spelling = self.config.default_target if spelling is None else spelling
        if spelling is None:
            raise InputError(f"name a target ({FORMS}), or set default_target in tagctl.toml.")
        if spelling in named:
            return self._named(named[spelling])
        if ":" not in spelling and (hint := did_you_mean(spelling, named)):
            raise InputError(f'tagctl.toml has no target named "{spelling}".{hint}')
        target = parse_target(spelling, self.root)
        # A plan names its bank by URL, and still needs the token that tagctl.toml gives that bank.
        for entry in named.values():
            with suppress(InputError):
                if str(self._named(entry)) == str(target):
                    return self._named(entry)
        return target

    def target_of_plan(self, spelling: str) -> Target:
        """A plan under review may come from anyone, and must not choose where the token goes."""
        target = self.target(spelling)
        if isinstance(target, BankTarget) and not self._has_met(target):
            return replace(target, token_variable=None)
        return target

    def _has_met(self, target: BankTarget) -> bool:
        """Whether the operator has named this bank or its server, here or in the environment."""
        spellings = [
            f"hindsight:{target.bank}",
            *(each.target for each in self.config.targets.values()),
        ]
        for spelling in spellings:
            with suppress(InputError):
                named = parse_target(spelling, self.root)
                if isinstance(named, BankTarget) and named.server == target.server:
                    return True
        return self.state_path(target).exists()

    def state_path(self, target: Target) -> Path:
        return self.root / "state" / storage_name(target, self.root)

    def skips_path(self, target: Target) -> Path:
        return self.root / "taxonomy" / "skips" / f"{storage_name(target, self.root)}.jsonl"

    def decisions_path(self, target: Target) -> Path:
        return self.root / "taxonomy" / "decisions" / f"{storage_name(target, self.root)}.jsonl"

    def _named(self, entry: NamedTarget) -> Target:
        target = parse_target(entry.target, self.root)
        if isinstance(target, BankTarget):
            return replace(target, token_variable=entry.token_env)
        return target
