"""torchvision's functions as steps. Its transforms run as they are, and end up in these."""

from typing import Any

import numpy as np
import torch
from torchvision import tv_tensors
from torchvision.io import image as io
from torchvision.transforms import _functional_pil, _functional_tensor, functional
from torchvision.transforms.v2 import functional as v2
from torchvision.tv_tensors._torch_function_helpers import _must_return_subclass

from feedline._core import Adjustment, Resizer, Step
from feedline.torch._deferred import pillow_image
from feedline.torch._deferred.description import (
    GRAY,
    THREE_CHANNELS,
    Description,
    decode,
    from_pixels,
    is_ordinary,
    open_file,
)
from feedline.torch._deferred.draws import patch_draws
from feedline.torch._deferred.memory import is_plain
from feedline.torch._deferred.mixing import patch_mixing
from feedline.torch._deferred.patching import DECLINED, Check, Function, example_pixels, replace
from feedline.torch._deferred.table import Table
from feedline.torch._deferred.tensor import DeferredTensor, levels_of, new_tensor
from feedline.torch._deferred.tensor_calls import pointwise

_MOST_TAPS = 1023
_ENHANCEMENTS = {
    "adjust_brightness": Adjustment.BRIGHTNESS,
    "adjust_contrast": Adjustment.CONTRAST,
    "adjust_saturation": Adjustment.COLOR,
}


class DeferredImage(DeferredTensor, tv_tensors.Image):  # type: ignore[misc]
    """v2's kernels take the class off before they work, and put it back afterwards."""

    real_class = tv_tensors.Image

    @classmethod
    def keeps_plain_semantics(cls, function: Function) -> bool:
        is_stack = function is torch.stack and not _must_return_subclass()
        return is_stack or function is torch.Tensor.requires_grad_


def patch() -> None:
    patch_draws()
    patch_mixing()
    DeferredTensor.classes[tv_tensors.Image] = DeferredImage
    replace(io, "decode_image", _decode_image, _decodes_alike)
    replace(io, "decode_jpeg", _decode_jpeg, _decodes_alike)

    replace(functional, "to_tensor", _to_tensor)
    replace(functional, "pil_to_tensor", _pil_to_tensor)
    replace(functional, "to_pil_image", _to_pil_image)
    replace(functional, "resized_crop", _resized_crop)
    # These spare the layers of Python above Pillow's enhancers, which cost more than the pixels.
    for name, kind in _ENHANCEMENTS.items():
        replace(functional, name, _enhancement(kind), pillow_image.on_examples((1.37,)))
    replace(_functional_pil, "adjust_hue", _hue_of_pil, pillow_image.on_examples((-0.13,)))
    replace(_functional_pil, "to_grayscale", _gray_of_pil)

    for owner, name in (
        *((_functional_tensor, name) for name in ("normalize", "convert_image_dtype")),
        *((v2, f"{name}_image") for name in ("normalize", "to_dtype", "adjust_brightness")),
        *((v2, f"{name}_image") for name in ("invert", "solarize", "posterize")),
    ):
        _patch_pointwise(owner, name)
    bicubic = functional.InterpolationMode.BICUBIC
    replace(v2, "resize_image", _resize, _on_examples(([17, 23],), ([50, 11], bicubic)))
    replace(_functional_tensor, "resize", _resize_of_v1)
    replace(v2, "pad_image", _pad)
    replace(v2, "permute_channels_image", _permute_channels)
    replace(v2, "grayscale_to_rgb_image", _gray_to_rgb)
    replace(v2, "adjust_contrast_image", _contrast, _on_examples((1.37,)))
    replace(v2, "adjust_saturation_image", _saturation, _on_examples((1.37,)))
    replace(v2, "adjust_hue_image", _hue, _on_examples((-0.13,)))
    replace(v2, "gaussian_blur_image", _gaussian_blur)
    replace(
        _functional_tensor,
        "gaussian_blur",
        lambda img, kernel_size, sigma: _gaussian_blur(img, kernel_size, sigma),
    )


def _patch_pointwise(owner: Any, name: str) -> None:
    def faster(*args: Any, **kwargs: Any) -> Any:
        is_deferred = args and isinstance(args[0], DeferredTensor)
        return pointwise(original, *args, **kwargs) if is_deferred else DECLINED

    original = replace(owner, name, faster)


def _on_examples(*calls: tuple[Any, ...]) -> Check:
    """A check of a kernel that takes a uint8 image and then the arguments of each call."""

    def check(original: Function, faster: Function) -> bool:
        pixels = example_pixels()
        real = torch.from_numpy(pixels).permute(2, 0, 1)
        return all(
            torch.equal(original(real, *each), faster(new_tensor(from_pixels(pixels), True), *each))
            for each in calls
        )

    return check


def _decode_image(
    input: Any, mode: Any = io.ImageReadMode.UNCHANGED, apply_exif_orientation: Any = False
) -> Any:
    mode = mode.upper() if isinstance(mode, str) else getattr(mode, "name", None)
    if mode not in ("UNCHANGED", "RGB"):
        return DECLINED
    data = input if isinstance(input, torch.Tensor) else io.read_file(str(input))
    if not is_plain(data) or data.dtype != torch.uint8 or data.ndim != 1:
        return DECLINED
    file = open_file(data.numpy().tobytes())
    if file is None or (apply_exif_orientation and not file.is_upright):
        return DECLINED
    return new_tensor(file.image if mode == "RGB" else file.as_stored(), True)


def _decode_jpeg(
    input: Any,
    mode: Any = io.ImageReadMode.UNCHANGED,
    device: Any = "cpu",
    apply_exif_orientation: Any = False,
) -> Any:
    is_jpeg = is_plain(input) and input.ndim == 1 and input[:2].tolist() == [0xFF, 0xD8]
    if not is_jpeg or str(device) != "cpu":
        return DECLINED
    return _decode_image(input, mode, apply_exif_orientation)


def _decodes_alike(original: Function, _faster: Function) -> bool:
    pixels = example_pixels()
    file = torch.ops.image.encode_jpeg(torch.from_numpy(pixels).permute(2, 0, 1), 75)
    theirs = original(file).permute(1, 2, 0).numpy()
    return np.array_equal(theirs, decode(file.numpy().tobytes(), *pixels.shape[:2]))


def _to_tensor(pic: Any) -> Any:
    image = _copy_of_array(pic) if type(pic) is np.ndarray else pillow_image.describe(pic)
    if image is None:
        return DECLINED
    found = Table.identity(image.channels).after(_to_unit_floats)
    return DECLINED if found is None else new_tensor(image, False, found[0])


def _to_unit_floats(levels: Any) -> Any:
    return levels.to(dtype=torch.get_default_dtype()).div(255)


def _copy_of_array(array: Any) -> Description | None:
    # PyTorch refuses negative strides.
    is_image = array.dtype == np.uint8 and array.shape[2:] == (3,) and min(array.strides) > 0
    is_large = is_image and array.size >= 3 * pillow_image.SMALLEST_COPIED
    return from_pixels(array.copy()) if is_large and is_ordinary(*array.shape[:2]) else None


def _pil_to_tensor(pic: Any) -> Any:
    image = pillow_image.describe(pic)
    return DECLINED if image is None else new_tensor(image, True)


def _to_pil_image(pic: Any, mode: Any = None) -> Any:
    found = levels_of(pic) if pillow_image.is_patched else None
    if found is None or mode not in (None, "RGB" if found[0].channels == 3 else "L"):
        return DECLINED
    return pillow_image.new_image(found[0])


def _resized_crop(
    img: Any,
    top: Any,
    left: Any,
    height: Any,
    width: Any,
    size: Any,
    interpolation: Any = functional.InterpolationMode.BILINEAR,
    antialias: Any = True,
) -> Any:
    is_plain_size = type(size) in (tuple, list) and len(size) == 2
    if not (is_plain_size and antialias is True and pillow_image.pending(img)):
        return DECLINED
    if (resample := functional.pil_modes_mapping.get(interpolation)) is None:
        return DECLINED
    return img.crop((left, top, left + width, top + height)).resize(size[::-1], resample)


def _enhancement(kind: Adjustment) -> Function:
    def adjust(*args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != 2:
            return DECLINED
        return pillow_image.enhanced(args[0], kind, args[1])

    return adjust


def _hue_of_pil(img: Any, hue_factor: Any) -> Any:
    if not _is_within(hue_factor, -0.5, 0.5) or getattr(img, "mode", None) != "RGB":
        return DECLINED
    if (image := pillow_image.describe(img)) is None:
        return DECLINED
    step = Step.adjust(Adjustment.HUE, int(hue_factor * 255) % 256)
    return pillow_image.new_image(image.then(step))


def _gray_of_pil(img: Any, num_output_channels: Any) -> Any:
    if num_output_channels != 3 or (image := pillow_image.pending(img)) is None:
        return DECLINED
    return pillow_image.new_image(image.then(GRAY, channels=1).then(THREE_CHANNELS, channels=3))


def _resize(
    image: Any,
    size: Any,
    interpolation: Any = functional.InterpolationMode.BILINEAR,
    max_size: Any = None,
    antialias: Any = True,
) -> Any:
    name = getattr(interpolation, "value", interpolation)
    if name not in ("bilinear", "bicubic") or not antialias or (found := levels_of(image)) is None:
        return DECLINED
    old, is_packed = found
    height, width = v2._geometry._compute_resized_output_size(
        (old.height, old.width), size=size, max_size=max_size
    )
    if (height, width) == (old.height, old.width) or not is_ordinary(height, width):
        return DECLINED
    step = Step.resize(height, width, name, Resizer.TORCH, (0, 0, old.width, old.height))
    return new_tensor(old.then(step, height, width), is_packed)


def _resize_of_v1(
    img: Any, size: Any, interpolation: Any = "bilinear", antialias: Any = True
) -> Any:
    """Within one level: v1 resizes in floats, and does not round between its passes."""
    return (
        _resize(img, size, interpolation, None, antialias)
        if interpolation == "bilinear"
        else DECLINED
    )


def _pad(image: Any, padding: Any, fill: Any = None, padding_mode: Any = "constant") -> Any:
    if padding_mode != "constant" or (found := levels_of(image)) is None:
        return DECLINED
    old, is_packed = found
    sides = left, right, top, bottom = v2._geometry._parse_pad_padding(padding)
    levels = fill if isinstance(fill, list | tuple) else [fill or 0]
    height, width = top + old.height + bottom, left + old.width + right
    is_color = len(levels) in (1, old.channels) and all(_is_within(each, 0, 255) for each in levels)
    if not is_color or min(sides) < 0 or not is_ordinary(height, width):
        return DECLINED
    color = (*map(int, levels),) * 3
    return new_tensor(
        old.cropped(-top, -left, height, width, color[:3]), is_packed and not any(sides)
    )


def _permute_channels(image: Any, permutation: Any) -> Any:
    order = permutation.tolist() if is_plain(permutation) else permutation
    is_order = (
        type(order) is list
        and all(type(each) is int for each in order)
        and sorted(order) == [0, 1, 2]
    )
    if not is_order or (found := levels_of(image)) is None or found[0].channels != 3:
        return DECLINED
    return new_tensor(found[0].then(Step.permute(order)), False)


def _gray_to_rgb(image: Any) -> Any:
    if (found := levels_of(image)) is None or found[0].channels != 1:
        return DECLINED
    return new_tensor(found[0].then(THREE_CHANNELS, channels=3), False)


def _contrast(image: Any, contrast_factor: Any) -> Any:
    """PyTorch takes the mean itself, since the order of its sum decides the last bit."""
    if not pillow_image.is_factor(contrast_factor) or (found := levels_of(image)) is None:
        return DECLINED
    color, is_packed = found
    color.settle()
    step = Step.adjust(Adjustment.TENSOR_GRAY, 0)
    gray = color.then(step, channels=1) if color.channels == 3 else color
    mean = (
        torch.tensor(gray.settle())
        .float()
        .view(1, color.height, color.width)
        .mean((-3, -2, -1), True)
    )
    return pointwise(v2._color._blend, new_tensor(color, is_packed), mean, contrast_factor)


def _saturation(image: Any, saturation_factor: Any) -> Any:
    if not pillow_image.is_factor(saturation_factor):
        return DECLINED
    return _adjusted(image, Adjustment.TENSOR_SATURATION, saturation_factor)


def _hue(image: Any, hue_factor: Any) -> Any:
    if not _is_within(hue_factor, -0.5, 0.5):
        return DECLINED
    return _adjusted(image, Adjustment.TENSOR_HUE, hue_factor)


def _adjusted(image: Any, kind: Adjustment, amount: float) -> Any:
    if (found := levels_of(image)) is None or found[0].channels != 3:
        return DECLINED
    is_packed = found[1] and kind != Adjustment.TENSOR_HUE
    return new_tensor(found[0].then(Step.adjust(kind, amount)), is_packed)


def _gaussian_blur(image: Any, kernel_size: Any, sigma: Any = None) -> Any:
    """Within one level: PyTorch's convolution rounds differently on each CPU."""
    if not all(type(each) in (list, tuple) and len(each) == 2 for each in (kernel_size, sigma)):
        return DECLINED
    if not all(
        type(taps) is int and taps % 2 == 1 and 0 < taps <= _MOST_TAPS for taps in kernel_size
    ):
        return DECLINED
    if (
        not all(_is_within(each, 1e-3, 1e3) for each in sigma)
        or (found := levels_of(image)) is None
    ):
        return DECLINED
    old, (across, down) = found[0], kernel_size
    if across // 2 >= old.width or down // 2 >= old.height:
        return DECLINED
    return new_tensor(old.then(Step.blur(down, across, *sigma)), False)


def _is_within(value: Any, least: float, most: float) -> bool:
    return isinstance(value, int | float) and least <= value <= most
