"""Measures the sources that read files: their speed, and how they scale."""

import contextlib
import functools
import io
import itertools
import os
import random
import statistics
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

import feedline as fl
from common.harness import (
    Report,
    Row,
    add_only,
    add_quick,
    by_name,
    make_parser,
    print_rows,
    scratch_folder,
    take_measures,
)
from common.photos import write_shard
from common.rounds import BENCH, FEEDLINE, alternate, ratio, ratios, run_json, summary
from feedline._cli.recipes import recipe

PER_FOLDER = 1000  # Also the samples of a shard.
SOURCES = ("ImageFolder", "ImageList", "TarShards", "SegmentationFolder", "Zip archive")
VOC_FILE = """<annotation>
  <filename>{}</filename>
  <size><width>32</width><height>32</height><depth>3</depth></size>
{}</annotation>
"""
VOC_OBJECT = """  <object>
    <name>class {}</name><pose>Unspecified</pose><truncated>0</truncated><difficult>0</difficult>
    <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
  </object>
"""


@dataclass(frozen=True)
class Setup:
    photos: Path
    scratch: Path
    rounds: int
    seconds: float
    files: int
    shards: int

    def probe(self, *arguments: object) -> Report:
        return run_json(*BENCH, "sources.file_probes", *arguments)

    def tree(self, count: int) -> Path:
        root = self.scratch / str(count)
        if not root.exists():
            write_tree(root, count)
        return root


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
    with open(root / "list.csv", "w") as rows, zipfile.ZipFile(root / "images.zip", "w") as archive:
        for label in range(count // len(stems)):
            (root / f"shards/{label}.tar").write_bytes((root / "shard").read_bytes())
            for side, extension, content in (("images", "jpg", image), ("masks", "png", mask)):
                first, *others = (root / side / f"n{label:08}/{stem}.{extension}" for stem in stems)
                first.parent.mkdir(parents=True)
                first.write_bytes(content)
                for other in others:
                    os.link(first, other)
            for stem in stems:
                archive.writestr(f"n{label:08}/{stem}.jpg", image)
            rows.writelines(f"images/n{label:08}/{stem}.jpg,n{label:08}\n" for stem in stems)


def shards(setup: Setup) -> Iterator[Row]:
    folder = fl.ImageFolder(setup.photos)
    files = (Path(folder.name(index)) for index in range(len(folder)))
    samples = ((f"{index:07}", file.read_bytes(), 0) for index, file in enumerate(files))
    for number in range(4):
        quarter = itertools.islice(samples, len(folder) // 4 + 1)
        write_shard(setup.scratch / f"photos/{number}.tar", quarter)

    def speed(path: Path) -> float:
        flags = ("--device=cpu", "--json", f"--seconds={2 * setup.seconds}")
        return float(run_json(*FEEDLINE, "bench", path, *flags)["images_per_second"])

    speed(setup.photos)  # Fills the seek index, which both share.
    share = ratio(
        lambda: speed(setup.scratch / "photos"), lambda: speed(setup.photos), setup.rounds
    )
    yield "Shards over a folder of the same files", share, "0.95 or more"


def wait_until_idle() -> None:
    """Until this process's threads have next to no work."""
    while True:
        start = time.process_time()
        time.sleep(0.05)
        if time.process_time() - start < 0.002:
            return


def zips(setup: Setup) -> Iterator[Row]:
    """By CPU time, since inflating and checking are all that an archive adds."""
    folder = fl.ImageFolder(setup.photos)
    paths = {"folder": setup.photos}
    for form, method in (("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED)):
        paths[form] = setup.scratch / f"{form}.zip"
        with zipfile.ZipFile(paths[form], "w", method) as archive:
            for file in map(folder.name, range(len(folder))):
                archive.write(file, Path("photos", os.path.relpath(file, setup.photos)))

    def speed(loader: fl.Loader) -> float:
        """Of whole epochs, with the prefetching that follows: no other loader must pay for it."""
        start, samples = time.process_time(), 0
        while samples < 1000 * setup.seconds:
            samples += sum(len(batch.indices) for batch in loader)
        wait_until_idle()
        return samples / (time.process_time() - start)

    with contextlib.ExitStack() as loaders:
        epochs = {}
        for form, path in paths.items():
            loader = fl.Loader(
                fl.ImageFolder(path),
                recipe("train", "float32"),
                batch_size=50,
                seed=0,
                shuffle=True,
                distributed=False,
            )
            epochs[form] = functools.partial(speed, loaders.enter_context(loader))
        alternate(epochs, 2)  # Fills the seek index.
        speeds = alternate(epochs, 3 * setup.rounds)
    for form, target in (("stored", "0.9 or more"), ("deflated", "0.5 or more")):
        share = summary(ratios(speeds[form], speeds["folder"]))
        yield f"A {form} zip over a folder of the same files", share, target


def opening(setup: Setup) -> Iterator[Row]:
    def seconds(source: str) -> float:
        return float(setup.probe(source, setup.tree(setup.files), 0)["seconds"])

    gain = ratio(lambda: seconds("torchvision"), lambda: seconds("ImageFolder"), setup.rounds)
    yield f"Opening {setup.files:,} files, times faster than torchvision", gain, "3 or more"


def scaling(setup: Setup) -> Iterator[Row]:
    trees = {"few": setup.tree(setup.files // 10), "many": setup.tree(setup.files)}
    for source in SOURCES:
        probes = {
            size: functools.partial(setup.probe, source, tree, setup.seconds)
            for size, tree in trees.items()
        }
        reports = alternate(probes, setup.rounds)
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


def write_export(root: Path, count: int) -> None:
    """Images with seven boxes each, as COCO's have on average, in YOLO's form and in VOC's."""
    image, draw = small_image("RGB", "JPEG"), random.Random(0)
    for folder in ("images", "labels", "Annotations"):
        (root / folder).mkdir(parents=True)
    (root / "data.yaml").write_text("train: images\nnc: 80\n")
    for number in range(count):
        path = root / f"images/{number:012}.jpg"
        if number % PER_FOLDER == 0:
            path.write_bytes(image)
        else:
            os.link(path.with_stem(f"{number - number % PER_FOLDER:012}"), path)
        lines, objects = "", ""
        for _ in range(7):
            label, x, y = draw.randrange(80), draw.uniform(0.25, 0.75), draw.uniform(0.25, 0.75)
            lines += f"{label} {x:.6f} {y:.6f} {x / 2:.6f} {y / 2:.6f}\n"
            objects += VOC_OBJECT.format(
                label, *(round(at) for at in (24 * x, 24 * y, 40 * x, 40 * y))
            )
        (root / f"labels/{path.stem}.txt").write_text(lines)
        (root / f"Annotations/{path.stem}.xml").write_text(VOC_FILE.format(path.name, objects))


def labels(setup: Setup) -> Iterator[Row]:
    count = setup.files // 2
    write_export(setup.scratch / "export", count)
    probes = {
        source: functools.partial(setup.probe, source, setup.scratch / "export", 0)
        for source in ("Yolo", "Voc")
    }
    for source, reports in alternate(probes, setup.rounds).items():
        seconds, peak = (
            statistics.median(report[key] for report in reports) for key in ("seconds", "peak_mb")
        )
        yield (
            f"{source}, opening {count:,} files of seven boxes",
            f"{seconds:.2f} s, {peak:.0f} MB",
            "Seconds",
        )


MEASURES = by_name(shards, zips, opening, scaling, descriptors, labels)


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of photographs")
    add_only(parser, MEASURES)
    add_quick(parser)
    options = parser.parse_args()

    with scratch_folder() as scratch:
        sizes = (1, 0.05, 10_000, 300) if options.quick else (5, 1.0, 200_000, 5000)
        setup = Setup(options.photos, scratch, *sizes)
        print_rows(take_measures(MEASURES, options.only, setup), width=58)
