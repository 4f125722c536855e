"""Each loader on the same recipe, as an endless stream of float32 NCHW batches.

Run by main.py, one process for each measurement:

    python -m bench compare.peers NAME FOLDER --setting N

A peer has several candidate settings, of which main.py keeps the fastest. None pays for the end
of an epoch, which on a small folder would dominate.
"""

import argparse
import io
import itertools
import json
import os
import random
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from common.photos import BATCH_SIZE, MEAN, SHORT_SIDE, SIDE, STD, jpeg_files

# With "downscale", the peers run the training recipe as it is.
RECIPES = ("train", "val", "downscale")
WARM_UP_SECONDS = 1.0


@dataclass(frozen=True)
class Job:
    folder: str
    batch_size: int
    threads: int
    recipe: str


def feedline(job: Job, seek_index: bool) -> Iterator[Any]:
    import feedline as fl

    train = [fl.RandomResizedCrop(SIDE), fl.RandomHorizontalFlip()]
    ops = {
        "train": train,
        "downscale": [fl.Decode(downscale=True), *train],
        "val": [fl.Resize(SHORT_SIDE), fl.CenterCrop(SIDE)],
    }[job.recipe]
    loader = fl.Loader(
        fl.ImageFolder(job.folder),
        [*ops, fl.Normalize(MEAN, STD)],
        batch_size=job.batch_size,
        seed=0,
        shuffle=True,
        threads=job.threads,
        seek_index=seek_index,
    )
    while True:
        for batch in loader:
            yield batch.to_numpy()["image"]


def _data_loader(job: Job, extra_workers: int, **dataset_options: Any) -> Iterator[Any]:
    import torch
    import torchvision

    torch.set_num_threads(1)
    dataset = torchvision.datasets.ImageFolder(job.folder, **dataset_options)
    order = (i for _ in itertools.count() for i in random.sample(range(len(dataset)), len(dataset)))
    loader = torch.utils.data.DataLoader(
        dataset,
        job.batch_size,
        sampler=order,
        num_workers=job.threads + extra_workers,
        prefetch_factor=4,
    )
    for images, _labels in loader:
        yield images


def _geometry(job: Job, transforms: Any) -> list[Any]:
    if job.recipe == "val":
        return [transforms.Resize(SHORT_SIDE, antialias=True), transforms.CenterCrop(SIDE)]
    return [transforms.RandomResizedCrop(SIDE, antialias=True), transforms.RandomHorizontalFlip()]


def pillow(job: Job, extra_workers: int) -> Iterator[Any]:
    from torchvision import transforms

    steps = [
        *_geometry(job, transforms),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD, inplace=True),
    ]
    return _data_loader(job, extra_workers, transform=transforms.Compose(steps))


def torchvision_v2(job: Job, extra_workers: int, planar_first: bool) -> Iterator[Any]:
    import torch
    from torchvision.io import decode_image
    from torchvision.transforms import v2

    # Resizing is fastest on the decoder's interleaved uint8, and the rest may be faster on planes.
    resize, *rest = _geometry(job, v2)
    steps = [
        resize,
        *([torch.Tensor.contiguous] if planar_first else []),
        *rest,
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(MEAN, STD, inplace=True),
    ]
    return _data_loader(
        job,
        extra_workers,
        transform=v2.Compose(steps),
        loader=lambda path: decode_image(path, mode="RGB"),
    )


def dali(job: Job, extra_threads: int, dynamic: bool, depth: int) -> Iterator[Any]:
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(
        job.batch_size,
        job.threads + extra_threads,
        device_id=None,
        prefetch_queue_depth=depth,
        exec_dynamic=dynamic,
    )
    with pipeline:
        files, labels = fn.readers.file(
            files=list(map(str, jpeg_files(job.folder))), shuffle_after_epoch=True
        )
        images = fn.decoders.image_random_crop(
            files,
            device="cpu",
            output_type=types.RGB,
            random_area=[0.08, 1.0],
            random_aspect_ratio=[3 / 4, 4 / 3],
        )
        images = fn.resize(
            images, size=[SIDE, SIDE], interp_type=types.INTERP_LINEAR, antialias=True
        )
        images = fn.crop_mirror_normalize(
            images,
            dtype=types.FLOAT,
            output_layout="CHW",
            mean=[255 * x for x in MEAN],
            std=[255 * x for x in STD],
            mirror=fn.random.coin_flip(),
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    while True:
        # A list of samples: gathering it into one array would cost DALI a copy.
        yield pipeline.run()[0]


def turboloader(job: Job, extra_workers: int) -> Iterator[Any]:
    import turboloader

    # It reads only tar files. The images go in several times, for epochs of some length.
    files = jpeg_files(job.folder)
    with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
        with tarfile.open(archive.name, "w") as tar:
            for index in range(max(2000, len(files))):
                content = files[index % len(files)].read_bytes()
                member = tarfile.TarInfo(f"{index:08}.jpg")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        os.fsync(archive.fileno())  # Or writing it back would compete with the measurement.
        loader = turboloader.DataLoader(
            archive.name,
            batch_size=job.batch_size,
            num_workers=job.threads + extra_workers,
            image_size=SIDE,
            output_format="pytorch",
            transform=turboloader.ImageNetNormalize(),
            shuffle=True,
            train_aug=True,
            antialias=True,
        )
        for epoch in itertools.count():
            loader.set_epoch(epoch)
            for images, _meta in loader:
                yield images


def _grid(**choices: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    ]


@dataclass(frozen=True)
class Peer:
    batches: Callable[..., Iterator[Any]]
    package: str
    settings: list[dict[str, Any]]
    recipes: tuple[str, ...] = RECIPES


CROPPING = ("train", "downscale")
PEERS = {
    "feedline": Peer(feedline, "feedline", _grid(seek_index=(True, False))),
    "dali": Peer(
        dali,
        "nvidia.dali",
        _grid(extra_threads=(0, 1), dynamic=(False, True), depth=(2, 4)),
        CROPPING,
    ),
    "turboloader": Peer(turboloader, "turboloader", _grid(extra_workers=(0, 1)), CROPPING),
    "v2": Peer(
        torchvision_v2, "torchvision", _grid(extra_workers=(0, 1), planar_first=(False, True))
    ),
    "pillow": Peer(pillow, "PIL", _grid(extra_workers=(0, 1))),
}


def images_per_second(batches: Iterator[Any], seconds: float) -> float:
    """In the steady state. The warm-up also empties whatever was prefetched during start-up."""
    first = next(batches)
    shape = first[0].shape
    if tuple(shape() if callable(shape) else shape) != (3, SIDE, SIDE):
        raise ValueError(f"this loader does not follow the recipe: its images have shape {shape}")
    del first
    rate = 0.0
    for period in (max(WARM_UP_SECONDS, seconds / 4), seconds):
        start, images = time.perf_counter(), 0
        while time.perf_counter() - start < period:
            images += len(next(batches))
        rate = images / (time.perf_counter() - start)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PEERS)
    parser.add_argument("folder")
    parser.add_argument("--recipe", choices=RECIPES, default="train")
    parser.add_argument("--setting", type=int, default=0)
    parser.add_argument("--batch-size", type=int, default=BATCH_SIZE)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()

    peer = PEERS[options.name]
    job = Job(options.folder, options.batch_size, options.threads, options.recipe)
    rate = images_per_second(peer.batches(job, **peer.settings[options.setting]), options.seconds)
    version = __import__(peer.package, fromlist=["__version__"]).__version__
    print(json.dumps({"images_per_second": rate, "version": version}))
