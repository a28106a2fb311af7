"""How an operation tells its caller that it is getting on."""


class Progress:
    """Ignores everything. Subclass it to show progress; it is called from one thread only."""

    def start(self, label: str, total: int | None = None) -> None:
        """A new phase begins, of `total` documents if that is known."""

    def advance(self, count: int) -> None:
        """That many more documents of the present phase are done."""

    def waiting(self, reason: str) -> None:
        """Nothing will advance for a while."""

    def warn(self, message: str) -> None:
        """Something that the operator should hear now, and not only in the result."""


SILENT = Progress()
