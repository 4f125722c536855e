"""Timing a true first epoch, in which every file's seek index is built and saved."""

import itertools
import math
import os
import tempfile
from pathlib import Path

from common.photos import jpeg_files
from common.rounds import FEEDLINE, run_json

LEAST_BYTES = 400_000_000


def distinct_copy(jpeg: bytes, number: int) -> bytes:
    """With a comment of its own, since the index knows a file by its content."""
    return jpeg[:2] + b"\xff\xfe\x00\x06" + number.to_bytes(4, "big") + jpeg[2:]


def write_distinct_copies(folder: str | Path, into: Path, count: int | None = None) -> list[Path]:
    """Repeats a small folder: by default, until an epoch of it outweighs start-up."""
    files = jpeg_files(folder)
    count = count or len(files) * math.ceil(LEAST_BYTES / sum(it.stat().st_size for it in files))
    into.mkdir(parents=True, exist_ok=True)
    copies = [into / f"{number}.jpg" for number in range(count)]
    for number, (copy, file) in enumerate(zip(copies, itertools.cycle(files))):
        copy.write_bytes(distinct_copy(file.read_bytes(), number))
    os.sync()  # Or writing them back would compete with the measurement.
    return copies


def first_epoch_speed(copies: Path, *flags: object) -> float:
    """Images per second, from the making of the loader on, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [*FEEDLINE, "bench", copies, "--cache-dir", cache]
        report = run_json(*command, "--json", "--device=cpu", "--epochs=1", *flags)
    return float(report["images_per_second"])
