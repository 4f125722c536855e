"""Ops that look at the boxes. With a source that has none, they are a ConfigError."""

from collections.abc import Sequence

from feedline import _core
from feedline._arguments import integer, real, refuse
from feedline._ops.arguments import parse_list
from feedline._ops.base import Op


class RandomIoUCrop(Op):
    """SSD's crop. A box whose centre it leaves out loses its area: add SanitizeBoundingBoxes.

    Args:
        min_scale, max_scale: Bounds on the crop's share of each side.
        min_aspect_ratio, max_aspect_ratio: Bounds on its width over its height.
        sampler_options: One is drawn: the intersection over union that some box must have with the
            crop. 1 or more means no crop. By default 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1.
        trials: The crops to try before another of those is drawn.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        if sampler_options is None:
            sampler_options = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
        self._build(
            _core.random_iou_crop,
            real("min_scale", min_scale),
            real("max_scale", max_scale),
            real("min_aspect_ratio", min_aspect_ratio),
            real("max_aspect_ratio", max_aspect_ratio),
            parse_list(real, "sampler_options", sampler_options),
            integer("trials", trials),
        )


class SanitizeBoundingBoxes(Op):
    """Drops each box that is too small or reaches outside the image, with its label and mask.

    Args:
        min_size: The least width and height, in pixels.
        min_area: The least area.
        labels_getter: "default" or None. The source's schema says which fields go with the boxes.
        min_visibility: The least share of its area that crops and warps must have left.
    """

    def __init__(
        self,
        min_size: float = 1.0,
        min_area: float = 1.0,
        labels_getter: str | None = "default",
        min_visibility: float = 0.0,
    ) -> None:
        if labels_getter not in ("default", None):
            wanted = "left out, since every field that the source ties to its boxes follows them"
            refuse("labels_getter", wanted, labels_getter)
        self._build(
            lambda size, area, _getter, seen: _core.sanitize_bounding_boxes(size, area, seen),
            real("min_size", min_size),
            real("min_area", min_area),
            None,
            real("min_visibility", min_visibility),
        )
