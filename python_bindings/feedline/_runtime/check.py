"""Decoding a whole data set once, to find its bad samples and see what it holds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import DataError
from feedline._ops.decode import Decode
from feedline._sampling.ranks import announce_process_group
from feedline._sources.base import Source, native_source


@dataclass(frozen=True)
class CheckReport:
    """What a source holds. The counts from `bytes` on are of its good samples alone."""

    samples: int
    errors: list[DataError]
    """One for each bad sample, in order, with its `name`, `index` and `cause`."""
    bytes: int
    """Of the fields, as the source gives them."""
    formats: dict[str, int]
    """Images, videos and sounds by format, the commonest first; "pixels" for decoded images."""
    sizes: dict[tuple[int, int], int]
    """Images and videos by upright (height, width), the commonest first."""
    oriented: int
    """Those whose files ask to be turned or mirrored."""
    classes: dict[str | int, int]
    """Samples, or boxes, by class name, or by label where that has no name."""
    mask_pixels: dict[int, int]
    """The masks' pixels by class number."""
    seconds: float = 0.0
    """The length of all videos and sounds."""
    sample_rates: dict[tuple[int, int], int] = field(default_factory=dict)
    """Sounds by (samples per second, channels), the commonest first."""


def check(
    source: Source,
    *,
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
    decode: Decode | None = None,
) -> CheckReport:
    """Reads and wholly decodes every sample, as a loader with no ops would. Ctrl-C stops it.

    Args:
        source: The data set.
        threads: By default, all that this process may use.
        progress: Called on this thread, several times a second and at the end, with the number of
            samples done.
        decode: The one that a loader's ops begin with, for data that needs one.
    """
    native = native_source("source", source)
    if progress is not None and not callable(progress):
        arguments.refuse("progress", "a function or None", progress)
    if decode is not None and not isinstance(decode, Decode):
        arguments.refuse("decode", "a Decode or None", decode)
    threads = arguments.optional(arguments.integer, "threads", threads)
    announce_process_group()
    work = _core.start_check(native, threads, (decode or Decode())._native)
    try:
        ended = False
        while not ended:
            ended = work.wait_briefly()
            if progress is not None:
                progress(work.samples_done())
    finally:
        work.cancel()
        while not work.wait_briefly():
            pass
    samples, errors, size, formats, sizes, oriented, labels, mask_pixels, seconds, rates = (
        work.report()
    )
    return CheckReport(
        samples=samples,
        errors=[DataError(*error) for error in errors],
        bytes=size,
        formats=dict(Counter(formats).most_common()),
        sizes=dict(Counter(sizes).most_common()),
        oriented=oriented,
        classes=_by_name(labels, native.classes()),
        mask_pixels=mask_pixels,
        seconds=seconds,
        sample_rates=dict(Counter(rates).most_common()),
    )


def _by_name(labels: dict[int, int], names: list[str]) -> dict[str | int, int]:
    """A named class with no sample is listed too: that is worth seeing."""
    counts: dict[str | int, int] = dict.fromkeys(names if labels else [], 0)
    for label, count in labels.items():
        key = names[label] if 0 <= label < len(names) else label
        counts[key] = counts.get(key, 0) + count
    return counts
