"""Paths and addresses, as the sources take them."""

import os
from typing import Any

from feedline import _arguments as arguments
from feedline import _core

PathLike = str | bytes | os.PathLike[Any]


def location(name: str, value: object) -> str:
    """The argument `name` as text, with a leading ~ expanded."""
    return os.fsdecode(os.path.expanduser(arguments.path(name, value)))


def locations(name: str, value: Any) -> list[str]:
    """Takes one, or a list."""
    return [location(name, one) for one in (value if arguments.is_list(value) else [value])]


def absolute(path: str) -> str:
    """One that a pickle can take to a process in another directory.

    On the Hub, it names the commit of the source that has just been made.
    """
    if _core.is_address(os.fsencode(path)):
        return _core.pinned_address(os.fsencode(path))
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def shown(path: str) -> str:
    """A path as it is, and an address without its credentials."""
    return _core.shown_path(os.fsencode(path))
