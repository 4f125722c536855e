"""Trains a small convolutional network with PyTorch's DataLoader and with the drop-in.

The task needs no labelled set: photographs are cut into tiles, and the network must say which
photograph a tile is from. A third of the tiles are held out, and always go through PyTorch's
loader, so a difference in the training pixels would cost accuracy.
"""

import itertools
import statistics
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torchvision import datasets, transforms

from common.harness import make_parser, positive, scratch_folder
from common.photos import MEAN, STD, jpeg_files
from feedline.torch import DataLoader

GRID = 9
TILE = 40
SIDE = 24
BATCH_SIZE = 32


def cut_tiles(photos: list[Path], root: Path) -> None:
    for label, path in enumerate(photos):
        photo = Image.open(path).convert("RGB").resize((GRID * TILE, GRID * TILE))
        for row, column in itertools.product(range(GRID), repeat=2):
            folder = root / ("train" if (row + column) % 3 else "test") / f"photo{label}"
            folder.mkdir(parents=True, exist_ok=True)
            box = (column * TILE, row * TILE, (column + 1) * TILE, (row + 1) * TILE)
            photo.crop(box).save(folder / f"{row}-{column}.jpg", quality=90)


def tiles(folder: Path, *steps: Any) -> Any:
    ending = (transforms.ToTensor(), transforms.Normalize(MEAN, STD))
    return datasets.ImageFolder(folder, transforms.Compose([*steps, *ending]))


def network(classes: int) -> Any:
    nn, layers = torch.nn, []
    for before, after in itertools.pairwise((3, 16, 32, 64)):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(loader: Any, epochs: int) -> Any:
    model = network(len(loader.dataset.classes))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            schedule.step()
    return model.eval()


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="photographs")
    parser.add_argument("--classes", type=positive, default=12, help="how many of them to use")
    parser.add_argument("--seeds", type=positive, default=8)
    parser.add_argument("--epochs", type=positive, default=10)
    options = parser.parse_args()

    with scratch_folder() as root:
        cut_tiles(jpeg_files(options.folder)[: options.classes], root)
        crop = transforms.RandomResizedCrop(SIDE, scale=(0.3, 1))
        training = tiles(root / "train", crop, transforms.RandomHorizontalFlip())
        held_out = tiles(root / "test", transforms.Resize(SIDE))
        [(images, labels)] = torch.utils.data.DataLoader(held_out, len(held_out))
        if not DataLoader(training).is_native:
            raise SystemExit(DataLoader(training).explain())

        for name, kind in (("PyTorch", torch.utils.data.DataLoader), ("Feedline", DataLoader)):
            percents = []
            for seed in range(options.seeds):
                torch.manual_seed(seed)
                model = train(kind(training, BATCH_SIZE, True, drop_last=True), options.epochs)
                percents.append(100 * (model(images).argmax(1) == labels).float().mean().item())
            mean, spread = statistics.mean(percents), statistics.pstdev(percents)
            each = " ".join(f"{percent:.1f}" for percent in percents)
            print(f"{name:<10}{mean:.1f}% ± {spread:.1f} over the seeds: {each}", flush=True)
