"""The fields of samples that Python code makes: what users declare, and what an example adds."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError, DataError
from feedline._fields.pillow import is_pillow_image

VARYING = -1


@dataclasses.dataclass(frozen=True)
class Field:
    """An entry of ``kinds`` that says more than the kind. What it leaves out, an example shows.

    Args:
        kind: "image", "video", "audio", "mask", "boxes", "label", "array", "text", "bytes" or
            "transform".
        dtype: That of the batch.
        shape: That of one sample, with None for an extent that varies.
        varying: Whether the first extent differs among samples. The batch is then padded, and has
            the true lengths in ``<name>_count``.
        per_box: Whether it has a row for each box, which is dropped with that box.
    """

    kind: str
    _: dataclasses.KW_ONLY
    dtype: Any = None
    shape: Sequence[int | None] | None = None
    varying: bool = False
    per_box: bool = False

    def __post_init__(self) -> None:
        if self.kind not in _core.kinds:
            arguments.refuse("a field's kind", f"one of {', '.join(_core.kinds)}", self.kind)
        arguments.boolean("varying", self.varying)
        arguments.boolean("per_box", self.per_box)
        if self.dtype is not None:
            name = arguments.dtype_name(self.dtype)
            if name not in _core.dtypes or name == "bfloat16":
                arguments.refuse("dtype", 'one of NumPy\'s numbers, such as "float32"', self.dtype)
            object.__setattr__(self, "dtype", name)
        if self.shape is not None:
            if not isinstance(self.shape, Sequence):
                arguments.refuse("shape", "a tuple", self.shape)
            shape = [arguments.optional(arguments.integer, "shape", size) for size in self.shape]
            object.__setattr__(self, "shape", tuple(shape))


Kinds = Mapping[str, str | Field]


class Column(NamedTuple):
    """A field as the native module knows it."""

    name: str
    kind: str
    dtype: str = "uint8"
    shape: Sequence[int] = ()
    per_box: bool = False

    @property
    def varies(self) -> bool:
        return bool(self.shape) and self.shape[0] == VARYING


def check_kinds(kinds: object) -> dict[str, Field]:
    if not isinstance(kinds, Mapping):
        arguments.refuse("kinds", 'a dict such as {"image": "image"}', kinds)
    return {
        arguments.text("a field's name", name): kind if isinstance(kind, Field) else Field(kind)
        for name, kind in kinds.items()
    }


def check_sample(sample: object) -> Mapping[str, Any]:
    if not isinstance(sample, dict | Mapping):
        raise DataError(f"a sample must be a dict of fields, not {type(sample).__name__}")
    return sample


def is_encoded(value: object) -> bool:
    """Whether it is a file's bytes or its path."""
    return isinstance(value, bytes | bytearray | memoryview | str) or hasattr(value, "__fspath__")


def as_numbers(name: str, value: object) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f'the field "{name}" is no array of numbers: {error}') from None
    if array.dtype.kind not in "biufc":
        raise DataError(f'the field "{name}" should hold numbers, and holds {value!r:.60}')
    return array


def learn_columns(
    example: Mapping[str, Any], declared: Mapping[str, Field], earlier: Sequence[Column] = ()
) -> list[Column]:
    """A field that is named in `earlier` stays what it was, as far as its value allows."""
    absent = {name: field for name, field in declared.items() if name not in example}
    if missing := [name for name, field in absent.items() if field.kind != "transform"]:
        raise DataError(f"kinds names {missing}, and the sample has only {list(example)}")
    if odd := [name for name in example if not isinstance(name, str)]:
        raise DataError(f"the names of fields must be strings, unlike {odd}")
    known = {column.name: column for column in earlier}
    fields = {**_annotations_by_name(example, declared, known), **declared}
    columns = [
        _declare(fields.get(name), _learn(name, value, fields.get(name), known.get(name)))
        for name, value in example.items()
    ]
    # A transform that is left out starts as the identity.
    return _tie_to_boxes(columns, example) + assume_columns(absent)


class Holding(enum.IntEnum):
    """As in include/feedline/detail/field_names.h, which has the rule for all sources."""

    PICTURE, FILE, GRID, NUMBERS = range(4)


def _annotations_by_name(
    example: Mapping[str, Any], declared: Mapping[str, Field], known: Mapping[str, Column]
) -> dict[str, Field]:
    """The masks and boxes that nothing declares."""
    kinds: dict[str, str] = {name: column.kind for name, column in known.items()}
    kinds.update((name, field.kind) for name, field in declared.items())
    images = [
        name
        for name, value in example.items()
        if kinds.get(name) == "image"
        or (name not in kinds and is_pillow_image(value) and not is_named_mask(name))
    ]
    if not images:
        return {}
    size = _size_of(example[images[0]])
    others = (name for name in example if name not in kinds and name not in images)
    return find_annotations({name: _holding(example[name], size) for name in others}, kinds)


def find_annotations(holdings: Mapping[str, Holding], kinds: Mapping[str, str]) -> dict[str, Field]:
    """Those that are named as masks, or as boxes unless `kinds` has boxes already."""
    taken = {"boxes"} & set(kinds.values())
    found = {name: _core.annotation_by_name(name, holding) for name, holding in holdings.items()}
    return {name: Field(kind) for name, kind in found.items() if kind and kind not in taken}


def is_named_mask(name: str) -> bool:
    """Whether a picture of this name, beside an image, is its mask."""
    return _core.annotation_by_name(name, Holding.PICTURE) == "mask"


def _size_of(image: Any) -> tuple[int, ...] | None:
    if is_pillow_image(image):
        return image.height, image.width
    return None if is_encoded(image) else np.shape(image)[:2]


def _holding(value: Any, image_size: tuple[int, ...] | None) -> Holding:
    if is_pillow_image(value):
        return Holding.PICTURE
    if is_encoded(value):
        return Holding.FILE
    try:
        array = as_numbers("", value)
    except DataError:
        return Holding.NUMBERS
    if array.ndim == 2 and array.dtype.kind in "biu" and array.shape == image_size:
        return Holding.PICTURE
    return Holding.GRID if array.ndim >= 2 else Holding.NUMBERS


def _tie_to_boxes(columns: list[Column], example: Mapping[str, Any]) -> list[Column]:
    """Marks fields such as `labels`, so that an op drops their rows along with the boxes."""
    boxes = next((example[column.name] for column in columns if column.kind == "boxes"), None)

    def has_a_row_for_each(column: Column) -> bool:
        axes = {"label": 1, "array": 1, "mask": 3}.get(column.kind)
        if boxes is None or axes is None or len(column.shape) < axes:
            return False
        return _core.is_named_per_box(column.name) and len(example[column.name]) == len(boxes)

    return [
        each._replace(shape=(VARYING, *each.shape[1:]), per_box=True)
        if has_a_row_for_each(each)
        else each
        for each in columns
    ]


def assume_columns(declared: Mapping[str, Field], earlier: Sequence[Column] = ()) -> list[Column]:
    """The columns from their declarations alone, where there is no example."""
    columns = {column.name: column for column in earlier}
    for name, field in declared.items():
        if name not in columns or columns[name].kind != field.kind:
            columns[name] = _usual(name, field.kind)
        columns[name] = _declare(field, columns[name])
    return list(columns.values())


def _usual(name: str, kind: str) -> Column:
    return {
        "image": Column(name, kind, "uint8", (VARYING, VARYING, 3)),
        "video": Column(name, kind, "uint8", (VARYING, VARYING, VARYING, 3)),
        "audio": Column(name, kind, "float32", (VARYING,)),
        "mask": Column(name, kind, "int64", (VARYING, VARYING)),
        "boxes": Column(name, kind, "float32", (VARYING, 4)),
        "label": Column(name, kind, "int64"),
        "array": Column(name, kind, "float32"),
        "transform": Column(name, kind, "float32", (3, 3)),
    }.get(kind, Column(name, kind))


def _declare(field: Field | None, column: Column) -> Column:
    if field is None:
        return column
    shape = list(column.shape)
    if field.shape is not None:
        shape = [VARYING if size is None else size for size in field.shape]
    if field.varying or field.per_box:
        if field.kind == "mask" and len(shape) == 2:
            shape.insert(0, VARYING)
        elif field.kind in ("text", "bytes"):
            raise ConfigError(f'"{column.name}" is one string, so it has no rows to count')
        shape[:1] = [VARYING]
    per_box = column.per_box or field.per_box
    return column._replace(dtype=field.dtype or column.dtype, shape=shape, per_box=per_box)


def _learn(name: str, value: Any, field: Field | None, earlier: Column | None) -> Column:
    kind = field.kind if field else _guess_kind(name, value, earlier)
    usual = earlier if earlier and earlier.kind == kind else _usual(name, kind)
    if kind in ("text", "bytes", "boxes", "transform") or is_encoded(value):
        return usual
    if is_pillow_image(value) and kind in ("image", "mask"):
        # Files of every mode make up one data set. An op that leaves an image grey means it.
        channels = 1 if earlier and value.mode == "L" else 3
        pixels = Column(name, kind, "uint8", (VARYING, VARYING, channels))
        return pixels if kind == "image" else usual

    array = as_numbers(name, value)
    levels = "uint8" if array.dtype.kind != "f" else f"float{min(8 * array.itemsize, 32)}"
    if kind == "image":
        return Column(
            name, kind, levels, (VARYING, VARYING, array.shape[-1] if array.ndim > 2 else 1)
        )
    if kind == "video":
        check_frames(name, array)
        # With a Clip, the number of frames may differ from this.
        return Column(name, kind, levels, (*array.shape[:-3], VARYING, VARYING, array.shape[-1]))
    if kind == "audio":
        check_waveform(name, array)
        return Column(name, kind, "float32", (*array.shape[:-1], VARYING))
    if kind == "mask":
        if array.ndim == 3 and array.shape[2] == 1 and len(usual.shape) == 2:
            return usual
        stack = Column(name, kind, "uint8") if len(usual.shape) < array.ndim else usual
        return stack._replace(shape=(VARYING,) * array.ndim)

    is_typed = hasattr(value, "dtype")
    if not is_typed and (array.size == 0 or usual.per_box):
        return usual if usual.shape else usual._replace(shape=(VARYING,))
    dtype = "float32" if not is_typed and array.dtype.kind == "f" else array.dtype.name
    if kind == "label" and array.dtype.kind in "iu" and dtype != usual.dtype:
        dtype = "int64"
    if usual.varies and array.ndim > 0:
        return Column(name, kind, dtype, (VARYING, *array.shape[1:]), usual.per_box)
    return Column(name, kind, dtype, array.shape)


def check_frames(name: str, array: NDArray[Any]) -> None:
    if array.ndim not in (4, 5) or array.shape[-1] not in (1, 3):
        raise DataError(
            f'the video "{name}" has the shape {array.shape}, and should have (frames, height, '
            "width, 1 or 3). If its channels come before its height, move them last."
        )


def _may_be_sound(array: NDArray[Any]) -> bool:
    """A spectrogram has some hundred bands. More rows than that are samples."""
    return array.ndim == 1 or (array.ndim == 2 and len(array) <= 1025)


def check_waveform(name: str, array: NDArray[Any]) -> None:
    if not _may_be_sound(array):
        raise DataError(
            f'the sound "{name}" has the shape {array.shape}, and should have (samples,) or '
            "(channels, samples). If its channels come last, transpose it."
        )


def _guess_kind(name: str, value: Any, earlier: Column | None) -> str:
    was = earlier.kind if earlier else None
    if was in ("image", "mask") and (is_encoded(value) or is_pillow_image(value)):
        return was
    if was in ("video", "audio") and is_encoded(value):
        return was
    if is_encoded(value):
        return "bytes" if isinstance(value, bytes | bytearray | memoryview) else "text"
    if is_pillow_image(value):
        return "image"
    array = as_numbers(name, value)
    fits = {
        "image": array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3)),
        "video": array.ndim in (4, 5) and array.shape[-1] in (1, 3),
        "audio": _may_be_sound(array) and array.dtype.kind == "f",
        "mask": array.ndim in (2, 3) and array.dtype.kind in "biu",
        "boxes": array.size == 0 or array.shape[1:] == (4,),
        "transform": array.shape == (3, 3),
        "label": True,
        "array": True,
    }
    if was is not None and fits.get(was, False):
        return was
    return kind_of_numbers(name)


def kind_of_numbers(name: str) -> str:
    return "label" if name in ("label", "labels") else "array"
