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
POINT_KINDS = ("keypoints", "oriented_boxes")


def check_flip_idx(name: str, table: object) -> tuple[int, ...]:
    return tuple(arguments.integer(name, each) for each in arguments.listed(name, table))


@dataclasses.dataclass(frozen=True)
class Field:
    """An entry of ``kinds`` that says more than the kind. What it leaves out, an example shows.

    Args:
        kind: "image", "video", "audio", "mask", "boxes", "keypoints", "oriented_boxes", "label",
            "array", "text", "bytes" or "transform".
        dtype: That of the batch.
        shape: That of one sample, with None for an extent that varies.
        varying: Whether the first extent differs among samples. The batch is then padded, and has
            the true lengths in ``<name>_count``.
        per_box: Whether it has a row for each box, which is dropped with that box.
        flip_idx: For each keypoint, the one that takes its place in a mirrored image; or [] if none
            has a side.
    """

    kind: str
    _: dataclasses.KW_ONLY
    dtype: Any = None
    shape: Sequence[int | None] | None = None
    varying: bool = False
    per_box: bool = False
    flip_idx: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.kind not in _core.kinds:
            arguments.refuse("a field's kind", f"one of {', '.join(_core.kinds)}", self.kind)
        arguments.boolean("varying", self.varying)
        arguments.boolean("per_box", self.per_box)
        if self.flip_idx is not None:
            if self.kind != "keypoints":
                arguments.refuse("the kind of a field with flip_idx", '"keypoints"', self.kind)
            object.__setattr__(self, "flip_idx", check_flip_idx("flip_idx", self.flip_idx))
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
    flip_idx: Sequence[int] = ()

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
    """The masks, boxes and points that nothing declares."""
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
    others = [name for name in example if name not in kinds and name not in images]
    found = find_annotations({name: _holding(example[name], size) for name in others}, kinds)
    return found | find_points({name: _shape_of(example[name]) for name in others})


def _shape_of(value: Any) -> tuple[int, ...]:
    """That of no array is ()."""
    try:
        return () if is_pillow_image(value) or is_encoded(value) else as_numbers("", value).shape
    except DataError:
        return ()


def find_points(shapes: Mapping[str, Sequence[int | None]]) -> dict[str, Field]:
    """Those that have both the name and the shape of a kind of points."""
    found = {
        name: _core.points_by_name(name, [VARYING if size is None else size for size in shape])
        for name, shape in shapes.items()
    }
    return {name: Field(kind) for name, kind in found.items() if kind}


def shows_no_points(
    example: Mapping[str, Any], declared: Mapping[str, Field], earlier: Sequence[Column]
) -> bool:
    """Whether it has a bare empty list where another sample would show the shape of its points."""
    known = {column.name for column in earlier}
    return any(
        (declared[name].kind in POINT_KINDS if name in declared else name in POINT_KINDS)
        and name not in known
        and _shape_of(value) == (0,)
        for name, value in example.items()
    )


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
        if boxes is not None and _core.has_points_per_object(column.kind, column.shape):
            return len(example[column.name]) == len(boxes)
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
        "keypoints": Column(name, kind, "float32", (VARYING, VARYING, 3)),
        "oriented_boxes": Column(name, kind, "float32", (VARYING, 4, 2)),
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
    column = column._replace(dtype=field.dtype or column.dtype, shape=shape, per_box=per_box)
    return _declare_keypoints(field, column) if field.kind == "keypoints" else column


def _declare_keypoints(field: Field, column: Column) -> Column:
    if tuple(column.shape) == (VARYING, VARYING, 3):
        if not field.flip_idx:
            raise ConfigError(
                f'no sample that was read shows how many points each object of "{column.name}" '
                'has. Declare it in kinds, as in Field("keypoints", shape=(None, 17, 3)).'
            )
        column = column._replace(shape=(VARYING, len(field.flip_idx), 3))
    if field.flip_idx is None:
        return column
    return column._replace(flip_idx=field.flip_idx or tuple(range(max(1, _points_in(column)))))


def _points_in(column: Column) -> int:
    """How many keypoints each object has. It is negative if that varies."""
    *outer, last = column.shape or (0,)
    return outer[-1] if outer and last in (2, 3) else last // 3


def _learn_points(usual: Column, array: NDArray[Any]) -> Column:
    """The table of left and right holds for as long as the number of points does."""
    if array.shape == (0,):
        return usual
    column = usual._replace(shape=array.shape, per_box=usual.per_box and array.ndim > 2)
    has_same_points = _points_in(column) in (_points_in(usual), len(usual.flip_idx))
    if _core.has_points_per_object(column.kind, array.shape) or (
        usual.varies and array.ndim == len(usual.shape)
    ):
        column = column._replace(shape=(VARYING, *array.shape[1:]), per_box=usual.per_box)
        has_same_points |= array.ndim == 2 and array.shape[1] <= 3
    return column if has_same_points else column._replace(flip_idx=())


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
    if kind in POINT_KINDS:
        return _learn_points(usual, array)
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
        "keypoints": array.shape == (0,) or (array.ndim in (2, 3) and array.shape[-1] in (2, 3)),
        "oriented_boxes": array.size == 0 or array.shape[1:] in ((4, 2), (8,)),
        "transform": array.shape == (3, 3),
        "label": True,
        "array": True,
    }
    if was is not None and fits.get(was, False):
        return was
    return kind_of_numbers(name)


def kind_of_numbers(name: str) -> str:
    return "label" if name in ("label", "labels") else "array"
