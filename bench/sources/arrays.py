"""Measures Arrays, Tokens and Coco against their peers, and at ten times the samples."""

import functools
import os
import statistics
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset
from torchvision.transforms import v2

import feedline as fl
from common.harness import (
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
from common.rounds import BENCH, alternate, ratios, run_json, summary
from sources.array_data import COCO_IMAGES, random_rows, write_coco, write_tokens
from sources.array_probes import WINDOW, batches_per_second, feedline_speed

BATCH_SIZE = 256
TOKEN_BATCH_SIZE = 64
MEAN, STD = (0.49, 0.48, 0.45), (0.25, 0.24, 0.26)
Speed = Callable[[], float]


@dataclass(frozen=True)
class Setup:
    folder: Path
    rounds: int
    seconds: float
    scale: float

    def count(self, full: int) -> int:
        return max(int(full * self.scale), 2 * BATCH_SIZE)

    def ours(self, source: fl.Source, *ops: Any, batch_size: int = BATCH_SIZE) -> Speed:
        return lambda: feedline_speed(source, list(ops), batch_size, self.seconds)

    def over(self, ours: Speed, ways: Mapping[str, Speed]) -> str:
        """Against the peer's fastest way."""
        speeds = alternate({"ours": ours, **ways}, self.rounds)
        best = max(ways, key=lambda way: statistics.median(speeds[way]))
        medians = (statistics.median(speeds[name]) for name in ("ours", best))
        detail = "{:,.0f} and {:,.0f} a second".format(*medians)
        return f"{summary(ratios(speeds['ours'], speeds[best]))}; {detail}, {best}"

    def data_loaders(self, dataset: Sized) -> dict[str, Speed]:
        def speed(workers: int) -> float:
            options: dict[str, Any] = {"num_workers": workers, "persistent_workers": workers > 0}
            loader = DataLoader(dataset, BATCH_SIZE, shuffle=True, drop_last=True, **options)
            return BATCH_SIZE * batches_per_second(lambda: loader, self.seconds)

        counts = (0, len(os.sched_getaffinity(0)))
        return {f"{workers} workers": functools.partial(speed, workers) for workers in counts}

    def loop(self, gather: Callable[[Any], object], rows: int, batch_size: int) -> Speed:
        def epoch() -> Iterator[object]:
            order = np.random.default_rng().permutation(rows)
            return map(gather, order[: rows - rows % batch_size].reshape(-1, batch_size))

        return lambda: batch_size * batches_per_second(epoch, self.seconds)

    def probe(self, runs: Mapping[str, tuple[str, Path]], seconds: float) -> Callable[..., Any]:
        """Opens each (kind, file) once a round. Gives a function from run and key to the values."""
        commands = {
            name: functools.partial(run_json, *BENCH, "sources.array_probes", kind, file, seconds)
            for name, (kind, file) in runs.items()
        }
        reports = alternate(commands, min(self.rounds, 3))
        return lambda name, key: [report[key] for report in reports[name]]


class Augmented:
    def __init__(self, pixels: torch.Tensor, labels: torch.Tensor) -> None:
        self.pixels, self.labels = pixels, labels
        crop, to_float = v2.RandomCrop(32, padding=4), v2.ToDtype(torch.float32, scale=True)
        self.transform = v2.Compose(
            [crop, v2.RandomHorizontalFlip(), to_float, v2.Normalize(MEAN, STD, inplace=True)]
        )

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.transform(self.pixels[index]), self.labels[index]


def rows(setup: Setup) -> Iterator[Row]:
    x, y = random_rows(setup.count(50_000), 3, 32, 32)
    ours = setup.ours(fl.Arrays(x=x, label=y))
    dataset = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    yield "Arrays over DataLoader", setup.over(ours, setup.data_loaders(dataset)), "10 or more"
    gathers = {
        "by indexing": setup.loop(lambda i: (x[i], y[i]), len(x), BATCH_SIZE),
        "by take": setup.loop(lambda i: (x.take(i, 0), y.take(i)), len(x), BATCH_SIZE),
    }
    yield "Arrays over a NumPy gather loop", setup.over(ours, gathers), "1 or more"


def images(setup: Setup) -> Iterator[Row]:
    x, y = random_rows(setup.count(50_000), 32, 32, 3)
    ops = fl.RandomCrop(32, padding=4), fl.RandomHorizontalFlip(), fl.Normalize(MEAN, STD)
    dataset = Augmented(torch.from_numpy(x).permute(0, 3, 1, 2).contiguous(), torch.from_numpy(y))
    gain = setup.over(setup.ours(fl.Arrays(image=x, label=y), *ops), setup.data_loaders(dataset))
    yield "Augmented Arrays over DataLoader", gain, "30 or more"


def tokens(setup: Setup) -> Iterator[Row]:
    count = setup.count(50_000)
    file = write_tokens(setup.folder / "tokens.bin", count * WINDOW)
    mapped = np.memmap(file, np.uint16, "r")

    def stack(windows: Any) -> object:
        return np.stack([mapped[i : i + WINDOW] for i in (windows * WINDOW).tolist()], dtype="i8")

    def stack_then_widen(windows: Any) -> object:
        return np.stack([mapped[i : i + WINDOW] for i in (windows * WINDOW).tolist()]).astype("i8")

    ways = {
        way.__name__: setup.loop(way, count, TOKEN_BATCH_SIZE) for way in (stack, stack_then_widen)
    }
    ours = setup.ours(fl.Tokens(file, WINDOW, "uint16"), batch_size=TOKEN_BATCH_SIZE)
    yield "Tokens over slicing a memmap", setup.over(ours, ways), "2 or more"


def coco(setup: Setup) -> Iterator[Row]:
    file = write_coco(setup.folder / "coco.json", setup.count(COCO_IMAGES))
    peer, kinds = "pycocotools", ("Coco", "Coco with masks")
    values = setup.probe({kind: (kind, file) for kind in (peer, *kinds)}, 0)
    for kind in kinds:
        for measure, key, target in (("time", "seconds", 3), ("memory", "peak_mb", 2)):
            theirs, ours = values(peer, key), values(kind, key)
            detail = f"{statistics.median(theirs):.1f} and {statistics.median(ours):.1f} {key}"
            result = (
                f"{summary(ratios(theirs, ours))}; {detail}, {file.stat().st_size / 1e6:.0f} MB"
            )
            yield f"{peer}' {measure} over {kind}", result, f"{target} or more"


def scale(setup: Setup) -> Iterator[Row]:
    def write_rows(path: Path, count: int) -> Path:
        np.save(path, random_rows(count, 256)[0])
        return path

    writers: dict[str, tuple[Callable[[Path, int], Path], int]] = {
        "Arrays": (write_rows, 200_000),
        "split, Concat and Zip": (write_rows, 200_000),
        "Tokens": (lambda path, count: write_tokens(path, count * WINDOW), 20_000),
        "Coco with masks": (write_coco, COCO_IMAGES // 10),
    }
    for kind, (write, few) in writers.items():
        counts = {"few.npy": setup.count(few), "many.npy": 10 * setup.count(few)}
        files = {name: (kind, write(setup.folder / name, count)) for name, count in counts.items()}
        values = setup.probe(files, setup.seconds / 2)
        # Less than a millisecond or a megabyte is noise.
        for measure, key, least, target in (
            ("opening time", "seconds", 1e-3, "11 or less"),
            ("memory", "added_mb", 1, "11 or less"),
            ("speed", "speed", 0, "1"),
        ):
            small, large = (np.maximum(values(name, key), least).tolist() for name in counts)
            yield f"{kind}, ten times: {measure}", summary(ratios(large, small)), target


MEASURES = by_name(rows, images, tokens, coco, scale)


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add_only(parser, MEASURES)
    add("--rounds", type=positive, default=5, help="at most three of those that open files")
    add("--seconds", type=float, default=1.0, help="the length of each timed run")
    add_quick(parser)
    options = parser.parse_args()
    sizes = (1, 0.02, 0.0) if options.quick else (options.rounds, options.seconds, 1.0)

    with scratch_folder() as folder:
        setup = Setup(folder, *sizes)
        results = take_measures(MEASURES, options.only, setup)
        print_rows(results, width=50, result_width=76)
