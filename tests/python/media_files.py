"""Small videos and sounds whose content tells which they are."""

import functools
import io
import shutil
import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from contents import columns

FPS = 10
RATE = 8000


def encode_video(frames, *options, suffix=".mp4"):
    """Losslessly, from grey levels of shape (frames, height, width)."""
    if not shutil.which("ffmpeg"):
        pytest.skip("it needs the ffmpeg program")
    given = f"-f rawvideo -pix_fmt gray -s {frames.shape[2]}x{frames.shape[1]} -r {FPS} -i -"
    coding = "-c:v libx264 -preset ultrafast -qp 0 -g 10 -pix_fmt yuvj420p"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"video{suffix}")
        command = ["ffmpeg", "-v", "error", *given.split(), *options, *coding.split(), path]
        subprocess.run(command, input=frames.astype(np.uint8).tobytes(), check=True)
        return path.read_bytes()


@functools.cache
def video(number, suffix=".mp4", with_sound=False):
    """Two seconds, in which frame n has the level 20 * number + n."""
    levels = 20 * number + np.arange(2 * FPS)
    sound = f"-f lavfi -i sine=sample_rate={RATE}:duration=2".split() if with_sound else []
    return encode_video(
        np.broadcast_to(levels[:, None, None], (2 * FPS, 16, 32)), *sound, suffix=suffix
    )


@functools.cache
def large_video():
    """Over 16 MiB of noise. The top left corner of frame n has the level n % 256."""
    frames = np.random.default_rng(0).integers(0, 256, (600, 160, 160), np.uint8)
    frames[:, :16, :16] = np.arange(600)[:, None, None] % 256
    content = encode_video(frames)
    assert len(content) > 16 << 20
    return content


def sound(number, seconds=1):
    """A WAV file in which each 16-bit sample is 1000 * number, plus its tenth of a second."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        tenths = np.arange(seconds * RATE) * 10 // RATE
        writer.writeframes((1000 * number + tenths).astype("<i2").tobytes())
    return file.getvalue()


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def first_levels(source, *ops, start=0, **options):
    """Of each sample's first frame."""
    data = columns(source, [fl.Clip(1, start=start), *ops], **options)
    return data["video"][:, 0, 0, 0, 0].tolist()


def first_samples(source, **options):
    """Of each sound, as its file has it."""
    data = columns(source, **{"batch_size": len(source), **options})
    return (data["audio"][:, 0] * 32768).tolist()
