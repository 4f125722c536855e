"""Images with annotations in COCO's format."""

import functools
import os
from typing import Literal

from feedline import _arguments as arguments
from feedline import _core
from feedline._builtin_source import BuiltinSource
from feedline._locations import PathLike, absolute, location


class Coco(BuiltinSource):
    """Images with annotations in COCO's JSON format, in the order of their ids.

    Its fields are ``image``, ``boxes`` (left, top, right, bottom, in pixels), ``labels`` and
    ``crowd`` (one for each box), ``image_id``, ``original_size`` (height, width) and ``transform``,
    the 3x3 map from the original image's (x, y, 1) to the delivered one's.

    Args:
        images: The folder that the images' ``file_name`` is relative to.
        annotations: The JSON file. It is read once, now.
        masks: ``"instance"`` adds ``masks``, uint8 with a plane for each box. ``"semantic"`` adds
            ``mask``, int64 with each pixel's label, and 0 for the background.
        dense_labels: Labels are positions in the sorted categories, and not their ids. They count
            from 0, or from 1 with semantic masks.

    Attributes:
        categories: The name of each category id.
        category_ids: For each dense label, its category's id; None for the background.
    """

    def __init__(
        self,
        images: PathLike,
        annotations: PathLike,
        masks: Literal["instance", "semantic"] | None = None,
        *,
        dense_labels: bool = False,
    ) -> None:
        self.images = location("images", images)
        self.annotations = location("annotations", annotations)
        self._native, categories = _core.coco(
            os.fsencode(self.images),
            os.fsencode(self.annotations),
            "none" if masks is None else arguments.text("masks", masks),
            arguments.boolean("dense_labels", dense_labels),
        )
        self.categories = dict(categories)
        background = [None] if masks == "semantic" else []
        self.category_ids: list[int | None] = [*background, *self.categories]
        self._open_again = functools.partial(
            Coco,
            absolute(self.images),
            absolute(self.annotations),
            masks,
            dense_labels=dense_labels,
        )

    def _describe(self) -> str:
        count = f"{len(self)} images in {len(self.categories)} categories"
        return f"Coco({self.annotations!r}): {count}"
