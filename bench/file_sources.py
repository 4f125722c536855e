"""Measures the sources that read files: their speed, and how they scale."""

import argparse
import io
import itertools
import os
import statistics
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

import feedline as fl
from rounds import alternate, ratios, run_json, summary

PER_FOLDER = 1000  # Also the samples of a shard.
SOURCES = ("ImageFolder", "ImageList", "TarShards", "SegmentationFolder")
Row = tuple[str, str, str]  # The measure, its result and its target.
Report = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    photos: Path
    scratch: Path
    rounds: int
    seconds: float
    files: int
    shards: int

    def probe(self, *arguments: object) -> Report:
        script = Path(__file__).with_name("file_source_probes.py")
        return run_json(sys.executable, script, *arguments)

    def tree(self, count: int) -> Path:
        root = self.scratch / str(count)
        if not root.exists():
            write_tree(root, count)
        return root


def write_shard(path: Path, samples: Iterable[tuple[str, bytes, int]]) -> None:
    """In the layout of webdataset's writer, whose fractional times give each file a pax header."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for key, image, label in samples:
            for extension, content in (("cls", b"%d" % label), ("jpg", image)):
                header = tarfile.TarInfo(f"{key}.{extension}")
                header.size, header.mtime = len(content), 0.5
                tar.addfile(header, io.BytesIO(content))


def small_image(mode: str, format: str) -> bytes:
    file = io.BytesIO()
    Image.new(mode, (32, 32)).save(file, format)
    return file.getvalue()


def write_tree(root: Path, count: int) -> None:
    """The same samples in each source's form. They are tiny, so that a source's own cost shows."""
    image, mask = small_image("RGB", "JPEG"), small_image("L", "PNG")
    stems = [f"n01440764_{number:05}" for number in range(min(count, PER_FOLDER))]
    write_shard(root / "shard", ((stem, image, 1) for stem in stems))
    (root / "shards").mkdir()
    with open(root / "list.csv", "w") as rows:
        for label in range(count // len(stems)):
            (root / f"shards/{label}.tar").write_bytes((root / "shard").read_bytes())
            for side, extension, content in (("images", "jpg", image), ("masks", "png", mask)):
                first, *others = (root / side / f"n{label:08}/{stem}.{extension}" for stem in stems)
                first.parent.mkdir(parents=True)
                first.write_bytes(content)
                for other in others:
                    os.link(first, other)
            rows.writelines(f"images/n{label:08}/{stem}.jpg,n{label:08}\n" for stem in stems)


def compare(setup: Setup, first: Callable[[], float], second: Callable[[], float]) -> str:
    results = alternate({"first": first, "second": second}, setup.rounds)
    return summary(ratios(results["first"], results["second"]))


def shards(setup: Setup) -> Iterator[Row]:
    folder = fl.ImageFolder(setup.photos)
    files = (Path(folder.name(index)) for index in range(len(folder)))
    samples = ((f"{index:07}", file.read_bytes(), 0) for index, file in enumerate(files))
    for number in range(4):
        share = itertools.islice(samples, len(folder) // 4 + 1)
        write_shard(setup.scratch / f"photos/{number}.tar", share)

    def speed(path: Path) -> float:
        flags = ("--device=cpu", "--json", f"--seconds={2 * setup.seconds}")
        return float(
            run_json(sys.executable, "-mfeedline", "bench", path, *flags)["images_per_second"]
        )

    speed(setup.photos)  # Fills the seek index, which both share.
    ratio = compare(setup, lambda: speed(setup.scratch / "photos"), lambda: speed(setup.photos))
    yield "Shards over a folder of the same files", ratio, "0.95 or more"


def opening(setup: Setup) -> Iterator[Row]:
    def seconds(source: str) -> float:
        return float(setup.probe(source, setup.tree(setup.files), 0)["seconds"])

    ratio = compare(setup, lambda: seconds("torchvision"), lambda: seconds("ImageFolder"))
    yield f"Opening {setup.files:,} files, times faster than torchvision", ratio, "3 or more"


def scaling(setup: Setup) -> Iterator[Row]:
    trees = {"few": setup.tree(setup.files // 10), "many": setup.tree(setup.files)}
    for source in SOURCES:
        reports: dict[str, list[Report]] = {size: [] for size in trees}
        for turn in range(setup.rounds):
            for size in list(trees)[:: -1 if turn % 2 else 1]:
                reports[size].append(setup.probe(source, trees[size], setup.seconds))
        for key, measure, target in (
            ("seconds", "opening time", "11 or less"),
            ("indexed_seconds", "opening time once indexed", "11 or less"),
            ("peak_mb", "peak memory", "11 or less"),
            ("speed", "throughput", "about 1"),
        ):
            if key in reports["few"][0]:
                few, many = ([report[key] for report in reports[size]] for size in trees)
                yield f"{source}, 10x the samples: {measure}", summary(ratios(many, few)), target
        micros, size_bytes = (
            statistics.median(report[key] for report in reports["many"]) * 1e6 / setup.files
            for key in ("seconds", "peak_mb")
        )
        yield f"{source}, opening, for each sample", f"{micros:.2f} µs, {size_bytes:.0f} bytes", ""


def descriptors(setup: Setup) -> Iterator[Row]:
    image = small_image("RGB", "JPEG")
    for number in range(setup.shards):
        samples = ((str(key), image, key) for key in (2 * number, 2 * number + 1))
        write_shard(setup.scratch / f"many/{number}.tar", samples)
    report = setup.probe("descriptors", setup.scratch / "many", 256)
    result = "works" if report["labels"] == [*range(2 * setup.shards)] else "FAILS"
    yield (
        f"{setup.shards:,} shards with 256 descriptors",
        f"{result}, opens in {report['seconds']:.2f} s",
        "works",
    )


MEASURES = {measure.__name__: measure for measure in (shards, opening, scaling, descriptors)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of photographs")
    add("--only", choices=MEASURES, action="extend", nargs="+", help="the measures to take")
    add("--quick", action="store_true", help="only show that it runs")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEEDLINE_CACHE_DIR"] = f"{scratch}/cache"
        sizes = (1, 0.05, 10_000, 300) if options.quick else (5, 1.0, 200_000, 5000)
        setup = Setup(options.photos, Path(scratch), *sizes)
        print(f"{'Measure':<58}{'Result':<26}Target")
        for name in options.only or MEASURES:
            for measure, result, target in MEASURES[name](setup):
                print(f"{measure:<58}{result:<26}{target}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, fl.Error) as error:
        sys.exit(str(error))
