"""Measuring on a noisy machine: fresh processes, alternating rounds, and medians of ratios."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from common.harness import Report

FEEDLINE = (sys.executable, "-mfeedline")
BENCH = (sys.executable, Path(__file__).parents[1])
Result = TypeVar("Result")


def run_json(*command: object) -> Report:
    """Runs a command whose output ends with a JSON object, from a line's start on."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ChildProcessError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    report: Report = json.loads(done.stdout[done.stdout.rfind("\n{") + 1 :])
    return report


def alternate(
    contenders: Mapping[str, Callable[[], Result]], rounds: int
) -> dict[str, list[Result]]:
    """Measures each contender once a round, in an order that reverses from round to round."""
    results: dict[str, list[Result]] = {name: [] for name in contenders}
    for turn in range(rounds):
        for name in list(contenders)[:: -1 if turn % 2 else 1]:
            results[name].append(contenders[name]())
    return results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Round by round, so that slow spells of the machine cancel."""
    return [a / b for a, b in zip(ours, theirs, strict=True)]


def summary(values: Sequence[float], digits: int = 2) -> str:
    """The median, and the range."""
    middle, low, high = (f"{pick(values):.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})"


def ratio(first: Callable[[], float], second: Callable[[], float], rounds: int) -> str:
    """The summary of `first` over `second`."""
    results = alternate({"first": first, "second": second}, rounds)
    return summary(ratios(results["first"], results["second"]))
