"""The base of all data sets."""

from feedline import _arguments as arguments
from feedline import _core

__all__ = ["Source"]


class Source:
    """A data set with random access: the base of all sources."""

    _native: _core.Source

    def __len__(self) -> int:
        return self._native.size()

    def name(self, index: int) -> str:
        """What messages call a sample; for a file, its path."""
        return self._native.name(arguments.integer("index", index, arguments.INT64))

    @property
    def classes(self) -> list[str]:
        """The class names, if labels have any. A label is a position in this list."""
        return self._native.classes()
