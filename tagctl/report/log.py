"""`--verbose`: tagctl's log as lines on stderr."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tagctl.report.terminal import printable


class _StderrHandler(logging.Handler):
    """Writes each record to stderr, with control characters escaped."""

    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        sys.stderr.write(f"{printable(self.format(record))}\n")


@contextmanager
def showing_log() -> Iterator[None]:
    """Print tagctl's log on stderr during the block. A library's may hold secrets, so is not."""
    logger, handler = logging.getLogger("tagctl"), _StderrHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
