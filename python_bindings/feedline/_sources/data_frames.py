"""Data frames of pandas and Polars, as lists. Neither library is imported."""

import json
import os
import re
from typing import Any

from feedline._errors import ConfigError
from feedline._sources.credentials import HoldsCredentials

# A JSON string that is an address with a password or a query.
_PRIVATE_ADDRESS = re.compile(rb'(?i)(?<!\\)"https?://(?:[^"/\\]*@|[^"\\]*\?)(?:[^"\\]|\\.)*"')


class FrameRows(HoldsCredentials):
    """A frame's rows as JSON Lines, in which there is no header or delimiter to guess."""

    def __init__(self, text: bytes, categories: list[list[str]], is_whole: bool = True) -> None:
        super().__init__()
        self.text = text
        self.categories = categories
        """The names that each categorical column declares."""
        self.is_whole = is_whole

    def __reduce__(self) -> tuple[Any, ...]:
        public, removed = _PRIVATE_ADDRESS.subn(b"null", self.text)
        return FrameRows, (public, self.categories, self.is_whole and not removed)

    def _reduce_for_worker(self) -> tuple[Any, ...]:
        return FrameRows, (self.text, self.categories, self.is_whole)

    def explain(self, error: ConfigError) -> ConfigError:
        """The library's error for these rows, in the words of a frame."""
        text = str(error).replace("the list in memory", "the data frame (row 0 is line 1)")
        if not self.is_whole:
            text += " Addresses with a password or a query were left out of the pickle."
        return ConfigError(text)


def frame_rows(value: Any) -> FrameRows | None:
    """None if it is no data frame."""
    if isinstance(value, FrameRows):
        return value
    types = {(base.__module__.partition(".")[0], base.__name__) for base in type(value).__mro__}
    if ("pandas", "DataFrame") in types:
        kept = [name for name in value.index.names if name is not None and name not in value]
        frame = value.reset_index(kept) if kept else value
        columns = [column for _, column in frame.items()]
        cells = [column.astype(object).where(column.notna(), None).tolist() for column in columns]
    elif ("polars", "DataFrame") in types:
        columns = value.get_columns()
        cells = [column.to_list() for column in columns]
    else:
        return None
    names = [str(column.name) for column in columns]
    if len(set(names)) < len(names):
        raise ConfigError(f"the data frame has two columns of one name, among {names}. Drop one.")
    encode = json.JSONEncoder(default=_plain).encode
    rows = (encode(dict(zip(names, row, strict=True))) for row in zip(*cells, strict=True))
    declared = [
        list(map(str, column.dtype.categories))
        for column in columns
        if type(column.dtype).__name__ in ("CategoricalDtype", "Enum")
    ]
    return FrameRows("\n".join(rows).encode(), declared)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # Bytes may be a whole image, of no use here.
    return {} if isinstance(value, bytes) else str(value)
