"""Tells whether an object behaves as PyTorch or torchvision shipped it. Any doubt means no."""

import dis
import functools
import inspect
import types
from typing import Any

import torch


class UnrecognisedError(Exception):
    """Says what keeps something from running natively. It never reaches the user as an error."""


def name_of(thing: object) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))


def is_stock_function(function: object) -> bool:
    """Asks where it was defined, which functools.wraps cannot disguise."""
    module = getattr(function, "__globals__", {}).get("__name__", "")
    return module.partition(".")[0] in ("torch", "torchvision")


def require_stock_loading(dataset: Any, base: type, *attributes: str) -> None:
    """A subclass may list its samples as it likes, but must fetch them as `base` does.

    `attributes` are those that `base` reads to do so. They must be plain data.
    """
    kind = type(dataset)
    for method in ("__getitem__", "__getitems__", "__len__", "__getattribute__"):
        own = getattr(kind, method, None)
        patched = inspect.isfunction(own) and not is_stock_function(own)
        if patched or own is not getattr(base, method, None) or method in vars(dataset):
            raise UnrecognisedError(f"{kind.__name__} has its own {method}")
    for name in attributes:
        if name not in vars(dataset) or inspect.isdatadescriptor(getattr(kind, name, None)):
            raise UnrecognisedError(f"{kind.__name__}.{name} is not a plain attribute")


def is_untouched(transform: object) -> bool:
    """Whether no method of it or of its class has been replaced, and it has no hooks."""
    own, kind = vars(transform), type(transform)
    methods = [getattr(kind, name, None) for name in _METHODS_OF_TRANSFORMS]
    return (
        all(method is None or is_stock_function(method) for method in methods)
        and not any(hasattr(kind, name) for name in own)
        and not (own.get("_forward_hooks") or own.get("_forward_pre_hooks"))
    )


_METHODS_OF_TRANSFORMS = ("__call__", "forward", "transform", "make_params", "get_params")


def only_seeds(function: object) -> bool:
    """Whether a worker_init_fn does nothing but seed generators, which no native op uses."""
    while isinstance(function, functools.partial):
        if any(map(callable, (*function.args, *function.keywords.values()))):
            return False
        function = function.func
    if not isinstance(function, types.FunctionType):
        return False
    if function.__name__ == "pl_worker_init_function":  # Lightning adds it by itself.
        return function.__module__.startswith("lightning")
    outer = inspect.getclosurevars(function)
    reachable = [*outer.nonlocals.values(), *outer.globals.values(), *outer.builtins.values()]
    reachable += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return all(map(_is_harmless_value, reachable)) and all(
        map(_is_harmless_instruction, dis.get_instructions(function))
    )


_SEEDING_NAMES = {
    *("torch", "cuda", "utils", "data", "get_worker_info", "id", "num_workers", "int"),
    *("initial_seed", "manual_seed", "manual_seed_all", "numpy", "random", "seed", "get_state"),
}


def _is_harmless_value(value: object) -> bool:
    if not callable(value):
        return True
    is_users = inspect.isfunction(value) and not is_stock_function(value)
    return not is_users and name_of(value) in _SEEDING_NAMES


def _is_harmless_instruction(instruction: dis.Instruction) -> bool:
    operation = instruction.opname
    if operation in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_NAME", "IMPORT_FROM"):
        return instruction.argval in _SEEDING_NAMES
    changes_state = operation.startswith(("STORE_", "DELETE_")) and "FAST" not in operation
    return not changes_state and operation != "MAKE_FUNCTION"


def is_default_collate(function: object) -> bool:
    """Users may also change it through its table of types."""
    collate = torch.utils.data._utils.collate
    return function is collate.default_collate and all(
        is_stock_function(handler)
        for kind, handler in collate.default_collate_fn_map.items()
        if isinstance(kind, type) and issubclass(kind, torch.Tensor | int | tuple)
    )
