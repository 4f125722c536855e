"""The subjects' flags, scratch folder and table."""

import argparse
import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

Row = tuple[str, str, str]  # The measure, its result and its target.
Report = dict[str, Any]
Setup = TypeVar("Setup")
Measure = TypeVar("Measure", bound=Callable[..., Any])


def by_name(*measures: Measure) -> dict[str, Measure]:
    return {measure.__name__: measure for measure in measures}


def make_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_only(parser: argparse.ArgumentParser, measures: Collection[str]) -> None:
    """Without the flag it is None, which stands for all."""
    parser.add_argument(
        "--only", choices=measures, action="extend", nargs="+", help="the measures to take"
    )


def add_quick(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="only show that it runs")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """It also holds the cache folder, so that each run starts empty and leaves nothing behind."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FEEDLINE_CACHE_DIR"] = os.path.join(folder, "cache")
        yield Path(folder)


def keep_to_cores(count: int) -> None:
    """Every loader then gets the same cores, however many threads it starts."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def print_rows(rows: Iterable[Row], width: int, result_width: int = 26) -> None:
    """Each as soon as it is measured."""
    for measure, result, target in itertools.chain([("Measure", "Result", "Target")], rows):
        print(f"{measure:<{width}} {result:<{result_width}} {target}".rstrip(), flush=True)


def take_measures(
    measures: Mapping[str, Callable[[Setup], Iterable[Row]]], only: list[str] | None, setup: Setup
) -> Iterator[Row]:
    """The rows of the measures that --only names, or of all."""
    for name in only or measures:
        yield from measures[name](setup)
