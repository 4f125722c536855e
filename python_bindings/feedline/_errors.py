"""The exceptions, which the native module raises too, and the warning."""

import inspect
import warnings


class Error(Exception):
    """The base of all Feedline's exceptions.

    It is raised itself for a loader that is closed or was inherited through fork, and for an
    iteration that a newer one has replaced.
    """


class ConfigError(Error, ValueError):
    """A wrong argument. The message says how to fix the call."""


class DeviceError(Error, RuntimeError):
    """A missing GPU, a failed CUDA call, or no memory for the ring."""


class DataError(Error):
    """A bad sample. It takes the place of its batch, and the iterator goes on with the next."""

    def __init__(self, message: str, name: str = "", index: int = -1, cause: str = "") -> None:
        super().__init__(message)
        self.name = name
        """The source's name for the sample; for a file, its path."""
        self.index = index
        self.cause = cause


class StorageError(DataError):
    """Storage that failed or stayed silent, through no fault of the sample's.

    Its batch is neither skipped nor given a stand-in: the next call tries that batch again.
    """


class FeedlineWarning(UserWarning):
    """Something that works, but probably not as intended."""


def warn(message: str) -> None:
    """Warns, and points at the nearest caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("feedline."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FeedlineWarning, stacklevel=level)
