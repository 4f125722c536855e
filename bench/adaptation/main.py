"""Measures how the loader hides slow storage, tunes itself, and names its bottleneck."""

import collections
import contextlib
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.harness import (
    Report,
    Row,
    add_only,
    add_quick,
    by_name,
    make_parser,
    positive,
    print_rows,
    scratch_folder,
    take_measures,
)
from common.photos import BATCH_SIZE
from common.rounds import BENCH, ratio, run_json, summary

# As milliseconds, and the share of reads that get them.
EVERY_READ = (20, 1.0)
RARE_STALLS = (500, 0.01)
# What reads a clock or keeps a ledger, in the library, in libc and in the kernel.
METERING = re.compile(
    r"Meter|Account|Gauges|ThreadUsage|has_blocked_since|Monitor|Span::|profiler_range|nvtx"
    r"|steady_clock|clock_gettime|\[vdso\]|getrusage|cpu_clock|task_sched_runtime|cputime_adjust"
)


@dataclass(frozen=True)
class Setup:
    folder: Path
    build: Path
    rounds: int
    seconds: float
    trials: int

    @property
    def stand_in(self) -> Path:
        return self.build / "tests/cuda/python"

    def probe(self, slow: tuple[int, float] | None = None, spans: float = 1, **more: Any) -> Report:
        """Warms up, and then measures for `spans` times the usual length."""
        package = self.stand_in if more.get("fault") == "slow_copies" else self.build / "python"
        variables = [f"PYTHONPATH={package}"]
        if slow:
            variables += [
                f"LD_PRELOAD={(self.build / 'bench/libfeedline_slow_reads.so').resolve(True)}",
                f"SLOW_READS_FOLDER={self.folder.resolve()}",
                f"SLOW_READS_MS={slow[0]}",
                f"SLOW_READS_SHARE={slow[1]}",
            ]
        fields = {"seconds": spans * self.seconds, "warm_up": spans * self.seconds / 2} | more
        return run_json(
            "env", *variables, *BENCH, "adaptation.probe", self.folder, json.dumps(fields)
        )

    def rate(self, **probe: Any) -> float:
        return float(self.probe(**probe)["rate"])

    def step_ms(self, load: float) -> float:
        """The step that takes this share of the capacity as it is now."""
        return 1e3 * BATCH_SIZE / (load * self.rate())

    def ratio(self, first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
        return ratio(lambda: self.rate(**first), lambda: self.rate(**second), self.rounds)


def latency(setup: Setup) -> Iterator[Row]:
    yield "20 ms on every read, over local", setup.ratio({"slow": EVERY_READ}, {}), "0.9 or more"


def stalls(setup: Setup) -> Iterator[Row]:
    percents = [
        100 * setup.probe(RARE_STALLS, spans=4, step_ms=setup.step_ms(0.7))["wait_share"]
        for _ in range(setup.rounds)
    ]
    yield "1% of reads at 500 ms, 70% load: waiting (%)", summary(percents), "under 2"


def cache(setup: Setup) -> Iterator[Row]:
    cached: dict[str, Any] = {"options": {"cache": "4GB"}}
    if not setup.probe(**cached)["cache_holds_pixels"]:
        raise SystemExit(f"the pixels of {setup.folder} do not fit in 4 GB")
    yield "Decoded pixels in RAM, over uncached", setup.ratio(cached, {}), "2 or more"


def tuning(setup: Setup) -> Iterator[Row]:
    """The best of the grid is measured afresh, or it would be the luckiest."""
    cores = setup.probe()["threads"]
    grid = [
        {"threads": threads, "prefetch": prefetch}
        for threads in sorted({max(1, cores // 2), cores, 2 * cores})
        for prefetch in (2, 6, 32)
    ]
    jittery = {"slow": RARE_STALLS, "spans": 1.5, "step_ms": setup.step_ms(0.85)}
    cases: dict[str, dict[str, Any]] = {"flat out": {}, "jittery supply": jittery}
    for name, case in cases.items():
        best = max((setup.rate(**case, options=cell), place) for place, cell in enumerate(grid))[1]
        settings = "{threads} threads, prefetch {prefetch}".format(**grid[best])
        share = setup.ratio(case, case | {"options": grid[best]})
        yield f"Automatic over {settings}, {name}", share, "0.95 or more"


@contextlib.contextmanager
def rivals(seconds: float) -> Iterator[None]:
    """Two busy processes for each core. They end by themselves, should this one be killed."""
    spin = f"import time\nend = time.time() + {seconds}\nwhile time.time() < end: pass"
    count = 2 * len(os.sched_getaffinity(0))
    processes = [subprocess.Popen([sys.executable, "-Sc", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def bottlenecks(setup: Setup) -> Iterator[Row]:
    probe = functools.partial(setup.probe, spans=0.5, warm_up=0)
    step_ms = setup.step_ms(0.5)

    def among_rivals(_trial: int) -> Report:
        with rivals(30 + setup.seconds):
            return probe()

    stagings: dict[str, tuple[str, Callable[[int], Report]]] = {
        "none": ("a step at 50% load", lambda _: probe(step_ms=step_ms)),
        "read": ("20 ms, 4 in flight", lambda _: probe(EVERY_READ, options={"reads_in_flight": 4})),
        "cpu": ("flat out", lambda _: probe()),
        "cpu_contention": ("busy processes", among_rivals),
        "python": (
            "a Map or a source",
            lambda n: probe(fault=f"python_{('map', 'source')[n % 2]}"),
        ),
        "transfer": ("on the stand-in for CUDA, not a GPU", lambda _: probe(fault="slow_copies")),
    }
    for name, (how, stage) in stagings.items():
        if name == "transfer" and not setup.stand_in.exists():
            yield f'"{name}"', "skipped: this build has no stand-in for CUDA", ""
            continue
        named = collections.Counter(stage(trial)["bottleneck"] for trial in range(setup.trials))
        right = named.pop(name, 0)
        wrong = "".join(f", {count} {other}" for other, count in named.items())
        yield f'"{name}" named rightly ({how})', f"{right} of {setup.trials}{wrong}", "all"


def cost(setup: Setup) -> Iterator[Row]:
    report = setup.probe()
    batch_seconds = report["cores"] * BATCH_SIZE / report["rate"]
    percent = 100 * report["stats_seconds"] / batch_seconds
    result = f"{percent:.2f} ({1e6 * report['stats_seconds']:.0f} µs a call)"
    yield "stats() at every batch (% of the CPU time)", result, "under 1"
    try:
        result = summary([metering_percent(setup) for _ in range(setup.rounds)])
    except (OSError, subprocess.CalledProcessError):
        result = "skipped: perf cannot run"
    yield "Metering and clocks (% of perf's samples)", result, "under 1"


def metering_percent(setup: Setup) -> float:
    """It cannot be switched off for a comparison, and is smaller than the noise of one anyway."""
    with tempfile.TemporaryDirectory() as scratch:
        perf = functools.partial(subprocess.run, check=True, capture_output=True, text=True)
        data = f"{scratch}/profile"
        bench = [setup.build / "bench/feedline_bench", setup.folder, "--device=cpu"]
        perf(["perf", "record", "-N", "-o", data, *bench, f"--seconds={setup.seconds}"])
        samples = perf(["perf", "script", "-i", data, "-F", "ip,sym,dso"]).stdout.splitlines()
    return 100 * statistics.fmean(METERING.search(line) is not None for line in samples)


MEASURES = by_name(latency, stalls, cache, tuning, bottlenecks, cost)


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a few hundred photographs, in class folders")
    add("--build", type=Path, required=True, help="a build folder with the Python package")
    add_only(parser, MEASURES)
    add("--rounds", type=positive, default=3)
    add("--seconds", type=float, default=1.0, help="the length of most timed runs")
    add("--trials", type=positive, default=10, help="of each bottleneck")
    add_quick(parser)
    options = vars(parser.parse_args())
    only = options.pop("only")
    if options.pop("quick"):
        options.update(rounds=1, seconds=0.2, trials=1)
    setup = Setup(**options)

    with scratch_folder():
        setup.probe()  # Warms the caches.
        print_rows(take_measures(MEASURES, only, setup), width=64)
