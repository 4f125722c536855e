"""Each file gives the RGB that Pillow gives, or a DataError that says what it is."""

import re

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from reference import load_images, open_rgb

UNDECODED_FORMS = {
    r"x12_|monkey12": "12-bit",
    r"lossless": "lossless",
    r"_dnl": "DNL",
}


def decode(path, folder, ops=()):
    """The file under a name that says nothing of its content."""
    link = folder / "image.jpg"
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    [(_, image)] = load_images(folder, ops, threads=1)
    return image


def expected_rgb(path):
    with Image.open(path) as image:
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white.
            return np.dstack([np.asarray(image) >> 8] * 3)
    return np.asarray(open_rgb(path))


def fault_in(path, folder):
    forms = [form for name, form in UNDECODED_FORMS.items() if re.search(name, str(path))]
    try:
        image = decode(path, folder)
    except fl.DataError as error:
        return None if any(form in error.cause for form in forms) else error.cause
    return None if np.array_equal(image, expected_rgb(path)) else "other pixels than Pillow's"


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(
    "suite", ["jpeg-go", "jpeg-libjpeg-turbo", "jpeg-suite", "pillow-jpeg", "pngsuite"]
)
def test_public_files(public_data, tmp_path, suite):
    files = (public_data / "formats" / suite).rglob("*")
    paths = [path for path in files if path.suffix in (".jpg", ".jpeg", ".mpo", ".png")]
    assert paths
    faults = {"/".join(path.parts[-2:]): fault_in(path, tmp_path) for path in paths}
    assert {name: fault for name, fault in faults.items() if fault} == {}


@pytest.mark.parametrize(
    ("form", "mode", "options"),
    [
        ("JPEG", "RGB", {"subsampling": 0}),
        ("JPEG", "RGB", {"subsampling": 1}),
        ("JPEG", "RGB", {"subsampling": 2, "optimize": True}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"restart_marker_blocks": 3}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "L", {}),
        ("JPEG", "CMYK", {}),
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    ],
)
def test_forms_whole_and_cropped(tmp_path, write_photo, form, mode, options):
    path = tmp_path / "original"
    open_rgb(write_photo(tmp_path / "photo.png", (91, 133))).convert(mode).save(
        path, form, **options
    )
    folder = tmp_path / "folder"
    folder.mkdir()
    expected = expected_rgb(path)
    np.testing.assert_array_equal(decode(path, folder), expected)
    cropped = decode(path, folder, [fl.CenterCrop((31, 37))])
    np.testing.assert_array_equal(cropped, expected[30:61, 48:85])


@pytest.mark.parametrize(
    ("form", "name"),
    [("WEBP", "WebP"), ("GIF", "GIF"), ("BMP", "BMP"), ("TIFF", "TIFF"), ("PPM", "PNM")],
)
def test_other_formats_are_named(tmp_path, form, name):
    Image.new("RGB", (8, 8)).save(tmp_path / "image.jpg", form)
    with pytest.raises(fl.DataError, match=name):
        list(load_images(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><title>404</title>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\x00\x01\x02", "no known kind"),
    ],
)
def test_files_that_are_no_images(tmp_path, content, cause):
    (tmp_path / "image.jpg").write_bytes(content)
    with pytest.raises(fl.DataError, match=cause):
        list(load_images(tmp_path))


@pytest.mark.parametrize("name", ["image.jpg", "image.png"])
def test_truncation_shows_below_the_crop_too(tmp_path, write_photo, name):
    path = write_photo(tmp_path / name, (200, 200))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(fl.DataError, match="truncated"):
        list(load_images(tmp_path, [fl.CenterCrop(8)]))
