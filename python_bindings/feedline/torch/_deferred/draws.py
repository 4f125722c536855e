"""torchvision's random draws, from the same generator and in the same order, at less cost.

Once the pixels are cheap, the small tensors that its transforms make for each number are most of a
sample's time. These take the same numbers without them.
"""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision import tv_tensors, utils
from torchvision.transforms import functional, v2

from feedline.torch._deferred.patching import DECLINED, Check, Function, example_pixels, replace
from feedline.torch._deferred.tensor import DeferredTensor

_SEEDS_IN_CHECK = 5


class _Generator(threading.local):
    """Draws from PyTorch's global generator, into tensors that it keeps."""

    def __init__(self) -> None:
        with torch.inference_mode(False):
            self._real = torch.empty(1, dtype=torch.float32, device="cpu")
            self._whole = torch.empty(1, dtype=torch.int64, device="cpu")
        # Reading these costs a fraction of item().
        self._reals, self._wholes = self._real.numpy().data, self._whole.numpy().data

    def uniform(self, low: float = 0, high: float = 1) -> Any:
        self._real.uniform_(low, high)
        return self._reals[0]

    def exp_of_last(self) -> Any:
        """Of what uniform() returned."""
        self._real.exp_()
        return self._reals[0]

    def below(self, end: int) -> Any:
        self._whole.random_(0, end)
        return self._wholes[0]


_draw = _Generator()


@functools.lru_cache(256)
def _as_float32(number: float) -> float:
    """PyTorch compares a draw with a probability in the draw's precision."""
    return float(np.float32(number))


def patch_draws() -> None:
    if torch.get_default_dtype() != torch.float32 or torch.get_default_device().type != "cpu":
        return
    replace(utils, "_log_api_usage_once", lambda obj: None)
    for kind in (v1.TrivialAugmentWide, v1.RandAugment, v1.AutoAugment, v1.AugMix):
        _remember_magnitudes(kind)

    crop = {"size": 9, "scale": (0.3, 1.5)}
    replace(
        v1.RandomResizedCrop, "get_params", _crop_of_v1, _alike(lambda x: (x, (0.3, 1.5), (0.5, 2)))
    )
    replace(
        v2.RandomResizedCrop,
        "make_params",
        _crop_of_v2,
        _alike(lambda x: (v2.RandomResizedCrop(**crop), [x])),
    )
    replace(v2.RandomIoUCrop, "make_params", _iou_crop, _alike(_example_with_boxes))
    jitter = (0.4, 0.4, 0.4, 0.1)
    replace(v1.ColorJitter, "get_params", _jitter_amounts)
    replace(v2.ColorJitter, "_generate_value", lambda left, right: _draw.uniform(left, right))
    _list_jitter_order()
    forwards: list[tuple[Any, Function, tuple[Any, ...]]] = [
        (v1.ColorJitter, _jitter, jitter),
        (v1.RandomHorizontalFlip, _sometimes(lambda image: functional.hflip(image)), ()),
        (v1.RandomVerticalFlip, _sometimes(lambda image: functional.vflip(image)), ()),
        (v1.RandomGrayscale, _sometimes(_gray), (0.5,)),
        (v1.RandomApply, _sometimes_all, ([functional.hflip],)),
    ]
    for kind, faster, arguments in forwards:
        replace(kind, "forward", faster, _alike(functools.partial(_with_new, kind, arguments)))
    replace(
        v2.Transform,
        "forward",
        _forward_one,
        _alike(functools.partial(_with_new, v2.RandomCrop, (9,))),
    )
    occasional = functools.partial(_with_new, v2.RandomHorizontalFlip, ())
    replace(
        v2._transform._RandomApplyTransform, "forward", _sometimes_forward_one, _alike(occasional)
    )


def _with_new(kind: Any, arguments: tuple[Any, ...], image: Any) -> tuple[Any, Any]:
    return kind(*arguments), image


def _alike(make_arguments: Callable[[Any], tuple[Any, ...]]) -> Check:
    """A check that two functions give the same result, and leave the generator the same."""

    def outcome(function: Function, arguments: tuple[Any, ...], seed: int) -> object:
        torch.default_generator.manual_seed(seed)
        result = function(*arguments)
        return result.tobytes() if isinstance(result, Image.Image) else repr(
            result
        ), _draw.uniform()

    def check(original: Function, faster: Function) -> bool:
        arguments = make_arguments(Image.fromarray(example_pixels()))
        with torch.random.fork_rng(devices=[]):
            return all(
                outcome(original, arguments, seed) == outcome(faster, arguments, seed)
                for seed in range(_SEEDS_IN_CHECK)
            )

    return check


def _remember_magnitudes(kind: Any) -> None:
    """The policies make a table of tensors from their arguments for each image, to read it."""

    @functools.lru_cache(64)
    def magnitudes(*args: Any) -> Any:
        return original(None, *args)

    def remembered(self: Any, *args: Any, **kwargs: Any) -> Any:
        return magnitudes(*args) if type(self) is kind and not kwargs else DECLINED

    original = replace(kind, "_augmentation_space", remembered)


def _sometimes(change: Function) -> Function:
    def forward(self: Any, img: Any) -> Any:
        if type(self.p) is not float:
            return DECLINED
        return change(img) if _draw.uniform() < _as_float32(self.p) else img

    return forward


def _gray(image: Any) -> Any:
    return functional.rgb_to_grayscale(image, functional.get_dimensions(image)[0])


def _sometimes_all(self: Any, img: Any) -> Any:
    if type(self.p) is not float:
        return DECLINED
    if _draw.uniform() <= _as_float32(self.p):
        for transform in self.transforms:
            img = transform(img)
    return img


def _is_one_image(inputs: tuple[Any, ...]) -> bool:
    return len(inputs) == 1 and isinstance(inputs[0], Image.Image | DeferredTensor)


def _forward_one(self: Any, *inputs: Any) -> Any:
    """v2 takes any nest of inputs apart and builds it again, even if it is one image."""
    if not _is_one_image(inputs):
        return DECLINED
    self.check_inputs([*inputs])
    return _transform_one(self, inputs[0])


def _sometimes_forward_one(self: Any, *inputs: Any) -> Any:
    if not _is_one_image(inputs) or type(self.p) is not float:
        return DECLINED
    self.check_inputs([*inputs])
    return _transform_one(self, inputs[0]) if _draw.uniform() < _as_float32(self.p) else inputs[0]


def _transform_one(transform: Any, image: Any) -> Any:
    (is_wanted,) = transform._needs_transform_list([image])
    params = transform.make_params([image] if is_wanted else [])
    return transform.transform(image, params) if is_wanted else image


@functools.lru_cache(64)
def _logarithms(ratio: tuple[float, float]) -> Any:
    return torch.tensor(ratio).log().tolist()


def _crop_of_v1(img: Any, scale: Any, ratio: Any) -> Any:
    if type(ratio) not in (tuple, list):
        return DECLINED
    height, width = (
        img.size[::-1] if type(img) is Image.Image else functional.get_dimensions(img)[1:]
    )
    return _resized_crop(height, width, scale, ratio, _logarithms(tuple(ratio)))


def _crop_of_v2(self: Any, flat_inputs: Any) -> Any:
    height, width = v2.query_size(flat_inputs)
    window = _resized_crop(height, width, self.scale, self.ratio, self._log_ratio.tolist())
    return dict(zip(("top", "left", "height", "width"), window, strict=True))


def _resized_crop(height: int, width: int, scale: Any, ratio: Any, log_ratio: Any) -> Any:
    for _ in range(10):
        area = height * width * _draw.uniform(scale[0], scale[1])
        aspect = math.exp(_draw.uniform(log_ratio[0], log_ratio[1]))
        across, down = math.sqrt(area * aspect), math.sqrt(area / aspect)
        # PyTorch's own exponential is dearer, and its last bits matter only near a half.
        if min(abs(across % 1 - 0.5), abs(down % 1 - 0.5)) < (across + down) * 1e-6:
            aspect = _draw.exp_of_last()
            across, down = math.sqrt(area * aspect), math.sqrt(area / aspect)
        columns, rows = round(across), round(down)
        if 0 < columns <= width and 0 < rows <= height:
            return _draw.below(height - rows + 1), _draw.below(width - columns + 1), rows, columns
    rows = round(width / min(ratio)) if width / height < min(ratio) else height
    columns = round(height * max(ratio)) if width / height > max(ratio) else width
    return (height - rows) // 2, (width - columns) // 2, rows, columns


def _jitter_amounts(brightness: Any, contrast: Any, saturation: Any, hue: Any) -> Any:
    bounds = brightness, contrast, saturation, hue
    order = torch.randperm(len(bounds))
    return order, *(None if each is None else _draw.uniform(each[0], each[1]) for each in bounds)


_JITTERS = ("adjust_brightness", "adjust_contrast", "adjust_saturation", "adjust_hue")


def _jitter(self: Any, img: Any) -> Any:
    order, *amounts = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
    for place in order.tolist() if isinstance(order, torch.Tensor) else order:
        if amounts[place] is not None:
            img = getattr(functional, _JITTERS[place])(img, amounts[place])
    return img


def _list_jitter_order() -> None:
    def transform(self: Any, inpt: Any, params: Any) -> Any:
        order = params["fn_idx"]
        is_tensor = isinstance(order, torch.Tensor)
        return original(self, inpt, {**params, "fn_idx": order.tolist()}) if is_tensor else DECLINED

    original = replace(v2.ColorJitter, "transform", transform)


def _example_with_boxes(image: Any) -> tuple[Any, Any]:
    corners = [[2.0, 3, 30, 20], [22, 11, 39, 29]]
    boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=image.size[::-1])
    return v2.RandomIoUCrop(sampler_options=[0.1, 0.5], trials=4), [image, boxes]


def _iou_crop(self: Any, flat_inputs: Any) -> Any:
    """All in float32, as PyTorch has it."""
    boxes = v2.get_bounding_boxes(flat_inputs)
    if boxes.dtype != torch.float32 or boxes.format.name != "XYXY" or boxes.requires_grad:
        return DECLINED
    size = np.array(v2.query_size(flat_inputs)[::-1], np.float32)
    corners = boxes.as_subclass(torch.Tensor).numpy()
    starts, ends = corners[:, :2], corners[:, 2:]
    centres, areas = (starts + ends) * np.float32(0.5), (ends - starts).prod(1)
    least, spread = np.float32(self.min_scale), np.float32(self.max_scale - self.min_scale)
    while (overlap := self.options[_draw.below(len(self.options))]) < 1:
        for _ in range(self.trials):
            sides = np.trunc(size * (least + spread * torch.rand(2).numpy()))
            width, height = map(int, sides)
            if not self.min_aspect_ratio <= width / height <= self.max_aspect_ratio:
                continue
            near = np.trunc((size - sides) * torch.rand(2).numpy())
            is_within = ((near < centres) & (centres < near + sides)).all(1)
            if not is_within.any():
                continue
            shared = (np.minimum(ends, near + sides) - np.maximum(starts, near)).clip(0).prod(1)
            if not (shared / (areas + sides.prod() - shared))[is_within].max() < np.float32(
                overlap
            ):
                window = {
                    "top": int(near[1]),
                    "left": int(near[0]),
                    "height": height,
                    "width": width,
                }
                return {**window, "is_within_crop_area": torch.from_numpy(is_within)}
    return {}
