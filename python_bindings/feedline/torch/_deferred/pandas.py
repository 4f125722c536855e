"""Many data sets begin with `table.iloc[index]`. This spares it the search for the kind of key."""

from typing import Any

from pandas import DataFrame
from pandas.arrays import ArrowExtensionArray, ArrowStringArray
from pandas.core.indexing import _iLocIndexer, _LocationIndexer

from feedline.torch._deferred.patching import DECLINED, Function, replace


def patch() -> None:
    replace(_LocationIndexer, "__getitem__", _row, _rows_alike)
    replace(ArrowExtensionArray, "__getitem__", _string)


def _row(self: Any, key: Any) -> Any:
    if type(key) is not int or type(self) is not _iLocIndexer or self.axis is not None:
        return DECLINED
    table = self.obj
    is_row = type(table) is DataFrame and 0 <= key < len(table.index)
    return table._ixs(key, 0) if is_row else DECLINED


def _rows_alike(original: Function, faster: Function) -> bool:
    rows = DataFrame({"file": ["a", "b"], "label": [7, 8]}, index=[1, 0]).iloc
    theirs, ours = original(rows, 1), faster(rows, 1)
    return bool(theirs.name == ours.name and theirs.tolist() == ours.tolist())


def _string(self: Any, item: Any) -> Any:
    if type(item) is not int or type(self) is not ArrowStringArray:
        return DECLINED
    return self._pa_array[item].as_py() or DECLINED
