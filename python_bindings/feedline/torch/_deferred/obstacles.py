"""Notes what keeps a worker's images from being deferred, and where in the user's code that is."""

import contextlib
import functools
import inspect
import os
import sysconfig
from collections.abc import Iterator
from types import FrameType
from typing import NamedTuple

_LIBRARIES = ("/site-packages/", "/dist-packages/", sysconfig.get_path("stdlib") + os.sep)
_OWN_FILES = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_TRANSFORM_METHODS = ("forward", "__call__")
_MOST_OBSTACLES = 50
_FEW_FILES = 4


class Obstacle(NamedTuple):
    cause: str
    place: str
    """A file and a line of the user's. It is empty if the code is all a library's."""
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}{f' ({self.place})' if self.place else ''}. {self.remedy}"


class Report(NamedTuple):
    """A worker's findings so far."""

    has_deferred: bool
    obstacles: tuple[Obstacle, ...]
    checked: frozenset[str]
    """The libraries' functions that ours were found to match. Later workers need not check them."""


class Findings:
    def __init__(self) -> None:
        self.has_deferred = False
        self.checked: frozenset[str] = frozenset()
        self.files_taken = 0
        self._files_left = 0
        self._obstacles: dict[Obstacle, None] = {}

    def report(self) -> Report:
        return Report(self.has_deferred, tuple(self._obstacles), self.checked)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For work of our own, which says nothing of the user's."""
        has_deferred, obstacles = self.has_deferred, self._obstacles
        self._obstacles = {}
        try:
            yield
        finally:
            self.has_deferred, self._obstacles = has_deferred, obstacles

    def note_pixels(self, call: str) -> None:
        """An image is being made real for `call`, or for the transform that made that call."""
        caller, place = _find_caller()
        cause = f"{caller or call} needs an image's pixels, so its own library does that work"
        remedy = "It costs least after the crop and the resize, or on the whole batch"
        self.note(Obstacle(cause, place, remedy))

    def note_file(self) -> None:
        """A file is left to its library. Most data sets have a few such, which do not matter."""
        self._files_left += 1
        if self._files_left < _FEW_FILES or self._files_left * 4 < self.files_taken:
            return
        cause = "many files are decoded whole by their own library"
        remedy = "Baseline JPEGs above about 14 kB, and 8-bit RGB or grey PNGs, would be faster"
        self.note(Obstacle(cause, _find_caller()[1], remedy))

    def note_whole_image(self) -> None:
        cause = "OpenCV's images are decoded whole, and changed by OpenCV"
        remedy = "Only the crop would be, if they went straight to Albumentations, starting with it"
        self.note(Obstacle(cause, _find_caller()[1], remedy))

    def note_albumentations(self) -> None:
        cause = "Albumentations' transforms after the first crop run in their own library"
        remedy = "With fl.Loader and feedline.albumentations, they would be Feedline's"
        self.note(Obstacle(cause, _find_caller()[1], remedy))

    def note_other_version(self, function: str) -> None:
        cause = f"{function} is not as Feedline knows it, so it runs unchanged"
        self.note(Obstacle(cause, "", "Another version of that library would be faster"))

    def forget_places(self) -> None:
        """The user's code has been changed. An obstacle that still stands will be met again."""
        self._obstacles = {each: None for each in self._obstacles if not each.place}

    def note(self, obstacle: Obstacle) -> None:
        if len(self._obstacles) < _MOST_OBSTACLES:
            self._obstacles[obstacle] = None


findings = Findings()


def _find_caller() -> tuple[str, str]:
    """The innermost transform, or else the function that the user called; and the user's line."""
    transform = function = ""
    frame = inspect.currentframe()
    while frame and not _is_fetching(frame):
        code = frame.f_code
        if not code.co_filename.startswith(_OWN_FILES):
            if _is_users(code.co_filename):
                return transform or function, f"{code.co_filename}:{frame.f_lineno}"
            function = function if code.co_name.startswith(("_", "<")) else code.co_name
            if not transform and code.co_name in _TRANSFORM_METHODS and "self" in frame.f_locals:
                transform = type(frame.f_locals["self"]).__name__
        frame = frame.f_back
    return transform or function, ""


@functools.lru_cache(256)
def _is_users(path: str) -> bool:
    return not any(part in path for part in _LIBRARIES)


def _is_fetching(frame: FrameType) -> bool:
    """The frames beyond PyTorch's are those of the trainer that forked this worker."""
    return frame.f_globals.get("__name__") == "torch.utils.data._utils.fetch"
