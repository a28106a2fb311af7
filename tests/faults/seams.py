"""The steps of a run, found in the libraries that tagctl calls and not in tagctl.

A step is a seam and a count, such as the third `before-commit`. Counting each seam apart keeps a
step's name the same however the run's threads interleave.
"""

import functools
import os
import re
import sqlite3

import httpcore

_ENDS_TRANSACTION = re.compile(r"\s*(commit|end)\b", re.IGNORECASE)


def install(step):
    """From now on, call `step(seam)` on both sides of each request, commit, fsync and rename."""

    def around(function, name_of):
        @functools.wraps(function)
        def wrapper(*arguments, **options):
            name = name_of(*arguments)
            if name:
                step(f"before-{name}")
            result = function(*arguments, **options)
            if name:
                step(f"after-{name}")
            return result

        return wrapper

    def commit_if(test):
        return lambda sql, *arguments: "commit" if sql.in_transaction and test(*arguments) else None

    # Not a trace callback: SQLite would swallow the KeyboardInterrupt raised inside one.
    class Connection(sqlite3.Connection):
        commit = around(sqlite3.Connection.commit, commit_if(lambda: True))
        __exit__ = around(sqlite3.Connection.__exit__, commit_if(lambda error, *_: error is None))
        execute = around(
            sqlite3.Connection.execute, commit_if(lambda text, *_: _ENDS_TRANSACTION.match(text))
        )
        executescript = around(sqlite3.Connection.executescript, lambda *_: "commit")

    sqlite3.connect = functools.partial(sqlite3.connect, factory=Connection)
    pool = httpcore.ConnectionPool
    pool.handle_request = around(pool.handle_request, lambda _, request: request.method.decode())
    os.fsync = around(os.fsync, lambda *_: "fsync")
    os.rename = around(os.rename, lambda *_: "rename")
    os.replace = around(os.replace, lambda *_: "rename")
