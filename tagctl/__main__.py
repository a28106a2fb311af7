"""The program's entry point, and how it ends when a signal, a closed pipe or a bug ends it."""

import gc
import io
import os
import signal
import sys
import traceback
from contextlib import suppress

# Here and not with the other exit codes, since importing those may be what fails.
CRASHED = 70
INTERRUPTED = 130
CLOSED_PIPE = 141


def main() -> None:
    """Run the command line, and exit with the code for however it ended."""
    # Start-up is mostly imports, which make many objects and no garbage. Looking for some, then and
    # again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _stop_as_on_ctrl_c("SIGTERM", "SIGHUP")
    try:
        _run()
    except BrokenPipeError:
        os._exit(CLOSED_PIPE)  # A plain exit would try the pipe again, and complain.
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        with suppress(OSError):  # A full disk under stderr may be what it crashed on.
            traceback.print_exc()
            print("error: tagctl crashed. Progress is saved.", file=sys.stderr, flush=True)
        os._exit(CRASHED)
    finally:
        gc.freeze()


def _stop_as_on_ctrl_c(*names: str) -> None:
    """Make these signals raise KeyboardInterrupt, so that a run saves its progress."""
    for name in names:
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored.
            signal.signal(number, signal.default_int_handler)


def _run() -> None:
    """Run the Typer app, and re-raise a closed pipe or an end of input that it has swallowed."""
    from tagctl.cli.main import app

    try:
        app(prog_name="tagctl")
    except SystemExit as ending:
        # Typer and Rich turn these into exit 1, which means findings.
        cause = ending.__context__
        while cause and not isinstance(cause, BrokenPipeError | EOFError):
            cause = cause.__cause__ or cause.__context__
        if cause and ending.code == 1:
            raise cause from None
        sys.stdout.flush()
        raise


if __name__ == "__main__":
    main()
