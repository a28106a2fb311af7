"""What the parts of a YAML file mean, which differs from one format to the next."""

from typing import Any

from ruamel.yaml.nodes import Node

KeyPath = tuple[str | int, ...]


class Dialect:
    """The registry's reading. Another format overrides what it reads differently."""

    def scalar(self, node: Node) -> Any:
        """Every scalar stays text, so that `no`, `2026` and `1.10` mean what they say."""
        return node.value

    def holds_names(self, path: KeyPath) -> bool:
        """Whether the keys here are the user's own names, rather than fields of the format."""
        match path:
            case ("namespaces",) | ("namespaces", _, "values") | ("rules", _, "when"):
                return True
        return False

    def lists_names(self, path: KeyPath) -> bool:
        """Whether a list here is short for a mapping, so that no item may repeat."""
        return self.holds_names(path)

    def keeps_nulls(self, path: KeyPath) -> bool:
        """Whether a key with no value counts as given here."""
        return self.holds_names(path)
