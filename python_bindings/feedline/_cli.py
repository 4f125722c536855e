"""The `feedline` command."""

import argparse
import sys
from collections.abc import Sequence

from feedline import _bench, _core
from feedline._errors import Error


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="feedline", description="Feedline keeps a GPU fed.")
    parser.add_argument("--version", action="version", version=f"feedline {_core.version}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    _bench.add_command(
        commands.add_parser("bench", help="measure how fast a folder of images loads")
    )
    options = parser.parse_args(argv)
    try:
        options.run(options)
    except Error as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
