from collections.abc import Callable, Sequence
from typing import Any

from .ops import Op
from .sources import Source

def python_source(
    size: int,
    fields: Sequence[tuple[Any, ...]],
    classes: Sequence[bytes],
    fingerprint: int,
    read: Callable[..., Any],
    name: Callable[..., Any],
    /,
) -> Source: ...
def map(description: str, learn: Callable[..., Any], apply: Callable[..., Any], /) -> Op: ...
def end_callbacks() -> None: ...
