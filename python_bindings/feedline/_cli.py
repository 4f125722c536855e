"""The `feedline` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from feedline import _bench, _cache_commands, _check_command, _core, _doctor, _preview
from feedline._errors import Error, FeedlineWarning


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="feedline", description="Feedline keeps a GPU fed.")
    parser.add_argument("--version", action="version", version=f"feedline {_core.version}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, add_command, summary in (
        ("bench", _bench.add_command, "measure how fast a data set loads"),
        ("doctor", _doctor.add_command, "say whether this machine can feed a training step"),
        ("check", _check_command.add_command, "decode everything, and list the bad files"),
        ("preview", _preview.add_command, "draw what the model will see"),
        (
            "index",
            _cache_commands.add_index_command,
            "build the seek index ahead of training",
        ),
        ("cache", _cache_commands.add_cache_command, "show or clear the cache folder"),
    ):
        add_command(commands.add_parser(name, help=summary, description=summary))
    options = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            # A consumer that does nothing with its batches is always starved.
            warnings.filterwarnings("ignore", "the trainer waits", FeedlineWarning)
            options.run(options)
    except Error as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
