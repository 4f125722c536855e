"""Adds tests/fixtures/VERSION for the Feedline that it imports. It changes no fixture that exists.

PYTHONPATH=build/test/python python tests/python/add_fixtures.py
"""

import gzip
import itertools
import json
import os
import pickle
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

import feedline as fl
import frozen
from exports import voc_object, voc_xml
from media_files import sound, video, write_files
from records import write_records
from shards import write_shard
from zips import files_of, write_zip

SHUFFLED = {"batch_size": 2, "shuffle": True, "seed": 7}
STATES = {
    "plain": ("37 tiles", {"batch_size": 5}),
    "shuffled": ("37 tiles", {"batch_size": 5, "shuffle": True, "seed": 2**64 - 1}),
    "blocks": ("37 tiles", {"batch_size": 5, "shuffle": "blocks", "seed": 7}),
    "weights": ("37 tiles", {"batch_size": 5, "weights": [n % 5 / 3 for n in range(37)]}),
    "ranks": ("37 tiles", {**SHUFFLED, "rank": 2, "world_size": 3}),
    "padded ranks": ("37 tiles", {**SHUFFLED, "rank": 1, "world_size": 4, "last_batch": "pad"}),
    "stand-ins": ("Python", {**SHUFFLED, "on_error": "replace"}),
    "buckets": ("strips", {**SHUFFLED, "rank": 1, "world_size": 2}),
    "length buckets": ("chirps", {**SHUFFLED, "rank": 1, "world_size": 2}),
    "a list as sampler": ("37 tiles", {"batch_size": 5, "sampler": [*range(36, 0, -2)]}),
    **{name: (name, SHUFFLED) for name in [*frozen.PICKLED_SOURCES, "HuggingFace"]},
}

ORDERS = [
    (samples, epoch, f"dict({options}, seed={seed})")
    for samples, epoch, seed in [(1000, 0, 0), (1_281_167, 89, 7), (5_000_000_000, 1, 2**63)]
    for options in ["shuffle=True", "shuffle='blocks'", "shuffle=True, rank=5, world_size=8"]
] + [(100_000, 3, "dict(weights=np.arange(100_000) % 97 / 7)")]
SPLITS = [(10, [0.7, 0.3], 0), (50_000, [0.8, 0.1, 0.1], 7), (1001, [1, 500, 500], 2**64 - 1)]

OPS = """
AugMix()
AutoAugment()
AutoAugment("cifar10")
AutoAugment("svhn", "bilinear", 9)
Buckets([(20, 20), (9, 40)], random_crop=True)
CenterCrop(20)
Clip(2, clips=3)
Clip(3, 2)
Clip(3, spread=True)
ColorJitter(0.4, 0.4, 0.4, 0.1)
Compose([RandomCrop(30), RandomCrop(20)])
CopyPaste(0.8, max_overlap=0.9)
CutMix(num_classes=2)
Decode("gray")
DetectionMixUp()
GaussianBlur(5, (0.1, 0.9))
Grayscale()
HsvGain()
Letterbox(32)
MixUp(alpha=0.4, num_classes=2)
Mosaic(24, 0.8)
Normalize(0.5, 0.01)
ObjectCrop((24, 18), 1.25, (0.7, 1.3), 0.1, 40, 0.6)
Pad(2, 7)
PadToLargest(32, 7)
PillowGaussianBlur()
RandAugment()
RandomAdjustSharpness(3)
RandomAffine(20, (0.1, 0.2), (0.8, 1.2), (-9, 9, -5, 5), "bilinear")
RandomApply([RandomCrop(24), RandomInvert()], 0.6)
RandomAutocontrast()
RandomChoice([RandomCrop(24), CenterCrop(9), RandomInvert()], [3, 1, 2])
RandomCrop(32, 4)
RandomEqualize()
RandomErasing()
RandomErasing(1, value="random")
RandomGrayscale(0.5)
RandomHorizontalFlip()
RandomInvert()
RandomIoUCrop()
RandomPerspective(p=0.8)
RandomPhotometricDistort()
RandomPosterize(2)
RandomResize(10, 60)
RandomResizedCrop(16)
RandomRotation(40, "bilinear", True)
RandomShortestSize([16, 24, 32], 40)
RandomSolarize(128)
RandomVerticalFlip()
RandomZoomOut(side_range=(1, 2))
Resize(20)
SanitizeBoundingBoxes(labels_getter=None)
ScaleJitter((32, 32))
TimmRandAugment(3, 9, 0.5, p=0.9, changes="increasing")
TimmRandAugment(3, 9, float("inf"), p=0.9, changes="3aw")
TimmRandAugment(3, 4, p=0.9, changes="weights")
TimmRandomErasing(0.8, "rand", (1, 3))
TrivialAugmentWide()
Views({"small": (2, [RandomCrop(8)])})
AudioCrop(0.25)
Gain((-6, 6))
LengthBuckets(3)
LogMel(n_mels=20)
Mono()
Resample(6000)
SpecAugment()
SpeedPerturb()
Stereo()
albumentations.Affine((0.8, 1.2), (-0.1, 0.1), None, (-20, 20), (-9, 9), p=0.8)
albumentations.Affine((0.8, 1.2), None, (-4, 4), balanced_scale=True, border_mode=4)
albumentations.Blur()
albumentations.CenterCrop(50, 20, True, "random")
albumentations.CLAHE(40, (2, 2))
albumentations.CoarseDropout()
albumentations.CoarseDropout((1, 4), (2, 9), (2, 9), "random")
albumentations.CoarseDropout(fill="random_uniform")
albumentations.GaussianBlur(5)
albumentations.GaussNoise()
albumentations.GaussNoise(per_channel=False, noise_scale_factor=0.4)
albumentations.HueSaturationValue()
albumentations.LongestMaxSize([16, 24, 32])
albumentations.MedianBlur()
albumentations.MotionBlur()
albumentations.PadIfNeeded(50, 60, position="random")
albumentations.RandomBrightnessContrast()
albumentations.RandomGamma()
albumentations.RandomRotate90()
albumentations.RGBShift()
albumentations.Rotate()
albumentations.ShiftScaleRotate()
albumentations.SmallestMaxSize([16, 24, 32])
albumentations.Transpose()
""".strip().splitlines()


def write_data(data):
    names = [f"{'ab'[n % 2]}/{n}.png" for n in range(6)]
    for name, tile in zip(names, frozen.position_tiles(6), strict=True):
        (data / "tiles" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(tile).save(data / "tiles" / name)
    shutil.copytree(data / "tiles", data / "masks")
    rows = "".join(f"tiles/{name},{name[0]}\n" for name in names)
    (data / "tiles.csv").write_text(f"path,label\n{rows}")
    listed = ("tiles.csv", (data / "tiles.csv").read_bytes())
    write_zip(data / "tiles.zip", [*files_of(data / "tiles", "tiles/"), listed])
    tile = (data / "tiles" / names[0]).read_bytes()
    members = [each for n in range(3) for each in ((f"{n}.png", tile), (f"{n}.cls", b"%d" % n))]
    shard = write_shard(data / "tiles.tar", members)
    (data / "tiles.tar.gz").write_bytes(gzip.compress(shard.read_bytes(), mtime=0))
    examples = [{"image": tile, "label": n} for n in range(6)]
    parquet.write_table(pa.Table.from_pylist(examples), data / "tiles.parquet")
    write_records(data / "tiles.tfrecord", examples)
    np.save(data / "tiles.npy", frozen.position_tiles(6))
    np.save(data / "tokens.npy", np.arange(50, dtype=np.uint16) * 1009)
    images = [
        {"id": n, "file_name": name, "height": 16, "width": 16} for n, name in enumerate(names)
    ]
    boxes = [{"id": n, "image_id": n, "category_id": 9, "bbox": [n, 0.1, 4, 5.5]} for n in range(4)]
    coco = {"images": images, "annotations": boxes, "categories": [{"id": 9, "name": "tile"}]}
    (data / "coco.json").write_text(json.dumps(coco))
    captions = [{"image_id": n * n % 6, "caption": f"tile {n}"} for n in range(7)]
    (data / "captions.json").write_text(json.dumps({"images": images, "annotations": captions}))
    segments = [
        {"image_id": n, "file_name": f"{n}.png", "segments_info": [box | {"id": 1}]}
        for n, box in enumerate(boxes)
    ]
    (data / "panoptic.json").write_text(json.dumps(coco | {"annotations": segments}))
    poses = [box | {"keypoints": [1, 2, n % 3]} for n, box in enumerate(boxes * 2)]
    (data / "poses.json").write_text(json.dumps(coco | {"annotations": poses}))
    export = {"data.yaml": "train: images\nnames: [a, b]\n"}
    for n, name in enumerate(names):
        export[f"images/{n}.png"] = (data / "tiles" / name).read_bytes()
        export[f"labels/{n}.txt"] = f"{n % 2} 0.5 0.3 0.{n + 1} 0.25\n"
        export[f"xml/{n}.xml"] = voc_xml(voc_object(name[0], (n + 1, 2, 9, 7)), size=(16, 16))
    write_files(data / "export", export)

    for folder, make, suffix in [("videos", video, "mp4"), ("sounds", sound, "wav")]:
        files = {f"{folder}/{'ab'[n % 2]}/{n}.{suffix}": make(n) for n in range(3)}
        parts = "".join(f"{name},{start},1.5\n" for name in files for start in (0, 0.5))
        write_files(data, files | {f"{folder}.csv": f"path,start,end\n{parts}"})

    (data / "photos").mkdir()
    colors = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 60, 3), np.uint8))
    photo = colors.resize((320, 48), Image.Resampling.BICUBIC)
    photo.save(data / "photos/420.jpg", quality=92)
    photo.save(data / "photos/422.jpg", quality=85, subsampling=1, restart_marker_blocks=7)
    photo.save(data / "photos/444.jpg", quality=85, subsampling=0)
    photo.convert("L").save(data / "photos/grey.jpg", quality=97)


def saved_states(data):
    for name, (source, options) in STATES.items():
        case = {"source": source, "options": options}
        with frozen.loader_for(case, data) as loader:
            loader.set_epoch(3)
            next(iter(loader))
            state = loader.state_dict()
            loader.load_state_dict(state)
            yield name, {**case, "state": state, "rest": frozen.rest_of_run(loader)}


def drop_in_states(data):
    for order in ("sampler", "distributed", "stream"):
        loader = frozen.drop_in_for(order, data, seed=0)
        list(loader)
        batches = iter(loader)
        next(batches), next(batches)
        state = loader.state_dict()
        rest = [[images.flatten().tolist(), labels.tolist()] for images, labels in batches]
        rest += frozen.rest_of_drop_in(loader)[: len(rest) + 2]
        yield order, {"state": state, "rest": rest}


def write_pickles(folder, data):
    """Protocol 0 is text, in which the data's path can be replaced."""
    sources = {name: make(data) for name, make in frozen.PICKLED_SOURCES.items()}
    pickled = pickle.dumps(sources, 0).replace(bytes(data), frozen.ROOT_IN_PICKLES)
    (folder / "sources.pickle").write_bytes(pickled)
    ops = {text: frozen.evaluate(text) for text in OPS}
    others = {"Map": fl.Map(frozen.from_rng), "Transform": fl.Transform([fl.RandomCrop(2)], seed=7)}
    (folder / "ops.pickle").write_bytes(pickle.dumps(ops | others, 4))


def write_caches(folder, data):
    os.environ["FEEDLINE_CACHE_DIR"] = str(folder / "cache")
    with frozen.serving(data):
        remote = [*frozen.remote_sources(), *frozen.packed_sources(frozen.SERVER)]
        for source in [fl.ImageFolder(data / "photos"), *remote]:
            with fl.Loader(source, [fl.CenterCrop(1)], batch_size=1, threads=1) as loader:
                list(itertools.chain(loader, loader))
    frozen.scan_strips()
    # A local shard's index is named after its path, which the test will have to do anew.
    with tempfile.TemporaryDirectory() as cache:
        fl.TarShards(data / "tiles.tar.gz", cache_dir=cache)
        shutil.copy(*Path(cache).glob("*/*.index"), folder / "gzipped-shard.index")


def write_json(path, entries):
    """An entry a line."""
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_all(folder):
    data = folder / "data"
    write_data(data)
    write_json(folder / "states.json", saved_states(data))
    write_json(folder / "drop-in-states.json", drop_in_states(data))
    write_json(folder / "orders.json", ((frozen.order_checksum(*o), o) for o in ORDERS))
    write_json(folder / "splits.json", ((frozen.split_checksum(*s), s) for s in SPLITS))
    draws = [(text, frozen.draws_of(frozen.evaluate(text))) for text in OPS]
    write_json(folder / "draws.json", [*draws, ("Map", frozen.draws_of(fl.Map(frozen.from_rng)))])
    write_pickles(folder, data)
    write_caches(folder, data)


def main():
    target = frozen.FIXTURES / fl.__version__
    if target.exists():
        sys.exit(f"{target} exists, and a release's fixtures are never made again.")
    warnings.simplefilter("ignore", fl.FeedlineWarning)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FEEDLINE_CACHE_DIR"] = f"{scratch}/cache"
        write_all(Path(scratch, "fixtures").resolve())
        shutil.copytree(Path(scratch, "fixtures"), target)
    print(f"added {target}")


if __name__ == "__main__":
    main()
