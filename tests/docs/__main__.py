"""Write the command reference afresh, and with `--picture` the README's picture too."""

import argparse

from tests.docs import picture, reference

parser = argparse.ArgumentParser(prog="python -m tests.docs", description=__doc__)
parser.add_argument("--picture", action="store_true")
if parser.parse_args().picture:
    picture.FILE.write_text(picture.svg(), "utf-8")
reference.PAGE.write_text(reference.page(), "utf-8")
