"""Arithmetic on a deferred tensor, with at most one number for each channel.

It needs no step of its own. PyTorch does it once, on a ramp of all 256 levels, and the result is
the table through which the pixels are written. So any spelling of it gives PyTorch's own floats.
"""

import functools
import marshal
from collections.abc import Hashable, Sequence
from typing import Any

import torch

from feedline.torch._deferred.memory import is_plain
from feedline.torch._deferred.patching import Function

_MOST_RESULTS = 256
_DTYPES = (
    *(torch.float32, torch.float16, torch.bfloat16, torch.float64),
    *(torch.uint8, torch.int16, torch.int32, torch.int64),
)
_SCALARS = frozenset({float, int, bool, type(None)})


class Table:
    """What each level of each channel has become."""

    def __init__(self, entries: Any, is_identity: bool = False) -> None:
        """`entries` has the shape (channels, 1, 256)."""
        self.entries = entries
        self.dtype = entries.dtype
        self.raw = b"" if is_identity else entries.view(torch.uint8).numpy().tobytes()
        self._results: dict[Hashable, tuple[Table, bool] | None] = {}

    @staticmethod
    @functools.cache
    def identity(channels: int) -> "Table":
        return Table(
            torch.arange(256, dtype=torch.uint8, device="cpu").repeat(channels, 1, 1), True
        )

    def after(self, function: Function, *args: Any, **kwargs: Any) -> "tuple[Table, bool] | None":
        """What `function` makes of it, and whether in place. None if that is no table."""
        arguments = _key_of((*args, *kwargs.values()))
        # With alpha, PyTorch fuses a multiply-add in some places of a tensor and not in others.
        if arguments is None or "alpha" in kwargs:
            return None
        key = (function, arguments, *kwargs, torch.get_default_dtype())
        try:
            return self._results[key]
        except KeyError:
            if len(self._results) >= _MOST_RESULTS:
                self._results.clear()
        result = self._results[key] = self._apply(function, args, kwargs)
        return result

    def _apply(self, function: Function, args: Any, kwargs: Any) -> "tuple[Table, bool] | None":
        given = self.entries.clone()
        try:
            result = function(given, *args, **kwargs)
        except Exception:  # The real tensor will raise it in its own words.
            return None
        if not is_plain(result) or result.shape != given.shape or result.dtype not in _DTYPES:
            return None
        is_unchanged = result is given and torch.equal(result, self.entries)
        return self if is_unchanged else Table(result.contiguous()), result is given


def _key_of(values: Sequence[Any]) -> Hashable:
    """Equal for arguments that have the same effect. None unless they are all small and plain."""
    key: list[Hashable] = []
    for value in values:
        kind = type(value)
        if kind in _SCALARS or (kind in (tuple, list) and _SCALARS.issuperset(map(type, value))):
            key.append(marshal.dumps(value, 2))  # It tells 1 from 1.0, and 0.0 from -0.0.
        elif kind is torch.dtype or (kind is str and value == "cpu"):
            key.append(value)
        elif is_plain(value) and value.numel() <= 3:
            key.append((value.dtype, marshal.dumps(value.tolist(), 2)))
        else:
            return None
    return tuple(key)
