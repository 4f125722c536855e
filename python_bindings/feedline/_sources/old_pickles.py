"""Migrates the pickles of sources that release 0.1.0 wrote.

They have no checksums, so nothing would notice if their indices meant other samples. They therefore
get the arguments that ask for what that release gave unasked.
"""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from feedline._errors import ConfigError

Opened = TypeVar("Opened")
Arguments = dict[str, Any]

_LISTED_EXTENSIONS = "jpg jpeg jpe jfif mpo webp png apng tif tiff bmp ppm pgm pbm pnm gif"


def open_as_pickled(opener: functools.partial[Opened]) -> Opened:
    """Tries each migration of the source in turn. If all are refused, raises the first's error."""
    migrate = _MIGRATIONS.get(getattr(opener.func, "__name__", ""))
    if migrate is None:
        return opener()
    given = inspect.signature(opener.func).bind(*opener.args, **opener.keywords).arguments
    migrations = migrate(given)
    try:
        return opener.func(**given | next(migrations))
    except ConfigError:
        for added in migrations:
            with contextlib.suppress(ConfigError):
                return opener.func(**given | added)
        raise


def _image_folder(given: Arguments) -> Iterator[Arguments]:
    files = {"extensions": given["extensions"] or _LISTED_EXTENSIONS.split(), "skip_strays": True}
    yield files
    # Its folders were its classes, even if they are splits or clash with the training set's.
    root = given["root"]
    if not given["classes"] and os.path.isdir(root):
        folders = (entry.name for entry in os.scandir(root) if entry.is_dir())
        yield files | {"classes": sorted(name for name in folders if not name.startswith("."))}


def _image_list(given: Arguments) -> Iterator[Arguments]:
    cells = {"multi_label": False, "match_case": True}
    yield cells
    if given["label_dtype"] is None:  # NA and captions were classes.
        yield cells | {"label_dtype": str}


_MIGRATIONS: dict[str, Callable[[Arguments], Iterator[Arguments]]] = {
    "ImageFolder": _image_folder,
    "ImageList": _image_list,
    "Coco": lambda _: iter([{"skip_incomplete": True}]),
    "SegmentationFolder": lambda _: iter([{}, {"skip_unpaired": True}]),
    "TarShards": lambda _: iter([{"skip_strays": True}]),
    "Tokens": lambda _: iter([{"skip_short": True}]),
}
