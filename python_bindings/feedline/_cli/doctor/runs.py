"""Timed runs of a loader."""

import itertools
import time
from dataclasses import dataclass, field
from typing import Any

from feedline._cli.recipes import recipe_for
from feedline._ops.base import Op
from feedline._ops.decode import Decode
from feedline._runtime.loader import Loader
from feedline._sources.base import Source


@dataclass(frozen=True)
class Job:
    """The training job that is asked about."""

    recipe: str
    dtype: str
    batch_size: int
    step_ms: float
    """Zero if it is not known."""
    device: str
    threads: int | None
    cache_dir: str | None
    seconds: float
    """For each measurement."""
    decoding: dict[str, Any] = field(default_factory=dict)
    """Arguments of Decode."""
    kind: str = "image"
    """Or "video", or "audio"."""

    @property
    def demand(self) -> float:
        """In samples a second."""
        return 1e3 * self.batch_size / self.step_ms if self.step_ms else 0.0

    def ops(self, downscale: bool = False, start: str | None = None) -> list[Op]:
        decode = Decode(downscale=downscale, **self.decoding)
        return recipe_for(self.kind, self.recipe, self.dtype, decode, start)

    def loader(self, source: Source, ops: list[Op], **options: Any) -> Loader:
        usual: dict[str, Any] = {
            "batch_size": self.batch_size,
            "seed": 0,  # So that its runs compare.
            "distributed": False,
            "device": self.device,
            "threads": self.threads,
            "cache_dir": self.cache_dir,
            "on_error": "replace",
            "max_errors": 2**62,
        }
        return Loader(source, ops, **usual | options)


@dataclass(frozen=True)
class Run:
    rate: float
    """In samples a second."""
    wait_share: float
    cores: float
    """CPU time over wall time."""


def run(loader: Loader, seconds: float, step_ms: float = 0, warm_up: float = 0) -> Run:
    """Measures from one delivery to another, after `warm_up` seconds, sleeping for each step."""
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def train(duration: float) -> tuple[int, float]:
        """Returns the rows taken, and the time spent in steps."""
        rows, stepping, end = 0, 0.0, time.perf_counter() + duration
        while rows == 0 or time.perf_counter() < end:
            if step_ms:
                start = time.perf_counter()
                time.sleep(step_ms / 1e3)
                stepping += time.perf_counter() - start
            rows += next(batches).size
        return rows, stepping

    # What was prefetched while nobody measured would be counted for free.
    for _ in range(1 if step_ms else loader.stats()["prefetch"]):
        next(batches)
    if warm_up:
        train(warm_up)
    start, cpu_start = time.perf_counter(), time.process_time()
    rows, stepping = train(seconds)
    elapsed, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    return Run(rows / elapsed, 1 - stepping / elapsed, cpu / elapsed)
