"""Four training recipes in Feedline, torchvision and Albumentations. Run by main.py.

Each loader is an endless stream of the numbers of samples that it has delivered as float32.
"""

import itertools
import json
import os
import random
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2

import feedline as fl
from common.photos import MEAN, STD, jpeg_files

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

Counts = Generator[int, None, None]


@dataclass(frozen=True)
class Job:
    recipe: str
    images: Path
    annotations: Path | None
    threads: int
    batch_size: int


@dataclass(frozen=True)
class View:
    """Its crop, and the probabilities that it is blurred and solarized."""

    side: int
    scale: tuple[float, float]
    blur: float
    solarize: float = 0
    interpolation: str = "bicubic"


JITTER = View(224, (0.08, 1.0), blur=0.5, interpolation="bilinear")
DINO = {
    "first": (1, View(224, (0.4, 1.0), blur=1.0)),
    "second": (1, View(224, (0.4, 1.0), blur=0.1, solarize=0.2)),
    "local": (8, View(96, (0.05, 0.4), blur=0.5)),
}


def view_ops(t: Any, view: View) -> list[Any]:
    """`t` is feedline or v2, whose names are the same."""
    return [
        t.RandomResizedCrop(view.side, view.scale, interpolation=view.interpolation),
        t.RandomHorizontalFlip(),
        t.RandomApply([t.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        t.RandomGrayscale(0.2),
        t.RandomApply([t.GaussianBlur(23)], view.blur),
        *([t.RandomSolarize(128, view.solarize)] if view.solarize else []),
    ]


def randaugment_ops(t: Any) -> list[Any]:
    return [t.RandomResizedCrop(224), t.RandomHorizontalFlip(), t.RandAugment(2, 9)]


def detection_ops(t: Any) -> list[Any]:
    return [
        t.RandomZoomOut(fill=(123, 117, 104)),
        t.RandomIoUCrop(),
        t.RandomHorizontalFlip(),
        t.Resize((640, 640)),
        t.SanitizeBoundingBoxes(),
    ]


def feedline_ops(recipe: str) -> list[Any]:
    normalize = fl.Normalize(MEAN, STD)
    views = {name: (count, view_ops(fl, view)) for name, (count, view) in DINO.items()}
    return {
        "randaugment": [*randaugment_ops(fl), normalize, fl.RandomErasing(0.25)],
        "jitter": [*view_ops(fl, JITTER), normalize],
        "dino": [fl.Views(views), normalize],
        "detection": [*detection_ops(fl), normalize],
    }[recipe]


def feedline(job: Job, seek_index: bool) -> Counts:
    with fl.Loader(
        fl.Coco(job.images, job.annotations) if job.annotations else fl.ImageFolder(job.images),
        feedline_ops(job.recipe),
        batch_size=job.batch_size,
        seed=0,
        shuffle=True,
        threads=job.threads,
        seek_index=seek_index,
    ) as loader:
        while True:
            for batch in loader:
                batch.to_numpy()
                yield batch.size


@dataclass(frozen=True)
class Record:
    path: str
    boxes: Any = None
    labels: Any = None


def records(job: Job) -> list[Record]:
    if job.annotations is None:
        return [Record(str(path)) for path in jpeg_files(job.images)]
    coco = json.loads(job.annotations.read_bytes())
    rows: dict[int, list[list[float]]] = {image["id"]: [] for image in coco["images"]}
    for found in coco["annotations"]:
        x, y, width, height = found["bbox"]
        rows[found["image_id"]].append([x, y, x + width, y + height, found["category_id"]])
    tables = (np.array(rows[image["id"]], np.float32).reshape(-1, 5) for image in coco["images"])
    return [
        Record(str(job.images / image["file_name"]), table[:, :4], table[:, 4].astype(np.int64))
        for image, table in zip(coco["images"], tables, strict=True)
    ]


# A sample is its views and its target. Targets stay in NumPy, which workers send fastest.
Load = Callable[[Record], tuple[list[Any], Any]]


class Samples:
    def __init__(self, job: Job, load: Load) -> None:
        self.records, self.load = records(job), load

    def __getitem__(self, index: int) -> tuple[list[Any], Any]:
        return self.load(self.records[index])


def collate(samples: list[tuple[list[Any], Any]]) -> tuple[Any, list[Any]]:
    views, targets = zip(*samples, strict=True)
    return torch.utils.data.default_collate(list(views)), list(targets)


def data_loader(job: Job, load: Load, extra_workers: int) -> Counts:
    torch.set_num_threads(1)
    samples, workers = Samples(job, load), job.threads + extra_workers
    count = len(samples.records)
    order = (index for _ in itertools.count() for index in random.sample(range(count), count))
    batches = iter(
        torch.utils.data.DataLoader(
            samples, job.batch_size, sampler=order, num_workers=workers, collate_fn=collate
        )
    )
    while True:
        # The workers finish at about the same time, so their batches are counted together.
        yield sum(len(next(batches)[1]) for _ in range(workers))


def torchvision_v2(job: Job, extra_workers: int, planar_first: bool) -> Counts:
    def compose(ops: list[Any], *last: Any) -> Any:
        # Resizing is fastest on the decoder's interleaved uint8, and the rest may be on planes.
        resized = 1 + next(n for n, op in enumerate(ops) if "Resize" in type(op).__name__)
        planar = [v2.Lambda(lambda x: x.contiguous() if x.ndim == 3 else x)] * planar_first
        floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
        return v2.Compose([*ops[:resized], *planar, *ops[resized:], *floats, *last])

    views = {
        "randaugment": [compose(randaugment_ops(v2), v2.RandomErasing(0.25, inplace=True))],
        "jitter": [compose(view_ops(v2, JITTER))],
        "dino": [compose(view_ops(v2, view)) for n, view in DINO.values() for _ in range(n)],
        "detection": [compose(detection_ops(v2))],
    }[job.recipe]

    def load(record: Record) -> tuple[list[Any], Any]:
        image = decode_image(record.path, mode="RGB")
        if record.boxes is None:
            return [view(image) for view in views], None
        boxes = tv_tensors.BoundingBoxes(record.boxes, format="XYXY", canvas_size=image.shape[1:])
        image, target = views[0](image, {"boxes": boxes, "labels": torch.tensor(record.labels)})
        return [image], {name: value.numpy() for name, value in target.items()}

    return data_loader(job, load, extra_workers)


def albumentations_views(recipe: str) -> list[Any]:
    """The nearest that it has. Where that differs it is less work: see docs/benchmarks.md."""
    import albumentations as a
    import cv2

    cv2.setNumThreads(1)
    normalize, flip = a.Normalize(MEAN, STD), a.HorizontalFlip()

    def jittered(view: View) -> Any:
        resize = cv2.INTER_CUBIC if view.interpolation == "bicubic" else cv2.INTER_LINEAR
        steps = [
            a.RandomResizedCrop((view.side, view.side), view.scale, interpolation=resize),
            flip,
            a.ColorJitter(0.4, 0.4, 0.2, 0.1, p=0.8),
            a.ToGray(p=0.2),
            a.GaussianBlur(blur_limit=0, sigma_limit=(0.1, 2.0), p=view.blur),  # Fewest taps.
            *([a.Solarize((0.5, 0.5), p=view.solarize)] if view.solarize else []),
        ]
        return a.Compose([*steps, normalize])

    if recipe == "jitter":
        return [jittered(JITTER)]
    if recipe == "dino":
        return [jittered(view) for count, view in DINO.values() for _ in range(count)]
    if recipe == "detection":
        zoom_out = a.CropAndPad(percent=(0.0, 1.0), keep_size=False, fill=(123, 117, 104), p=0.5)
        crop = a.RandomResizedCrop((640, 640), scale=(0.09, 1.0), ratio=(0.5, 2.0))
        boxes = a.BboxParams("pascal_voc", ["labels"], clip=True, filter_invalid_bboxes=True)
        return [a.Compose([zoom_out, crop, flip, normalize], boxes)]

    moves = [{"shear": {"x": (-5, 5), "y": 0}}, {"shear": {"x": 0, "y": (-5, 5)}}]
    moves += [
        {"translate_px": {"x": (-30, 30), "y": 0}},
        {"translate_px": {"x": 0, "y": (-30, 30)}},
    ]
    changes = [
        a.NoOp(p=1),
        *(a.Affine(**move, interpolation=cv2.INTER_NEAREST, p=1) for move in moves),
        a.Rotate(9, interpolation=cv2.INTER_NEAREST, p=1),
        a.RandomBrightnessContrast(0.27, 0, p=1),
        a.RandomBrightnessContrast(0, 0.27, p=1),
        a.ColorJitter(0, 0, 0.27, 0, p=1),
        a.Sharpen(p=1),
        a.Posterize(7, p=1),
        a.Solarize((0.7, 0.7), p=1),
        a.AutoContrast(p=1),
        a.Equalize(p=1),
    ]
    crop = a.RandomResizedCrop((224, 224))
    return [a.Compose([crop, flip, a.SomeOf(changes, 2, True), normalize, a.Erasing(p=0.25)])]


def albumentations(job: Job, extra_workers: int) -> Counts:
    import cv2

    views = albumentations_views(job.recipe)

    def load(record: Record) -> tuple[list[Any], Any]:
        # The channels stay last, which spares it a transposition.
        image = cv2.imread(record.path, cv2.IMREAD_COLOR_RGB)
        if record.boxes is None:
            return [view(image=image)["image"] for view in views], None
        done = views[0](image=image, bboxes=record.boxes, labels=record.labels)
        return [done.pop("image")], done

    return data_loader(job, load, extra_workers)
