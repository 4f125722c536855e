"""The `feedline` command.

Each subcommand is a module with ``add_arguments(parser)``, and ``run(options)``, which returns the
exit status.
"""

import argparse
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from feedline import _core
from feedline._errors import Error, FeedlineWarning

COMMANDS = {
    "bench": "measure how fast a data set loads",
    "doctor": "say whether this machine can feed a training step",
    "check": "decode everything, and list the bad samples",
    "preview": "draw what the model will see",
    "index": "build the seek index ahead of training",
    "cache": "show or clear the cache folder",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    options = make_parser(words[0] if words else "").parse_args(words)
    try:
        with warnings.catch_warnings():
            # A consumer that does nothing with its batches is always starved.
            warnings.filterwarnings("ignore", "the trainer waits", FeedlineWarning)
            status: int = options.run(options)
        sys.stdout.flush()
    except Error as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # As under `| head`.
        _drop_unwritten_output()
        return 128 + signal.SIGPIPE
    except (OSError, MemoryError) as error:  # Such as a full disk.
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        _drop_unwritten_output()
        return 1
    return status


def _drop_unwritten_output() -> None:
    """Otherwise Python would fail on it again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def make_parser(command: str) -> argparse.ArgumentParser:
    """It imports `command` alone, so that the others do not count in the memory that bench reports.

    Flags cannot be abbreviated, or each new one would break somebody's script.
    """
    parser = argparse.ArgumentParser(
        prog="feedline", description="Feedline keeps a GPU fed.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"feedline {_core.version}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == command:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser
