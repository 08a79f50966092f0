"""What the commands of ./dev that start servers share."""

import argparse
import signal
import sys


def command_parser(name, description):
    """Also has SIGTERM unwind the process, so that it stops its servers."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    return argparse.ArgumentParser(prog=f"./dev {name}", description=description)
