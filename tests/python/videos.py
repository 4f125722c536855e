"""Videos for tests, which the ffmpeg program makes and decodes from the start."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import feedline as fl

X264 = "-c:v libx264 -pix_fmt yuv420p"
X265 = "-c:v libx265 -pix_fmt yuv420p -x265-params log-level=none:pools=none"


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"it needs the program {program}")
    command = [program, "-v", "error", *map(str, arguments)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
    ).stdout


def encode(path, options=X264, frames=48, size="96x64", rate=24):
    """A moving pattern, in which no two frames are alike."""
    pattern = f"testsrc2=size={size}:rate={rate},format=yuv444p,boxblur=2"
    run("ffmpeg", "-f", "lavfi", "-i", pattern, "-frames:v", frames, *options.split(), path)
    return path


def remux(source, path, before="", after=""):
    run("ffmpeg", *before.split(), "-i", source, "-c", "copy", *after.split(), path)
    return path


def raw_frames(path, pixel_format, *options):
    arguments = "-fps_mode", "passthrough", "-pix_fmt", pixel_format
    return run("ffmpeg", "-i", path, *arguments, *options, "-f", "rawvideo", "-")


def probed_times(path):
    """Those of the stream with the most pixels."""
    shown = "-show_entries", "frame=best_effort_timestamp_time,width"
    report = json.loads(run("ffprobe", "-select_streams", "V", *shown, "-of", "json", path))
    width = max(frame["width"] for frame in report["frames"])
    frames = [frame for frame in report["frames"] if frame["width"] == width]
    return [float(frame.get("best_effort_timestamp_time", "nan")) for frame in frames]


class Videos(fl.Source):
    """Each row is a video, or a dict with one."""

    def __init__(self, rows, kinds=None):
        self.kinds = kinds or {"video": "video"}
        self.rows = [row if isinstance(row, dict) else {"video": row} for row in rows]

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index]


def load(rows, *ops, kinds=None, **options):
    """One batch of all the rows, as copies."""
    options = {"batch_size": len(rows), "layout": "NHWC", "seed": 0, **options}
    with fl.Loader(Videos(rows, kinds), ops, **options) as loader:
        return {name: np.array(value) for name, value in loader.peek().to_numpy().items()}


def whole(path, frames):
    """A video's frames and times, as one pass from its start gives them. It must have that many."""
    batch = load([path], fl.Clip(frames + 1, start=0))
    assert batch["video_valid"][0].tolist() == [True] * frames + [False]
    return batch["video"][0, :-1], batch["video_time"][0, :-1]


def numbers_of(batch, times):
    """Which frames a batch says that it has."""
    return np.searchsorted(times, batch["video_time"])
