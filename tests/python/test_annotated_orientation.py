"""A data set's annotations are all on the stored pixels, or all on the upright pictures."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageOps

import feedline as fl
from rows_source import Rows, load

STORED = np.zeros((32, 48), np.uint8)
STORED[:12, 36:] = 255


def photo(orientation, kind="PNG"):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(STORED).convert("RGB").save(file, kind, exif=exif)
    return file.getvalue()


def annotated(orientation, is_upright):
    """The object's mask and its box."""
    image = Image.open(io.BytesIO(photo(orientation)))
    grey = (ImageOps.exif_transpose(image) if is_upright else image).convert("L")
    return np.array(grey) // 255, list(grey.getbbox())


@pytest.fixture(params=["masks", "boxes", "Coco"])
def make(request, tmp_path):
    def build(orientations, is_upright):
        samples = [(photo(each), *annotated(each, is_upright)) for each in orientations]
        if request.param == "masks":
            return Rows(
                *({"image": file, "mask": mask} for file, mask, _ in samples), image="image"
            )
        if request.param == "boxes":
            return Rows(
                *({"image": file, "boxes": [box]} for file, _, box in samples), image="image"
            )
        coco = {"images": [], "annotations": [], "categories": [{"id": 1}]}
        for n, (file, mask, (left, top, right, bottom)) in enumerate(samples):
            (tmp_path / f"{n}.png").write_bytes(file)
            height, width = mask.shape
            coco["images"].append(
                {"id": n, "file_name": f"{n}.png", "width": width, "height": height}
            )
            bbox = [left, top, right - left, bottom - top]
            coco["annotations"].append({"id": n, "image_id": n, "category_id": 1, "bbox": bbox})
        (tmp_path / "coco.json").write_text(json.dumps(coco))
        return fl.Coco(tmp_path, tmp_path / "coco.json")

    return build


def assert_on_the_object(rows):
    for row in rows:
        bright = row["image"][..., 0] // 255
        if "mask" in row:
            np.testing.assert_array_equal(row["mask"], bright)
        else:
            assert tuple(row["boxes"][0]) == Image.fromarray(bright).getbbox()


@pytest.mark.parametrize("is_upright", [False, True])
def test_the_quarter_turns_decide_for_the_others(make, is_upright):
    assert_on_the_object(load(make([3, 2, 4, 1, 6, 8], is_upright)))


@pytest.mark.parametrize("is_upright", [False, True])
def test_without_evidence_the_argument_must(make, is_upright):
    source = make([1, 3], is_upright)
    with pytest.raises(fl.DataError, match=r"orientation is 3.*orient=True.*orient=False"):
        load(source)
    assert_on_the_object(load(source, [fl.Decode(orient=is_upright)]))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orient", [None, False])
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_pillow_image_gives_what_its_file_gives(kind, orient, orientation):
    file, ops = photo(orientation, kind), [fl.Decode(orient=orient)]
    transform = fl.Transform(ops, layout="NHWC")
    for image in (Image.open(io.BytesIO(file)), Image.open(io.BytesIO(file)).convert("RGB")):
        np.testing.assert_array_equal(transform(image), transform(file))
        np.testing.assert_array_equal(
            load(Rows({"image": image}), ops)[0]["image"], transform(file)
        )
    turned = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    np.testing.assert_array_equal(transform(turned), turned)
