from collections.abc import Callable, Sequence
from typing import Any

from .ops import Op
from .sources import Source

class CallLock:
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def try_enter(self) -> bool: ...
    def forget_other_threads(self) -> None: ...

def python_source(
    size: int,
    fields: Sequence[tuple[Any, ...]],
    classes: Sequence[bytes],
    fingerprint: int,
    read: Callable[..., Any],
    name: Callable[..., Any],
    lock: CallLock | None,
    base: Source | None,
    /,
) -> Source: ...
def map(
    description: str,
    learn: Callable[..., Any],
    apply: Callable[..., Any],
    lock: CallLock | None,
    partners: int,
    /,
) -> Op: ...
def end_callbacks() -> None: ...
def annotation_by_name(name: str, holding: int, /) -> str | None: ...
def is_named_per_box(name: str, /) -> bool: ...
