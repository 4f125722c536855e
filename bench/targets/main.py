"""Measures Feedline against its own targets."""

import functools
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common.first_epoch import first_epoch_speed, write_distinct_copies
from common.harness import (
    Report,
    Row,
    add_only,
    by_name,
    make_parser,
    positive,
    print_rows,
    scratch_folder,
    take_measures,
)
from common.photos import BATCH_SIZE
from common.rounds import BENCH, FEEDLINE, ratio, run_json, summary


@dataclass(frozen=True)
class Setup:
    folder: Path
    build: Path
    rounds: int
    seconds: float
    epochs: int
    files: int

    def bench(self, language: str, *flags: object, threads: int = 2) -> Report:
        cpp, python = [self.build / "bench/feedline_bench"], [*FEEDLINE, "bench"]
        fixed = f"--device cpu --json --batch-size {BATCH_SIZE} --threads {threads}".split()
        return run_json(*(cpp if language == "C++" else python), self.folder, *fixed, *flags)

    def speed(self, language: str, threads: int = 2) -> float:
        report = self.bench(language, "--seconds", self.seconds, threads=threads)
        return float(report["images_per_second"])

    def probe(self, name: str, amount: float) -> Report:
        return run_json(*BENCH, "targets.probes", name, self.folder, BATCH_SIZE, amount)


def threads(setup: Setup) -> Iterator[Row]:
    gain = ratio(lambda: setup.speed("C++", 2), lambda: setup.speed("C++", 1), setup.rounds)
    yield "Two threads over one", gain, "1.85 or more"


def python(setup: Setup) -> Iterator[Row]:
    share = ratio(lambda: setup.speed("Python"), lambda: setup.speed("C++"), setup.rounds)
    yield "Python over C++", share, "0.97 or more"


def waiting(setup: Setup) -> Iterator[Row]:
    def percent() -> float:
        step_ms = 1e3 * BATCH_SIZE / (0.8 * setup.speed("Python"))
        return 100 * float(setup.bench("Python", "--epochs", 5, "--step-ms", step_ms)["wait_share"])

    percents = [percent() for _ in range(setup.rounds)]
    yield "Waiting at 80% of capacity, five epochs (%)", summary(percents), "under 1"


def latency(setup: Setup) -> Iterator[Row]:
    for case, times in setup.probe("latency", 3 * setup.seconds).items():
        yield f"next() from Python, {case} (µs)", f"{statistics.median(times):.1f}", "under 20"


def memory(setup: Setup) -> Iterator[Row]:
    cpp = setup.bench("C++", "--seconds", setup.seconds)
    report = setup.probe("memory", setup.epochs)
    for language, peak in (("C++", cpp), ("Python", report)):
        above = peak["peak_memory_mb"] - peak["ring_mb"]
        yield f"Peak memory above the ring, {language} (MB)", f"{above:.1f}", "under 50"
    resident, settled = report["resident_mb"], setup.epochs // 10
    growth = max(resident[settled:]) - resident[settled]
    yield f"Growth from epoch {settled + 1} to {setup.epochs} (MB)", f"{growth:.1f}", "flat"


def listing(setup: Setup) -> Iterator[Row]:
    few, many = (setup.probe("listing", files) for files in (1, setup.files + 1000))
    files = many["files"] - few["files"]
    each = 1e6 * (many["peak_memory_mb"] - few["peak_memory_mb"]) / files
    yield f"Peak memory for each of {files:,} files (bytes)", f"{each:.0f}", "under 100"


def idle(setup: Setup) -> Iterator[Row]:
    percent = setup.probe("idle", setup.seconds)["percent"]
    yield "CPU with the ring full (% of a core)", f"{percent:.2f}", "under 1"


def index(setup: Setup) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as copies:
        write_distinct_copies(setup.folder, Path(copies))
        speed = functools.partial(first_epoch_speed, Path(copies), "--threads=2")
        share = ratio(speed, lambda: speed("--no-seek-index"), setup.rounds)
    yield "First epoch over seek_index=False", share, "0.9 or more"

    def crop_time(way: str) -> float:
        flags = (f"--benchmark_filter=decode/crop/{way}", "--benchmark_format=json")
        report = run_json(setup.build / "bench/feedline_stages", setup.folder, *flags)
        return float(report["benchmarks"][0]["real_time"])

    gain = ratio(lambda: crop_time("libjpeg"), lambda: crop_time("indexed"), setup.rounds)
    yield "Decoding the crop, over libjpeg-turbo's crop", gain, "2 or more"

    size = run_json(*FEEDLINE, "cache", "--json")["index_bytes"]
    data = sum(path.stat().st_size for path in setup.folder.rglob("*") if path.is_file())
    yield "Index size (% of the data)", f"{100 * size / data:.2f}", "3 or less"


MEASURES = by_name(threads, python, waiting, latency, memory, listing, idle, index)


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="photographs, in class folders")
    add("--build", type=Path, required=True, help="a build folder with the Python package")
    add_only(parser, MEASURES)
    add("--rounds", type=positive, default=5)
    add("--seconds", type=float, default=2.0, help="the length of each timed run")
    add("--epochs", type=positive, default=100, help="over which to watch memory")
    add("--files", type=positive, default=1_000_000, help="in the large folder")
    options = vars(parser.parse_args())
    only = options.pop("only")
    setup = Setup(**options)

    with scratch_folder():
        os.environ["PYTHONPATH"] = str(setup.build / "python")
        setup.bench("C++", "--epochs", 2)  # Warms the caches.
        print_rows(take_measures(MEASURES, only, setup), width=50)
