"""Images with annotations in COCO's format."""

import functools
import os
from collections.abc import Iterable
from typing import Any, Literal

from feedline import _arguments as arguments
from feedline import _core
from feedline._io.cache import CacheDir
from feedline._io.locations import PathLike, location, shown
from feedline._io.remote import RemoteOptions, Size
from feedline._sources.base import stored_columns
from feedline._sources.builtin import BuiltinSource
from feedline._sources.credentials import for_pickle


class Coco(BuiltinSource):
    """Images with annotations in COCO's JSON format, in the order of their ids.

    Its fields are ``image``, ``boxes`` (left, top, right, bottom, in pixels), ``labels`` and
    ``crowd`` (one for each box), ``image_id``, ``original_size`` (height, width) and ``transform``,
    the 3x3 map from the original image's (x, y, 1) to the delivered one's.

    A panoptic file has a box for each segment, and adds ``thing``. A file of captions has a sample
    for each, with ``caption`` in place of the boxes and their fields.

    Args:
        images: The folder or address that the images' ``file_name`` is relative to. It may be
            a zip archive, or lie in one.
        annotations: The JSON file or its address, which may lie in a zip archive too. It is read
            once, now.
        masks: ``"instance"`` adds ``masks``, uint8 with a plane for each box. ``"semantic"`` adds
            ``mask``, int64 with each pixel's label, and 0 for the background.
        dense_labels: Labels are positions in the sorted categories, and not their ids. They count
            from 0, or from 1 with semantic masks.
        classes: Labels are the positions of the categories' names in this list.
            ``classes=train.classes`` aligns a file that numbers its categories differently, as is
            done by default for a split such as ``val.json`` beside ``train.json``.
        skip_incomplete: Leave out the annotations that cannot be delivered, instead of refusing
            them: those of images that are not listed, those with no box and no shape, and with
            masks those with no shape.
        box_masks: An annotation with no segmentation gets its box as its mask.
        keypoints: Adds ``keypoints``: x, y and visibility, of shape (boxes, points, 3). Their names
            tell a flip which are left and right.
        segments: The folder of a panoptic file's pictures. By default, the file's path without
            ``.json``.
        join_captions: A sample for each image, with a line for each of its captions.
        cache_dir, cache_limit, timeout: For remote data, as in `TarShards`.

    Attributes:
        categories: The name of each category id.
        category_ids: For each label that is no id, such as a dense one, its category's id; None for
            the background, and for a class that the file lacks.
        image_ids: If the images' ids are not all integers, those ids, sorted as text. The field
            ``image_id`` is then a position in this list. Otherwise None.
        keypoint_names: With `keypoints`, those of all the categories, each name once.
        skeleton: The pairs of those that a drawing joins, counted from 0.
    """

    def __init__(
        self,
        images: PathLike,
        annotations: PathLike,
        masks: Literal["instance", "semantic"] | None = None,
        *,
        dense_labels: bool = False,
        classes: Iterable[str] | None = None,
        skip_incomplete: bool = False,
        box_masks: bool = False,
        keypoints: bool = False,
        segments: PathLike | None = None,
        join_captions: bool = False,
        cache_dir: CacheDir = None,
        cache_limit: Size | None = None,
        timeout: float | None = None,
    ) -> None:
        images, annotations = location("images", images), location("annotations", annotations)
        self.images, self.annotations = shown(images), shown(annotations)
        folder = arguments.optional(location, "segments", segments)
        remote = RemoteOptions(cache_dir, cache_limit, timeout)
        given = [] if classes is None else arguments.listed("classes", classes, "a list of names")
        names = [_class_name(name) for name in given]
        self._native, categories, image_ids, named_ids, self.keypoint_names, skeleton = _core.coco(
            os.fsencode(images),
            os.fsencode(annotations),
            "none" if masks is None else arguments.text("masks", masks),
            arguments.boolean("dense_labels", dense_labels),
            names,
            arguments.boolean("skip_incomplete", skip_incomplete),
            arguments.boolean("box_masks", box_masks),
            arguments.boolean("keypoints", keypoints),
            os.fsencode(folder or ""),
            arguments.boolean("join_captions", join_captions),
            remote.native(),
        )
        self.skeleton = [(one, other) for one, other in skeleton]
        self.image_ids = image_ids or None
        ids: list[Any] = named_ids or [number for number, _, _ in categories]
        self.categories = {id: name for id, (_, name, _) in zip(ids, categories, strict=True)}
        self.category_ids: list[Any] = [None, *ids] if masks == "semantic" else ids
        if names or dense_labels or named_ids or any(id != label for id, _, label in categories):
            by_label = {label: id for id, (_, _, label) in zip(ids, categories, strict=True)}
            self.category_ids = [
                by_label.get(label) for label in range(len(self._native.classes()))
            ]
        self._open_again = functools.partial(
            Coco,
            for_pickle(images),
            for_pickle(annotations),
            masks,
            dense_labels=dense_labels,
            classes=given,
            skip_incomplete=skip_incomplete,
            box_masks=box_masks,
            keypoints=keypoints,
            segments=None if folder is None else for_pickle(folder),
            join_captions=join_captions,
            **remote.for_copy(),
        )

    @functools.cached_property
    def classes(self) -> list[str]:
        """The name of each label, with "N/A" for those that no category has."""
        # JSON is UTF-8, whatever the file system's encoding is.
        return [
            os.fsencode(name).decode(errors="surrogateescape") for name in self._native.classes()
        ]

    def _describe(self) -> str:
        count = f"{len(self)} images in {len(self.categories)} categories"
        if any(column.name == "caption" for column in stored_columns(self)):
            count = f"{len(self)} samples with captions"
        return f"Coco({self.annotations!r}): {count}"


def _class_name(name: object) -> bytes:
    if isinstance(name, str):
        return name.encode(errors="surrogateescape")
    return arguments.path("each of classes", name)
