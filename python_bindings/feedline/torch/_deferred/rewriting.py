"""Lets a function hold deferred arrays, by compiling it again with guards.py's guards.

A function stays as it is unless its source compiles to the very code that is running.
"""

import ast
import contextlib
import functools
import gc
import inspect
import linecache
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

from feedline.torch._deferred.array import real
from feedline.torch._deferred.guards import GUARDS, add_guards
from feedline.torch._deferred.obstacles import findings
from feedline.torch._deferred.patching import DECLINED, Function

_OPENING_NAMES = frozenset({"imread", "imdecode", "array", "asarray"})
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

_deferring: dict[int, Function] = {}  # By id(), since a callable need not be hashable.
_deferring_types: dict[int, Function] = {}
_known: list[Function] = []
_compiling = threading.RLock()  # Python 3.11 cannot build two syntax trees at once.


def defer_calls(function: Function, deferring: Function) -> None:
    """Guarded code first tries `deferring`, which may take and return deferred arrays, or decline.

    It gets `function`, and then the arguments.
    """
    _deferring[id(function)] = deferring
    _known.append(function)  # Or another object could get its id.


def defer_calls_of_instances(kind: type, deferring: Function) -> None:
    """As defer_calls(), for each instance of just that class."""
    _deferring_types[id(kind)] = deferring


@functools.cache
def guard(code: CodeType, file: str) -> None:
    """Changes each function that has this code, from its next call on."""
    if (guarded := _compile_guarded(code, file, guards_result=True)) is None:
        return
    for function in gc.get_referrers(code):
        if type(function) is FunctionType and function.__code__ is code:
            function.__code__ = guarded
            findings.forget_places()


def bind(function: Any, /, *args: Any, **kwargs: Any) -> Callable[[], Any]:
    """The guarded function makes the call itself, so that an unknown callee sees no difference."""
    deferring = _deferring.get(id(function)) or _deferring_types.get(id(type(function)))
    if deferring and (result := deferring(function, *args, **kwargs)) is not DECLINED:
        return lambda: result
    if not callable(function):
        return function  # type: ignore[no-any-return]
    named = {name: real(value) for name, value in kwargs.items()}
    return functools.partial(_returning_deferred(function), *map(real, args), **named)


def _returning_deferred(function: Any) -> Any:
    """For a helper that opens an image, a copy that may return it deferred."""
    if type(function) is MethodType:
        return MethodType(_returning_deferred(function.__func__), function.__self__)
    if type(function) is not FunctionType:
        return function
    code = function.__code__
    if _OPENING_NAMES.isdisjoint(code.co_names) or code.co_flags & _RESUMABLE:
        return function
    if (guarded := _compile_guarded(code, code.co_filename, guards_result=False)) is None:
        return function
    copy = FunctionType(
        guarded, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


@functools.cache
def _compile_guarded(code: CodeType, file: str, *, guards_result: bool) -> CodeType | None:
    """The whole file is compiled, since that decides a function's closure and private names."""
    place = code.co_name, code.co_firstlineno

    def compiled(module: str | ast.Module) -> CodeType:
        whole = compile(module, file, "exec", dont_inherit=True)
        [same] = (each for each in _codes_in(whole) if (each.co_name, each.co_firstlineno) == place)
        return same

    if _Guards in code.co_consts:
        return None
    with _compiling, contextlib.suppress(Exception):  # Such as for no source, or two lambdas there.
        source = "".join(linecache.getlines(file))
        tree = ast.parse(source)
        [function] = _functions_at(place, tree)
        if add_guards(function, guards_result=guards_result) and compiled(source) == code:
            guarded: CodeType = _with_guards(compiled(ast.fix_missing_locations(tree)))
            return guarded
    return None


def _functions_at(place: tuple[str, int], tree: ast.AST) -> Iterator[ast.FunctionDef | ast.Lambda]:
    for node in ast.walk(tree):
        match node:
            case ast.Lambda() if place == ("<lambda>", node.lineno):
                yield node
            case ast.FunctionDef(name, decorator_list=decorators):
                if place == (name, (decorators[0] if decorators else node).lineno):
                    yield node


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _with_guards(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=tuple(map(_with_guards, constant.co_consts)))
    return _Guards if isinstance(constant, str) and constant == GUARDS else constant


class _Guards:
    bind, real = bind, real
