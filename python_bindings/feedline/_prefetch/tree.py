"""Takes nested containers apart, and builds them again around new leaves."""

import contextlib
import copy
import dataclasses
import operator
from collections import UserDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# A container's children, and what makes a container of the same type from their replacements.
_Opened = tuple[list[Any], Callable[[list[Any]], Any]]


def flatten(
    tree: Any, is_leaf: Callable[[Any], bool]
) -> tuple[list[Any], Callable[[Iterator[Any]], Any]]:
    """The leaves, and a function to call once with their replacements, for a tree of that shape.

    `tree` is never changed, and its owner may change it as soon as this returns.
    """
    opened = None if is_leaf(tree) else _open(tree)
    if opened is None:
        return [tree], next
    children, rebuild = opened
    branches = [flatten(child, is_leaf) for child in children]
    leaves = [leaf for branch_leaves, _ in branches for leaf in branch_leaves]
    builders = [build for _, build in branches]
    return leaves, lambda new_leaves: rebuild([build(new_leaves) for build in builders])


def _open(tree: Any) -> _Opened | None:
    if isinstance(tree, tuple):
        return _open_tuple(tree)
    if isinstance(tree, list):
        return _open_list(tree)
    if isinstance(tree, Mapping):
        return _open_mapping(tree)
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return _open_dataclass(tree)
    return None


def _open_tuple(tree: tuple[Any, ...]) -> _Opened:
    def rebuild(items: list[Any]) -> Any:
        if all(map(operator.is_, items, tree)):
            return tree  # Also spares tuple types that cannot be made from a list.
        return getattr(type(tree), "_make", type(tree))(items)

    return list(tree), rebuild


def _open_list(tree: list[Any]) -> _Opened:
    duplicate = copy.copy(tree)

    def rebuild(items: list[Any]) -> Any:
        duplicate[:] = items
        return duplicate

    return list(tree), rebuild


def _open_mapping(tree: Mapping[Any, Any]) -> _Opened:
    keys, kind = list(tree), type(tree)
    # A copy of any other mapping may share its store with the original.
    duplicate = copy.copy(tree) if isinstance(tree, dict | UserDict) else None
    if duplicate is not None and getattr(tree, "__dict__", None) is tree:
        duplicate.__dict__ = duplicate  # type: ignore[assignment]  # Its keys are its attributes.

    def rebuild(values: list[Any]) -> Any:
        plain = dict(zip(keys, values, strict=True))
        if duplicate is not None:
            with contextlib.suppress(TypeError):  # It may be frozen.
                for key, value in plain.items():
                    duplicate[key] = value
                return duplicate
        with contextlib.suppress(TypeError):  # It may not be made from a dict.
            return kind(plain)  # type: ignore[call-arg]
        return plain

    return [tree[key] for key in keys], rebuild


def _open_dataclass(tree: Any) -> _Opened:
    names = [field.name for field in dataclasses.fields(tree) if hasattr(tree, field.name)]
    duplicate = copy.copy(tree)  # The constructor would run __post_init__ again.

    def rebuild(values: list[Any]) -> Any:
        for name, value in zip(names, values, strict=True):
            object.__setattr__(duplicate, name, value)  # It may be frozen.
        return duplicate

    return [getattr(tree, name) for name in names], rebuild
