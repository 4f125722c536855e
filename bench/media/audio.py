"""Measures Whisper's features of FLAC files, beside soundfile and Transformers in a DataLoader."""

import functools
import time
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
from transformers import WhisperFeatureExtractor

import feedline as fl
from common.harness import (
    Row,
    add_quick,
    keep_to_cores,
    make_parser,
    positive,
    print_rows,
    scratch_folder,
)
from common.rounds import alternate, ratios, summary

RATE = 16000
SECONDS = 12
BATCH_SIZE = 32
OPS = [fl.Resample(RATE), fl.AudioCrop(seconds=30, start=0), fl.LogMel.whisper()]


class Features(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.extractor = WhisperFeatureExtractor()

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        samples, rate = soundfile.read(self.files[index], dtype="float32")
        return self.extractor(samples, sampling_rate=rate)["input_features"][0]


def write_files(speech: Path, root: Path, count: int) -> list[Path]:
    """Each is another stretch of the recordings, as libFLAC encodes it by default."""
    with fl.Loader(fl.AudioFolder(speech), [fl.Resample(RATE), fl.Mono()], batch_size=1) as loader:
        joined = np.concatenate([batch.to_numpy()["audio"][0] for batch in loader])
    root.mkdir()
    files = [root / f"{number}.flac" for number in range(count)]
    for file, start in zip(
        files, np.linspace(0, len(joined), count, False, dtype=int), strict=True
    ):
        samples = joined.take(np.arange(start, start + SECONDS * RATE), mode="wrap")
        soundfile.write(file, samples.clip(-1, 1), RATE, "PCM_16")
    return files


def files_a_second(loader: Iterable[Any], files: Sized, epochs: int) -> float:
    """It times no batch that was made ahead while the loader stood idle."""
    for _ in loader:
        pass
    start = time.perf_counter()
    for _ in range(epochs):
        for _ in loader:
            pass
    return epochs * len(files) / (time.perf_counter() - start)


def ours(files: list[Path], cores: int) -> float:
    source = fl.AudioFolder(files[0].parent)
    with fl.Loader(source, OPS, batch_size=BATCH_SIZE, shuffle=True, threads=cores) as loader:
        return files_a_second(loader, files, epochs=4)


def theirs(files: list[Path], cores: int) -> float:
    loader = torch.utils.data.DataLoader(
        Features(files), BATCH_SIZE, shuffle=True, num_workers=cores, persistent_workers=True
    )
    return files_a_second(loader, files, epochs=1)


def measure(files: list[Path], cores: int, rounds: int) -> Iterator[Row]:
    contenders = {"Feedline": ours, "soundfile and Transformers": theirs}
    speeds = alternate(
        {name: functools.partial(run, files, cores) for name, run in contenders.items()}, rounds
    )
    for name, found in speeds.items():
        yield f"{name}, in files a second", summary(found, 0), ""
    yield "Feedline over them", summary(ratios(*speeds.values())), "3 or more"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("speech", type=Path, help="a folder of recordings, in any format")
    parser.add_argument("--cores", type=positive, default=2)
    parser.add_argument("--rounds", type=positive, default=5)
    add_quick(parser)
    options = parser.parse_args()
    keep_to_cores(options.cores)
    with scratch_folder() as scratch:
        files = write_files(options.speech, scratch / "flac", 2 if options.quick else 512)
        print_rows(measure(files, options.cores, 1 if options.quick else options.rounds), width=48)
