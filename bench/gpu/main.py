"""Measures the GPU path, and prints each figure beside its bar.

    python -m bench gpu FOLDER --build BUILD_FOLDER

The JPEGs in FOLDER are repeated, as distinct files, until there are 1,024 for each thread.
With --device cpu it rehearses what needs no GPU, and judges nothing.
"""

import argparse
import dataclasses
import functools
import json
import statistics
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import feedline as fl
from common.first_epoch import write_distinct_copies
from common.harness import make_parser, scratch_folder
from common.rounds import alternate, ratios, run_json, summary
from gpu.feeds import Workload, make_loader
from gpu.scaling import IMAGES_PER_THREAD, first_epoch, later_epochs, physical_cores, processes

HEADER = f"{'measure':<49}{'device':<24}{'median (range)':<26}{'bar':<9}{'verdict':<9}note"


@dataclasses.dataclass(frozen=True)
class Row:
    measure: str
    rounds: list[float]
    note: str
    at_least: float | None = None
    at_most: float | None = None
    digits: int = 3

    @property
    def bar(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:g}"
        return "" if self.at_most is None else f"<= {self.at_most:g}"

    def meets_bar(self) -> bool:
        median = statistics.median(self.rounds)
        too_low = self.at_least is not None and median < self.at_least
        return not too_low and (self.at_most is None or median <= self.at_most)


class SkippedError(Exception):
    """A measure that this machine cannot take."""


def ratio_row(
    measure: str, ours: list[float], theirs: list[float], unit: str, at_least: float | None
) -> Row:
    note = f"{statistics.median(ours):.0f} against {statistics.median(theirs):.0f} {unit}"
    return Row(measure, ratios(ours, theirs), note, at_least)


def gpu_program(options: argparse.Namespace, name: str) -> Path:
    if options.device == "cpu":
        raise SkippedError("it needs a GPU")
    for path in Path(options.build).rglob(name):
        if path.is_file():
            return path.resolve()
    raise FileNotFoundError(f"{options.build} holds no {name}. Build it, or pass --build.")


def bandwidth(options: argparse.Namespace, measure: str) -> dict[str, list[float]]:
    return run_json(
        gpu_program(options, "feedline_gpu_bandwidth"), measure, f"--device={options.device}",
        f"--batch-size={options.batch_size}", f"--rounds={options.rounds}",
    )  # fmt: skip


def copy(options: argparse.Namespace) -> Iterator[Row]:
    rates = bandwidth(options, "copy")
    plain = rates.pop("baseline")
    for name, rate in rates.items():
        bar = 0.9 if name == "copy" else None
        yield ratio_row(f"{name} / cudaMemcpyAsync", rate, plain, "GB/s", bar)


def kernel(options: argparse.Namespace) -> Iterator[Row]:
    rates = bandwidth(options, "kernel")
    plain = rates.pop("baseline")
    for name, rate in rates.items():
        bar = None if " with " in name else 0.7
        yield ratio_row(f"kernel, {name} / device copy", rate, plain, "GB/s", bar)


def checksums(options: argparse.Namespace) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        flags = ["--gtest_filter=*TenThousandBatches*", f"--gtest_output=json:{path}"]
        tests = gpu_program(options, "feedline_gpu_tests")
        done = subprocess.run([tests, *flags], capture_output=True, text=True, check=False)
        report = (
            json.loads(path.read_text())["testsuites"][0]["testsuite"][0] if path.exists() else {}
        )
    if "mismatches" not in report:
        raise RuntimeError(f"{tests} did not count the mismatches:\n{done.stdout}{done.stderr}")
    note = f"of {report['batches']} batches behind slow kernels"
    yield Row("checksum mismatches", [float(report["mismatches"])], note, at_most=0)


def scaling(
    measure: Callable[[Workload, float], float], options: argparse.Namespace
) -> Iterator[Row]:
    work = workload(options)
    cores = physical_cores(work.threads)
    counts = sorted({cores, work.threads} | {2**power for power in range(cores.bit_length())})
    contenders = {
        str(count): functools.partial(
            measure, dataclasses.replace(work, threads=count), options.seconds
        )
        for count in counts
    }
    rates = alternate(contenders, options.rounds)
    for count in counts:
        linear = [rate * min(count, cores) for rate in rates["1"]]
        name = f"{measure.__name__.replace('_', ' ')}, {count} threads / {min(count, cores)} cores"
        bar = 0.85 if count == cores > 1 and measure is later_epochs else None
        yield ratio_row(name, rates[str(count)], linear, "images/s", bar)


def sharing(options: argparse.Namespace) -> Iterator[Row]:
    """The control for `scaling`, on a host whose cores slow each other down whatever they run."""
    work = dataclasses.replace(workload(options), device="cpu")
    with processes(work, options.seconds) as apart:
        contenders = {"threads": lambda: later_epochs(work, options.seconds), "processes": apart}
        rates = alternate(contenders, options.rounds)
    name = f"{work.threads} threads / {work.threads} processes, to host memory"
    yield ratio_row(name, rates["threads"], rates["processes"], "images/s", None)


def drop_in(options: argparse.Namespace) -> Iterator[Row]:
    from gpu.drop_in import DATA_SETS, Loaders  # It needs PyTorch.

    for data in DATA_SETS:
        loaders = Loaders(workload(options), data, options.seconds / 2)
        contenders = {"pin_memory=True": loaders.pinning, "device=": loaders.on_device}
        rates = alternate({**contenders, "theirs": loaders.pytorchs}, options.rounds)
        for name in contenders:
            measure = f"{data}, {name} / DataLoader"
            yield ratio_row(measure, rates[name], rates["theirs"], "images/s", None)


def training(model: str, options: argparse.Namespace) -> Iterator[Row]:
    from gpu.training import Trainer  # It needs PyTorch, and the other measures do not.

    trainer = Trainer(model, workload(options), options.seconds)
    # Feedline's row is out before the DataLoader starts, which can run out of shared memory.
    for name, feed, bar in [
        ("Feedline", trainer.on_feedline, 0.98),
        ("DataLoader", trainer.on_data_loader, None),
    ]:
        rates = alternate({"resident": trainer.on_resident_batch, name: feed}, options.rounds)
        measure = f"{model} on {name} / resident batch"
        yield ratio_row(measure, rates[name], rates["resident"], "images/s", bar)


def workload(options: argparse.Namespace) -> Workload:
    """Reads the copies once, so that no round pays for a cold page cache or a missing index."""
    with fl.Loader(fl.Arrays(number=[0]), batch_size=1, threads=options.threads) as any_loader:
        threads = any_loader.stats()["threads"]
    work = Workload(str(options.copies), options.device, options.batch_size, threads)
    if not options.copies.exists():
        write_distinct_copies(options.folder, options.copies / "all", threads * IMAGES_PER_THREAD)
    with make_loader(work, fl.ImageFolder(work.folder)) as loader:
        for _batch in loader:
            pass
    return work


MEASURES: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    "copy": copy,
    "kernel": kernel,
    "checksums": checksums,
    "resnet50": functools.partial(training, "resnet50"),
    "resnet18": functools.partial(training, "resnet18"),
    "scaling": functools.partial(scaling, later_epochs),
    "sharing": sharing,
    "first-epoch": functools.partial(scaling, first_epoch),
    "drop-in": drop_in,
}


def report(options: argparse.Namespace, row: Row, device: str, verdict: str) -> None:
    """At once, so that a later failure loses nothing."""
    figure = summary(row.rounds, row.digits) if row.rounds else ""
    print(
        f"{row.measure:<49}{device[:23]:<24}{figure:<26}{row.bar:<9}{verdict:<9}{row.note}",
        flush=True,
    )
    if options.json:
        median = statistics.median(row.rounds) if row.rounds else None
        record = {**dataclasses.asdict(row), "median": median, "device": device, "verdict": verdict}
        with options.json.open("a") as file:
            print(json.dumps(record), file=file)


def take(options: argparse.Namespace, measure: str) -> bool:
    """Reports one measure's rows, and says whether nothing failed or missed its bar."""
    gpus = {gpu.device: gpu.name for gpu in fl.devices()}
    device = "CPU only (rehearsal)" if options.device == "cpu" else gpus.get(options.device, "none")
    passed = True
    try:
        if options.device != "cpu" and not gpus:
            raise SkippedError("it needs a GPU")
        for row in MEASURES[measure](options):
            verdict = ""
            if row.bar and options.device != "cpu":
                verdict = "met" if row.meets_bar() else "MISSED"
                passed = passed and row.meets_bar()
            report(options, row, device, verdict)
    except (SkippedError, ModuleNotFoundError) as reason:
        report(options, Row(measure, [], str(reason)), device, "skipped")
    except Exception as error:
        traceback.print_exc()
        report(options, Row(measure, [], repr(error)[:200]), device, "FAILED")
        return False
    return passed


def main() -> int:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("folder", help="some JPEGs")
    add("--copies", type=Path, help="a new folder in which to keep the copies, for later runs")
    add("--build", default="build", help="a folder that holds the C++ programs, at any depth")
    add("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    add("--device", default="cuda:0", help='"cuda:N" or "cpu"')
    add("--batch-size", type=int, default=256)
    add("--threads", type=int, help="by default, all that this process may use")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=3, help="of training in a round; the others take half")
    add("--json", type=Path, help="a file to which each row is added, as a line of JSON")
    options = parser.parse_args()
    if min(options.rounds, options.batch_size, options.seconds) <= 0:
        parser.error("--rounds, --batch-size and --seconds must be above 0")
    print(HEADER, flush=True)
    with scratch_folder() as scratch:
        options.copies = options.copies or scratch / "photos"
        outcomes = [take(options, measure) for measure in options.only]
    return 0 if all(outcomes) else 1
