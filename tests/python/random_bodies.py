"""Random bodies for a data set's __getitem__, of calls that are deferred and calls that are not.

A body keeps every value that it has made, and goes on from any of them, so that copies, views and
changes in place meet one another. It returns all that it saw, errors included.
"""

import copy
import io
import os
import pickle
import random
import shutil
import warnings

import albumentations
import cv2
import numpy as np
import pandas as pd
import torch
from albumentations.pytorch import ToTensorV2
from PIL import Image, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps
from torchvision import io as vision_io
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.functional import to_tensor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODES = [InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC]


def opened_and_then(change):
    """The file is changed as soon as Pillow has loaded it."""

    def open_copy(path, r):
        own = shutil.copy(path, f"{path}.{os.getpid()}")
        try:
            image = Image.open(own).convert("RGB")
            change(own)
        finally:
            if os.path.exists(own):
                os.remove(own)
        return image

    return open_copy


def from_closed_file(path, r):
    with open(path, "rb") as file:
        image = Image.open(file)
        if r.random() < 0.8:
            image.load()
    return image


def drafted(path, r):
    image = Image.open(path)
    image.draft(r.choice(["RGB", "L"]), (r.randint(20, 200), r.randint(20, 200)))
    return image


def tolerant_of_truncation(path, r):
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(path).convert("RGB")
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


def from_a_table(path, r):
    table = pd.DataFrame({"file": [str(path), None, ""], "label": [3, 4, 5]}, index=[2, 0, 1])
    row = table.iloc[r.choice([0, 0, 0, -3, np.int64(0), 1, 2, 3, True])]
    image = Image.open(row["file"])
    image.info["row"] = repr(row), table["file"].array[r.randint(-3, 2)], table.loc[0, "label"]
    return image


OPENERS = [
    *[lambda path, r: Image.open(path).convert("RGB")] * 5,
    lambda path, r: Image.open(path),
    lambda path, r: Image.open(io.BytesIO(path.read_bytes())),
    lambda path, r: ImageOps.exif_transpose(Image.open(path)),
    opened_and_then(os.remove),
    opened_and_then(lambda path: os.truncate(path, 10)),
    *(from_closed_file, drafted, tolerant_of_truncation, from_a_table),
    *[lambda path, r: vision_io.decode_image(str(path), r.choice(["RGB", "UNCHANGED"]))] * 3,
    lambda path, r: vision_io.decode_image(str(path), r.choice(["GRAY", "RGB"]), True),
    lambda path, r: vision_io.decode_jpeg(vision_io.read_file(str(path))),
    *[lambda path, r: cv2.imread(str(path))] * 4,
    lambda path, r: cv2.imread(filename=r.choice([path, path.parent, "none"]), flags=1),
    lambda path, r: cv2.imread(r.choice([path, path.parent, "none"])),
    lambda path, r: cv2.imread(str(path), r.choice([-1, 0, 1, 129, 256])),
    lambda path, r: cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR),
]


def size(r):
    return r.randint(1, 150), r.randint(1, 150)


def box(image, r):
    left, top = r.uniform(-9, image.width), r.randint(-9, image.height)
    return left, top, left + r.randint(-1, 150), top + r.randint(0, 150)


def inner_box(image, r):
    across, down = (sorted(r.uniform(0, side) for _ in "ab") for side in image.size)
    return across[0], down[0], across[1], down[1]


def color(r):
    return r.choice([None, 0, 77, "red", (9, 200, 31), (1, 2, 3, 4), (300, 0, 0)])


def matrix(r):
    whole = [1, r.choice([0, 0.3]), r.choice([0, -7, 4.5]), 0, r.choice([1, 0.7]), r.randint(-3, 3)]
    return r.choice([whole, [each + r.uniform(-0.4, 0.4) for each in whole]])


def enhancer(r):
    return getattr(ImageEnhance, r.choice(["Brightness", "Contrast", "Color", "Sharpness"]))


def enhance_after_a_change(image, r):
    made = enhancer(r)(image)
    image.putpixel((0, 0), 200)
    return made.enhance(1.5)


def change_through_access(image, r):
    access = image.load()
    before = image.copy()
    access[0, 0] = 9
    return before


def any_transform(r, is_for_tensors=False):
    library = r.choice([v1, v2])
    # The bilinear resize of v1 is only within a level on tensors.
    mode = r.choice(MODES[::2] if is_for_tensors and library is v1 else MODES)
    return r.choice(
        [
            lambda: library.RandomResizedCrop(size(r), interpolation=mode),
            lambda: library.Resize(r.randint(8, 150), interpolation=mode),
            lambda: library.CenterCrop(size(r)),
            lambda: library.RandomCrop(size(r), 4, True, r.choice([0, 99])),
            lambda: library.Pad(r.choice([3, (1, 2, 3, 4), -2]), r.choice([0, 7, (1, 2, 3)])),
            lambda: library.Pad(2, padding_mode=r.choice(["edge", "reflect"])),
            lambda: library.RandomHorizontalFlip(0.9),
            lambda: library.RandomVerticalFlip(0.9),
            lambda: library.ColorJitter(0.4, 0.4, 0.4, 0.3),
            lambda: library.RandomGrayscale(1),
            lambda: library.RandomRotation(180, mode, expand=r.random() < 0.5, fill=50),
            lambda: library.RandomPerspective(p=1, interpolation=mode),
            lambda: library.TrivialAugmentWide(interpolation=mode),
            lambda: library.RandAugment(3),
            lambda: library.RandomErasing(
                1, value=r.choice([0, "random"]), inplace=r.random() < 0.5
            ),
            lambda: library.Normalize(MEAN, STD, inplace=r.random() < 0.5),
            lambda: library.ConvertImageDtype(r.choice([torch.float32, torch.half, torch.uint8])),
            lambda: v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True),
            lambda: v2.RandomZoomOut({tv_tensors.Image: (9, 99, 199), "others": 0}, (1, 1.5), 1),
            lambda: v2.RandomPhotometricDistort(p=0.8),
            *(v2.ToImage, v2.ToImage, v2.ToPureTensor, v2.RGB, v1.ToPILImage),
        ]
    )()


ON_PILLOW = [
    *[lambda x, r: any_transform(r)(x)] * 14,
    *[lambda x, r: to_tensor(x), lambda x, r: v2.functional.pil_to_tensor(x)] * 3,
    *[lambda x, r: x.resize(size(r), r.choice([None, 0, 1, 2, 3, 4, 9]))] * 2,
    lambda x, r: x.resize(size(r), r.randint(0, 3), inner_box(x, r)),
    lambda x, r: x.resize((x.width, r.randint(1, 99)), reducing_gap=r.choice([None, 2])),
    lambda x, r: x.crop(box(x, r)),
    lambda x, r: x.transpose(r.randint(0, 7)),
    lambda x, r: x.convert(r.choice(["L", "RGB", "RGB", "RGBA", "HSV", "P"])),
    lambda x, r: x.rotate(r.choice([90, 17.5, -45]), r.choice([0, 2, 3]), fillcolor=color(r)),
    lambda x, r: x.transform(size(r), 0, matrix(r), r.randint(0, 3), fillcolor=color(r)),
    lambda x, r: x.filter(ImageFilter.GaussianBlur(r.choice([0, 0.3, r.uniform(0, 5), (1, 2)]))),
    lambda x, r: x.filter(ImageFilter.SHARPEN),
    lambda x, r: x.point(r.choice([lambda level: level // 2, [0.6] * 768, [300] * 256])),
    lambda x, r: enhancer(r)(x).enhance(r.choice([0, 1, -1, r.uniform(0, 3)])),
    lambda x, r: enhancer(r)(x).degenerate,
    lambda x, r: ImageOps.solarize(x, r.randint(0, 255)),
    lambda x, r: ImageOps.autocontrast(x, r.choice([0, 0, 5])),
    lambda x, r: ImageOps.equalize(x),
    lambda x, r: ImageOps.expand(x, r.choice([2, (1, 5), (1, 2, 3), (0, -1, 2, 3)]), color(r)),
    lambda x, r: ImageOps.fit(x, size(r)),
    lambda x, r: x.thumbnail(size(r)),
    lambda x, r: ImageDraw.Draw(x).ellipse((2, 2, 30, 20), "white"),
    lambda x, r: x.paste(x.transpose(0), (5, 5)),
    lambda x, r: (x.getpixel((0, 0)), x.getextrema(), x.readonly),
    lambda x, r: (x == x.copy(), x.copy() == x.copy(), x.copy() == x.transpose(0)),
    lambda x, r: [getattr(x, name, 0) for name in ("quantization", "layer", "applist", "tile")],
    lambda x, r: x.info.update(note=r.random()),
    lambda x, r: x.close() if r.random() < 0.2 else x.copy(),
    lambda x, r: r.choice([np.array, np.asarray])(x),
    lambda x, r: r.choice([copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])(x),
    *(enhance_after_a_change, change_through_access),
]


def assign(tensor, r):
    value = r.choice([0, 1.5, 300, torch.rand(3, 1, 1), torch.ones(2)])
    tensor[r.choice([..., slice(None), 0]), 1 : r.randint(0, 9), -6:] = value


def as_anothers_data(tensor, r):
    other = torch.zeros(1)
    other.data = tensor
    return other


def into_a_batch(tensor, r):
    batch = torch.zeros(2, *tensor.shape, dtype=r.choice([tensor.dtype, torch.float64]))
    batch[0] = tensor
    batch[1].copy_(tensor)
    return batch


ON_TENSORS = [
    # PyTorch's own warps of 16-bit floats differ from run to run.
    *[
        lambda x, r: any_transform(r, True)(
            x.float() if x.dtype in (torch.half, torch.bfloat16) else x
        )
    ]
    * 14,
    lambda x, r: x.float() / 255,
    lambda x, r: x * 2 - 1,
    lambda x, r: 1 - x,
    lambda x, r: x.to(r.choice([torch.bfloat16, torch.int64, torch.uint8, torch.bool, "cpu"])),
    lambda x, r: (x - torch.tensor(MEAN).view(r.choice([(3, 1, 1), (3, 1), (3,)]))).clamp(-1, 99),
    lambda x, r: r.choice([x.mul_, x.add_, x.div_])(r.choice([2, 0.5])),
    lambda x, r: x.flip(r.choice([[-1], [1, 2], [0], [2, 2]])),
    lambda x, r: x[:, r.randint(0, 5) :, : r.randint(-5, 50)],
    lambda x, r: x[..., :: r.randint(1, 2), 2:],
    lambda x, r: r.choice([x.clone, x.contiguous, x.detach, x.requires_grad_, x.zero_])(),
    lambda x, r: x.permute(1, 2, 0).numpy(),
    lambda x, r: np.asarray(x),
    lambda x, r: x.view(-1)[:5].tolist(),
    lambda x, r: (len(x), x.size(), x.dim(), x.is_contiguous(), type(x) in {torch.Tensor}),
    lambda x, r: x + x.flip(-1),
    lambda x, r: torch.stack([x, x.clone()], r.choice([0, 0, 1])),
    lambda x, r: r.choice([torch.tensor, torch.as_tensor])(x, dtype=torch.float64),
    lambda x, r: tv_tensors.Mask(x),
    lambda x, r: torch.from_dlpack(x).clone(),
    lambda x, r: torch.from_dlpack(torch.utils.dlpack.to_dlpack(x)).clone(),
    lambda x, r: torch.Tensor._make_subclass(torch.Tensor, x),
    lambda x, r: torch.inference_mode()(torch.sum)(x).item(),
    lambda x, r: x[r.choice([slice(3), slice(1), ..., slice(None, None, -1)])],
    lambda x, r: torch.zeros(2).as_subclass(type(x)),
    lambda x, r: x.unsqueeze_(0) if r.random() < 0.3 else repr(x)[:80],
    lambda x, r: r.choice([copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])(x),
    *(assign, assign, as_anothers_data, into_a_batch),
]


def resize_a_part(array, r):
    part = array[r.randint(0, 9) :: r.choice([1, 1, 2, -1]), r.randint(0, 9) :: r.choice([1, 1, 2])]
    height, width = part.shape[:2]
    to = r.choice([size(r), size(r), (width // 2, height // 2), [width, height], (9.0, 9), (0, 0)])
    options = [{}, {}, {"interpolation": r.randint(0, 5)}, {"fx": 0.7, "fy": 1.3}]
    return cv2.resize(part, to, **r.choice(options))


def shift_limit(r, most):
    fixed = r.choice([0, r.randint(-most, most), -1e-17, 3 - 1e-15])
    return r.choice([(-most, most), (-most, most), (fixed, fixed)])


def any_of_albumentations(r):
    a = albumentations
    interpolation = r.choice([1, 1, 1, 0, 2, 3])
    holes = r.choice([(1, 2), (1, 8), (3, 12)]), *r.choice([[(0.1, 0.9)] * 2, [(1, 30), (8, 200)]])
    return r.choice(
        [
            lambda: a.RandomResizedCrop(size(r), interpolation=interpolation),
            lambda: a.Resize(*size(r), interpolation),
            lambda: a.LongestMaxSize(r.randint(9, 300)),
            lambda: a.Affine((0.8, 1.2), (-0.1, 0.1), None, (-180, 180), (-9, 9), p=0.9),
            lambda: a.Affine(translate_px=(-1, 1), fit_output=r.random() < 0.5, fill=9, p=1),
            lambda: a.ShiftScaleRotate(p=1),
            lambda: a.HueSaturationValue(*(shift_limit(r, most) for most in (200, 90, 90)), p=1),
            lambda: a.HueSaturationValue(p=1),
            lambda: a.CoarseDropout(*holes, r.choice([0, 7.5, (1, 2, 3), "random"]), 5, p=1),
            lambda: a.GridDropout(p=1),
            *(a.HorizontalFlip, a.RandomBrightnessContrast, a.ToFloat),
        ]
    )()


def through_albumentations(array, r):
    """With a mask of many channels, a box, and a draw that shows where the generators stand."""
    steps = [any_of_albumentations(r) for _ in range(r.randint(1, 3))]
    steps += r.choice([[], [albumentations.Normalize(), ToTensorV2()]])
    boxes = albumentations.BboxParams("albumentations")
    compose = albumentations.Compose(steps, boxes, seed=r.randrange(99))
    mask = np.dstack([array] * r.randint(1, 2))
    made = compose(image=array, mask=mask, bboxes=[(0.2, 0.3, 0.7, 0.9)])
    draws = compose.py_random.random(), compose.random_generator.random()
    others = [summarise(made["mask"]), repr(made["bboxes"]), draws]
    return made["image"] if r.random() < 0.7 else others


ON_ARRAYS = [
    *[through_albumentations] * 6,
    *[resize_a_part] * 2,
    lambda x, r: to_tensor(x),
    lambda x, r: to_tensor(x[..., ::-1]),
    lambda x, r: Image.fromarray(x),
    lambda x, r: cv2.resize(x, size(r)),
    lambda x, r: x.fill(3),
]


def calls_for(value):
    if isinstance(value, Image.Image):
        return ON_PILLOW
    return ON_TENSORS if torch.is_tensor(value) else ON_ARRAYS


def summarise(value):
    """A deferred tensor stays so, and is made on its way."""
    if isinstance(value, Image.Image):
        return type(value), value.mode, value.size, repr(value.info), attempt(value.tobytes)
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), value.flags.writeable, value.tobytes()
    # Sending a tensor that shares memory with a NumPy array frees that memory, in PyTorch's loader.
    return value.detach().clone() if torch.is_tensor(value) else value


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except Exception as error:
        return type(error).__name__


class RandomBodies(torch.utils.data.Dataset):
    def __init__(self, files):
        self.files = files

    def __getitem__(self, seed):
        warnings.simplefilter("ignore")
        r = random.Random(seed)
        torch.manual_seed(seed)
        values = [attempt(r.choice(OPENERS), r.choice(self.files), r)]
        for _ in range(r.randint(1, 9)):
            images = [x for x in values if isinstance(x, Image.Image | torch.Tensor | np.ndarray)]
            if images:
                value = images[-1] if r.random() < 0.8 else r.choice(images)
                values.append(attempt(r.choice(calls_for(value)), value, r))
        # Looking at a value makes it, so most bodies look only at their last few.
        seen = values if r.random() < 0.3 else values[-r.randint(1, 2) :]
        r.shuffle(seen)
        return [[summarise(value) for value in seen], [x for x in values if isinstance(x, str)]]
