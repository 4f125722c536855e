"""What files.py measures from inside a fresh process:  SOURCE FOLDER AMOUNT"""

import functools
import itertools
import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import feedline as fl
from feedline._cli.bench import memory_mb

Report = dict[str, Any]


def opener(name: str, root: Path) -> Callable[[], Any]:
    if name == "torchvision":
        from torchvision.datasets import ImageFolder

        return functools.partial(ImageFolder, root / "images")
    if name == "Zip archive":
        return functools.partial(fl.ImageFolder, root / "images.zip")
    parts = {
        "ImageFolder": ["images"],
        "ImageList": ["list.csv"],
        "TarShards": ["shards"],
        "SegmentationFolder": ["images", "masks"],
        "Yolo": ["data.yaml"],
        "Voc": ["images", "Annotations"],
    }
    return functools.partial(getattr(fl, name), *(root / part for part in parts[name]))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def speed(source: fl.Source, seconds: float) -> float:
    start = time.perf_counter()
    with fl.Loader(source, batch_size=256, seed=0, shuffle=True, distributed=False) as loader:
        for _ in itertools.chain.from_iterable(itertools.repeat(loader)):
            if (elapsed := time.perf_counter() - start) > seconds:
                break
        return float(loader.stats()["samples"] / elapsed)


def open_and_read(name: str, root: Path, seconds: float) -> Report:
    open_source = opener(name, root)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = memory_mb("VmRSS")
    source, opening = timed(open_source)
    report = {"seconds": opening, "peak_mb": memory_mb("VmHWM") - before}
    if name == "TarShards":
        report["indexed_seconds"] = timed(open_source)[1]
    if seconds:
        report["speed"] = speed(source, seconds)
    return report


def descriptors(folder: Path, limit: int) -> Report:
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    source, seconds = timed(lambda: fl.TarShards(folder))
    with fl.Loader(source, batch_size=256, seed=0, shuffle=True, distributed=False) as loader:
        labels = [label for batch in loader for label in batch["label"].to_numpy().tolist()]
    return {"seconds": seconds, "labels": sorted(labels)}


def read_every_row(path: Path) -> Report:
    Path("/proc/self/clear_refs").write_text("5")
    before = memory_mb("VmRSS")
    source = fl.Parquet(path) if path.suffix == ".parquet" else fl.TFRecords(path)
    with fl.Loader(source, batch_size=256, seed=0, distributed=False) as loader:
        for _ in loader:
            pass
    return {"peak_mb": memory_mb("VmHWM") - before}


def main() -> None:
    name, folder, amount = sys.argv[1:]
    with tempfile.TemporaryDirectory() as os.environ["FEEDLINE_CACHE_DIR"]:
        if name == "descriptors":
            print(json.dumps(descriptors(Path(folder), int(amount))))
        elif name == "every row":
            print(json.dumps(read_every_row(Path(folder))))
        else:
            print(json.dumps(open_and_read(name, Path(folder), float(amount))))
