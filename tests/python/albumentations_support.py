"""Runs one sample through Feedline's ops and through Albumentations' transforms."""

import warnings

import numpy as np
import pytest

import feedline as fl
import feedline.albumentations as fa

A = pytest.importorskip("albumentations")
cv2 = pytest.importorskip("cv2")


def call(text, library):
    """A call such as "Rotate(10)", made in `library`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Albumentations has much advice.
        return eval(text, {"cv2": cv2, **vars(library)})


def annotated(image):
    """With a mask whose every pixel is different, and boxes."""
    height, width = image.shape[:2]
    shares = [[0.1, 0.2, 0.4, 0.9], [0.45, 0.4, 0.6, 0.55], [0.3, 0.1, 0.9, 0.7]]
    return {
        "image": image,
        "mask": np.arange(1, 1 + height * width, dtype=np.int32).reshape(height, width),
        "boxes": np.float32(shares) * np.float32([width, height] * 2),
    }


def through_ours(ops, sample, count=1):
    rows = {name: np.broadcast_to(x, (count, *x.shape)) for name, x in sample.items()}
    with fl.Loader(fl.Arrays(**rows), ops, batch_size=1, layout="NHWC", threads=1) as loader:
        return [{name: x[0] for name, x in batch.to_numpy().items()} for batch in loader]


def through_theirs(transforms, sample, count=1):
    given = {"image": sample["image"]}
    if "mask" in sample:
        given["mask"] = sample["mask"].astype(np.float32)  # OpenCV warps no wide integers.
    if "boxes" in sample:
        given["bboxes"] = sample["boxes"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        boxes = A.BboxParams("pascal_voc") if "boxes" in sample else None
        recipe = A.Compose(transforms, bbox_params=boxes, seed=0)
        results = [recipe(**given) for _ in range(count)]
    return [{name.replace("bboxes", "boxes"): x for name, x in each.items()} for each in results]


def through_both(text, sample, count=1):
    """The results of the op that `text` spells out: ours, and then theirs."""
    return (
        through_ours([call(text, fa)], sample, count),
        through_theirs([call(text, A)], sample, count),
    )
