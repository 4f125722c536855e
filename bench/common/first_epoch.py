"""Timing a true first epoch, in which every file's seek index is built and saved."""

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


def write_distinct_copies(folder: Path, into: Path) -> None:
    """Repeats a small folder until an epoch of it outweighs start-up."""
    files = jpeg_files(folder)
    copies = math.ceil(LEAST_BYTES / sum(path.stat().st_size for path in files))
    for number, path in enumerate(files):
        content = path.read_bytes()
        for copy in range(copies):
            (into / f"{copy}-{number}.jpg").write_bytes(distinct_copy(content, copy))
    os.sync()  # Or writing them back would compete with the measurement.


def first_epoch_speed(copies: Path, *flags: object) -> float:
    """Images per second, from the making of the loader on, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [*FEEDLINE, "bench", copies, "--cache-dir", cache]
        report = run_json(*command, "--json", "--device=cpu", "--epochs=1", *flags)
    return float(report["images_per_second"])
