"""The exports of labelling tools, which have a file of objects for each image."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Literal

from feedline import _arguments as arguments
from feedline import _core
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, location, shown
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.builtin import BuiltinSource
from feedline._sources.credentials import for_pickle

Masks = Literal["instance", "semantic"] | None


class _LabelledImages(BuiltinSource):
    split: str | None
    _title: str

    @functools.cached_property
    def classes(self) -> list[str]:
        """The name of each label, with "N/A" for those that no class has."""
        # The files are UTF-8, whatever the file system's encoding is.
        return [
            os.fsencode(name).decode(errors="surrogateescape") for name in self._native.classes()
        ]

    def _describe(self) -> str:
        split = "" if self.split is None else f", split={self.split!r}"
        return f"{self._title}{split}): {len(self)} images in {len(self.classes)} classes"


class Yolo(_LabelledImages):
    """Images with a YOLO label file each, in the order of their folders or lists.

    Its fields are those of `Coco`, in pixels, and ``image_id`` is the sample's index. An image with
    an empty label file or none has no objects. The labels are read once, now.

    Args:
        data: A ``data.yaml``, an ``obj.data``, a list of images, or the export's folder. It may be
            an address, or a zip archive, or lie in one. A ``download:`` is never run.
        split: ``"val"``, ``"valid"`` and ``"validation"`` are the same. A data set without splits
            is all ``"train"``.
        masks: Draws the polygons, as in `Coco`. With ``"semantic"``, the labels count from 1.
        keypoints: Adds ``keypoints``. By default it does if the data set has a ``kpt_shape``.
        oriented_boxes: Adds ``oriented_boxes``. Otherwise a line with four corners is a polygon.
        classes: Labels are the positions of the classes' names in this list. If the data set names
            no classes, these are their names.
        root: Where the paths of the ``data.yaml`` start, in place of its ``path``.
        kpt_shape: Such as ``(17, 3)``, for poses whose ``data.yaml`` does not state it.
        box_masks: An object with no polygon gets its box as its mask.
        upright: False if the labels were drawn on the stored pixels, by a tool that ignores EXIF.
        strict: A faulty label file is a `ConfigError` now. If False, it makes a bad sample.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    def __init__(
        self,
        data: PathLike,
        split: str = "train",
        masks: Masks = None,
        *,
        keypoints: bool | None = None,
        oriented_boxes: bool = False,
        classes: Iterable[str] | None = None,
        root: PathLike | None = None,
        kpt_shape: Sequence[int] | None = None,
        box_masks: bool = False,
        upright: bool = True,
        strict: bool = True,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        data, root = location("data", data), arguments.optional(location, "root", root)
        self.data, self.split = shown(data), arguments.text("split", split)
        self._title = f"Yolo({self.data!r}"
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        names = _class_names(classes)
        if kpt_shape is not None:
            kpt_shape = arguments.several(arguments.integer, "kpt_shape", kpt_shape, (2,))
        self._native = _core.yolo(
            os.fsencode(data),
            self.split,
            "none" if masks is None else arguments.text("masks", masks),
            arguments.optional(arguments.boolean, "keypoints", keypoints),
            arguments.boolean("oriented_boxes", oriented_boxes),
            _encoded(names),
            os.fsencode(root or ""),
            kpt_shape or [],
            arguments.boolean("box_masks", box_masks),
            arguments.boolean("upright", upright),
            arguments.boolean("strict", strict),
            remote.native(),
        )
        self._open_again = functools.partial(
            Yolo,
            for_pickle(data),
            split,
            masks,
            keypoints=keypoints,
            oriented_boxes=oriented_boxes,
            classes=names,
            root=for_pickle(root) if root else None,
            kpt_shape=kpt_shape,
            box_masks=box_masks,
            upright=upright,
            strict=strict,
            **remote.for_copy(),
        )


class Voc(_LabelledImages):
    """Images with a Pascal VOC XML file each, in the order of those files or of the split's list.

    Its fields are those of `Coco`, and ``difficult`` for each box. ``image_id`` is the sample's
    index. The XML files are read once, now.

    Args:
        images: The folder of images. It may be an address, or a zip archive, or lie in one.
        annotations: The folder of XML files, likewise. Without it, `images` is the export's folder,
            which has both.
        split: A list in ``ImageSets``, or a subfolder. By default, all the XML files.
        masks: As in `Coco`, from ``SegmentationObject`` or else the objects' polygons. With
            ``"semantic"``, the labels count from 1.
        classes: Labels are the positions of the objects' names in this list. By default it is the
            sorted names of all splits.
        one_based: Whether corners number pixels from 1, so that a box starts at ``xmin - 1``. By
            default they do, but for CVAT's files and those with a corner that is 0 or has a
            fraction.
        wrong_size: An image of another size than its ``<size>`` is a bad sample. ``"scale"``
            resizes its boxes to it, and ``"ignore"`` takes them as they are.
        difficult_as_crowd: Marks difficult objects in ``crowd``, and has no ``difficult``, so that
            `Concat` can join it to a `Coco` or a `Yolo`.
        box_masks: An object with no mask and no polygon gets its box as its mask.
        strict: A faulty XML file is a `ConfigError` now. If False, it makes a bad sample.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.
    """

    def __init__(
        self,
        images: PathLike,
        annotations: PathLike | None = None,
        split: str | None = None,
        masks: Masks = None,
        *,
        classes: Iterable[str] | None = None,
        one_based: bool | None = None,
        wrong_size: Literal["error", "scale", "ignore"] = "error",
        difficult_as_crowd: bool = False,
        box_masks: bool = False,
        strict: bool = True,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        images = location("images", images)
        annotations = arguments.optional(location, "annotations", annotations)
        self.images, self.annotations = shown(images), shown(annotations or images)
        self.split = arguments.optional(arguments.text, "split", split)
        self._title = f"Voc({self.annotations!r}"
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        names = _class_names(classes)
        self._native = _core.voc(
            os.fsencode(images),
            os.fsencode(annotations or ""),
            self.split or "",
            "none" if masks is None else arguments.text("masks", masks),
            _encoded(names),
            arguments.optional(arguments.boolean, "one_based", one_based),
            arguments.text("wrong_size", wrong_size),
            arguments.boolean("difficult_as_crowd", difficult_as_crowd),
            arguments.boolean("box_masks", box_masks),
            arguments.boolean("strict", strict),
            remote.native(),
        )
        self._open_again = functools.partial(
            Voc,
            for_pickle(images),
            for_pickle(annotations) if annotations else None,
            split,
            masks,
            classes=names,
            one_based=one_based,
            wrong_size=wrong_size,
            difficult_as_crowd=difficult_as_crowd,
            box_masks=box_masks,
            strict=strict,
            **remote.for_copy(),
        )


def _class_names(classes: Iterable[str] | None) -> list[str]:
    names = [] if classes is None else arguments.listed("classes", classes, "a list of names")
    if not all(isinstance(name, str) for name in names):
        arguments.refuse("classes", "a list of names", classes)
    return names


def _encoded(names: list[str]) -> list[bytes]:
    return [name.encode(errors="surrogateescape") for name in names]
