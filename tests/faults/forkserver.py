"""Forks each tagctl run from one warm interpreter, and strikes it from inside.

A program of its own, because a process with threads, as the tests' is, cannot safely fork.
"""

import atexit
import gc
import importlib
import json
import os
import resource
import signal
import socket
import sys
import threading
from collections import Counter
from contextlib import suppress

from tests.faults import seams
from tests.faults.faults import Fault

MESSAGE_BYTES = 1 << 17


class Saboteur:
    """Counts a run's steps, tells the launcher of each, and acts at the chosen one."""

    def __init__(self):
        self.channel = None
        self.fault = None
        self._counts = Counter()
        self._lock = threading.Lock()

    def tell(self, *event):
        self.channel.send(json.dumps(event).encode())

    def step(self, seam):
        if self.channel is None:
            return
        with self._lock:
            self._counts[seam] += 1
            here = seam, self._counts[seam]
        self.tell("step", seam)
        if self.fault and here == (self.fault.seam, self.fault.count):
            self._strike(self.fault)

    def _strike(self, fault):
        if fault.kind in ("kill", "ctrl-c"):
            self.tell("fired", None)
            os.kill(os.getpid(), signal.SIGKILL if fault.kind == "kill" else signal.SIGINT)
        elif fault.kind == "full-disk":
            _, ceiling = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.setrlimit(resource.RLIMIT_FSIZE, (fault.size, ceiling))
        elif fault.kind == "second-run":
            self.tell("paused", None)
            self.channel.recv(1)


def serve(control):
    """Returns only in a child, with its order and its files."""
    while True:
        message, files, _, _ = socket.recv_fds(control, MESSAGE_BYTES, 3)
        if not message:
            sys.exit()
        order = json.loads(message)
        if "wait" in order:
            answer = os.waitstatus_to_exitcode(os.waitpid(order["wait"], 0)[1])
        else:
            for name in order["preload"]:
                with suppress(ImportError):  # Some modules put aliases of themselves on the list.
                    importlib.import_module(name)
            gc.freeze()
            if (answer := os.fork()) == 0:
                control.close()
                return order, files
        for file in files:
            os.close(file)
        control.send(json.dumps(answer).encode())


def run_tagctl(saboteur, order, out, err, channel):
    os.dup2(out, 1)
    os.dup2(err, 2)
    # The inherited streams remember what the server's own output was, such as a seekable file.
    sys.stdout, sys.stderr = os.fdopen(out, "w"), os.fdopen(err, "w", buffering=1)
    os.chdir(order["folder"])
    os.environ["TMPDIR"] = order["folder"]
    saboteur.channel = socket.socket(fileno=channel)
    saboteur.fault = order["fault"] and Fault.parse(order["fault"])
    # A shell that starts the tests in the background has them ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # It comes with each write that fails, so a full disk counts only if something ran into it.
    signal.signal(signal.SIGXFSZ, lambda *_: saboteur.tell("fired", None))
    known = set(sys.modules)
    importlib.import_module("tagctl.util.http").FIRST_WAIT_SECONDS = 0.001
    if order["timeout"]:
        importlib.import_module("tagctl.stores.hindsight.api").TIMEOUT_SECONDS = order["timeout"]
    sys.argv = ["tagctl", *order["arguments"]]
    try:
        importlib.import_module("tagctl.__main__").main()
    except SystemExit as ending:
        saboteur.tell("imported", [name for name in list(sys.modules) if name not in known])
        _exit_quickly(ending.code)


def _exit_quickly(code):
    """What Python does on its way out, except freeing every object, which is slow after a fork."""
    if threading.active_count() > 1:  # How those end is part of what is being tested.
        sys.exit(code)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code or 0)


def main():
    saboteur = Saboteur()
    seams.install(saboteur.step)
    order, files = serve(socket.socket(fileno=int(sys.argv[1])))
    run_tagctl(saboteur, order, *files)


if __name__ == "__main__":
    main()
