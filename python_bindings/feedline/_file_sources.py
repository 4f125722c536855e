"""Data sets of image files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._sources import Source

__all__ = ["ImageFolder"]


class ImageFolder(Source):
    """The images under ``root/<class>/``, at any depth, with torchvision's order and labels.

    Its fields are ``image`` and ``label``. A root that holds images but no class folders gives
    ``image`` alone.

    Args:
        root: The folder. It is listed once, now.
        classes: The class names, in the order of their labels. ``classes=train.classes`` keeps
            the labels of a validation set that lacks a class.
    """

    def __init__(
        self, root: str | bytes | os.PathLike[Any], classes: Iterable[str] | None = None
    ) -> None:
        self.root = os.fsdecode(os.path.expanduser(arguments.path("root", root)))
        names = None if classes is None else _encode_classes(classes)
        self._native, found = _core.image_folder(os.fsencode(self.root), names)
        self._classes = tuple(found)
        self._arguments = (Path(self.root).absolute(), None if classes is None else found)

    @property
    def classes(self) -> list[str]:
        """The class names. A label is a position in this list."""
        return list(self._classes)

    def __repr__(self) -> str:
        return f"ImageFolder({self.root!r}): {len(self)} images in {len(self._classes)} classes"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments


def _encode_classes(classes: Iterable[str]) -> list[bytes]:
    # A set has no order, and a mapping's labels need not follow its order.
    if not isinstance(classes, Iterable) or isinstance(classes, str | set | frozenset | Mapping):
        arguments.refuse("classes", "a list of folder names", classes)
    return [arguments.path("each of classes", name) for name in classes]
