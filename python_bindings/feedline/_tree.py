"""Rebuilds nested containers around new leaves."""

import copy
import dataclasses
from collections import UserDict
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any


def map_leaves(convert: Callable[[Any], Any], tree: Any) -> Any:
    """A copy of `tree`, of the same types, with `convert(leaf)` for each leaf."""
    if isinstance(tree, tuple):
        items = [map_leaves(convert, item) for item in tree]
        if all(new is old for new, old in zip(items, tree, strict=True)):
            return tree  # Also spares tuple types that cannot be made from a list.
        return getattr(type(tree), "_make", type(tree))(items)
    if isinstance(tree, list):
        rebuilt = copy.copy(tree)
        rebuilt[:] = [map_leaves(convert, item) for item in tree]
        return rebuilt
    if isinstance(tree, Mapping):
        return _with_values(tree, {key: map_leaves(convert, value) for key, value in tree.items()})
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        # A copy, since the constructor would run __post_init__ again.
        duplicate = copy.copy(tree)
        for field in dataclasses.fields(tree):
            if hasattr(tree, field.name):
                object.__setattr__(
                    duplicate, field.name, map_leaves(convert, getattr(tree, field.name))
                )
        return duplicate
    return convert(tree)


def _with_values(mapping: Any, values: dict[Any, Any]) -> Any:
    if all(values[key] is value for key, value in mapping.items()):
        return copy.copy(mapping) if isinstance(mapping, dict) else mapping
    # A copy of any other mutable mapping may share its store with the original.
    if isinstance(mapping, dict | UserDict):
        rebuilt: MutableMapping[Any, Any] = copy.copy(mapping)
        for key, value in values.items():
            rebuilt[key] = value
        return rebuilt
    try:
        return type(mapping)(values)
    except TypeError:
        return values
