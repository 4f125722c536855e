"""Buckets. The properties of its order are tested in C++, over many shapes of run."""

import io
import os
import pickle
import signal
import time

import numpy as np
import pytest
from PIL import Image, ImageOps

import feedline as fl
from remote_support import loopback_only, site  # noqa: F401
from shards import write_shard

WIDE, SQUARE, TALL = SIZES = [(16, 32), (24, 24), (32, 16)]
BUCKETS = fl.Buckets(SIZES)
# Stored sizes, and the buckets that they belong in.
SHAPES = [((20, 50), WIDE), ((41, 39), SQUARE), ((60, 35), TALL), ((30, 45), WIDE)]


def encoded(size, format="JPEG", orientation=None, **options):
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    file = io.BytesIO()
    pixels = np.random.default_rng(size).integers(0, 256, (*size, 3), np.uint8)
    Image.fromarray(pixels).save(file, format, **options)
    return file.getvalue()


def files(count=22):
    return [encoded(SHAPES[index % 4][0]) for index in range(count)]


def expected(count=22):
    return {index: SHAPES[index % 4][1] for index in range(count)}


def folder_of(root, contents):
    (root / "a").mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(contents):
        (root / f"a/{index:03}.jpg").write_bytes(content)
    return fl.ImageFolder(root)


class Listed(fl.Source):
    kinds = {"image": "image"}  # noqa: RUF012

    def __init__(self, images, fingerprint=None, on_read=lambda index: None):
        self.images, self.fingerprint, self.on_read = images, fingerprint, on_read
        self.reads = 0

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        self.reads += 1
        self.on_read(index)
        return {"image": self.images[index]}


def load(source, ops=(BUCKETS,), **options):
    return fl.Loader(source, ops, **{"batch_size": 3, "layout": "NHWC", "seed": 0, **options})


def sizes_of(source, ops=(BUCKETS,), **options):
    """The size at which each sample comes, after checking that each comes once."""
    with load(source, ops, **options) as loader:
        batches = [(batch.indices, batch["image"].shape[1:3]) for batch in loader]
        assert len(batches) == len(loader)
    assert sorted(i for indices, _ in batches for i in indices) == list(range(len(source)))
    return {index: tuple(size) for indices, size in batches for index in indices}


def steps(loader):
    """For each batch, the index and the pixels of its valid rows."""
    return [
        [
            (index, image.tobytes())
            for index, image, valid in zip(b.indices, b.to_numpy()["image"], b.valid, strict=True)
            if valid
        ]
        for b in loader
    ]


@pytest.mark.parametrize("shuffle", [False, True, "blocks"])
def test_each_image_comes_once_at_its_nearest_size(tmp_path, shuffle):
    assert sizes_of(folder_of(tmp_path, files()), shuffle=shuffle) == expected()


def test_every_kind_of_source(tmp_path):
    shard = write_shard(tmp_path / "a.tar", [(f"{n}.jpg", f) for n, f in enumerate(files())])
    pixels = [np.asarray(Image.open(io.BytesIO(file))) for file in files()]
    folder = folder_of(tmp_path / "folder", files())
    paths = sorted((tmp_path / "folder/a").iterdir())
    in_memory = fl.Concat(fl.Arrays(image=image[None]) for image in pixels)
    for source in (fl.TarShards(shard), in_memory, *map(Listed, (files(), pixels, paths))):
        assert sizes_of(source) == sizes_of(source) == expected()
    assert sizes_of(fl.Subset(folder, [2, 0])) == {0: TALL, 1: WIDE}
    assert sizes_of(fl.Arrays(image=np.zeros((2, 9, 20, 3), np.uint8))) == {0: WIDE, 1: WIDE}


def late_exif(png):
    """Moves the eXIf chunk behind the pixels."""
    start = png.index(b"eXIf") - 4
    end = start + 12 + int.from_bytes(png[start : start + 4], "big")
    return png[:start] + png[end:-12] + png[start:end] + png[-12:]


def test_sizes_are_upright_as_decode_sees_them(tmp_path):
    size = (150, 300)  # Large enough that only the start is read.
    plain = [encoded(size, format) for format in ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")]
    plain += [encoded(size, progressive=True), encoded(size, "WEBP", lossless=True)]
    turned = [encoded(size, format, 6) for format in ("JPEG", "PNG", "WEBP")]
    turned += [late_exif(turned[1]), encoded(size, "JPEG", 8, icc_profile=bytes(200_000))]
    source = folder_of(tmp_path, plain + turned)
    assert list(map(sizes_of(source).get, range(13))) == [WIDE] * 8 + [TALL] * 5
    assert set(sizes_of(source, [fl.Decode(orient=False), BUCKETS]).values()) == {WIDE}


def test_masks_and_boxes_follow_and_decide_the_orientation():
    class Annotated(Listed):
        kinds = {"image": "image", "mask": "mask", "boxes": "boxes"}  # noqa: RUF012

        def __getitem__(self, index):
            mask = np.zeros((32, 96), np.uint8)
            mask[8:16, 32:48] = 1
            return {"image": self.images[0], "mask": mask, "boxes": np.float32([[32, 8, 48, 16]])}

    with load(Annotated([encoded((32, 96), orientation=6)])) as loader:
        data = next(iter(loader)).to_numpy()
    assert data["boxes"].tolist() == [[[8, 4, 16, 8]]]
    assert data["mask"].shape == (1, *WIDE)
    assert data["mask"].sum() == data["mask"][0, 4:8, 8:16].sum() == 32


@pytest.mark.parametrize("stored", [(20, 50), (41, 39), (70, 31), (5, 7)])
def test_the_pixels_are_those_of_a_resize_and_a_centre_crop(stored):
    file = encoded(stored, "PNG")
    with load(Listed([file])) as loader:
        [image] = next(iter(loader)).to_numpy()["image"]
    size = image.shape[:2]
    cover = [round(side * max(np.divide(size, stored))) for side in stored]
    with load(Listed([file]), [fl.Resize(cover), fl.CenterCrop(size)]) as loader:
        assert (image == next(iter(loader)).to_numpy()["image"][0]).all()
    reference = ImageOps.fit(Image.open(io.BytesIO(file)), size[::-1], Image.Resampling.BILINEAR)
    assert abs(image.astype(int) - reference).mean() < 25  # It crops at fractions of a pixel.
    assert (np.asarray(fl.Transform([BUCKETS], layout="NHWC")(file)) == image).all()


def test_a_random_crop_reaches_every_place():
    ramp = np.broadcast_to(np.arange(36, dtype=np.uint8)[:, None], (16, 36, 3))
    with load(Listed([ramp] * 80), [fl.Buckets(SIZES, random_crop=True)], batch_size=80) as loader:
        assert set(next(iter(loader)).to_numpy()["image"][:, 0, 0, 0]) == set(range(5))


@pytest.mark.parametrize("kind", ["shuffled", "weighted", "mixed"])
def test_it_resumes_after_every_step_at_any_shape(tmp_path, kind):
    source, ops = folder_of(tmp_path, files()), [fl.Buckets(SIZES, random_crop=True)]
    options = {"weights": np.arange(22)} if kind == "weighted" else {"shuffle": True}
    if kind == "mixed":
        source = fl.Mixture([source, fl.Subset(source, [1, 2])], [1, 1], length=19)

    def resumed(state, **shape):
        with load(source, ops, **options, **shape, threads=1) as loader:
            loader.load_state_dict(state)
            return steps(loader)

    with load(source, ops, **options) as loader:
        loader.set_epoch(1)
        whole = steps(loader)
        loader.set_epoch(1)
        assert len(whole) == len(loader)
        states = [loader.state_dict() for _ in loader]
        following = steps(loader)
    assert resumed(states.pop()) == following
    for done, state in enumerate(states, 1):
        assert resumed(state) == whole[done:]
        ranks = [resumed(state, batch_size=2, rank=rank, world_size=2) for rank in range(2)]
        assert len(ranks[0]) == len(ranks[1])
        rest = [row for rank in ranks for batch in rank for row in batch]
        assert sorted(rest) == sorted(row for batch in whole[done:] for row in batch)


def test_a_state_refuses_other_buckets_and_other_sizes():
    with load(Listed(files())) as loader:
        state = loader.state_dict()
    others = (files(), [fl.Buckets(SIZES[:2])]), (files()[::-1], [BUCKETS]), (files(), [])
    for images, ops in others:
        with (
            load(Listed(images), ops) as loader,
            pytest.raises(fl.ConfigError, match="another run"),
        ):
            loader.load_state_dict(state)


def test_a_bad_file_fails_or_is_replaced_when_it_is_loaded(tmp_path):
    source = folder_of(tmp_path, [encoded((20, 50))] * 3 + [b"no image"])
    with load(source) as loader, pytest.raises(fl.DataError, match=r"003\.jpg"):
        steps(loader)
    ops = [fl.Map(lambda sample, _rng: sample), BUCKETS]
    with load(source, ops, on_error="replace") as loader, pytest.warns(fl.FeedlineWarning):
        batches = [(list(batch.valid), batch["image"].shape[1:3]) for batch in loader]
    assert batches == [([True] * 3, WIDE), ([False], SQUARE)]
    (tmp_path / "a/003.jpg").write_bytes(encoded((50, 20)))
    assert sizes_of(source)[3] == TALL


def test_an_outage_during_the_scan_is_an_error():
    def fail(index):
        if index == 37:
            raise fl.StorageError("the disk is gone")

    with pytest.raises(fl.StorageError, match="the disk is gone"):
        load(Listed(files(1) * 100, on_read=fail))


def test_ctrl_c_stops_the_scan():
    def slowly(_index):
        if source.reads == 20:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)

    source = Listed(files(1) * 10_000, on_read=slowly)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            load(source)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert source.reads < 10_000


def scan(source, **options):
    """Makes a loader that is refused after the scan, so that nothing else is read."""
    with pytest.raises(fl.ConfigError, match="leaves no batch"):
        load(source, batch_size=10_000, last_batch="drop", **options)
    return source


def test_only_a_python_source_with_a_fingerprint_is_cached():
    images = files(4) * 50
    assert scan(Listed(images, "v1")).reads > 200
    assert scan(Listed(images, "v1")).reads < 50
    assert scan(Listed(images, "v2")).reads > 200
    for _ in range(2):
        assert scan(Listed(images)).reads > 200


def test_data_sets_that_look_alike_are_not_confused(tmp_path):
    wide, tall = encoded((20, 50), "BMP"), encoded((50, 20), "BMP")
    for number, (file, size) in enumerate([(wide, WIDE), (tall, TALL)]):
        assert sizes_of(Listed([file], "same")) == {0: size}
        assert sizes_of(folder_of(tmp_path / str(number), [file])) == {0: size}
        assert sizes_of(folder_of(tmp_path / "rewritten", [file])) == {0: size}
        # The one that differs is none of those that are probed.
        part = Listed([wide, file, *[wide] * 98])
        assert sizes_of(fl.Concat([part]), batch_size=50)[1] == size


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def test_a_files_start_is_read_once(tmp_path):
    source = folder_of(tmp_path, [encoded((300, 600), quality=100)] * 20)
    counts = []
    for _ in range(2):
        before = bytes_read()
        scan(source)
        counts.append((bytes_read() - before) / 20)
    assert counts[1] < 8000 < counts[0] < 40_000 < os.path.getsize(source.name(0))


def test_the_cache_is_counted_cleared_private_and_harmless_when_damaged(tmp_path):
    source, cache = folder_of(tmp_path / "data", files()), tmp_path / "own"
    random = np.random.default_rng(0)
    for _ in range(6):
        assert sizes_of(source, cache_dir=cache) == expected()
        tables = list(cache.glob("image-sizes-v1/*"))
        assert fl.cache_usage(cache).image_size_bytes == sum(t.stat().st_size for t in tables) > 0
        for table in tables:
            assert table.stat().st_mode & 0o077 == 0
            content = np.fromfile(table, np.uint8)
            content[random.integers(-100, 0, 10)] ^= 1
            content[: len(content) - random.choice([0, 0, 9])].tofile(table)
    fl.clear_cache(cache)
    assert not (cache / "image-sizes-v1").exists()
    (tmp_path / "file").touch()
    assert sizes_of(source, cache_dir=tmp_path / "file") == expected()


def test_remote_images_are_measured_once(site):  # noqa: F811
    for number, file in enumerate(files(4) * 25):
        site.put(f"{number}.jpg", file)
    listing = site.put("list.csv", "".join(f"{number}.jpg,0\n" for number in range(100)))
    source = fl.ImageList(listing, cache_limit=0)
    scans = [site.requests_during(lambda: scan(source, reads_in_flight=4)) for _ in "12"]
    assert len(scans[1]) <= 32 < 100 <= len(scans[0])
    assert sizes_of(source, batch_size=25, reads_in_flight=4) == expected(100)


def test_for_area_makes_the_usual_list():
    sizes = fl.Buckets.for_area(1024 * 1024, step=64).sizes
    assert sizes[::2] == [
        *[(512, 2048), (640, 1600), (768, 1344), (896, 1152), (1024, 1024)],
        *[(1152, 896), (1344, 768), (1600, 640), (2048, 512)],
    ]
    made = fl.Buckets.for_area(1000, 10, max_ratio=3, random_crop=True)
    assert made == fl.Buckets([(20, 50), (30, 30), (50, 20)], random_crop=True)
    assert pickle.loads(pickle.dumps(made)) == made


def test_explain_shows_the_buckets_and_a_compose_is_transparent():
    with load(Listed(files()), [fl.Compose([BUCKETS])], shuffle=True) as loader:
        assert "shuffled and grouped into 3 buckets, in 8 batches" in loader.explain()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: fl.Buckets([]), "from 1 to"),
        (lambda: fl.Buckets((16, 32)), r"\(height, width\)"),
        (lambda: fl.Buckets([(16, 0)]), "Buckets"),
        (lambda: fl.Buckets.for_area(1024), r"such as 1024 \* 1024"),
        (lambda: fl.Buckets.for_area(4096, step=0), "step"),
        (lambda: fl.Buckets.for_area(4096, max_ratio=0.5), "max_ratio"),
        (lambda: load(fl.Arrays(x=np.arange(3))), "no image field"),
        (lambda: load(Listed(files()), [BUCKETS, BUCKETS]), "Leave one of them out"),
        (lambda: load(Listed(files()), [fl.RandomApply([BUCKETS])]), "own list"),
        (lambda: load(Listed(files()), [fl.RandomChoice([fl.Compose([BUCKETS])] * 2)]), "own list"),
        (lambda: load(Listed(files()), [fl.Views({"a": (2, [BUCKETS])})]), "own list"),
    ],
)
def test_wrong_arguments(make, words):
    with pytest.raises(fl.ConfigError, match=words):
        make()
