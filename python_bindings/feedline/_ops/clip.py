"""Choosing a video's frames."""

from feedline import _core
from feedline._arguments import INT64, boolean, integer, real, text
from feedline._ops.base import Op


class Clip(Op):
    """Chooses a video's frames, which the image ops then change with one draw for them all.

    The batch also has ``video_time``, each frame's time in seconds, and ``video_valid``. That is
    false where the video was too short, and its last frame is repeated.

    Args:
        frames: How many frames a clip has.
        step: From each frame to the next; 1 by default. Or give one of the next three.
        fps: Take the frames that are on show at this rate.
        spread: Cut the video into `frames` equal parts, and take a frame from each: a random one,
            or with ``start="center"`` the middle one.
        times: The field that has each frame's time, in seconds. The nearest frames are taken.
        start: "random", which is the default; "center"; a frame's number; or "key_frame", a random
            one of the frames from which decoding can start. That is the fastest, and varies less.
        clips: Take that many clips, evenly spaced over the video, on an axis of their own.
        channels_first: Give (channels, frames, height, width), as a view of the same memory.
        audio: Also give the field ``audio``: the sound from the first frame on, for as long as the
            clip lasts. The ops on sounds run on it. A video without sound gives padding.
    """

    def __init__(
        self,
        frames: int,
        step: int | None = None,
        fps: float | None = None,
        spread: bool = False,
        times: str | None = None,
        start: str | int | None = None,
        clips: int | None = None,
        channels_first: bool = False,
        audio: bool = False,
    ) -> None:
        self._build(
            _core.clip,
            integer("frames", frames),
            None if step is None else integer("step", step),
            None if fps is None else real("fps", fps),
            boolean("spread", spread),
            None if times is None else text("times", times),
            start if start is None or isinstance(start, str) else integer("start", start, INT64),
            None if clips is None else integer("clips", clips),
            boolean("channels_first", channels_first),
            boolean("audio", audio),
        )
