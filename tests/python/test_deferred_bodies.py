"""Whatever a data set does with its images, the drop-in gives what PyTorch's loader gives."""

import os

import numpy as np
import pytest

from drop_in_support import DataLoader, Image, TorchLoader, assert_identical

for module in ("albumentations", "cv2", "pandas"):
    pytest.importorskip(module)

from random_bodies import RandomBodies  # noqa: E402

FIRST, LAST = map(int, os.environ.get("FEEDLINE_BODY_SEEDS", "1-2500").split("-"))


@pytest.fixture(scope="module")
def files(tmp_path_factory, write_photo):
    folder = tmp_path_factory.mktemp("bodies")
    write_photo(folder / "photo.png", (161, 219))
    photo = Image.open(folder / "photo.png")
    turned = Image.Exif()
    turned[0x112] = 6
    for number, sampling in enumerate(["4:4:4", "4:2:2", "4:2:0"] * 3):
        part = photo.crop((number, 0, 219, 161 - number))
        part.save(folder / f"{number}.jpg", quality=98, subsampling=sampling)
    photo.convert("L").save(folder / "gray.jpg", quality=100)
    photo.convert("L").save(folder / "gray.png")
    photo.convert("P").save(folder / "palette.png")
    photo.save(folder / "keyed.png", transparency=(1, 2, 3))
    photo.save(folder / "turned.jpg", quality=98, exif=turned)
    photo.save(folder / "progressive.jpg", progressive=True)
    photo.save(folder / "photo.webp")
    for name in ("0.jpg", "photo.png"):
        whole = np.fromfile(folder / name, np.uint8)
        whole[: whole.size // 2].tofile(folder / f"cut-{name}")
    # No PNG is damaged so, since that crashes torchvision's own decoder.
    whole = np.fromfile(folder / "0.jpg", np.uint8)
    whole[whole.size // 2 :][:40] = 255
    whole.tofile(folder / "damaged.jpg")
    return sorted(folder.iterdir())


def as_it_is(sample):
    return sample


def test_random_bodies_give_what_pytorchs_loader_gives(files):
    seeds = range(FIRST, LAST + 1)
    options = {"batch_size": None, "sampler": seeds, "collate_fn": as_it_is, "num_workers": 1}
    ours = DataLoader(RandomBodies(files), **options)
    for seed, *pair in zip(seeds, ours, TorchLoader(RandomBodies(files), **options), strict=True):
        assert_identical(*pair, f"seed {seed}")
    # Had a library's function not passed its check, nothing would have been compared with it.
    assert "needs an image's pixels" in ours.explain()
    assert "is not as Feedline knows it" not in ours.explain()
