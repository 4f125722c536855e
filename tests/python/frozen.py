"""What the fixtures of every release are made from and checked with. Its cases may only grow.

A case's options and ops lie in the fixture itself, so that no edit here can change what it asks.
"""

import contextlib
import hashlib
import http.server
import itertools
import os
import threading
from pathlib import Path
from unittest import mock

import numpy as np

import feedline as fl
import feedline.albumentations

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROOT_IN_PICKLES = b"/DATA"
# Cache keys hold the address, so it must not have a port of the moment. See serving().
SERVER = "http://fixtures.invalid"
SOUND_OPS = (
    *(fl.AudioCrop, fl.Gain, fl.LengthBuckets, fl.LogMel, fl.Mono, fl.Resample),
    *(fl.SpecAugment, fl.SpeedPerturb, fl.Stereo),
)


def position_tiles(count):
    """Images in which each pixel has a level of its own, so that a crop tells where it fell."""
    return np.broadcast_to(np.arange(256, dtype=np.uint8).reshape(16, 16), (count, 16, 16))


class Tiles(fl.Source):
    """A source in Python, with bad samples."""

    def __init__(self):
        self.kinds = {"image": "image"}
        self.fingerprint = "tiles"

    def __len__(self):
        return 11

    def __getitem__(self, index):
        if index % 4 == 3:
            raise fl.DataError("it is bad")
        return {"image": position_tiles(1)[0]}


class Strips(fl.Source):
    """Images that are wide, square or tall."""

    def __init__(self):
        self.kinds = {"image": "image"}
        self.fingerprint = "strips"

    def __len__(self):
        return 29

    def __getitem__(self, index):
        height, width = [(4, 16), (16, 16), (16, 4), (6, 16)][index * index % 7 % 4]
        return {"image": position_tiles(1)[0, :height, :width]}


class Chirps(fl.Source):
    """Waveforms of differing lengths, whose first samples tell them apart."""

    def __init__(self):
        self.kinds = {"audio": "audio"}
        self.fingerprint = "chirps"

    def __len__(self):
        return 23

    def __getitem__(self, index):
        time = np.arange(8000 + index * index % 23 * 400)
        return {"audio": index + np.sin(time * time / 20000), "audio_rate": 16000}


def hugging_face(data):
    import datasets

    files = sorted((data / "tiles").glob("*/*"))
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["a", "b"])}
    rows = {"image": list(map(str, files)), "label": [file.parent.name for file in files]}
    table = datasets.Dataset.from_dict(rows, datasets.Features(features))
    return fl.HuggingFace(table.select([5, 0, 3, 1]))


# Each takes a release's folder of data.
PICKLED_SOURCES = {
    "ImageFolder": lambda data: fl.ImageFolder(data / "tiles"),
    "ImageList": lambda data: fl.ImageList(data / "tiles.csv"),
    "TarShards": lambda data: fl.TarShards([data / "tiles.tar", data / "tiles.tar.gz"]),
    "SegmentationFolder": lambda data: fl.SegmentationFolder(data / "tiles", data / "masks"),
    "Coco": lambda data: fl.Coco(data / "tiles", data / "coco.json"),
    "Coco's captions": lambda data: fl.Coco(data / "tiles", data / "captions.json"),
    "Coco's segments": lambda data: fl.Coco(data / "tiles", data / "panoptic.json"),
    "PerObject": lambda data: fl.PerObject(
        fl.Coco(data / "tiles", data / "poses.json", keypoints=True)
    ),
    "Yolo": lambda data: fl.Yolo(data / "export/data.yaml"),
    "Voc": lambda data: fl.Voc(data / "export/images", data / "export/xml"),
    "Arrays": lambda data: fl.Arrays(image=data / "tiles.npy", label=[3, 1, 2, 0, 1, 1]),
    "Tokens": lambda data: fl.Tokens(data / "tokens.npy", 9, stride=8),
    "Parquet": lambda data: fl.Parquet(data / "tiles.parquet"),
    "a zip archive": lambda data: fl.ImageFolder(data / "tiles.zip/tiles"),
    "a list in a zip archive": lambda data: fl.ImageList(data / "tiles.zip/tiles.csv"),
    "Coco in a zip archive": lambda data: fl.Coco(data / "tiles.zip/tiles", data / "coco.json"),
    "TFRecords": lambda data: fl.TFRecords(data / "tiles.tfrecord"),
    "VideoFolder": lambda data: fl.VideoFolder(data / "videos"),
    "VideoList": lambda data: fl.VideoList(data / "videos.csv"),
    "AudioFolder": lambda data: fl.AudioFolder(data / "sounds"),
    "AudioList": lambda data: fl.AudioList(data / "sounds.csv"),
    "Subset": lambda data: fl.Subset(fl.ImageFolder(data / "tiles"), [4, 1, 1, 5, 0]),
    "Concat": lambda data: fl.Concat([fl.ImageFolder(data / "tiles")] * 2),
    "Zip": lambda data: fl.Zip([fl.ImageFolder(data / "tiles"), fl.Arrays(weight=range(6))]),
    "Mixture": lambda data: fl.Mixture([fl.ImageFolder(data / "tiles")] * 3, [5, 3, 1], length=20),
}
SOURCES = {
    **PICKLED_SOURCES,
    "HuggingFace": hugging_face,
    "Python": lambda data: Tiles(),
    "strips": lambda data: Strips(),
    "chirps": lambda data: Chirps(),
    "37 tiles": lambda data: fl.Arrays(image=position_tiles(37)),
}


def evaluate(text):
    """A call that a fixture spells out, such as "RandomCrop(4)"."""
    return eval(text, {"np": np, **vars(fl)})


def loader_for(case, data, **options):
    ops = [] if case["source"] == "Tokens" else [fl.RandomCrop(1)]
    if case["source"] == "strips":
        ops = [fl.Buckets([(2, 8), (8, 8), (8, 2)], "nearest", False, True)]
    if case["source"].startswith("Video"):
        ops = [fl.Clip(2, fps=5) if "Folder" in case["source"] else fl.Clip(1, start="key_frame")]
    if case["source"].startswith("Audio"):
        ops = []
    if case["source"] == "chirps":
        ops = [fl.LengthBuckets(3)]
    return fl.Loader(SOURCES[case["source"]](data), ops, **case["options"] | options)


def rest_of_run(loader):
    """What is left of this epoch, and the next."""
    return rows_of(loader) + rows_of(loader)


def rows_of(loader):
    """Each row's index, validity and first value."""
    rows = []
    for batch in loader:
        fields = batch.to_numpy()
        name = next(name for name in ("image", "tokens", "video", "audio") if name in fields)
        values = fields[name].reshape(batch.size, -1)
        rows += np.stack([batch.indices, batch.valid, values[:, 0]], 1).tolist()
    return rows


def checksum(arrays):
    return hashlib.sha256(b"".join(each.astype("<i8").tobytes() for each in arrays)).hexdigest()


def order_checksum(samples, epoch, options):
    """Of an epoch's first batches, on a data set of any size."""
    source = fl.Arrays(label=np.broadcast_to(np.int64(0), samples))
    with fl.Loader(source, batch_size=1000, **{"seed": 0, **evaluate(options)}) as loader:
        loader.set_epoch(epoch)
        return checksum(batch.indices for batch in itertools.islice(loader, 3))


def split_checksum(samples, fractions, seed):
    parts = fl.split(fl.Arrays(label=np.arange(samples)), fractions, seed)
    return checksum(np.append(part.indices, -1) for part in parts)


def from_rng(sample, rng):
    """NumPy promises the same bits in each of its releases, though not the same distributions."""
    return {**sample, "image": np.full((4, 4, 3), rng.bit_generator.random_raw() % 256, np.uint8)}


def draws_of(op):
    """A few numbers for each of some samples, which any change in the op's draws would move.

    They are no checksum, since libm's rounding may move a box, or a few pixels, by a hair.
    """
    if isinstance(op, SOUND_OPS):
        return sound_draws_of(op)
    count, mixes = 16, isinstance(op, fl.MixUp | fl.CutMix)
    rows, columns, channels = np.indices((40, 56, 3))
    image = 30 + rows * (1 + channels) + columns * (2 - channels) + 60 * (rows // 3 * columns % 2)
    fields = {"image": np.array([image + n for n in range(count)], np.uint8)}
    if isinstance(op, fl.Clip):
        fields = {
            "video": fl.Arrays.of_kind(
                np.broadcast_to(fields["image"], (count, *fields["image"].shape)), "video"
            )
        }
    elif mixes:
        fields["label"] = np.arange(count) % 2
    elif not isinstance(op, fl.Views):
        fields["boxes"] = np.broadcast_to(np.float32([[14, 9, 41, 30]]), (count, 1, 4))
    if isinstance(op, fl.CopyPaste):
        fields["boxes"] = np.float32([[[n, n, 20 + n, 15 + n]] for n in range(count)])
        fields["masks"] = np.uint8([[(rows[..., 0] + n) % 5 < 2] for n in range(count)])
    source, ops = fl.Arrays(**fields), [fl.Normalize(0, 1 / 255), op] if mixes else [op]
    with fl.Loader(source, ops, batch_size=1 + mixes, seed=7, layout="NHWC") as loader:
        return [summarize(batch.to_numpy()) for batch in loader]


def sound_draws_of(op):
    ops = [fl.LogMel(), op] if isinstance(op, fl.SpecAugment) else [op]
    with fl.Loader(Chirps(), ops, batch_size=1, seed=7) as loader:
        sounds = [batch.to_numpy()["audio"].ravel() for batch in itertools.islice(loader, 8)]
    return [[len(each), *each[:: len(each) // 12].astype(float).round(2)] for each in sounds]


def summarize(fields):
    numbers = []
    for name, values in fields.items():
        if values.ndim >= 4:  # Images, or views of them.
            pixels = values.reshape(-1, *values.shape[-2:]).astype(float)
            upper_left = pixels[: 1 + len(pixels) // 2, : 1 + pixels.shape[1] // 2, 0]
            numbers += [*pixels.shape[:2], upper_left.mean(), pixels[..., -1].std()]
        elif name in ("boxes", "label", "video_time"):
            numbers += (values.ravel() * (100 if name == "label" else 1)).tolist()
    return [round(float(number), 2) for number in numbers]


def drop_in_for(order, data, seed):
    """`seed` stands for the state that a new process's generators happen to be in."""
    import torch
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import v2

    from feedline.torch import DataLoader

    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            return ((torch.tensor([n]), n) for n in range(9))

    if order == "stream":
        return DataLoader(Stream(), 2)
    dataset = ImageFolder(data / "tiles", v2.Compose([v2.RandomCrop(1), v2.PILToTensor()]))
    if order == "distributed":
        return DataLoader(dataset, 1, shuffle=True, distributed=True, seed=7)
    return DataLoader(dataset, 1, shuffle=True, generator=torch.Generator().manual_seed(seed))


def rest_of_drop_in(loader):
    batches = itertools.chain.from_iterable([loader, loader])
    return [[images.flatten().tolist(), labels.tolist()] for images, labels in batches]


def scan_strips():
    fl.Loader(Strips(), [fl.Buckets([(2, 8), (8, 2)])], batch_size=1).close()


def remote_sources():
    return [fl.TarShards(f"{SERVER}/tiles.tar"), fl.ImageList(f"{SERVER}/tiles.csv")]


def packed_sources(place):
    """Those that release 0.1.0 did not have."""
    return [
        fl.TFRecords(f"{place}/tiles.tfrecord"),
        fl.Parquet(f"{place}/tiles.parquet"),
        fl.ImageFolder(f"{place}/tiles.zip/tiles"),
    ]


@contextlib.contextmanager
def serving(data):
    """Serves SERVER, as a proxy on the loopback. Yields the paths whose content it has sent."""
    sent = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix(f"{SERVER}/")
            if not (data / path).is_file():
                return self.answer(404, b"")
            if self.headers["If-None-Match"] == '"1"':
                return self.answer(304, b"")
            content = (data / path).read_bytes()
            if self.headers["Range"] is None:
                return self.answer(200, content)
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            return self.answer(206, content[first : last + 1], f"{first}-{last}/{len(content)}")

        def answer(self, status, body, part=None):
            if len(body) > 1:  # One byte is a question about the version.
                sent.append(self.path.removeprefix(f"{SERVER}/"))
            self.send_response(status)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(body)))
            if part:
                self.send_header("Content-Range", f"bytes {part}")
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # A read ahead was cancelled.
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        proxy = {"http_proxy": f"http://127.0.0.1:{server.server_port}"}
        try:
            with mock.patch.dict(os.environ, proxy, no_proxy="", NO_PROXY=""):
                yield sent
        finally:
            server.shutdown()
