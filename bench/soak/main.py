"""A long run, which fails if a batch is wrong, or if memory, threads or descriptors keep growing.

Three loaders run at once, epoch after epoch: on a folder with the seek index, on shards with the
RAM cache, and on shards from a loopback server. Beside them others are made, and ended in every
way. One file in a hundred is bad. Every batch is compared with that of a plain loader.
"""

import ctypes
import gc
import io
import itertools
import json
import math
import os
import statistics
import tarfile
import time
import warnings
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import feedline as fl
from common.harness import make_parser, scratch_folder
from servers.nginx import Nginx

FORMATS = ["JPEG"] * 15 + ["PNG", "WEBP", "GIF", "BMP", "TIFF"]
SHARDS = ["0.tar", "1.tar.gz", "2.tar", "3.tar"]
CLASSES = 10
BATCH_SIZE = 50
EPOCHS = 4  # They recur, so that what each batch should hold is worked out once.
OPS = [fl.RandomResizedCrop(24), fl.RandomHorizontalFlip(), fl.Normalize(0.5, 0.25, "float16")]

# What each measure may grow by. It moves that much as pools and reading threads come and go.
SLACK = {"resident MB": 8, "heap MB": 2, "threads": 16, "descriptors": 16, "mappings": 48}


class WrongBatchError(Exception):
    pass


def is_bad(index: int) -> bool:
    return index % 100 == 41


def encode(index: int) -> bytes:
    random = np.random.default_rng(index)
    colors = Image.fromarray(random.integers(0, 256, (12, 16, 3), np.uint8))
    image = colors.resize((112 + index % 32, 96), Image.Resampling.BICUBIC)
    file = io.BytesIO()
    image.save(file, FORMATS[index % len(FORMATS)], quality=95, progressive=index % 20 == 0)
    content = file.getvalue()
    damaged = [content[: len(content) // 2], b"", b"<html>Not Found</html>"]
    return damaged[index // 100 % len(damaged)] if is_bad(index) else content


def write_data(root: Path, count: int) -> None:
    """The same samples, as a folder and as shards."""
    for name, indices in zip(SHARDS, np.array_split(range(count), len(SHARDS)), strict=True):
        with tarfile.open(root / name, "w:gz" if name.endswith(".gz") else "w") as shard:
            for index in map(int, indices):
                content, label = encode(index), index * CLASSES // count
                path = root / "images" / f"class{label}" / f"{index:06}.jpg"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                for ending, member in (("jpg", content), ("cls", b"%d" % label)):
                    header = tarfile.TarInfo(f"{index}.{ending}")
                    header.size = len(member)
                    shard.addfile(header, io.BytesIO(member))
        os.utime(root / name, (0, 1e9))  # A server's shard that has just changed is waited for.


def checksum(batch: fl.Batch) -> int:
    value = zlib.crc32(batch.indices.tobytes())
    for field in batch.to_numpy().values():
        value = zlib.crc32(np.asarray(field).tobytes(), value)
    return value


class Soak:
    def __init__(self, root: Path, url: str, count: int) -> None:
        self.count = count
        self.made = 0
        self._root, self._url = root, url
        self._expected = self._learn_batches()
        self._held: list[tuple[fl.Batch, int, int]] = []
        self._kinds = [self._on_folder, self._on_shards, self._on_server]
        self._lasting = [make(prefetch=6) for make in self._kinds]
        self._endings = [self._close, self._drop, self._abandon, self._hold, self._resume]

    def run_round(self, number: int, loaders: int) -> int:
        """An epoch of each lasting loader, beside so many brief ones. Returns the samples."""
        held, self._held = self._held, []
        with ThreadPoolExecutor(len(self._lasting)) as pool:
            epochs = [pool.submit(self._run_epoch, each, number % EPOCHS) for each in self._lasting]
            samples = sum(self._run_brief_loader() for _ in range(loaders))
            samples += sum(epoch.result() for epoch in epochs)
        for batch, epoch, step in held:
            self._check([batch], epoch, step)
        return samples

    def check_that_all_was_in_play(self) -> None:
        folder, shards, server = (loader.stats() for loader in self._lasting)
        assert folder["index_hit_rate"] > 0.5, folder
        assert 0 < shards["cache_hit_rate"] < 1, shards
        assert server["read_latency_seconds"] > 0, server
        for loader in self._lasting:
            assert {error.index for error in loader.errors} == {*filter(is_bad, range(self.count))}

    def _loader(self, source: fl.Source, **options: Any) -> fl.Loader:
        options = {"threads": 2, "reads_in_flight": 4, "on_error": "replace", **options}
        options.setdefault("seed", 0)
        return fl.Loader(source, OPS, batch_size=BATCH_SIZE, shuffle=True, **options)

    def _on_folder(self, **options: Any) -> fl.Loader:
        return self._loader(fl.ImageFolder(self._root / "images"), **options)

    def _on_shards(self, **options: Any) -> fl.Loader:
        return self._loader(fl.TarShards(self._root), cache=4000 * self.count, **options)

    def _on_server(self, **options: Any) -> fl.Loader:
        addresses = [f"{self._url}/{name}" for name in SHARDS]
        source = fl.TarShards(addresses, cache_limit=2000 * self.count)
        return self._loader(source, read_ahead="500kB", **options)

    def _learn_batches(self) -> list[list[int]]:
        good = [index for index in range(self.count) if not is_bad(index)]
        with self._on_folder(threads=1, seek_index=False, reads_in_flight=0) as plain:
            epochs = [list(plain) for _ in range(EPOCHS)]
        for batches in epochs:
            assert sorted(np.concatenate([each.indices[each.valid] for each in batches])) == good
            for batch in batches:
                assert (batch.to_numpy()["label"] == batch.indices * CLASSES // self.count).all()
        return [list(map(checksum, batches)) for batches in epochs]

    def _check(self, batches: Iterable[fl.Batch], epoch: int = 0, first_step: int = 0) -> int:
        samples = 0
        for step, batch in enumerate(batches, first_step):
            if checksum(batch) != self._expected[epoch][step]:
                raise WrongBatchError(f"batch {step} of epoch {epoch} is not the plain loader's")
            samples += batch.size
        return samples

    def _run_epoch(self, loader: fl.Loader, epoch: int) -> int:
        loader.set_epoch(epoch)
        samples = self._check(loader, epoch)
        if samples != self.count:
            raise WrongBatchError(f"epoch {epoch} has {samples} samples")
        return samples

    def _run_brief_loader(self) -> int:
        self.made += 1
        make = self._kinds[self.made % len(self._kinds)]
        end: Callable[[fl.Loader], int] = self._endings[self.made % len(self._endings)]
        return end(make(threads=1 + self.made % 4))

    def _close(self, loader: fl.Loader) -> int:
        with loader:
            return self._check([next(iter(loader))])

    def _drop(self, loader: fl.Loader) -> int:
        return 0

    def _abandon(self, loader: fl.Loader) -> int:
        """In mid-epoch, and in a cycle, so that only the garbage collector can end it."""
        batches = iter(loader)
        cycle: list[object] = [batches]
        cycle.append(cycle)
        return self._check(itertools.islice(batches, 2))

    def _hold(self, loader: fl.Loader) -> int:
        """Its batches outlive it by a round."""
        batches = list(itertools.islice(loader, 4))
        self._held += [(batch, 0, step) for step, batch in enumerate(batches)]
        return self._check(batches)

    def _resume(self, loader: fl.Loader) -> int:
        last = len(loader) - 1
        loader.load_state_dict({**loader.state_dict(), "epoch": 2, "cursor": last * BATCH_SIZE})
        return self._check(loader, 2, last)


class MallocInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in _NAMES.split())


def measure() -> dict[str, float]:
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    heap = mallinfo()
    process = Path("/proc/self")
    pages = int((process / "statm").read_text().split()[1])
    return {
        "resident MB": pages * os.sysconf("SC_PAGESIZE") / 1e6,
        "heap MB": (heap.uordblks + heap.hblkhd) / 1e6,
        "threads": len(os.listdir(process / "task")),
        "descriptors": len(os.listdir(process / "fd")),
        "mappings": (process / "maps").read_text().count("\n"),
    }


def summarize(history: list[dict[str, float]]) -> dict[str, list[float]]:
    """Each measure's median in each quarter of the run. The first quarter is the warm-up."""
    quarters = [history[len(history) * n // 4 : len(history) * (n + 1) // 4] for n in range(4)]
    return {
        name: [round(statistics.median(taken[name] for taken in each), 1) for each in quarters]
        for name in SLACK
    }


def run(root: Path, url: str, files: int, samples: int, loaders: int) -> dict[str, Any]:
    soak = Soak(root, url, files)
    rounds = max(4, math.ceil(samples / (3 * files)))
    start = time.monotonic()
    delivered, history = 0, []
    for number in range(rounds):
        delivered += soak.run_round(number, loaders * (number + 1) // rounds - soak.made)
        history.append(measure())
    soak.check_that_all_was_in_play()
    quarters = summarize(history)
    grown = [name for name, each in quarters.items() if each[3] - each[1] > SLACK[name]]
    seconds = round(time.monotonic() - start)
    totals = {"samples": delivered, "loaders": soak.made, "seconds": seconds}
    return {**totals, "quarters": quarters, "grown": grown}


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--samples", type=int, default=1_000_000, help="for the lasting loaders")
    parser.add_argument("--loaders", type=int, default=1000, help="to make and end")
    parser.add_argument("--files", type=int, default=2000, help="in the data set; at least 200")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fl.FeedlineWarning)
    with scratch_folder() as scratch:
        root = scratch / "data"
        root.mkdir()
        os.environ["no_proxy"] = "*"
        write_data(root, options.files)
        with Nginx(root, scratch / "nginx") as server:
            report = run(root, server.url, options.files, options.samples, options.loaders)
    print(json.dumps(report))
    return 1 if report["grown"] else 0
