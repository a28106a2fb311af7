"""`--verbose`: tagctl's log as lines on stderr."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tagctl.report.terminal import printable


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts its own stream there.
        sys.stderr.write(f"{printable(self.format(record))}\n")


@contextmanager
def showing_log() -> Iterator[None]:
    """Only tagctl's own loggers are shown: a library's may hold headers or bodies."""
    logger, handler = logging.getLogger("tagctl"), _Stderr()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
