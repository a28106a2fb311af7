"""The guard's lines in the server's log. None holds a document's text."""

import logging
import traceback

_logger = logging.getLogger("tagctl.guard")


def tell(message: str, *arguments: object) -> None:
    """Log what the guard does. It changes data, so it shows at the level `warning` too."""
    level = logging.INFO if _logger.isEnabledFor(logging.INFO) else logging.WARNING
    _logger.log(level, f"tagctl guard: {message}", *arguments)


def warn(message: str, *arguments: object) -> None:
    """Log something for the operator to look into."""
    _logger.warning(f"tagctl guard: {message}", *arguments)


def failed(error: BaseException, consequence: str, *arguments: object) -> None:
    """Log an error by its type and place. Its own message may quote a document."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
    _logger.error(
        f"tagctl guard: {consequence} (%s at %s)", *arguments, type(error).__name__, place
    )
