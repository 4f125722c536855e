"""Which transforms feedline.torch runs natively, and that the rest get what they would have got."""

import pickle

import pytest

import feedline as fl
from drop_in_support import (
    LEVEL,
    DataLoader,
    Image,
    TorchLoader,
    assert_as_torch,
    assert_same,
    torch,
    torchvision,
    v1,
    v2,
    without_pillow,
)
from feedline.torch._head_start import with_head_start
from feedline.torch._transforms import split
from feedline.torch._translation import TRANSLATED

Mode = v1.InterpolationMode
MEAN, STD = (0.4, 0.5, 0.6), (0.5, 0.6, 0.7)
SIZE = (24, 32)
either_version = pytest.mark.parametrize("version", [v1, v2], ids=["v1", "v2"])


@pytest.fixture
def folder(photos):
    def make(*transforms):
        whole = torchvision.datasets.ImageFolder(photos, v1.Compose(transforms))
        return torch.utils.data.Subset(whole, range(0, 23, 4))

    return make


# With arguments that leave nothing to chance.
FIXED = {
    "resize": lambda t: t.Resize(SIZE, Mode.BICUBIC),
    "whole crop": lambda t: t.RandomResizedCrop(12, (1, 1), (4 / 3, 4 / 3)),
    "centre": lambda t: t.CenterCrop((30, 9)),
    "padded crop": lambda t: t.RandomCrop((30, 36), padding=(1, 2, 3, 4), fill=9),
    "pad": lambda t: t.Pad((1, 2, 3, 4), padding_mode="reflect"),
    "flip": lambda t: t.RandomHorizontalFlip(1),
    "upside down": lambda t: t.RandomVerticalFlip(1),
    "rotate": lambda t: t.RandomRotation((90, 90), expand=True),
    "affine": lambda t: t.RandomAffine((180, 180), fill=7),
    "perspective": lambda t: t.RandomPerspective(0, 0),
    "brightness": lambda t: t.ColorJitter(brightness=(0.7, 0.7)),
    "blur": lambda t: t.GaussianBlur((3, 5), 1.5),
    "grey": lambda t: t.Grayscale(),
    "grey in colour": lambda t: t.RandomGrayscale(1),
    "sharpen": lambda t: t.RandomAdjustSharpness(1.5, 1),
    "autocontrast": lambda t: t.RandomAutocontrast(1),
    "equalize": lambda t: t.RandomEqualize(1),
    "invert": lambda t: t.RandomInvert(1),
    "posterize": lambda t: t.RandomPosterize(3, 1),
    "solarize": lambda t: t.RandomSolarize(100, 1),
    "apply": lambda t: t.RandomApply([t.RandomInvert(1), t.RandomVerticalFlip(1)], 1),
    "choice": lambda t: t.RandomChoice([t.RandomInvert(1), t.RandomVerticalFlip(1)], [0, 1]),
}


@either_version
@pytest.mark.parametrize("on_tensors", [False, True], ids=["pil", "tensor"])
@pytest.mark.parametrize("name", FIXED)
def test_a_native_transform_gives_torchvisions_pixels(folder, version, name, on_tensors):
    steps = [FIXED[name](version), version.PILToTensor()][:: -1 if on_tensors else 1]
    assert_as_torch(folder(v1.CenterCrop(SIZE), *steps), native=True, atol=2)


REQUIRED = {
    **dict.fromkeys(("CenterCrop", "Pad", "RandomCrop", "RandomResizedCrop", "Resize"), (9,)),
    **dict.fromkeys(("RandomAffine", "RandomRotation", "RandomSolarize"), (30,)),
    **dict.fromkeys(("GaussianBlur", "RandomAdjustSharpness", "RandomPosterize"), (3,)),
    "RandomResize": (9, 12),
    "ScaleJitter": ((9, 12),),
    "ColorJitter": ((0.5, 1.5), (0.7, 1.1), (1, 2), (-0.1, 0.2)),
}


@either_version
def test_each_transform_becomes_the_op_of_its_name(version):
    for name in TRANSLATED & set(dir(version)):
        arguments = REQUIRED.get(name, ())
        head, _, obstacle = split(getattr(version, name)(*arguments), channels=3)
        assert obstacle is None
        assert repr(head.on_levels) == repr((getattr(fl, name)(*arguments),))


@pytest.mark.filterwarnings("ignore:The transform `ToTensor")
@pytest.mark.parametrize(
    "make",
    [
        lambda: [v1.ToTensor(), v1.Normalize(torch.tensor(MEAN), torch.tensor(STD))],
        lambda: [v1.ToTensor(), v1.Normalize(0.5, 0.5), v1.RandomHorizontalFlip(1)],
        lambda: [v1.ToTensor(), v1.Resize(12), v1.Pad(2), v1.Normalize(MEAN, STD)],
        lambda: [v1.PILToTensor(), torch.nn.Sequential(v1.ConvertImageDtype(torch.float16))],
        lambda: [v1.PILToTensor(), v1.Resize(12, antialias=False)],
        lambda: [v1.Resize(12, antialias=None), v2.ToTensor()],
        lambda: [v2.Resize(12, Image.NEAREST), v2.ToImage(), v2.Identity()],
        lambda: [v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize(MEAN, STD)],
        lambda: [v2.ToImage(), v2.ToDtype(torch.bfloat16, True), v2.ToPureTensor()],
        lambda: [v2.Grayscale(), v2.RGB(), v1.ToTensor(), v2.ToDtype(torch.float16)],
        lambda: [
            torchvision.models.ResNet18_Weights.DEFAULT.transforms(crop_size=9, resize_size=9)
        ],
    ],
)
def test_ways_of_making_tensors(folder, make):
    dataset = folder(v1.CenterCrop(SIZE), *make())
    assert_as_torch(
        dataset, native=True, atol=7 * LEVEL if dataset[0][0].is_floating_point() else 2
    )


@either_version
@pytest.mark.parametrize("value", [0, (1, 2, 3), "random"])
def test_erasing_follows_normalize(folder, version, value):
    steps = [v1.CenterCrop(SIZE), v1.ToTensor(), version.Normalize(MEAN, STD)]
    erasing = version.RandomErasing(1, (0.25, 0.25), (1, 1), value)
    loader = DataLoader(folder(*steps, erasing), 6)
    assert loader.is_native, loader.explain()
    [(images, _)], [(whole, _)] = loader, TorchLoader(folder(*steps), 6)
    erased = (images - whole).abs().amax(1) > 1e-5
    assert erased.sum((1, 2)).tolist() == [14 * 14] * 6
    colours = images.permute(0, 2, 3, 1)[erased].unique(dim=0)
    assert len(colours) > 1000 if value == "random" else (colours == torch.tensor(value)).all()


class OwnFlip(v1.RandomHorizontalFlip):
    def forward(self, image):
        return image


def changed(transform, **attributes):
    for name, value in attributes.items():
        setattr(transform, name, value)
    return transform


def hooked(transform):
    transform.register_forward_hook(lambda _, inputs, __: inputs[0])
    return transform


UNKNOWN = {
    "subclass": lambda: [OwnFlip(1), v1.ToTensor()],
    "replaced method": lambda: [changed(v1.RandomInvert(1), forward=lambda x: x), v1.ToTensor()],
    "hook": lambda: [hooked(v2.RandomInvert(1)), v1.ToTensor()],
    "lambda": lambda: [v1.Lambda(lambda image: image.convert("HSV")), v1.ToTensor()],
    "filter": lambda: [v1.Resize(12, Mode.HAMMING), v1.ToTensor()],
    "nearest on tensors": lambda: [v1.PILToTensor(), v1.Resize(10, Mode.NEAREST)],
    "bicubic on floats": lambda: [v1.ToTensor(), v1.Resize(40, Mode.BICUBIC)],
    "threshold on floats": lambda: [v1.ToTensor(), v1.RandomSolarize(0.5, 1)],
    "fill on floats": lambda: [v1.ToTensor(), v1.Pad(1, fill=1)],
    "fill by type": lambda: [v2.Pad(1, {Image.Image: 9, "others": 0}), v1.ToTensor()],
    "padding after Normalize": lambda: [v1.ToTensor(), v1.Normalize(MEAN, STD), v1.Pad(1)],
    "second Normalize": lambda: [v1.ToTensor(), *[v1.Normalize(MEAN, STD)] * 2],
    "grey to colour": lambda: [v2.Grayscale(), v1.ToTensor(), v2.Normalize(MEAN, STD)],
    "no scaling": lambda: [v2.ToImage(), v2.ToDtype(torch.float32)],
    "doubles": lambda: [v1.ToTensor(), v1.ConvertImageDtype(torch.float64)],
    "stale ratio": lambda: [
        changed(v2.RandomResizedCrop(9, (1, 1), (4 / 3, 4 / 3)), ratio=(1, 1)),
        v1.ToTensor(),
    ],
    "in a branch": lambda: [v1.RandomApply([OwnFlip(1)], 1), v1.ToTensor()],
    "branch that converts": lambda: [v1.RandomApply([v1.ToTensor()], 1)],
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_what_has_no_native_form_runs_after_the_native_head(folder, name):
    dataset = folder(v1.CenterCrop(SIZE), *UNKNOWN[name]())
    loader = DataLoader(dataset, 4)
    assert not loader.is_native
    assert "CenterCrop" in loader.explain()
    with without_pillow():
        ours = list(loader)
    assert_same(ours, list(TorchLoader(dataset, 4)), LEVEL)


def test_the_default_dtype(folder):
    torch.set_default_dtype(torch.float64)
    try:
        assert_as_torch(folder(v1.CenterCrop(SIZE), v1.ToTensor()), native=False)
    finally:
        torch.set_default_dtype(torch.float32)


def describe(image):
    facts = (image.dtype, image.shape) if torch.is_tensor(image) else (image.mode, image.size)
    return f"{type(image)} {facts}"


@pytest.mark.parametrize(
    "head",
    [
        [v1.Resize(20)],
        [v2.Grayscale()],
        [v1.PILToTensor()],
        [v2.ToImage(), v2.Resize(20)],
        [v2.ToImage(), v2.ToDtype(torch.bfloat16, True)],
        [v2.ToImage(), v2.ToPureTensor()],
    ],
)
def test_an_unknown_transform_gets_what_it_would_have_got(folder, head):
    dataset = folder(*head, describe)
    with without_pillow():
        ours = list(DataLoader(dataset, 4))
    assert_same(ours, list(TorchLoader(dataset, 4)))


def test_the_head_pickles_for_spawned_workers(folder):
    dataset = folder(v1.Resize(20), describe)
    started = pickle.loads(pickle.dumps(with_head_start(dataset, torch.Generator(), [])))
    with without_pillow():
        item = started[1]
    assert item == dataset[1]


def test_explain_names_the_obstacle_and_both_parts(folder):
    text = DataLoader(folder(v1.Resize(9), describe, v1.ToTensor())).explain()
    assert text.startswith("Not native: describe: ")
    assert text.index("Resize") < text.index("then describe") < text.index("then ToTensor")


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": None},
        {"collate_fn": lambda rows: {"rows": rows}},
        {"collate_fn": list, "num_workers": 2},
    ],
)
def test_other_ways_of_batching(folder, options):
    assert_as_torch(folder(v1.Resize(20), v1.ToTensor()), native=False, **options)


def test_the_heads_augmentations_follow_the_seed(folder):
    dataset = folder(v1.RandomResizedCrop(8), v1.ToTensor(), torch.neg)
    loader = DataLoader(torch.utils.data.Subset(dataset, [0] * 6), 3)

    def epoch(seed):
        torch.manual_seed(seed)
        with without_pillow():
            return torch.cat([images for images, _ in loader])

    assert torch.equal(epoch(1), epoch(1))
    assert len(torch.cat([epoch(1), epoch(2)]).unique(dim=0)) == 12
