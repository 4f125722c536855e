"""What the sources that the C++ library reads have in common."""

import functools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _core
from feedline._errors import ConfigError, StorageError
from feedline._io.locations import absolute
from feedline._sources.base import Source
from feedline._sources.credentials import for_pickle, has_credentials
from feedline._sources.old_pickles import open_as_pickled


class BuiltinSource(Source):
    """Pickles as its arguments, with absolute paths, a subclass's attributes, and checksums.

    Unpickling opens the data again. If that fails, or would give other samples, the source still
    loads, so that the rest of a checkpoint does. Each use then tries again, and raises.
    """

    _open_again: functools.partial[Any]
    _failure: str | None = None
    """Why it could not be opened again."""

    @functools.cached_property  # An open source has an attribute of this name, which hides it.
    def _native(self) -> _core.Source:  # type: ignore[override]
        if self._failure is None:
            raise AttributeError("_native")
        try:
            self._reopen()
        except ConfigError as error:
            message = f"this unpickled {type(self).__name__} cannot be used: {error}"
            raise ConfigError(message) from None
        return self._native

    @functools.cached_property  # Unlike a property, it lets a subclass assign to it.
    def labels(self) -> NDArray[np.int64] | None:
        """Each sample's class number, with no image read. None unless each has one integer."""
        labels = np.frombuffer(self._native.labels(), np.int64)
        return labels if len(labels) == self._native.size() else None

    def _describe(self) -> str:
        raise NotImplementedError

    def _find_checksums(self) -> Any:
        """What tells its samples from others. Pickles depend on the exact values."""
        return self._native.size(), self._native.fingerprint()

    def _keep_to(self, checksums: Any) -> None:
        """Makes sure that it gives the samples of a source that had these checksums."""
        if self._find_checksums() != checksums:
            raise self._changed()

    def _changed(self) -> ConfigError:
        return ConfigError(
            f"its data has changed since it was pickled, and is now {self._describe()}. Its "
            "indices would mean other samples. Put the old data back, or make the source again."
        )

    def __repr__(self) -> str:
        if self._failure is None:
            return self._describe()
        return f"{type(self).__name__}, which cannot be used: {self._failure}"

    def __getstate__(self) -> dict[str, Any]:
        if self._failure is not None:
            return {name: value for name, value in vars(self).items() if name != "_failure"}
        if "_checksums" not in vars(self):
            self._checksums = self._find_checksums()
        state = {name: value for name, value in vars(self).items() if name != "_native"}
        # The copy works these out from what it finds, unless they were assigned.
        for name in {"classes", "labels"} & state.keys():
            if np.array_equal(state[name], getattr(BuiltinSource, name).func(self)):
                del state[name]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        try:
            self._reopen()
        except (ConfigError, StorageError) as error:
            self._failure = str(error)

    def _reopen(self) -> None:
        if "_checksums" in vars(self):
            opened: BuiltinSource = self._open_again()
            opened._keep_to(self._checksums)
        else:
            opened = open_as_pickled(self._open_again)
        vars(self).update(vars(opened))
        vars(self).pop("_failure", None)


class PackedSource(BuiltinSource):
    """Reads files that hold many samples each. Its checksums cover their content."""

    def _note_files(self, patterns: list[str], found: list[str]) -> list[Any]:
        """Returns what a copy should open: the files, unless only the patterns have credentials."""
        self._absolute_files = list(map(absolute, found))
        return list(map(for_pickle, patterns if any(map(has_credentials, patterns)) else found))

    def _find_checksums(self) -> Any:
        return super()._find_checksums(), file_checksums(self._absolute_files)


def file_checksums(paths: Iterable[str | bytes]) -> list[int]:
    """Of a sample of each file's content. Addresses are left out."""
    encoded = map(os.fsencode, paths)
    return [_core.file_checksum(path) for path in encoded if not _core.is_address(path)]
