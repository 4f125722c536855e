"""Compares a pretrained ResNet's predictions through each of Feedline's paths with PyTorch's.

The model comes from the Hugging Face Hub, through timm, and so does its evaluation transform.
"""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, transforms

import feedline as fl
from common.harness import make_parser, scratch_folder
from common.photos import BATCH_SIZE
from feedline.torch import DataLoader, adopt


def scores(model: Any, batches: Iterable[Any]) -> Any:
    with torch.inference_mode():
        return torch.cat([model(images).softmax(1) for images, _ in batches])


def paths(folder: Path, config: dict[str, Any]) -> dict[str, Iterable[Any]]:
    """The first is PyTorch's own."""
    from timm import data

    timms = datasets.ImageFolder(folder, data.create_transform(**config))
    resize, crop = timms.transform.transforms[:2]
    normalize = transforms.Normalize(config["mean"], config["std"])
    known = transforms.Compose([resize, crop, transforms.ToTensor(), normalize])
    ops = [
        fl.Resize(resize.size, resize.interpolation),
        fl.CenterCrop(crop.size),
        fl.Normalize(config["mean"], config["std"]),
    ]
    native: Any = DataLoader(datasets.ImageFolder(folder, known), BATCH_SIZE)
    if not native.is_native:
        raise SystemExit(native.explain())
    by_transform = datasets.ImageFolder(
        folder, fl.Transform([fl.Decode(orient=False), *ops]), loader=str
    )
    made_by_timm = data.create_loader(
        datasets.ImageFolder(folder),
        batch_size=BATCH_SIZE,
        num_workers=2,
        device=torch.device("cpu"),
        **config,
    )
    return {
        "PyTorch's DataLoader": torch.utils.data.DataLoader(timms, BATCH_SIZE, num_workers=2),
        "The drop-in, deferred": DataLoader(timms, BATCH_SIZE, num_workers=2),
        "The drop-in, defer=False": DataLoader(timms, BATCH_SIZE, num_workers=2, defer=False),
        "The drop-in, no workers": DataLoader(timms, BATCH_SIZE),
        "The drop-in, native": native,
        "timm's loader, adopted": adopt(made_by_timm),
        "fl.Transform": torch.utils.data.DataLoader(by_transform, BATCH_SIZE),
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="photographs, in class folders")
    parser.add_argument("--model", default="resnet18.a1_in1k", help="timm's name for it")
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    warnings.simplefilter("ignore", fl.FeedlineWarning)
    import timm

    model = timm.create_model(options.model, pretrained=True).eval()
    with scratch_folder():
        print(f"{'Path':<28}{'Same top class':<18}Largest difference in a probability")
        expected = None
        for name, batches in paths(
            options.folder, timm.data.resolve_model_data_config(model)
        ).items():
            found = scores(model, batches)
            expected = found if expected is None else expected
            same = f"{(found.argmax(1) == expected.argmax(1)).sum()} of {len(found)}"
            print(f"{name:<28}{same:<18}{(found - expected).abs().max():.2g}", flush=True)
