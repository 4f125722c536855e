"""Opens one source in a fresh process, for arrays.py:  KIND FILE SECONDS"""

import json
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pycocotools.coco import COCO

import feedline as fl
from feedline._cli.bench import memory_mb

WINDOW = 2048
OPENERS: dict[str, Callable[[Path], Any]] = {
    "pycocotools": COCO,
    "Coco": lambda file: fl.Coco(file.parent, file),
    "Coco with masks": lambda file: fl.Coco(file.parent, file, "instance"),
    "Arrays": lambda file: fl.Arrays(x=file),
    "Tokens": lambda file: fl.Tokens(file, WINDOW, "uint16"),
    "split, Concat and Zip": lambda file: fl.Zip(
        [fl.Concat(fl.split(fl.Arrays(x=file), [0.9, 0.1])), fl.Arrays(y=file)]
    ),
}


def batches_per_second(epoch: Callable[[], Iterable[object]], seconds: float) -> float:
    """Over as many epochs as fit. The first batch, which may start processes, is not timed."""
    start, count = 0.0, -1
    while True:
        for _ in epoch():
            count += 1
            if count == 0:
                start = time.perf_counter()
            elif (elapsed := time.perf_counter() - start) >= seconds:
                return count / elapsed


def feedline_speed(source: fl.Source, ops: list[Any], batch_size: int, seconds: float) -> float:
    """Samples a second, as arrays in hand."""
    options: dict[str, Any] = {"shuffle": True, "last_batch": "drop", "distributed": False}
    with fl.Loader(source, ops, batch_size=batch_size, seed=0, **options) as loader:
        return batch_size * batches_per_second(lambda: (b.to_numpy() for b in loader), seconds)


def main() -> None:
    kind, file, seconds = sys.argv[1:]
    before, start = memory_mb("VmRSS"), time.perf_counter()
    source = OPENERS[kind](Path(file))
    report = {"seconds": time.perf_counter() - start, "peak_mb": memory_mb("VmHWM")}
    report["added_mb"] = report["peak_mb"] - before
    if float(seconds) > 0:
        ops = [fl.RandomResizedCrop(224)] if isinstance(source, fl.Coco) else []
        report["speed"] = feedline_speed(source, ops, 16 if ops else 256, float(seconds))
    print(json.dumps(report))
