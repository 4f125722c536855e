"""How samples and exceptions cross between a loader and its workers.

All large items of a run share one buffer, and so one block of shared memory. A slice of the buffer
stands in for each.
"""

import contextlib
import os
import pickle
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._workers.shared_memory import Outbox, Parcel

_LARGEST_INLINE = 128


class Packer:
    """Gathers the samples of a run, in any of the forms that _fields/items.py lists."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._memory = memoryview(b"")
        self._size = 0

    def add(self, items: Sequence[Any]) -> list[Any]:
        """It copies them at once, since a source may reuse its buffer for the next sample."""
        return [self._add_item(item) for item in items]

    def _add_item(self, item: Any) -> Any:
        if isinstance(item, tuple):
            shape = item[1] if len(item) == 3 else item[1].shape
            return item[0], shape, self._add_bytes(item[-1])
        return item if item is None or isinstance(item, str | list) else self._add_bytes(item)

    def _add_bytes(self, buffer: Any) -> bytes | slice:
        size = buffer.nbytes if isinstance(buffer, np.ndarray | memoryview) else len(buffer)
        if size <= _LARGEST_INLINE:
            return buffer.tobytes() if isinstance(buffer, np.ndarray) else bytes(buffer)
        start, end = self._size, self._size + size
        if end > len(self._memory):
            larger = np.empty(2 * end, np.uint8).data
            larger[:start] = self._memory[:start]
            self._memory = larger
        self._memory[start:end] = np.frombuffer(buffer, np.uint8).data
        self._size = end
        return slice(start, end)

    def seal(self, message: object) -> Parcel:
        """It opens as `message` and the buffer. The packer then starts anew."""
        size, self._size = self._size, 0
        return self._outbox.pack((message, pickle.PickleBuffer(self._memory[:size])))


def unpack(items: Sequence[Any], buffer: memoryview) -> list[Any]:
    """As views of `buffer`, in forms that the native module takes."""
    return _restore(items, buffer, lambda part: part, lambda part: part)


def unpack_copies(items: Sequence[Any], buffer: memoryview) -> list[Any]:
    """In the forms that the native module gives."""
    return _restore(items, buffer, bytearray, bytes)


def _restore(
    items: Sequence[Any],
    buffer: memoryview,
    as_array: Callable[[Any], Any],
    as_bytes: Callable[[Any], Any],
) -> list[Any]:
    restored = []
    for item in items:
        if isinstance(item, tuple):
            dtype, shape, part = item
            restored.append((dtype, shape, as_array(buffer[part] if type(part) is slice else part)))
        else:
            restored.append(as_bytes(buffer[item]) if type(item) is slice else item)
    return restored


class WorkerTraceback(Exception):
    """The cause of an exception that came from a worker. Its message is the traceback there."""


class Raised(NamedTuple):
    """An exception on its way from a worker. It survives even if it cannot be pickled."""

    whole: bytes | None
    classes: list[bytes | None]
    """Its own, and then its bases."""
    attributes: dict[str, bytes | None]
    message: str
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> "Raised":
        text = "".join(traceback.format_exception(error)).rstrip()
        return cls(
            _try_to_pickle(error),
            [_try_to_pickle(base) for base in type(error).__mro__],
            {name: _try_to_pickle(value) for name, value in vars(error).items()},
            str(error),
            f"in worker process {os.getpid()}:\n{text}",
        )

    def exception(self) -> BaseException:
        error = self._unpickle() or self._rebuild()
        error.__cause__ = WorkerTraceback(self.traceback)
        return error

    def _unpickle(self) -> BaseException | None:
        """Unpickling passes the message to the constructor, which may expect something else."""
        with contextlib.suppress(Exception):
            error: BaseException = pickle.loads(self.whole or b"")
            if str(error) == self.message or (isinstance(error, OSError) and error.errno):
                return error
        return None

    def _rebuild(self) -> BaseException:
        """Without its constructor, and as the nearest class that this process knows."""
        for pickled in self.classes:
            with contextlib.suppress(Exception):
                kind = pickle.loads(pickled or b"")
                error: BaseException = kind.__new__(kind)
                error.args = (self.message,)
                for name, value in self.attributes.items():
                    with contextlib.suppress(Exception):
                        vars(error)[name] = pickle.loads(value or b"")
                str(error)  # It may need an attribute that was lost.
                return error
        return Exception(self.message)


def _try_to_pickle(value: object) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:
        return None
