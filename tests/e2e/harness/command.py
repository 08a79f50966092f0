"""What the commands of ./dev that start servers share."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def command_parser(name, description):
    """Also has SIGTERM unwind the process, so that it stops its servers."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    return argparse.ArgumentParser(prog=f"./dev {name}", description=description)


def run_parts(name: str, description: str | None, *parts: Callable[[Path], None]) -> None:
    """Runs all, or those that --part names, each with a temporary folder."""
    named = {part.__name__: part for part in parts}
    parser = command_parser(name, description)
    parser.add_argument("--part", choices=named, action="append")
    for chosen in parser.parse_args().part or named:
        with tempfile.TemporaryDirectory() as folder:
            named[chosen](Path(folder))
