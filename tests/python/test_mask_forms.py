"""Masks as tools save them: in alpha, in colours, in one channel, as floats or as a JPEG."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from image_writers import png, png_chunk
from rows_source import Rows, load

SHAPE = np.zeros((32, 48), np.uint8)
SHAPE[5:17, 3:23] = 1
CLASSES = SHAPE.copy()
CLASSES[24:, 32:] = 2
COLOURS = np.uint8([[0, 0, 0], [250, 50, 83], [51, 221, 255]])


def saved(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.fixture(params=["file", "Pillow"])
def read(request):
    def run(*files, **options):
        masks = files if request.param == "file" else [Image.open(io.BytesIO(f)) for f in files]
        source = Rows(*({"image": Image.new("RGB", (48, 32)), "mask": mask} for mask in masks))
        decode = pickle.loads(pickle.dumps(fl.Decode(**options)))
        return np.squeeze([row["mask"] for row in load(source, [decode])])

    return run


def in_alpha(alpha, *colour):
    return np.dstack([*(np.full_like(alpha, level) for level in colour), alpha])


@pytest.mark.parametrize("colour", [[0], [0, 0, 0], [255, 255, 255], [255, 0, 0]])
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_shape_in_alpha(read, colour, kind):
    alphas = [SHAPE * 255, CLASSES, 0 * SHAPE, 0 * SHAPE + 255]
    np.testing.assert_array_equal(
        read(*(saved(in_alpha(each, *colour), kind) for each in alphas)), alphas
    )


def test_the_alpha_of_a_webp_and_of_16_bits():
    webp = saved(in_alpha(SHAPE * 255, 9, 9, 9), "WEBP", lossless=True, exact=True)
    deep = png(in_alpha(CLASSES * np.uint16(300), 0), 16, 4)
    source = Rows(*({"image": Image.new("RGB", (48, 32)), "mask": mask} for mask in (webp, deep)))
    np.testing.assert_array_equal(
        [row["mask"] for row in load(source)], [SHAPE * 255, CLASSES * 300.0]
    )


def test_an_opaque_alpha_beside_classes_is_ignored(read):
    files = [saved(np.dstack([each, 0 * each + 255])) for each in (CLASSES, 0 * CLASSES)]
    np.testing.assert_array_equal(read(*files), [CLASSES, 0 * CLASSES])


@pytest.mark.parametrize("form", ["list", "dict", "label map"])
@pytest.mark.parametrize("kind", ["RGB", "indexed", "JPEG"])
def test_a_palette(read, tmp_path, form, kind):
    lines = [f"class {n}:{r},{g},{b}::" for n, (r, g, b) in enumerate(COLOURS)]
    (tmp_path / "labelmap.txt").write_text(
        "\r\n".join(["# label:color_rgb:parts:actions", *lines, ""])
    )
    palette = {
        "list": COLOURS,
        "dict": {tuple(colour): n for n, colour in enumerate(COLOURS.tolist())},
        "label map": tmp_path / "labelmap.txt",
    }[form]
    file = {
        "RGB": saved(COLOURS[CLASSES]),
        "indexed": png(2 - CLASSES, 8, 3, png_chunk(b"PLTE", COLOURS[::-1].tobytes())),
        "JPEG": saved(COLOURS[CLASSES], "JPEG", quality=95, subsampling=0),
    }[kind]
    np.testing.assert_array_equal(read(file, palette=palette), CLASSES)


SOFT = np.maximum(SHAPE * 255, np.arange(48, dtype=np.uint8))


@pytest.mark.parametrize(
    ("file", "words", "options", "expected"),
    [
        (saved(SHAPE * 255, "JPEG"), "JPEG.*mask_threshold=", {"mask_threshold": 127}, SHAPE),
        (saved(in_alpha(SOFT, 0)), "alpha.*mask_threshold=", {"mask_threshold": 127}, SHAPE),
        (saved(np.float32(SOFT / 255), "TIFF"), "mask_threshold=", {"mask_threshold": 0.5}, SHAPE),
        (saved(COLOURS[CLASSES]), "colours.*palette=", {"palette": COLOURS}, CLASSES),
        (
            saved(np.dstack([0 * SHAPE, CLASSES, SHAPE])),
            "mask_channel=",
            {"mask_channel": "green"},
            CLASSES,
        ),
    ],
    ids=["JPEG", "soft alpha", "soft floats", "colours", "one channel"],
)
def test_a_refusal_names_the_argument_that_reads_it(read, file, words, options, expected):
    with pytest.raises(fl.DataError, match=words):
        read(file)
    np.testing.assert_array_equal(read(file, **options), expected)


def test_whole_floats_are_classes(read):
    np.testing.assert_array_equal(read(saved(np.float32(CLASSES), "TIFF")), CLASSES)


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        (saved(SHAPE), {"mask_threshold": 127}, "would leave it empty"),
        (
            saved(COLOURS[CLASSES]),
            {"palette": COLOURS[:2]},
            r"row 24, column 32 is \(51, 221, 255\)",
        ),
        (saved(SHAPE), {"mask_channel": "alpha"}, "no alpha"),
    ],
    ids=["threshold", "palette", "alpha"],
)
def test_no_argument_empties_an_object(read, file, options, words):
    with pytest.raises(fl.DataError, match=words):
        read(file, **options)


def test_a_check_takes_the_same_arguments_and_names_the_mask(tmp_path):
    Image.new("RGB", (48, 32)).save(tmp_path / "a.jpg")
    (tmp_path / "a_mask.png").write_bytes(saved(COLOURS[CLASSES]))
    source = fl.SegmentationFolder(tmp_path, tmp_path, mask_suffix="_mask")
    assert "a_mask.png" in fl.check(source).errors[0].cause
    assert fl.check(source, decode=fl.Decode(palette=COLOURS)).mask_pixels == {
        0: 1168,
        1: 240,
        2: 128,
    }


@pytest.mark.parametrize(
    "options",
    [
        {"palette": []},
        {"palette": [(1, 2)]},
        {"palette": [(1, 2, 256)]},
        {"palette": [(1, 2, 3)] * 2},
        {"palette": __file__},
        {"palette": "/no/such/labelmap.txt"},
        {"palette": COLOURS, "mask_threshold": 1},
        {"mask_channel": "grey"},
        {"white": 0},
        {"black": 5},
        {"dtype": "int32"},
    ],
)
def test_wrong_arguments(options):
    with pytest.raises(fl.ConfigError):
        fl.Decode(**options)
