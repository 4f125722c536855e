"""Batching images by aspect ratio."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from feedline import _core
from feedline._arguments import INT64, boolean, integer, listed, real, several
from feedline._ops.arguments import InterpolationLike, parse_interpolation
from feedline._ops.base import Op


class Buckets(Op):
    """Batches images by aspect ratio, so that each batch has one size and little is cropped away.

    Each image goes to the size whose ratio is nearest its own, and is resized to cover that size
    and cropped to it. Making a loader reads every image's header, unless the cache folder has its
    size already.

    Args:
        sizes: Each is (height, width).
        interpolation: "bilinear", "bicubic", "lanczos" or "nearest".
        antialias: Whether to widen the filter when shrinking.
        random_crop: Whether to keep a random part, instead of the centre.
    """

    def __init__(
        self,
        sizes: Iterable[Sequence[int]],
        interpolation: InterpolationLike = "bilinear",
        antialias: bool = True,
        random_crop: bool = False,
    ) -> None:
        self._build(
            _core.buckets,
            [
                several(integer, "each of sizes, as (height, width),", size, (2,))
                for size in listed("sizes", sizes, "a list of (height, width)")
            ],
            parse_interpolation(interpolation),
            boolean("antialias", antialias),
            boolean("random_crop", random_crop),
        )

    @classmethod
    def for_area(
        cls, area: int, step: int = 64, max_ratio: float = 4.0, **options: Any
    ) -> "Buckets":
        """The largest sizes of at most `area` pixels, from wide to tall.

        Args:
            area: Such as ``1024 * 1024``.
            step: Every side is a multiple of it.
            max_ratio: The most that the long side may be, over the short one.
            options: The constructor's other arguments.
        """
        sizes = _core.bucket_sizes(
            integer("area", area, INT64), integer("step", step), real("max_ratio", max_ratio)
        )
        return cls(sizes, **options)

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """Each bucket's (height, width)."""
        return [(height, width) for height, width in cast(list[list[int]], self._arguments[0])]
