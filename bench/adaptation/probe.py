"""What main.py measures from inside a fresh process:  FOLDER, and a Probe's fields as JSON"""

import ctypes
import dataclasses
import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import feedline as fl
from common.photos import BATCH_SIZE
from feedline._cli.doctor.runs import run
from feedline._cli.recipes import recipe


@dataclasses.dataclass(frozen=True)
class Probe:
    seconds: float
    warm_up: float
    step_ms: float = 0
    fault: str = ""
    """One of "python_map", "python_source" and "slow_copies"."""
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)


def think(sample: Any, _rng: object = None) -> Any:
    """Holds the GIL for far longer than a photograph takes to decode."""
    sum(range(200_000))
    return sample


class ThinkingFolder(fl.ImageFolder):
    def __getitem__(self, index: int) -> Any:
        return think(super().__getitem__(index))


def hold_up_copies() -> None:
    """On the stand-in for CUDA, whose gate 0 stops the copies to a GPU."""
    set_gate = ctypes.CDLL("libcuda.so.1").fake_set_gate
    while True:
        for is_shut, seconds in ((True, 0.4), (False, 0.01)):
            set_gate(0, is_shut)
            time.sleep(seconds)


def make_loader(folder: Path, probe: Probe) -> fl.Loader:
    source = ThinkingFolder(folder) if probe.fault == "python_source" else fl.ImageFolder(folder)
    ops = recipe("train")
    options: dict[str, Any] = {"batch_size": BATCH_SIZE, "shuffle": True, "last_batch": "pad"}
    if probe.fault == "python_map":
        ops.insert(-1, fl.Map(think))
    if probe.fault == "slow_copies":
        ops, options["device"] = ops[:-1], "cuda"  # The stand-in would normalise on the CPU.
        threading.Thread(target=hold_up_copies, daemon=True).start()
    return fl.Loader(source, ops, distributed=False, seed=0, **options | dict(probe.options))


def time_stats(loader: fl.Loader, calls: int = 200) -> float:
    start = time.thread_time()
    for _ in range(calls):
        loader.stats()
    return (time.thread_time() - start) / calls


def measure(folder: Path, probe: Probe) -> dict[str, Any]:
    with make_loader(folder, probe) as loader:
        result = run(loader, probe.seconds, probe.step_ms, probe.warm_up)
        report = loader.stats() | dataclasses.asdict(result) | {"stats_seconds": time_stats(loader)}
    if "SLOW_READS_MS" in os.environ and not ctypes.CDLL(None).slow_reads_delayed():
        sys.exit("no read was delayed, so the figures would mean nothing")
    return report


def main() -> None:
    print(json.dumps(measure(Path(sys.argv[1]), Probe(**json.loads(sys.argv[2])))))
