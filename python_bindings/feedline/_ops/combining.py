"""Ops that combine a sample with partners, which the loader draws from the whole data set.

Each partner has been through the ops before, with draws of its own. Its boxes, masks and keypoints
come with it, and every other field stays the sample's.
"""

from feedline import _core
from feedline._arguments import integer, real
from feedline._ops.arguments import FillLike, Ints, parse_fill, parse_size
from feedline._ops.base import Op


def _epoch(until_epoch: int | None) -> int | None:
    return None if until_epoch is None else integer("until_epoch", until_epoch)


class Mosaic(Op):
    """Lays the sample and three partners around a random point of an image of twice `size`.

    Follow it with a crop to `size`, and perhaps a RandomAffine before that. Only what they keep of
    each image is decoded.

    Args:
        size: What each of the four images is resized to fit, as (height, width) or one number.
        p: The chance of a mosaic. Otherwise the sample lies alone in the middle.
        until_epoch: The first epoch, counted from 0, that has no mosaics.
        fill: For what the images leave uncovered.
    """

    def __init__(
        self,
        size: Ints,
        p: float = 1.0,
        until_epoch: int | None = None,
        fill: FillLike = (114, 114, 114),
    ) -> None:
        self._build(
            _core.mosaic, parse_size(size), real("p", p), _epoch(until_epoch), parse_fill(fill)
        )


class DetectionMixUp(Op):
    """Blends the image with a partner's, and keeps the objects of both.

    Args:
        p: The chance that it does.
        alpha: The sample's share is drawn from Beta(alpha, alpha).
        until_epoch: The first epoch, counted from 0, in which it is off.
    """

    def __init__(self, p: float = 0.5, alpha: float = 32.0, until_epoch: int | None = None) -> None:
        self._build(_core.detection_mix_up, real("p", p), real("alpha", alpha), _epoch(until_epoch))


class CopyPaste(Op):
    """Pastes some of a partner's objects, cut out by their instance masks, where they stood.

    The sample's masks lose what is covered, and its keypoints there become hidden.

    Args:
        p: The chance that a sample gets a partner.
        share: The chance that each of the partner's objects is taken.
        max_overlap: An object is left out if its box covers more than this share of one of the
            sample's.
        until_epoch: The first epoch, counted from 0, in which it is off.
    """

    def __init__(
        self,
        p: float = 0.5,
        share: float = 0.5,
        max_overlap: float = 0.3,
        until_epoch: int | None = None,
    ) -> None:
        self._build(
            _core.copy_paste,
            real("p", p),
            real("share", share),
            real("max_overlap", max_overlap),
            _epoch(until_epoch),
        )
