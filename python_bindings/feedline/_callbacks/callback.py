"""Python code that our threads call. native/callbacks.h gives the rules."""

import weakref
from collections.abc import Callable
from typing import Any

from feedline._errors import DataError, Error

_RAISED = "_feedline_raised"  # An attribute of the owner, which is the user's object.


class Callback:
    """Calls ``function(owner, *arguments)`` without keeping `owner` alive. Nor may `function`."""

    def __init__(self, owner: object, function: Callable[..., Any]) -> None:
        self._owner = weakref.ref(owner)
        self._function = function
        raised = vars(owner).get(_RAISED)
        if not isinstance(raised, _Raised):
            raised = vars(owner)[_RAISED] = _Raised()
        self._raised = weakref.ref(raised)

    def __call__(self, *arguments: object) -> Any:
        owner = self._owner()
        if owner is None:
            raise Error("the source or op no longer exists")
        return self._function(owner, *arguments)

    def keep(self, exception: BaseException) -> "Failure":
        return Failure(exception, self._raised)


class _Raised(dict[int, BaseException]):
    """The exceptions that are on their way to a consumer. A copy of their owner has none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()  # So that a user's pickle names nothing private.


class Failure:
    """What native code holds in place of an exception, whose traceback may reach its own loader."""

    def __init__(self, exception: BaseException, raised: weakref.ref[_Raised]) -> None:
        self._raised = raised
        if (kept := raised()) is not None:
            kept[id(self)] = exception
        cause = str(exception)
        if not isinstance(exception, DataError):
            cause = f"{type(exception).__name__}: {cause}".removesuffix(": ")
        self.cause = cause.encode(errors="backslashreplace")

    def exception(self) -> BaseException | None:
        kept = self._raised()
        return None if kept is None else kept.get(id(self))

    def __del__(self) -> None:
        if (kept := self._raised()) is not None:
            kept.pop(id(self), None)
