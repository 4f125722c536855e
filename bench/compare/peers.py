"""Each loader on the same recipe, as an endless stream of float32 NCHW batches.

A peer has several candidate settings, of which main.py keeps the fastest. None pays for the end
of an epoch, which on a small folder would dominate.
"""

import io
import itertools
import math
import os
import random
import tarfile
import tempfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common.formats import FORMATS, JPEG_FORMATS
from common.page_cache import evict
from common.photos import MEAN, SHORT_SIDE, SIDE, STD, image_files

# With "downscale", the peers run the training recipe as it is.
RECIPES = ("train", "val", "downscale")
Batches = Generator[Any, None, None]


@dataclass(frozen=True)
class Job:
    folder: str
    batch_size: int
    threads: int
    recipe: str
    is_cold: bool


def feedline(job: Job, seek_index: bool) -> Batches:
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
    with loader:
        while True:
            for batch in loader:
                yield batch.to_numpy()["image"]


def _endless_order(count: int) -> Iterator[int]:
    while True:
        yield from random.sample(range(count), count)


def _data_loader(job: Job, extra_workers: int, **dataset_options: Any) -> Batches:
    import torch
    import torchvision

    torch.set_num_threads(1)
    dataset = torchvision.datasets.ImageFolder(job.folder, **dataset_options)
    loader = torch.utils.data.DataLoader(
        dataset,
        job.batch_size,
        sampler=_endless_order(len(dataset)),
        num_workers=job.threads + extra_workers,
        prefetch_factor=4,
    )
    for images, _labels in loader:
        yield images


def _geometry(job: Job, transforms: Any) -> list[Any]:
    if job.recipe == "val":
        return [transforms.Resize(SHORT_SIDE, antialias=True), transforms.CenterCrop(SIDE)]
    return [transforms.RandomResizedCrop(SIDE, antialias=True), transforms.RandomHorizontalFlip()]


def pillow(job: Job, extra_workers: int) -> Batches:
    from torchvision import transforms

    steps = [
        *_geometry(job, transforms),
        transforms.ToTensor(),
        transforms.Normalize(MEAN, STD, inplace=True),
    ]
    return _data_loader(job, extra_workers, transform=transforms.Compose(steps))


def torchvision_v2(job: Job, extra_workers: int, planar_first: bool) -> Batches:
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


def dali(job: Job, extra_threads: int, dynamic: bool, depth: int, mmap: bool = True) -> Batches:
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
            files=list(map(str, image_files(job.folder))),
            shuffle_after_epoch=True,
            dont_use_mmap=not mmap,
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


def turboloader(job: Job, extra_workers: int) -> Batches:
    import turboloader

    # It reads only tar files. The images go in several times, for epochs of some length.
    files = image_files(job.folder)
    with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
        with tarfile.open(archive.name, "w") as tar:
            for index in range(max(2000, len(files))):
                path = files[index % len(files)]
                content = path.read_bytes()
                member = tarfile.TarInfo(f"{index:08}{path.suffix.lower().replace('jpeg', 'jpg')}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        os.fsync(archive.fileno())  # Or writing it back would compete with the measurement.
        if job.is_cold:
            evict([Path(archive.name)])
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


def _random_crop(width: int, height: int) -> tuple[int, int, int, int]:
    """RandomResizedCrop's width, height, left and top, drawn without the cost of tensors."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        aspect = (4 / 3) ** random.uniform(-1, 1)
        across, down = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < across <= width and 0 < down <= height:
            return across, down, random.randint(0, width - across), random.randint(0, height - down)
    across, down = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return across, down, (width - across) // 2, (height - down) // 2


def _decode_with_ffmpeg(job: Job) -> Callable[[str], Any]:
    """SPDL's own way: FFmpeg's filters crop and scale the planes before they become RGB."""
    import spdl.io

    def decode(path: str) -> Any:
        demuxer = spdl.io.Demuxer(path)
        if job.recipe == "val":
            scale = f"scale={SHORT_SIDE}:{SHORT_SIDE}:force_original_aspect_ratio=increase"
            filters = [f"{scale}:flags=bilinear", "format=rgb24", f"crop={SIDE}:{SIDE}"]
        else:
            codec = demuxer.image_codec
            crop = ":".join(map(str, _random_crop(codec.width, codec.height)))
            filters = [f"crop={crop}", f"scale={SIDE}:{SIDE}:flags=bilinear", "format=rgb24"]
            if random.random() < 0.5:
                filters.append("hflip")
        frames = spdl.io.decode_packets(demuxer.demux_image(), filter_desc=",".join(filters))
        return spdl.io.to_torch(spdl.io.convert_frames(frames)).permute(2, 0, 1)

    return decode


def _decode_with_torchvision(job: Job) -> Callable[[str], Any]:
    import torch
    from torchvision.io import decode_image
    from torchvision.transforms import v2

    resize, *rest = _geometry(job, v2)
    transform = v2.Compose([resize, torch.Tensor.contiguous, *rest])
    return lambda path: transform(decode_image(path, mode="RGB"))


def spdl(job: Job, extra_threads: int, decoder: str) -> Batches:
    import torch
    from spdl.pipeline import PipelineBuilder

    torch.set_num_threads(1)
    decode = (_decode_with_ffmpeg if decoder == "ffmpeg" else _decode_with_torchvision)(job)
    scale = 1 / (255 * torch.tensor(STD)).view(3, 1, 1)
    offset = -255 * torch.tensor(MEAN).view(3, 1, 1) * scale

    # A task is a whole batch, which spares the event loop. Each image is normalised while cached.
    def load_batch(paths: list[str]) -> Any:
        batch = torch.empty(len(paths), 3, SIDE, SIDE)
        for path, image in zip(paths, batch, strict=True):
            image.copy_(decode(path).contiguous()).mul_(scale).add_(offset)
        return batch

    files = list(map(str, image_files(job.folder)))
    order = (files[index] for index in _endless_order(len(files)))
    threads = job.threads + extra_threads
    pipeline = (
        PipelineBuilder()
        .add_source(list(itertools.islice(order, job.batch_size)) for _ in itertools.count())
        .pipe(load_batch, concurrency=threads)
        .add_sink(4)
        .build(num_threads=threads)
    )
    with pipeline.auto_stop():
        yield from pipeline.get_iterator()


def _grid(**choices: tuple[Any, ...]) -> list[dict[str, Any]]:
    return [
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    ]


@dataclass(frozen=True)
class Peer:
    batches: Callable[..., Batches]
    package: str
    settings: list[dict[str, Any]]
    recipes: tuple[str, ...] = RECIPES
    formats: tuple[str, ...] = FORMATS
    # Tried as well with a cold page cache, where more readers hide the waits.
    cold_settings: list[dict[str, Any]] = field(default_factory=list)

    def candidates(self, is_cold: bool) -> list[dict[str, Any]]:
        return self.settings + self.cold_settings if is_cold else self.settings


CROPPING = ("train", "downscale")
DECODERS = ("ffmpeg", "torchvision")
PEERS = {
    "feedline": Peer(feedline, "feedline", _grid(seek_index=(True, False))),
    "dali": Peer(
        dali,
        "nvidia.dali",
        _grid(extra_threads=(0, 1), dynamic=(False, True), depth=(2, 4)),
        CROPPING,
        cold_settings=_grid(
            extra_threads=(4,), dynamic=(False, True), depth=(4,), mmap=(True, False)
        ),
    ),
    "turboloader": Peer(
        turboloader,
        "turboloader",
        _grid(extra_workers=(0, 1)),
        CROPPING,
        JPEG_FORMATS,  # It serves black images for the others.
        cold_settings=_grid(extra_workers=(4,)),
    ),
    "spdl": Peer(
        spdl,
        "spdl",
        _grid(extra_threads=(0, 1), decoder=DECODERS),
        cold_settings=_grid(extra_threads=(4,), decoder=DECODERS),
    ),
    "v2": Peer(
        torchvision_v2,
        "torchvision",
        _grid(extra_workers=(0, 1), planar_first=(False, True)),
        cold_settings=_grid(extra_workers=(4,), planar_first=(False, True)),
    ),
    "pillow": Peer(
        pillow, "PIL", _grid(extra_workers=(0, 1)), cold_settings=_grid(extra_workers=(4,))
    ),
}
