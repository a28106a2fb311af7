"""Runs tagctl as a real process, through the fork server, and records what became of it."""

import json
import os
import selectors
import signal
import socket
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tests.faults.forkserver import MESSAGE_BYTES
from tests.support.real_hindsight import TOKEN

CHECKOUT = Path(__file__).parents[2]
SILENCE_SECONDS = 120


@dataclass
class Run:
    code: int | None = None
    out: str = ""
    err: str = ""
    steps: Counter = field(default_factory=Counter)
    fired: bool = False
    hung: bool = False
    rival: "Run | None" = None
    """The same command, run from start to end while this one stood still."""


def _message_pair():
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


class Launcher:
    def __init__(self):
        self._control, theirs = _message_pair()
        self._preload = []
        # Nothing else is inherited, so no run can reach the developer's own server or model.
        env = {"PYTHONPATH": str(CHECKOUT), "HINDSIGHT_API_TOKEN": TOKEN, "PYTHONUTF8": "1"}
        command = [sys.executable, "-m", "tests.faults.forkserver", str(theirs.fileno())]
        with theirs:
            self._server = subprocess.Popen(
                command, env=env, cwd=CHECKOUT, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )

    def close(self):
        self._control.close()
        self._server.wait()

    def run(self, folder, arguments, fault=None, timeout=None):
        # Sockets, since a full disk must not swallow the output as well.
        ours, theirs = zip(socket.socketpair(), socket.socketpair(), _message_pair(), strict=True)
        order = {
            "folder": str(folder),
            "arguments": list(map(str, arguments)),
            "fault": fault and str(fault),
            "timeout": timeout,
            "preload": self._preload,
        }
        self._preload = []
        pid = self._ask(order, [each.fileno() for each in theirs])
        for each in theirs:
            each.close()
        run = Run()
        with ours[0] as out, ours[1] as err, ours[2] as channel:
            for source, data in _until_closed(ours, pid, run):
                if source is out:
                    run.out += data.decode(errors="replace")
                elif source is err:
                    run.err += data.decode(errors="replace")
                elif self._note(run, *json.loads(data)) == "paused":
                    run.rival, run.fired = self.run(folder, arguments), True
                    channel.send(b".")
        run.code = self._ask({"wait": pid})
        return run

    def _note(self, run, event, detail):
        if event == "step":
            run.steps[detail] += 1
        elif event == "fired":
            run.fired = True
        elif event == "imported":
            self._preload += detail
        return event

    def _ask(self, order, files=()):
        socket.send_fds(self._control, [json.dumps(order).encode()], files)
        return json.loads(self._control.recv(MESSAGE_BYTES))


def _until_closed(sources, pid, run):
    with selectors.DefaultSelector() as selector:
        for source in sources:
            selector.register(source, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(SILENCE_SECONDS)
            if not ready:
                run.hung = True
                os.kill(pid, signal.SIGKILL)
            for key, _ in ready:
                if data := key.fileobj.recv(MESSAGE_BYTES):
                    yield key.fileobj, data
                else:
                    selector.unregister(key.fileobj)
