"""What main.py measures from inside a fresh process:  NAME FOLDER BATCH_SIZE AMOUNT"""

import json
import math
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import feedline as fl
from feedline._cli.bench import memory_mb
from feedline._cli.recipes import recipe

FILES_PER_CLASS = 1000
Report = dict[str, Any]


def make_loader(folder: Path, batch_size: int) -> fl.Loader:
    return fl.Loader(
        fl.ImageFolder(folder),
        recipe("train"),
        batch_size=batch_size,
        seed=0,
        shuffle=True,
        distributed=False,
        threads=2,
    )


def timed_next(batches: Iterator[fl.Batch]) -> float:
    start = time.perf_counter_ns()
    _held = next(batches)
    return (time.perf_counter_ns() - start) / 1e3


def latency(folder: Path, batch_size: int, seconds: float) -> Report:
    """Each turn fills the ring and takes two batches.

    The first finds caches cold and threads asleep, as it does after a trainer's long step.
    """
    loader = make_loader(folder, batch_size)
    if len(loader) < 2:
        sys.exit(f"{folder} needs more than {batch_size} images")
    start = time.perf_counter()
    for _ in loader:
        pass
    pause = 4 * (time.perf_counter() - start) / len(loader)  # Twice what two batches take.
    times: Report = {"after a pause": [], "back to back": []}
    while time.perf_counter() - start < seconds or not times["back to back"]:
        batches = iter(loader)
        for _ in range(len(loader) // 2):
            time.sleep(pause)
            for series in times.values():
                series.append(timed_next(batches))
    return times


def memory(folder: Path, batch_size: int, epochs: float) -> Report:
    loader = make_loader(folder, batch_size)
    resident = []
    for _ in range(int(epochs)):
        for batch in loader:
            batch.to_numpy()
        resident.append(memory_mb("VmRSS"))
    return {
        "resident_mb": resident,
        "peak_memory_mb": memory_mb("VmHWM"),
        "ring_mb": loader.stats()["host_bytes"] / 1e6,
    }


def listing(folder: Path, batch_size: int, files: float) -> Report:
    """Every class is a link to one folder of links to one photograph, with ImageNet's names."""
    with tempfile.TemporaryDirectory() as scratch:
        photo = shutil.copyfile(fl.ImageFolder(folder).name(0), Path(scratch, "photo"))
        members, root = Path(scratch, "members"), Path(scratch, "root")
        members.mkdir()
        root.mkdir()
        for number in range(FILES_PER_CLASS):
            (members / f"n01440764_{number:05}.JPEG").hardlink_to(photo)
        for number in range(math.ceil(files / FILES_PER_CLASS)):
            (root / f"n{number:08}").symlink_to(members)
        with make_loader(root, batch_size) as loader:
            fill_ring(loader)
            return {"files": len(loader.source), "peak_memory_mb": memory_mb("VmHWM")}


def idle(folder: Path, batch_size: int, seconds: float) -> Report:
    loader = make_loader(folder, batch_size)
    fill_ring(loader)
    start = time.process_time()
    time.sleep(seconds)
    return {"percent": 100 * (time.process_time() - start) / seconds}


def fill_ring(loader: fl.Loader) -> None:
    """Takes a few batches, then gives the loader ample time to replace them."""
    start = time.perf_counter()
    for _ in range(loader.stats()["prefetch"]):
        next(iter(loader))
    time.sleep(0.5 + 2 * (time.perf_counter() - start))


PROBES = {probe.__name__: probe for probe in (latency, memory, listing, idle)}


def main() -> None:
    name, folder, batch_size, amount = sys.argv[1:]
    print(json.dumps(PROBES[name](Path(folder), int(batch_size), float(amount))))
