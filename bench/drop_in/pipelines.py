"""Data pipelines in the shapes that popular training scripts give them. None knows of Feedline.

Each takes some labelled photographs and an empty folder for what it derives from them, and returns
a data set and its DataLoader's arguments. Boxes, masks and captions are made up.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from torchvision import datasets, transforms, tv_tensors
from torchvision.transforms import functional, v2

from common.harness import by_name
from common.photos import MEAN, SIDE, STD, write_shard

Photos = list[tuple[str, int]]
Pipeline = tuple[Any, dict[str, Any]]

BICUBIC = transforms.InterpolationMode.BICUBIC
SHUFFLED = {"batch_size": 32, "shuffle": True}


class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, count: int, load: Callable[[int], Any]) -> None:
        self.count, self.load = count, load

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Any:
        return self.load(index)


def recipe(*steps: Any) -> Any:
    return transforms.Compose([*steps, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])


def crop_and_flip() -> Any:
    return recipe(transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip())


def folder_of(photos: Photos, transform: Any) -> Any:
    dataset = datasets.ImageFolder(Path(photos[0][0]).parents[1], transform)
    dataset.samples = photos
    return dataset


def table_of(photos: Photos) -> Any:
    import pandas as pd

    return pd.DataFrame(photos, columns=["path", "label"])


def made_up_boxes(seed: int, width: int, height: int) -> Any:
    """Seven, as a COCO photograph has on average, as left, top, right and bottom."""
    corners = np.sort(np.random.default_rng(seed).uniform(0, 0.9, (7, 2, 2)), axis=1)
    return ((corners + np.array([[0], [0.1]])) * [width, height]).reshape(-1, 4)


def imagenet_example(photos: Photos, _scratch: Path) -> Pipeline:
    """ImageFolder, with a crop and a flip"""
    return folder_of(photos, crop_and_flip()), SHUFFLED


def torchvision_reference(photos: Photos, _scratch: Path) -> Pipeline:
    """TrivialAugment and erasing in a preset; MixUp and CutMix in collate_fn"""
    bilinear = transforms.InterpolationMode.BILINEAR
    steps = transforms.Compose(
        [
            *(transforms.RandomResizedCrop(176), transforms.RandomHorizontalFlip()),
            transforms.TrivialAugmentWide(interpolation=bilinear),
            *(transforms.PILToTensor(), transforms.ConvertImageDtype(torch.float32)),
            *(transforms.Normalize(MEAN, STD), transforms.RandomErasing(0.1)),
        ]
    )
    mix = v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=1000), v2.CutMix(num_classes=1000)])

    def collate(samples: list[Any]) -> Any:
        return mix(*torch.utils.data.default_collate(samples))

    return folder_of(photos, lambda image: steps(image)), {**SHUFFLED, "collate_fn": collate}


def timm_train(photos: Photos, _scratch: Path) -> Pipeline:
    """timm's data set, with its RandAugment and erasing"""
    from timm import data

    dataset = data.ImageDataset(str(Path(photos[0][0]).parents[1]))
    dataset.reader.samples = photos
    dataset.transform = data.create_transform(
        SIDE,
        True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return dataset, SHUFFLED


def csv_pillow(photos: Photos, _scratch: Path) -> Pipeline:
    """A pandas table, Pillow and torchvision"""
    table, transform = table_of(photos), crop_and_flip()

    def load(index: int) -> Any:
        row = table.iloc[index]
        return transform(Image.open(row["path"]).convert("RGB")), int(row["label"])

    return Samples(len(table), load), SHUFFLED


def opencv_albumentations(photos: Photos, _scratch: Path) -> Pipeline:
    """A pandas table, OpenCV and Albumentations"""
    import albumentations as a
    import cv2
    from albumentations.pytorch import ToTensorV2

    cv2.setNumThreads(0)
    table = table_of(photos)
    transform = a.Compose(
        [
            *(a.RandomResizedCrop((SIDE, SIDE)), a.HorizontalFlip()),
            a.Affine(scale=(0.9, 1.1), translate_percent=(-0.06, 0.06), rotate=(-15, 15)),
            *(a.RandomBrightnessContrast(), a.HueSaturationValue(), a.CoarseDropout()),
            *(a.Normalize(MEAN, STD), ToTensorV2()),
        ],
        seed=0,
    )

    def load(index: int) -> Any:
        row = table.iloc[index]
        pixels = cv2.cvtColor(cv2.imread(row["path"]), cv2.COLOR_BGR2RGB)
        return transform(image=pixels)["image"], torch.tensor(row["label"])

    return Samples(len(table), load), SHUFFLED


def hf_classification(photos: Photos, scratch: Path) -> Pipeline:
    """A Hugging Face data set, with set_transform and a collate_fn"""
    import datasets as hf

    hf.disable_progress_bars()
    files = [{"bytes": Path(path).read_bytes()} for path, _ in photos]
    table = hf.Dataset.from_dict({"image": files, "label": [label for _, label in photos]})
    table.cast_column("image", hf.Image()).save_to_disk(scratch)
    dataset, transform = hf.load_from_disk(scratch), crop_and_flip()
    dataset.set_transform(
        lambda rows: {**rows, "pixels": [transform(each.convert("RGB")) for each in rows["image"]]}
    )

    def collate(rows: list[Any]) -> Any:
        pixels, labels = ([row[key] for row in rows] for key in ("pixels", "label"))
        return {"pixel_values": torch.stack(pixels), "labels": torch.tensor(labels)}

    return dataset, {**SHUFFLED, "collate_fn": collate}


def clip_webdataset(photos: Photos, scratch: Path) -> Pipeline:
    """WebDataset shards, with a bicubic crop, batched in the pipeline"""
    import webdataset as wds

    shards = [scratch / f"{number}.tar" for number in range(4)]
    for number, shard in enumerate(shards):
        share = enumerate(photos[number :: len(shards)])
        write_shard(shard, ((f"{key}", Path(at).read_bytes(), label) for key, (at, label) in share))
    transform = recipe(transforms.RandomResizedCrop(SIDE, (0.9, 1), interpolation=BICUBIC))
    dataset = (
        wds.WebDataset([*map(str, shards)], shardshuffle=False, empty_check=False)
        .shuffle(100, rng=random.Random(0))
        .decode("pilrgb")
        .to_tuple("jpg", "cls")
        .map_tuple(transform, lambda label: torch.full((77,), label))
        .batched(32)
    )
    return dataset, {"batch_size": None}


def dino_multicrop(photos: Photos, _scratch: Path) -> Pipeline:
    """DINO's ten views, with Pillow's blur and solarization"""

    def view(side: int, scale: tuple[float, float], blurs: float, solarizes: float = 0) -> Any:
        def distort(image: Any) -> Any:
            if random.random() < blurs:
                image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))
            return ImageOps.solarize(image) if random.random() < solarizes else image

        return recipe(
            transforms.RandomResizedCrop(side, scale, interpolation=BICUBIC),
            transforms.RandomHorizontalFlip(),
            transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            *(transforms.RandomGrayscale(0.2), distort),
        )

    views = [view(SIDE, (0.4, 1), 1), view(SIDE, (0.4, 1), 0.1, 0.2)]
    views += [view(96, (0.05, 0.4), 0.5)] * 8
    dataset = folder_of(photos, lambda image: [each(image) for each in views])
    return dataset, {"batch_size": 16, "shuffle": True}


def detection_v2(photos: Photos, _scratch: Path) -> Pipeline:
    """SSD's recipe on v2's tensors and boxes, to 640 pixels"""
    transform = v2.Compose(
        [
            *(v2.ToImage(), v2.RandomPhotometricDistort(p=1)),
            v2.RandomZoomOut({tv_tensors.Image: (123, 117, 104), "others": 0}),
            *(v2.RandomIoUCrop(), v2.RandomHorizontalFlip(), v2.Resize((640, 640))),
            *(v2.SanitizeBoundingBoxes(), v2.ToDtype(torch.float32, scale=True)),
        ]
    )

    def load(index: int) -> Any:
        image = Image.open(photos[index][0]).convert("RGB")
        corners = torch.tensor(made_up_boxes(index, *image.size), dtype=torch.float32)
        boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=image.size[::-1])
        return transform(image, {"boxes": boxes, "labels": torch.arange(len(boxes))})

    options = {
        "batch_size": 4,
        "shuffle": True,
        "collate_fn": lambda rows: [*zip(*rows, strict=True)],
    }
    return Samples(len(photos), load), options


def segmentation_pairs(photos: Photos, scratch: Path) -> Pipeline:
    """Functional transforms of an image and its PNG mask, to 480 pixels"""
    for index, (path, _) in enumerate(photos):
        mask = Image.new("L", Image.open(path).size)
        for label, box in enumerate(made_up_boxes(index, *mask.size), 1):
            ImageDraw.Draw(mask).ellipse(box.tolist(), label)
        mask.save(scratch / f"{index}.png")

    def load(index: int) -> Any:
        pair = Image.open(photos[index][0]).convert("RGB"), Image.open(scratch / f"{index}.png")
        side, is_flipped = random.randint(260, 1040), random.random() < 0.5
        filters = transforms.InterpolationMode.BILINEAR, transforms.InterpolationMode.NEAREST
        moved = []
        for image, interpolation, fill in zip(pair, filters, (0, 255), strict=True):
            image = functional.resize(image, side, interpolation)
            image = functional.hflip(image) if is_flipped else image
            lacking = [max(480 - length, 0) for length in image.size]
            moved.append(functional.pad(image, [0, 0, *lacking], fill) if any(lacking) else image)
        window = transforms.RandomCrop.get_params(moved[0], (480, 480))
        image, mask = (functional.crop(each, *window) for each in moved)
        classes = torch.from_numpy(np.array(mask)).long()
        return functional.normalize(functional.to_tensor(image), MEAN, STD), classes

    return Samples(len(photos), load), {"batch_size": 4, "shuffle": True}


def yolo_mosaic(photos: Photos, _scratch: Path) -> Pipeline:
    """A mosaic of four, a warp and an HSV gain, all in OpenCV"""
    import cv2

    cv2.setNumThreads(0)
    side, gray = 640, 114

    def load(index: int) -> Any:
        canvas = np.full((2 * side, 2 * side, 3), gray, np.uint8)
        for place, (path, _) in enumerate([photos[index], *random.choices(photos, k=3)]):
            tile: Any = cv2.imread(path)
            height, width = (length * side // max(tile.shape) for length in tile.shape[:2])
            top, left = side - height * (place < 2), side - width * (place % 2)
            canvas[top : top + height, left : left + width] = cv2.resize(tile, (width, height))
        zoom = random.uniform(0.5, 1.5)
        shift = [[side * (random.uniform(0.1, 0.9) - zoom)] for _ in range(2)]
        matrix = np.hstack([zoom * np.eye(2), shift])
        image = cv2.warpAffine(canvas, matrix, (side, side), borderValue=(gray,) * 3)
        gains = np.arange(256).reshape(1, -1, 1) * np.random.uniform((1, 0.3, 0.6), (1, 1.7, 1.4))
        hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), gains.clip(0, 255).astype(np.uint8))
        return torch.from_numpy(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB).transpose(2, 0, 1).copy())

    return Samples(len(photos), load), {"batch_size": 8, "shuffle": True}


def super_resolution(photos: Photos, scratch: Path) -> Pipeline:
    """Matching patches of two PNGs, of 120 and 480 pixels"""
    for index, (path, _) in enumerate(photos):
        for scale in (1, 4):
            square = ImageOps.fit(Image.open(path).convert("RGB"), (120 * scale,) * 2)
            square.save(scratch / f"{index}x{scale}.png", compress_level=3)

    def load(index: int) -> Any:
        left, top = random.randint(0, 72), random.randint(0, 72)
        turn = random.choice(list(Image.Transpose))
        patches = []
        for scale in (1, 4):
            image = Image.open(scratch / f"{index}x{scale}.png").convert("RGB")
            patch = image.crop((scale * left, scale * top, scale * (left + 48), scale * (top + 48)))
            patches.append(functional.to_tensor(patch.transpose(turn)))
        return patches

    return Samples(len(photos), load), {"batch_size": 16, "shuffle": True}


def no_images(photos: Photos, _scratch: Path) -> Pipeline:
    """Rows of 2,048 tokens from a NumPy array"""
    tokens = np.random.default_rng(0).integers(0, 50_000, (len(photos), 2049), np.uint16)

    def load(index: int) -> Any:
        row = torch.from_numpy(tokens[index].astype(np.int64))
        return {"input_ids": row[:-1], "labels": row[1:]}

    return Samples(len(photos), load), SHUFFLED


PIPELINES = by_name(
    *(imagenet_example, torchvision_reference, timm_train, csv_pillow, hf_classification),
    *(dino_multicrop, detection_v2, clip_webdataset, opencv_albumentations, segmentation_pairs),
    *(yolo_mosaic, super_resolution, no_images),
)
# These cost so much more for each sample that their epochs have a quarter as many.
HEAVY = (dino_multicrop, detection_v2, segmentation_pairs, yolo_mosaic, super_resolution)
