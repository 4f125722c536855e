"""The base of all data sets, ours and users' alike."""

import contextlib
import functools
import inspect
import operator
import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._callbacks.callback import Callback
from feedline._callbacks.locks import lock_of, locked
from feedline._errors import ConfigError, DataError
from feedline._fields.columns import (
    Column,
    Field,
    Kinds,
    assume_columns,
    check_kinds,
    check_sample,
    learn_columns,
    shows_no_points,
)
from feedline._fields.items import from_items, to_items

_EXAMPLES = 8
_EXAMPLES_FOR_POINTS = 256


class Source:
    """A data set with random access: the base of all sources.

    To write your own, define ``__len__``, and ``__getitem__`` to return a dict. A loader calls it
    ahead of time on its own threads, one call at a time, and an index must always give the same
    sample. You may also define ``name``, ``classes``, and a ``fingerprint`` (a number, string or
    bytes, or a method that gives one) by which a saved state tells this data set from others of its
    size.
    """

    kinds: Kinds = MappingProxyType({})
    """What the fields mean, as in ``{"image": "image"}``. Plain numbers and text need no entry."""

    thread_safe: bool = False
    """Whether several threads may be in your methods at once, so that slow reads overlap."""

    _native: _core.Source

    def __init_subclass__(cls, **keywords: Any) -> None:
        """A loader reads in the background, so the user's own calls must take the lock too."""
        super().__init_subclass__(**keywords)
        if vars(cls).get("thread_safe") is True:
            return
        for name in ("__getitem__", "__len__", "name"):
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, locked(method))

    def __len__(self) -> int:
        if not hasattr(self, "_native"):
            raise ConfigError(f"{type(self).__name__} must define __len__")
        return self._native.size()

    def __getitem__(self, index: int) -> Mapping[str, Any]:
        """One sample's fields as they are stored, before any op: an image file stays encoded."""
        if not hasattr(self, "_native"):
            raise ConfigError(f"{type(self).__name__} must define __getitem__")
        if isinstance(index, slice):
            raise TypeError("a source cannot be sliced. Use Subset(source, indices).")
        size = self._native.size()
        if not -size <= operator.index(index) < size:
            raise IndexError(f"index {index} is outside the source's {size} samples")
        return from_items(stored_columns(self), self._native.read(operator.index(index) % size))

    def name(self, index: int) -> str:
        """What messages call a sample; for a file, its path."""
        index = arguments.integer("index", index, arguments.INT64)
        return self._native.name(index) if hasattr(self, "_native") else ""

    @functools.cached_property  # Unlike a property, it lets a subclass assign to it.
    def classes(self) -> list[str]:
        """The class names, if labels have any. A label is a position in this list."""
        return self._native.classes() if hasattr(self, "_native") else []

    def _native_twin(
        self, columns: list[Column], classes: list[bytes], fingerprint: int
    ) -> _core.Source | None:
        """For a source in Python: one that gives the same samples without the GIL, if any does."""
        return None


def check_source(argument: str, source: object) -> Source:
    if not isinstance(source, Source) or not (is_python(source) or hasattr(source, "_native")):
        ours = "one of Feedline's, such as ImageFolder(root)"
        arguments.refuse(argument, f"{ours}, or a Source with __len__ and __getitem__", source)
    return source


def native_source(argument: str, source: object) -> _core.Source:
    """The caller must keep `source` alive for as long as the result is used."""
    checked = check_source(argument, source)
    return _python_source(checked) if is_python(checked) else checked._native


def is_python(source: Source) -> bool:
    return type(source).__getitem__ is not Source.__getitem__


def stored_columns(source: Source) -> list[Column]:
    fields = source._native.fields() if hasattr(source, "_native") else []
    return [Column(*field) for field in fields]


def classes_of(source: Source) -> list[str]:
    """A Python source may read its data to answer, while a loader does too."""
    with _lock(source) or contextlib.nullcontext():
        return source.classes


def _lock(source: Source) -> _core.CallLock | None:
    is_safe = not is_python(source) or arguments.boolean("thread_safe", source.thread_safe)
    return None if is_safe else lock_of(source)


def _python_source(source: Source) -> _core.Source:
    lock = _lock(source)
    with lock or contextlib.nullcontext():
        columns = _find_columns(source)
        classes: Sequence[object] | None = source.classes
        names = [os.fsencode(str(name)) for name in (() if classes is None else classes)]
        fingerprint = _fingerprint(source)
        if (twin := source._native_twin(columns, names, fingerprint)) is not None:
            return twin
        return _core.python_source(
            len(source),
            columns,
            names,
            fingerprint,
            Callback(source, lambda owner, index: to_items(columns, owner[index])),
            Callback(source, _name),
            lock,
            getattr(source, "_native", None),
        )


def _find_columns(source: Source) -> list[Column]:
    """From the first example that can be read. The errors of the others wait for their batches."""
    declared, stored, size = check_kinds(source.kinds), stored_columns(source), len(source)
    if size == 0 and not declared:
        raise ConfigError("the source has no samples")
    # A stored sample, as Coco's, leaves its transform out.
    declared = {c.name: Field(c.kind) for c in stored if c.kind == "transform"} | declared
    failure = None
    count = min(size, _EXAMPLES)
    for index in (size * step // count for step in range(count)):
        try:
            example = source[index]
            if isinstance(example, Mapping) and shows_no_points(example, declared, stored):
                example = _example_with_points(source, declared, stored) or example
        except Exception as error:
            failure = failure or error
            continue
        try:
            return learn_columns(check_sample(example), declared, stored)
        except DataError as error:
            failure = failure or ConfigError(f"{type(source).__name__}[{index}]: {error}")
    if isinstance(failure, ConfigError):
        raise failure
    if declared or stored:
        return assume_columns(declared, stored)
    cause = f"{type(failure).__name__}: {failure}"
    message = f"sample 0: {cause}\nNo sample could be read to learn the source's fields."
    raise DataError(message, "", 0, cause) from failure


def _example_with_points(source: Source, declared: dict[str, Field], stored: list[Column]) -> Any:
    """Many images have no objects, so it looks further than for other examples."""
    count = min(len(source), _EXAMPLES_FOR_POINTS)
    for step in range(count):
        with contextlib.suppress(Exception):
            example = source[len(source) * step // count]
            if not shows_no_points(example, declared, stored):
                return example
    return None


def _name(source: Source, index: int) -> bytes:
    name: Any = source.name
    return os.fsencode(str(name(index))) if callable(name) else b""


def _fingerprint(source: Source) -> int:
    given = getattr(source, "fingerprint", None)
    given = given() if callable(given) else given
    if given is None:
        return source._native.fingerprint() if hasattr(source, "_native") else 0
    if not isinstance(given, str | bytes):
        if not hasattr(given, "__index__"):
            arguments.refuse("fingerprint", "an integer, a string or bytes", given)
        given = str(operator.index(given))
    text = given.encode(errors="surrogatepass") if isinstance(given, str) else given
    import hashlib  # Not at the top, since it costs every process a megabyte.

    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")
