"""What one sample may cost."""

from dataclasses import dataclass

from feedline import _arguments as arguments
from feedline import _core


@dataclass(frozen=True)
class Limits:
    """Each is checked before the memory is allocated. They hold for the whole process."""

    max_pixels: int
    """Of an image, at any stage. At first 250 million."""
    max_sample_bytes: int
    """Of each of a sample's fields. At first 1 GiB."""
    max_jpeg_scans: int
    """At first 500."""
    max_json_depth: int
    """At first 100."""
    memory_budget: int
    """The bytes that huge images share, however many threads there are. At first 2 GiB."""


def limits() -> Limits:
    """The limits now in force."""
    return Limits(*_core.limits())


def set_limits(
    *,
    max_pixels: int | None = None,
    max_sample_bytes: int | None = None,
    max_jpeg_scans: int | None = None,
    max_json_depth: int | None = None,
    memory_budget: int | None = None,
) -> Limits:
    """Changes the limits that are given, for samples read from now on, and returns the old ones."""
    old = limits()

    def choose(name: str, value: int | None, within: range) -> int:
        return arguments.integer(name, getattr(old, name) if value is None else value, within)

    _core.set_limits(
        choose("max_pixels", max_pixels, arguments.INT64),
        choose("max_sample_bytes", max_sample_bytes, arguments.INT64),
        choose("max_jpeg_scans", max_jpeg_scans, arguments.INT32),
        choose("max_json_depth", max_json_depth, arguments.INT32),
        choose("memory_budget", memory_budget, arguments.INT64),
    )
    return old
