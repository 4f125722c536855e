"""One recipe in each loader. Each function yields the number of clips in batch after batch."""

import itertools
import random
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import torch
from torchvision.transforms import v2

import feedline as fl

FRAMES, STEP, SIDE, BATCH_SIZE = 16, 4, 224, 4
MEAN, STD = (0.45, 0.45, 0.45), (0.225, 0.225, 0.225)
Counts = Generator[int, None, None]


def feedline(folder: Path, threads: int, start: str = "random", seek_index: bool = True) -> Counts:
    ops = [
        fl.Clip(FRAMES, STEP, start=start),
        fl.RandomResizedCrop(SIDE),
        fl.RandomHorizontalFlip(),
        fl.Normalize(MEAN, STD),
    ]
    source = fl.VideoFolder(folder)
    with fl.Loader(
        source, ops, batch_size=BATCH_SIZE, shuffle=True, threads=threads, seek_index=seek_index
    ) as loader:
        while True:
            yield from (len(batch.indices) for batch in loader)


def draw_frames(count: int) -> list[int]:
    start = random.randrange(count - (FRAMES - 1) * STEP)
    return list(range(start, start + FRAMES * STEP, STEP))


def torchcodec_clip(path: Path) -> Any:
    from torchcodec.decoders import VideoDecoder

    # The approximate mode trusts the header, and spares a scan of the file.
    decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=1)
    return decoder.get_frames_at(draw_frames(len(decoder))).data


def decord_clip(path: Path) -> Any:
    import decord

    reader = decord.VideoReader(str(path), num_threads=1)
    with decord.bridge.use_torch():
        return reader.get_batch(draw_frames(len(reader))).permute(0, 3, 1, 2)


class Clips(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, read: Callable[[Path], Any], planar_first: bool) -> None:
        self.read, self.planar_first = read, planar_first
        self.crop = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
        self.convert = v2.Compose(
            [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD, inplace=True)]
        )

    def __getitem__(self, path: Any) -> Any:
        clip = self.crop(self.read(path))
        return self.convert(clip.contiguous() if self.planar_first else clip)


def data_loader(
    folder: Path, read: Callable[[Path], Any], workers: int, planar_first: bool
) -> Counts:
    """One endless epoch, which spares it the cost of their boundaries."""
    paths = sorted(folder.glob("*.mp4"))
    loader = torch.utils.data.DataLoader(
        Clips(read, planar_first),
        BATCH_SIZE,
        sampler=itertools.cycle(random.sample(paths, len(paths))),
        num_workers=workers,
    )
    yield from map(len, loader)
