"""The drop-in gives PyTorch's pixels, also where fl.Loader reads a file otherwise."""

import io
import warnings

import numpy as np
import pytest

import feedline as fl
from drop_in_support import DataLoader, Image, TorchLoader, torch, torchvision, v1, without_pillow
from image_writers import png, tiff

DEEP = np.arange(0, 1200, 5, dtype=np.uint16).reshape(12, 20)
COLOURS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


def turned(kind):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(COLOURS).save(file, kind, exif=exif)
    return file.getvalue()


def pnm(magic, numbers, white):
    return f"{magic} 20 12 {white}\n".encode() + numbers.astype(">u2").tobytes()


NATIVE = {
    "16-bit grey PNG": png(DEEP, 16),
    "16-bit grey PNG with alpha": png(np.dstack([DEEP * 50, DEEP]), 16, 4),
    "16-bit colour PNG": png(np.dstack([DEEP * 50] * 3), 16, 2),
    "16-bit grey TIFF": tiff(DEEP, 1),
    "12-bit grey TIFF": tiff(DEEP, 1, bits=12),
    "16-bit PGM": pnm("P5", DEEP, 65535),
    **{f"turned {kind}": turned(kind) for kind in ("JPEG", "PNG", "WEBP", "TIFF")},
}
LEFT_TO_PILLOW = {
    "16-bit TIFF with white as zero": tiff(DEEP, 0),
    "TIFF with a narrow palette": tiff(COLOURS[..., 0], 3, tags={320: [*range(256)] * 3}),
    "11-bit PGM": pnm("P5", DEEP, 2047),
    "16-bit PPM": pnm("P6", np.dstack([DEEP * 50] * 3), 65535),
}


def dataset_of(path, transform):
    folder = torchvision.datasets.ImageFolder.__new__(torchvision.datasets.ImageFolder)
    folder.samples, folder.loader = [(str(path), 0)], torchvision.datasets.folder.default_loader
    folder.transform, folder.target_transform = transform, None
    return folder


def pixels_of(kind, dataset):
    return next(iter(kind(dataset)))[0]


@pytest.mark.parametrize("name", NATIVE)
@pytest.mark.parametrize("last", [v1.PILToTensor(), np.array], ids=["native", "native head"])
def test_it_reads_these_itself(tmp_path, name, last):
    (tmp_path / "image").write_bytes(NATIVE[name])
    dataset = dataset_of(tmp_path / "image", v1.Compose([v1.RandomHorizontalFlip(1), last]))
    with without_pillow():
        ours = pixels_of(DataLoader, dataset)
    assert torch.equal(ours, pixels_of(TorchLoader, dataset))


@pytest.mark.parametrize("name", LEFT_TO_PILLOW)
def test_it_leaves_these_to_pillow(tmp_path, name):
    (tmp_path / "image").write_bytes(LEFT_TO_PILLOW[name])
    dataset = dataset_of(tmp_path / "image", v1.PILToTensor())
    with pytest.warns(fl.FeedlineWarning, match="Pillow read it"):
        assert torch.equal(pixels_of(DataLoader, dataset), pixels_of(TorchLoader, dataset))


def test_every_public_file_that_pytorch_reads(public_data):
    compared, differing = 0, []
    for path in sorted((public_data / "formats").rglob("*.*")):
        dataset = dataset_of(path, v1.PILToTensor())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                theirs = pixels_of(TorchLoader, dataset)
            except Exception:  # It is no image, or a bad one.
                continue
            compared += 1
            if not torch.equal(pixels_of(DataLoader, dataset), theirs):
                differing.append(path.name)
    assert compared > 200
    assert differing == []
