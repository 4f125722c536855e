"""Puts a faster path in front of a library's function.

The function object itself is changed, so that the path is taken however it was imported or stored.
"""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline.torch._deferred.description import Pixels
from feedline.torch._deferred.obstacles import findings

Function = Callable[..., Any]
Check = Callable[[Function, Function], bool]
"""Says whether the library's function and ours give the same result on a small example."""

DECLINED: Any = object()
"""What a faster path returns for a call that the library's own function must take."""


class _Patch:
    def __init__(self, original: Function, faster: Function, check: Check | None) -> None:
        self.original = original
        self.faster = faster
        if check is not None:
            self.faster = functools.partial(self._check_and_call, check, faster)
        self.declined = DECLINED

    def _check_and_call(self, check: Check, faster: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Libraries change their arithmetic between versions, and between builds."""
        self.faster = _decline
        if not passes(check, self.original, faster):
            return DECLINED
        self.faster = faster
        return faster(*args, **kwargs)


def passes(check: Check, original: Function, faster: Function) -> bool:
    code = getattr(original, "__code__", None)
    name = f"{code.co_filename}:{code.co_firstlineno}" if code else original.__name__
    if name in findings.checked:
        return True
    with findings.paused():
        try:
            is_same = check(original, faster)
        except Exception:
            is_same = False
    if is_same:
        findings.checked |= {name}
    else:
        findings.note_other_version(original.__name__)
    return is_same


def _decline(*_args: Any, **_kwargs: Any) -> Any:
    return DECLINED


def _dispatch(*args: Any, _feedline_patch: _Patch, **kwargs: Any) -> Any:
    # This code runs with the patched function's globals, so it can name none of ours.
    result = _feedline_patch.faster(*args, **kwargs)
    if result is _feedline_patch.declined:
        return _feedline_patch.original(*args, **kwargs)
    return result


def is_as_shipped(function: object, owner: Any) -> bool:
    """Whether it is a plain function of the library that `owner`, a module or class, belongs to."""
    library = (owner.__name__ if inspect.ismodule(owner) else owner.__module__).partition(".")[0]
    return (
        isinstance(function, types.FunctionType)
        and function.__closure__ is None
        and function.__globals__["__name__"].partition(".")[0] == library
    )


def replace(owner: Any, name: str, faster: Function, check: Check | None = None) -> Function:
    """Returns the library's own function.

    It is left alone if the user has replaced it, or if its parameters are not those of `faster`.
    """
    return _replace(owner, name, getattr(owner, name, None), faster, check)


def replace_decorated(owner: Any, name: str, faster: Function, check: Check | None = None) -> None:
    """As replace(), within the function's decorators."""
    _replace(owner, name, inspect.unwrap(getattr(owner, name, _decline)), faster, check)


def _replace(
    owner: Any, name: str, function: Any, faster: Function, check: Check | None
) -> Function:
    if not is_as_shipped(function, owner) or not _takes_the_same(function, faster):
        return function  # type: ignore[no-any-return]
    original = types.FunctionType(
        function.__code__, function.__globals__, name, function.__defaults__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    function.__kwdefaults__ = {"_feedline_patch": _Patch(original, faster, check)}
    function.__code__, function.__defaults__ = _dispatch.__code__, None
    function.__wrapped__ = original
    return original


def _takes_the_same(function: Any, faster: Any) -> bool:
    def parameters(code: types.CodeType) -> tuple[str, ...]:
        return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    takes_anything = faster.__code__.co_flags & inspect.CO_VARKEYWORDS
    return bool(takes_anything) or parameters(function.__code__) == parameters(faster.__code__)


def example_pixels() -> Pixels:
    """Noise, too small for a real image of it to be deferred."""
    return np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
