"""Run work on daemon threads. A ThreadPoolExecutor's would make Ctrl-C wait for a slow server."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Value = TypeVar("Value")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

# Those of the threads that wait for work. Starting one for each request costs a tenth of a sweep.
_idle: list[_Inbox] = []


def in_background(work: Callable[[], Value]) -> "Future[Value]":
    """Start the work at once, and return what will hold its result or its error."""
    future: Future[Value] = Future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put((work, future))
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        _run(*inbox.get())
        _idle.append(inbox)


def _run(work: Callable[[], Value], future: "Future[Value]") -> None:
    try:
        future.set_result(work())
    except BaseException as error:  # Raised again by whoever asks for the result.
        future.set_exception(error)


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_idle.clear)
