"""Whole pipelines through the drop-in's workers: PyTorch's batches, and what the user is told."""

import inspect
import io
import os
import re
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import feedline as fl
from drop_in_support import (
    DataLoader,
    Image,
    TorchLoader,
    assert_identical,
    torch,
    torchvision,
    v1,
    v2,
)

for module in ("albumentations", "datasets", "pandas", "timm", "webdataset"):
    pytest.importorskip(module)

from PIL import ImageFilter  # noqa: E402

from drop_in.pipelines import PIPELINES, Samples  # noqa: E402

# All that the benchmark's pipelines leave to their libraries.
OBSTACLES = {
    "opencv_albumentations": "transforms after the first crop run in their own library",
    "yolo_mosaic": "OpenCV's images are decoded whole",
    "segmentation_pairs": "NumPy needs an image's pixels",
    "no_images": "opens no image",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory, write_photo):
    folder = tmp_path_factory.mktemp("pipelines") / "all"
    sizes = [(375, 500), (333, 251), (500, 190), (260, 347)]
    return [str(write_photo(folder / f"{n}.jpg", sizes[n % 4], n)) for n in range(12)]


def loaders(dataset, **options):
    options = {"num_workers": 1, **options}
    return [
        kind(dataset, generator=torch.Generator().manual_seed(1), **options)
        for kind in (DataLoader, TorchLoader)
    ]


def slow_lines(loader):
    return [line for line in loader.explain().splitlines() if line.startswith("Slow: ")]


def opening(files, transform):
    return Samples(len(files), lambda index: transform(Image.open(files[index]).convert("RGB")))


@pytest.mark.parametrize("name", [name for name in PIPELINES if name != "imagenet_example"])
def test_the_benchmarks_pipelines_give_pytorchs_batches_bit_for_bit(files, tmp_path, name):
    dataset, options = PIPELINES[name]([(path, n) for n, path in enumerate(files)], tmp_path)
    ours, theirs = loaders(dataset, **options)
    for _ in range(2):
        assert_identical(list(ours), list(theirs))
    assert [OBSTACLES[name] in line for line in slow_lines(ours)] == [True] * (name in OBSTACLES)


def timms(**options):
    from timm.data import create_transform

    return lambda: create_transform(64, **options)


def then_tensor(*steps):
    return lambda: v1.Compose([*steps, v1.ToTensor()])


DEFERRED = {
    "timm's evaluation": timms(crop_pct=0.9, interpolation="bicubic"),
    "timm's random filter": timms(is_training=True, interpolation="random", re_prob=1, re_count=3),
    "timm's AutoAugment": timms(is_training=True, auto_augment="original-mstd0.5"),
    "Lanczos": then_tensor(v1.RandomResizedCrop(64, interpolation=v1.InterpolationMode.LANCZOS)),
    "AutoAugment": then_tensor(v1.Resize((64, 64)), v1.AutoAugment()),
    "v2 on Pillow's images": then_tensor(
        *(v2.RandomResizedCrop(64), v2.RandomHorizontalFlip(), v2.ColorJitter(0.4, 0.4, 0.4, 0.1)),
        *(v2.RandomPhotometricDistort(p=1), v2.RandAugment(), v2.RandomGrayscale(0.5)),
    ),
    "v2 on tensors": lambda: v2.Compose(
        [
            *(v2.ToImage(), v2.RandomResizedCrop(64), v2.RandomHorizontalFlip()),
            *(v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.ToDtype(torch.float32, scale=True)),
            *(v2.Normalize([0.5] * 3, [0.2] * 3), v2.RandomErasing(1), v2.ToPureTensor()),
        ]
    ),
    "arithmetic": lambda: lambda image: (v1.PILToTensor()(image.resize((9, 9))) / 127.5 - 1).half(),
    "five crops": lambda: lambda image: torch.stack([*map(v1.ToTensor(), v1.FiveCrop(99)(image))]),
}


@pytest.mark.parametrize("name", DEFERRED)
def test_these_are_deferred_to_the_end_and_exact(files, name):
    ours, theirs = loaders(opening(files * 4, DEFERRED[name]()), batch_size=8)
    assert_identical(list(ours), list(theirs))
    assert not slow_lines(ours)


@pytest.mark.parametrize(
    "steps",
    [
        v1.Compose([v1.RandomResizedCrop(64), v1.GaussianBlur((9, 23)), v1.PILToTensor()]),
        v2.Compose([v2.ToImage(), v2.RandomResizedCrop(64), v2.GaussianBlur((9, 23))]),
        v1.Compose([v1.PILToTensor(), v1.RandomResizedCrop(200)]),
    ],
)
def test_the_two_steps_that_are_not_exact_are_within_a_level(files, steps):
    ours, theirs = loaders(opening(files, steps), batch_size=len(files))
    torch.testing.assert_close(list(ours), list(theirs), rtol=0, atol=1)
    assert not slow_lines(ours)


def test_any_normalisation_gives_its_librarys_floats(files):
    """A table that is used twice in a row is replaced by arithmetic, if some is found to match."""
    from albumentations import Compose, Normalize
    from albumentations.pytorch import ToTensorV2

    levels = np.random.default_rng(0).integers(0, 256, (72, 96, 3), np.uint8)

    def load(index):
        draw = np.random.default_rng(index // 3)
        mean, std = draw.uniform(-1, 1, 3).tolist(), draw.uniform(-2, 2, 3).tolist()
        image = Image.fromarray(levels).resize((draw.choice([64, 72, 77]), 64))
        image = v1.RandomVerticalFlip(0.2)(v1.RandomHorizontalFlip()(image))
        spellings = [
            lambda: v1.Normalize(mean, std)(v1.ToTensor()(image)),
            lambda: v2.Normalize(mean, std)(v2.ToDtype(torch.float32, True)(v2.ToImage()(image))),
            lambda: v1.PILToTensor()(image.convert("L")) / 127.5 - 1,
            lambda: v1.ToTensor()(image).clamp(0.1, 0.9),
            lambda: v1.ToTensor()(image) * 0 + mean[0],
            lambda: Compose([Normalize(mean, std), ToTensorV2()])(image=levels)["image"],
        ]
        return spellings[draw.integers(len(spellings))]()

    ours, theirs = loaders(Samples(300, load), batch_size=3)
    assert_identical(list(ours), list(theirs))


@pytest.mark.parametrize(("width", "shifts"), [(4096, (7.5, 0.0, 0.0)), (25, (-13.2, 21.9, -9.9))])
def test_albumentations_shift_of_hsv_on_a_fifth_of_all_colours(width, shifts):
    from albumentations.augmentations.pixel.functional import shift_hsv

    colors = np.arange(0, 1 << 24, 5, "<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    image = colors[: len(colors) // width * width].reshape(-1, width, 3).copy()
    ours, theirs = loaders(Samples(1, lambda _: shift_hsv(image, *shifts)))
    assert_identical(list(ours), list(theirs))
    assert "is not as Feedline knows it" not in ours.explain()


def test_opencvs_resize_between_any_sizes():
    import cv2

    noise = np.random.default_rng(0).integers(0, 256, (1500, 1500, 3), np.uint8)

    def load(index):
        draw = np.random.default_rng(index)
        height, width, *size = draw.integers(1, draw.choice([4, 60, 500, 1500], 4)).tolist()
        return zlib.crc32(cv2.resize(noise[:height, :width], size))

    ours, theirs = loaders(Samples(1000, load), batch_size=1000)
    assert_identical(list(ours), list(theirs))
    assert "is not as Feedline knows it" not in ours.explain()


def test_crops_of_an_image_so_large_that_the_last_bit_of_a_draw_shows():
    image = torch.empty(1).expand(3, 60_000, 50_000)
    windows = Samples(3000, lambda _: v1.RandomResizedCrop.get_params(image, (0.1, 1), (0.5, 2)))
    ours, theirs = loaders(windows, batch_size=1000)
    assert_identical(list(ours), list(theirs))


def test_a_jpegs_header_reads_as_in_pillow_however_it_is_damaged(files, tmp_path):
    whole = np.fromfile(files[0], np.uint8)

    def load(index):
        draw = np.random.default_rng(index)
        file = whole[: draw.choice([draw.integers(700), 9000, 9000])].copy()
        if file.size:
            file[draw.integers(0, min(file.size, 640), index % 4)] = draw.choice([0, 2, 192, 255])
        file.tofile(path := tmp_path / f"{os.getpid()}.jpg")
        try:
            with Image.open(path if index % 3 else io.BytesIO(file)) as image:
                kept = {**vars(image), "fp": image.fp.tell(), "filename": None}
                seen = repr(sorted(kept.items()))
                for changeable in (image.info, image.layer, *image.quantization.values()):
                    changeable.clear()
                return seen
        except Exception as error:
            return type(error).__name__

    ours, theirs = loaders(Samples(3000, load), batch_size=1000)
    assert list(ours) == list(theirs)
    assert "is not as Feedline knows it" not in ours.explain()


def test_rows_made_on_several_threads_and_images_made_on_the_users(files):
    def views(index):
        image = Image.open(files[index]).convert("RGB")
        with ThreadPoolExecutor(3) as pool:
            made = pool.map(lambda side: image.resize((side, side)).resize((50, 50)), (40, 90, 170))
            return [v1.ToTensor()(each) for each in made]

    dataset = Samples(len(files), views)
    assert_identical(
        list(DataLoader(dataset, 6, num_workers=1, threads=4)), list(TorchLoader(dataset, 6))
    )


def test_a_data_set_that_keeps_its_images_and_changes_them(files):
    kept = {}

    def load(index):
        if index not in kept:
            kept[index] = v1.ToTensor()(Image.open(files[index]).resize((120, 120)))
        return kept[index].mul_(0.5)

    ours, theirs = loaders(Samples(len(files), load), batch_size=4, persistent_workers=True)
    for _ in range(3):
        assert_identical(list(ours), list(theirs))


def test_threads_that_make_one_image_real_lose_no_change(files):
    def load(index):
        image = Image.open(files[index]).resize((200, 200))
        tensor = v1.ToTensor()(image)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda at: image.paste(at, (at, at, at + 9, at + 9)), range(0, 80, 10)))
            list(pool.map(lambda at: tensor[:, at].add_(at), range(8)))
        return np.array(image), tensor

    ours, theirs = loaders(Samples(len(files), load), batch_size=4)
    assert_identical(list(ours), list(theirs))


def test_thumbnails_that_are_kept_let_go_of_their_files(files):
    kept = []

    def load(index):
        kept.append(Image.open(files[index]).resize((8, 8)))
        return max((image._im.image._held for image in kept[:-2]), default=0)

    assert max(DataLoader(Samples(len(files), load), 1, num_workers=1)) == 8 * 8 * 3


def test_a_policy_whose_subclass_changes_its_table(files):
    class Gentler(v1.TrivialAugmentWide):
        def _augmentation_space(self, bins):
            space = super()._augmentation_space(bins)
            del space["Solarize"]
            return space

    ours, theirs = loaders(opening(files, then_tensor(v1.Resize((32, 32)), Gentler())()))
    assert_identical(list(ours), list(theirs))


def test_erasing_in_inference_mode(files):
    dataset = opening(files, timms(is_training=True, re_prob=1)())
    with torch.inference_mode():
        ours, theirs = loaders(dataset, batch_size=4)
        ours.threads = 2
        assert_identical(list(ours), list(theirs))


def test_a_truncated_file_reaches_timms_own_retry(files, tmp_path):
    from timm.data import ImageDataset

    for number, path in enumerate(files[:4]):
        np.fromfile(path, np.uint8)[: -2000 if number == 1 else None].tofile(
            tmp_path / f"{number}.jpg"
        )
    ours, theirs = loaders(ImageDataset(str(tmp_path), transform=timms()()), batch_size=4)
    [(images, labels)] = ours
    assert_identical([[images, labels]], list(theirs))
    assert torch.equal(images[1], images[2])


def test_a_library_whose_pixels_differ_from_ours_keeps_its_own(files, monkeypatch):
    monkeypatch.setattr("PIL.ImageFilter.GaussianBlur.filter", lambda self, core: core.copy())
    blurred = then_tensor(v1.Resize((80, 80)), lambda x: x.filter(ImageFilter.GaussianBlur(2)))
    ours, theirs = loaders(opening(files, blurred()), batch_size=4)
    assert_identical(list(ours), list(theirs))
    assert "filter is not as Feedline knows it" in ours.explain()


def said_by(loader):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            list(loader)
    return [str(each.message) for each in caught if each.category is fl.FeedlineWarning]


def looks_at_pixels(image):
    image.getpixel((0, 0))
    return v1.RandomRotation(9)(v1.ToTensor()(image.resize((9, 9))))


def test_one_line_says_what_stays_slow_and_where_and_explain_lists_all(files):
    loader = DataLoader(opening(files, looks_at_pixels), 4, num_workers=2)
    first = inspect.getsourcelines(looks_at_pixels)[1]
    state = torch.get_rng_state()
    one, other = slow_lines(loader)  # Before any batch.
    assert torch.equal(state, torch.get_rng_state())
    assert re.match(rf"Slow: getpixel needs .*{__file__}:{first + 1}\)\. It costs least", one)
    assert re.match(rf"Slow: RandomRotation needs .*{__file__}:{first + 2}\)", other)
    [line] = said_by(loader)
    assert "\n" not in line
    assert line.endswith(f"{one.removeprefix('Slow: ')} loader.explain() lists 1 more.")


def test_nothing_is_said_if_all_is_deferred(files):
    assert not said_by(DataLoader(opening(files, timms()()), 4, num_workers=1))


def test_without_workers_it_says_to_use_some(files):
    [line] = said_by(DataLoader(opening(files, timms()()), 4))
    assert re.search(
        r"Samples.__getitem__ runs on your own thread \(.*pipelines.py:\d+\).*num_w", line
    )


def test_it_says_when_most_files_are_not_ours_to_decode(files, tmp_path):
    Image.open(files[0]).save(tmp_path / "photo.webp")
    [line] = said_by(
        DataLoader(opening([tmp_path / "photo.webp"] * 8, timms()()), 8, num_workers=1)
    )
    assert "many files are decoded whole" in line


def test_defer_false_leaves_every_image_to_its_library(files, photos):
    def types_of(image):
        return str(type(image._im)), str(type(v1.ToTensor()(image)))

    dataset = opening(files, types_of)
    [ours] = DataLoader(dataset, len(files), num_workers=1)
    loader = DataLoader(dataset, len(files), num_workers=1, defer=False)
    assert list(loader) == list(TorchLoader(dataset, len(files))) != [ours]
    assert not said_by(loader)
    folder = torchvision.datasets.ImageFolder(photos, v1.ToTensor())
    assert DataLoader(folder).is_native
    assert not DataLoader(folder, defer=False).is_native
