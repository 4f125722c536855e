"""What a batch shows: its images as levels again, each with its caption, boxes and masks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._device.tensor import Tensor
from feedline._fields.items import widen_bfloat16
from feedline._ops.base import Normalize, Op
from feedline._ops.clip import Clip
from feedline._ops.compose import Compose, Views
from feedline._preview.sounds import draw_spectrogram, draw_waveform

Classes = Sequence[str] | Mapping[int, str]
Skeleton = Sequence[Sequence[int]]

FRAMES_SHOWN = 8
_SHARES_SHOWN = 3


@dataclass
class Box:
    corners: Sequence[float]  # Left, top, right, bottom.
    label: int | None

    @property
    def area(self) -> float:
        left, top, right, bottom = self.corners
        return max(0, right - left) * max(0, bottom - top)


@dataclass
class Mask:
    numbers: NDArray[np.int32]  # Of shape (height, width). 0 is left clear.
    label: int | None = None  # That of an instance. Without it, each number is a label.


@dataclass
class Pose:
    points: Sequence[Sequence[float]]  # Each is x, y and visibility.
    skeleton: Skeleton


@dataclass
class OrientedBox:
    corners: Sequence[Sequence[float]]
    label: int | None


@dataclass
class Tile:
    pixels: NDArray[np.uint8]  # Of shape (height, width, 3).
    caption: str
    boxes: list[Box] = field(default_factory=list)
    masks: list[Mask] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)
    oriented_boxes: list[OrientedBox] = field(default_factory=list)


def class_name(classes: Classes, label: int) -> str:
    if isinstance(classes, Mapping):
        return str(classes.get(label) or label)
    return str(classes[label] or label) if 0 <= label < len(classes) else str(label)


@dataclass
class Tiles:
    """Makes the tiles of a batch that lies on one device, from a copy on the host."""

    fields: Mapping[str, Any]
    kinds: Mapping[str, str]
    indices: NDArray[np.int64]
    valid: NDArray[np.bool_]
    classes: Classes
    ops: Sequence[Op]
    layout: str
    skeleton: Skeleton

    def __post_init__(self) -> None:
        self.fields = {name: _on_host(value) for name, value in self.fields.items()}

    def of_row(self, row: int) -> list[Tile]:
        """One for each view of each image, and some frames. The first has the boxes and masks."""
        tiles = []
        for name in self._named("image", "video"):
            if self.kinds[name] == "video":
                tiles += self._frames(name, row)
                continue
            images = self.fields[name][row]
            for image in images.reshape(-1, *images.shape[-3:]):
                tiles.append(Tile(self._levels(name, image), name))
        tiles += [self._sound(name, row) for name in self._named("audio")]
        if tiles:
            first, boxes = tiles[0], self._boxes(row)
            first.caption = self._caption(row)
            first.boxes = [box for box in boxes if box.area > 0]
            first.masks = self._masks(row, [box.label for box in boxes])
            first.poses = self._poses(row)
            first.oriented_boxes = self._oriented_boxes(row, [box.label for box in boxes])
            if empty := len(boxes) - len(first.boxes):
                first.caption += f" empty boxes: {empty}"
        return tiles

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _frames(self, name: str, row: int) -> list[Tile]:
        """Evenly spaced, from the first to the last. Each has its time for a caption."""
        frames = self.fields[name][row]
        if _has_channels_first(self.ops):
            frames = np.moveaxis(frames, -4, -3)
        frames = frames.reshape(-1, *frames.shape[-3:])
        times, valid = (self.fields.get(f"{name}_{fact}") for fact in ("time", "valid"))
        tiles = []
        for place in np.unique(np.linspace(0, len(frames) - 1, FRAMES_SHOWN).round().astype(int)):
            caption = f"frame {place}" if times is None else f"{times[row].flat[place]:.2f} s"
            if valid is not None and not valid[row].flat[place]:
                caption += " (repeated)"
            tiles.append(Tile(self._levels(name, frames[place]), caption))
        return tiles

    def _sound(self, name: str, row: int) -> Tile:
        values, counts = self.fields[name][row], self.fields.get(f"{name}_count")
        is_spectrogram = values.ndim == 2 and f"{name}_rate" not in self.fields
        draw = draw_spectrogram if is_spectrogram else draw_waveform
        return Tile(draw(values, values.shape[-1] if counts is None else counts[row]), name)

    def _value(self, name: str, row: int) -> Any:
        """Without its padding."""
        value, counts = self.fields[name][row], self.fields.get(f"{name}_count")
        return value if counts is None else value[: counts[row]]

    def _levels(self, name: str, image: NDArray[Any]) -> NDArray[np.uint8]:
        if self.layout != "NHWC":
            image = image.transpose(1, 2, 0)
        if image.dtype != np.uint8:
            shares = _unnormalized(image, _find_normalize(self.ops, name))
            image = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
        return np.ascontiguousarray(np.broadcast_to(image, (*image.shape[:2], 3)))

    def _caption(self, row: int) -> str:
        words = [f"#{self.indices[row]}", *([] if self.valid[row] else ["(not valid)"])]
        for name in self._named("label"):
            if name == "label" or not self._named("boxes"):
                words.append(self._label_text(self._value(name, row), name in ("label", "labels")))
        return " ".join(words + [self.fields[name][row] for name in self._named("text")])

    def _label_text(self, label: NDArray[Any], has_names: bool) -> str:
        classes = self.classes if has_names else ()
        values = np.ravel(label)
        if values.dtype.kind != "f":
            return ", ".join(class_name(classes, int(value)) for value in values)
        if len(values) < 2 or values.min() < 0 or abs(values.sum() - 1) > 1e-3:
            return ", ".join(f"{value:.3g}" for value in values)
        largest = np.argsort(-values, kind="stable")[:_SHARES_SHOWN].tolist()
        return ", ".join(f"{class_name(classes, c)} {values[c]:.0%}" for c in largest if values[c])

    def _boxes(self, row: int) -> list[Box]:
        if not (names := self._named("boxes")):
            return []
        corners = self._value(names[0], row).tolist()
        for name in sorted(self._named("label"), key=lambda name: name != "labels"):
            labels = self._value(name, row)
            if np.shape(labels) == (len(corners),) and labels.dtype.kind in "iu":
                return list(map(Box, corners, labels.tolist()))
        return [Box(box, None) for box in corners]

    def _poses(self, row: int) -> list[Pose]:
        """The skeleton is that of the first field."""
        poses = []
        for position, name in enumerate(self._named("keypoints")):
            points = self._value(name, row)
            objects = (points if points.ndim == 3 else points[None]).tolist()
            poses += [Pose(each, () if position else self.skeleton) for each in objects]
        return poses

    def _oriented_boxes(self, row: int, box_labels: list[int | None]) -> list[OrientedBox]:
        found: list[OrientedBox] = []
        for name in self._named("oriented_boxes"):
            corners = self._value(name, row).tolist()
            labels = box_labels if len(box_labels) == len(corners) else [None] * len(corners)
            found += map(OrientedBox, corners, labels)
        return found

    def _masks(self, row: int, box_labels: list[int | None]) -> list[Mask]:
        masks = []
        for name in self._named("mask"):
            numbers = self._value(name, row).astype(np.int32)
            if numbers.ndim == 2:
                masks.append(Mask(numbers))
            elif len(numbers) == len(box_labels) and None not in box_labels:
                masks += map(Mask, numbers, box_labels)
            else:
                masks += map(Mask, numbers, range(len(numbers)))
        return masks


def _on_host(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    if value.dtype != "bfloat16":
        return value.to_numpy()
    return widen_bfloat16(Tensor(value._native.bits()).to_numpy())  # Without ml_dtypes.


def _has_channels_first(ops: Iterable[Op]) -> bool:
    return any(
        _has_channels_first(op.transforms)
        if isinstance(op, Compose)
        else isinstance(op, Clip) and op._arguments[7]
        for op in ops
    )


def _find_normalize(ops: Iterable[Op], name: str) -> Normalize | None:
    """The one that made the field `name`."""
    for op in ops:
        found = op if isinstance(op, Normalize) else None
        if isinstance(op, Compose):
            found = _find_normalize(op.transforms, name)
        elif isinstance(op, Views):
            groups: Any = op._arguments[0]
            found = _find_normalize(groups[name][1], name) if name in groups else None
        if found is not None:
            return found
    return None


def _unnormalized(image: NDArray[Any], normalize: Normalize | None) -> NDArray[np.float32]:
    """On the scale of 0 to 1. Floats that other code made are stretched to it if they pass it."""
    values: NDArray[np.float32] = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
    if normalize is not None:
        mean, std = (np.array(numbers, np.float32) for numbers in normalize._arguments[:2])
        return values * std + mean
    least, most = min(0.0, float(values.min())), max(1.0, float(values.max()))
    return (values - least) / (most - least)
