"""Times the YOLO recipe beside Ultralytics' loader and beside OpenCV in a DataLoader.

The recipe is a mosaic, a zoom and a shift, an HSV gain and a flip, delivered as uint8 at 640. The
data are distinct copies of some photographs, with seven made-up boxes each.
"""

import functools
import importlib.util
import os
import sys
from pathlib import Path

import torch

import feedline as fl
from common.first_epoch import write_distinct_copies
from common.harness import add_quick, keep_to_cores, make_parser, positive, scratch_folder
from common.rounds import alternate
from drop_in.pipelines import made_up_boxes, yolo_mosaic
from recipes.loaders import Counts
from recipes.main import OURS, Start, images_per_second, print_rates

SIDE = 640
BATCH_SIZE = 16


def write_data_set(photos: Path, root: Path, samples: int) -> None:
    (root / "labels" / "train").mkdir(parents=True)
    for number, path in enumerate(
        write_distinct_copies(photos, root / "images" / "train", samples)
    ):
        boxes = made_up_boxes(number, 1, 1)
        lines = (
            f"0 {(left + right) / 2} {(top + bottom) / 2} {right - left} {bottom - top}\n"
            for left, top, right, bottom in boxes
        )
        (root / "labels" / "train" / f"{path.stem}.txt").write_text("".join(lines))
    (root / "data.yaml").write_text("train: images/train\nnames: [thing]\n")


def feedline(root: Path, threads: int, seek_index: bool, epochs: int | None = None) -> Counts:
    ops = [
        fl.Mosaic(SIDE),
        fl.RandomAffine(0, translate=(0.05, 0.05), scale=(0.5, 1.5), fill=114),
        fl.CenterCrop(SIDE),
        fl.HsvGain(),
        fl.RandomHorizontalFlip(),
        fl.SanitizeBoundingBoxes(min_size=2, min_visibility=0.1),
    ]
    source = fl.Yolo(root / "data.yaml", split="train")
    with fl.Loader(
        source, ops, batch_size=BATCH_SIZE, shuffle=True, threads=threads, seek_index=seek_index
    ) as loader:
        for _ in range(epochs or sys.maxsize):
            for batch in loader:
                batch.to_torch()
                yield batch.size


def opencv(root: Path, workers: int) -> Counts:
    dataset, _ = yolo_mosaic([(str(path), 0) for path in (root / "images/train").iterdir()], root)
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=workers, persistent_workers=True
    )
    while True:
        yield from map(len, loader)


def ultralytics(root: Path, workers: int) -> Counts:
    """With its defaults, but for the blurs that it adds where Albumentations is installed."""
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_dataloader, build_yolo_dataset

    data = {"names": {0: "thing"}, "nc": 1, "channels": 3}
    settings = get_cfg(overrides={"imgsz": SIDE})
    dataset = build_yolo_dataset(settings, str(root / "images/train"), BATCH_SIZE, data)
    steps = dataset.transforms.transforms
    steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]
    loader = build_dataloader(dataset, BATCH_SIZE, workers, pin_memory=False)
    while True:
        yield from (len(batch["img"]) for batch in loader)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs")
    parser.add_argument("--samples", type=positive, default=1000)
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--threads", type=positive, default=2)
    add_quick(parser)
    options = parser.parse_args()
    if options.quick:
        options.samples, options.rounds, options.seconds = 4, 1, 0
    keep_to_cores(options.threads)

    with scratch_folder() as root:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
        os.environ.update(YOLO_CONFIG_DIR=str(root))
        write_data_set(options.folder, root, options.samples)
        sum(feedline(root, options.threads, True, epochs=1))  # This builds the seek index.
        starts: dict[str, Start] = {
            OURS[0]: functools.partial(feedline, root, options.threads, True),
            OURS[1]: functools.partial(feedline, root, options.threads, False),
            "OpenCV": functools.partial(opencv, root, options.threads),
        }
        if importlib.util.find_spec("ultralytics"):
            starts["Ultralytics"] = functools.partial(ultralytics, root, options.threads)
        else:
            print("Ultralytics: skipped; it is not installed", file=sys.stderr)
        timers = {
            name: functools.partial(images_per_second, start, options.seconds)
            for name, start in starts.items()
        }
        print_rates(alternate(timers, options.rounds))
