"""Pictures of waveforms and spectrograms. Padding is left dark."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HEIGHT, WIDTH = 128, 384
_PADDING, _GROUND, _WAVE = (0, 0, 0), (48, 52, 60), (110, 200, 255)
_HEAT = np.array([(20, 10, 60), (120, 30, 120), (230, 90, 60), (255, 250, 180)])


def draw_waveform(samples: NDArray[Any], count: int) -> NDArray[np.uint8]:
    """Each channel has a lane from -1 to 1. A column spans its least and its greatest sample."""
    lanes = []
    for channel in np.atleast_2d(samples)[: HEIGHT // 8]:
        starts = _starts(len(channel), WIDTH)
        height = HEIGHT // min(len(np.atleast_2d(samples)), HEIGHT // 8)
        top, bottom = (
            np.rint(
                (1 - extreme.reduceat(np.nan_to_num(channel), starts).clip(-1, 1))
                / 2
                * (height - 1)
            )
            for extreme in (np.maximum, np.minimum)
        )
        rows = np.arange(height)[:, None, None]
        lanes.append(np.where((rows >= top[:, None]) & (rows <= bottom[:, None]), _WAVE, _GROUND))
    return _with_padding(np.concatenate(lanes), samples.shape[-1], count)


def draw_spectrogram(features: NDArray[Any], count: int) -> NDArray[np.uint8]:
    """The lowest band is at the bottom. The colours span this sound's own range."""
    bands, frames = features.shape
    values = np.nan_to_num(features)[_starts(bands, HEIGHT)[::-1]][:, _starts(frames, WIDTH)]
    stops = np.linspace(values.min(), values.max(), len(_HEAT))
    pixels = np.stack([np.interp(values, stops, levels) for levels in _HEAT.T], -1)
    return _with_padding(pixels, frames, count)


def _starts(length: int, parts: int) -> NDArray[np.int64]:
    return np.arange(parts) * length // parts


def _with_padding(pixels: NDArray[Any], length: int, count: int) -> NDArray[np.uint8]:
    pixels[:, _starts(length, WIDTH) >= count] = _PADDING
    return pixels.astype(np.uint8)
