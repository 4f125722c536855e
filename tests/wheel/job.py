"""The main job, for an installed wheel. Prints the samples' checksums for each folder or list."""

import json
import sys
import zlib
from pathlib import Path

import numpy.random  # noqa: F401  What NumPy loads is not to be laid at Feedline's door.


def mapped_libraries():
    files = {
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    }
    return {file for file in files if ".so" in Path(file).name}


def checksums(path):
    import feedline as fl

    source = fl.ImageList(path) if path.endswith(".csv") else fl.ImageFolder(path)
    ops = [
        fl.RandomResizedCrop(32),
        fl.RandomHorizontalFlip(),
        fl.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    with fl.Loader(source, ops, batch_size=4, shuffle=True, seed=7, device="cpu") as loader:
        batches = [batch.to_numpy() for _ in range(2) for batch in loader]
    return [zlib.crc32(image.tobytes()) for batch in batches for image in batch["image"]]


if __name__ == "__main__":
    before = mapped_libraries()
    found = [checksums(path) for path in sys.argv[1:]]
    print(json.dumps({"checksums": found, "loaded": sorted(mapped_libraries() - before)}))
