"""Generated sounds, and loaders of them."""

import shutil
import subprocess

import numpy as np
import pytest

import feedline as fl
from rows_source import Rows, load


def noise(length, channels=1, seed=0):
    """Float32 of shape (channels, length): tones that swell and fade over a bed of noise."""
    random = np.random.default_rng(seed)
    time = np.arange(length)
    pitch, swell = random.uniform(0.02, 0.2, (2, channels, 1))
    tones = np.sin(pitch * time) * np.sin(swell * time / 200) * 0.4
    return (tones + random.normal(0, 0.03, (channels, length))).astype(np.float32)


def write_sound(path, samples, rate=16000, subtype=None, **options):
    soundfile = pytest.importorskip("soundfile")
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples.T, rate, subtype, **options)
    return path


def read_sound(path):
    """By the outside reader, with the shape that a loader gives."""
    return pytest.importorskip("soundfile").read(path, dtype="float32")[0].T


def ffmpeg(*arguments):
    """Runs the program, and gives its output."""
    if not shutil.which("ffmpeg"):
        pytest.skip("it needs the ffmpeg program")
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def sounds(*values, rate=None, **fields):
    """A source of files or waveforms. Each of `fields` has a number for each."""
    if rate is not None:
        fields["audio_rate"] = [rate] * len(values)
    rows = [
        {"audio": value, **{name: numbers[at] for name, numbers in fields.items()}}
        for at, value in enumerate(values)
    ]
    return Rows(*rows, audio="audio")


def sample_of(value, *ops, rate=None):
    return load(sounds(value, rate=rate), ops)[0]


def audio_of(value, *ops, rate=None):
    return sample_of(value, *ops, rate=rate)["audio"]


def batches_of(source, ops=(), **options):
    with fl.Loader(source, ops, **{"batch_size": len(source), "seed": 0, **options}) as loader:
        return [batch.to_numpy() for batch in loader]
