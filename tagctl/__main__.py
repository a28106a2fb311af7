"""The program's entry point."""

import gc
import io
import sys


def main() -> None:
    # Start-up is mostly imports, which make many objects and no garbage. Looking for some, then and
    # again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    from tagctl.cli.main import app

    try:
        app(prog_name="tagctl")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
