"""Runs loaders against the system's limits, in a forked child for each value of a limit.

    python pressure.py JOB PLACE LIMIT WHEN ROOM...

PLACE is the folder, or address, of what test_pressure.py wrote. The limit is set ROOM above what
the child uses, at the "start" or with the loader "running". It prints a line of JSON for each ROOM:
the "errors" that were raised, and the "fault", unless the loader then gave every batch unchanged.
"""

import contextlib
import ctypes
import json
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zlib
from pathlib import Path

import numpy as np

import feedline as fl

HANG_SECONDS = 120
EPOCHS = 2
OPTIONS = {"batch_size": 4, "shuffle": True, "seed": 0, "threads": 3, "on_error": "replace"}
# With the limit still in force, so that the recovery runs against it too.
TRIES_UNDER_PRESSURE = 2
# Each job's batch is a large buffer, and a run keeps them all, so it must ask the system for more.
CROP = [fl.RandomResizedCrop(112), fl.RandomHorizontalFlip()]
SMALL_BYTES = 120_000  # malloc and Feedline both map a buffer by itself from 128 KiB up.
NO_ROOM = -(2**50)  # Not even memory that is freed can be had again.


class InPython(fl.Source):
    def __init__(self, folder):
        self.kinds = {"image": "image"}
        # Not by glob, which hides a lack of descriptors from Python 3.13 on.
        self.files = sorted(file for each in Path(folder).iterdir() for file in each.iterdir())

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return {"image": self.files[index].read_bytes(), "padding": np.full(50_000, index)}


def darken(sample, rng):
    return {**sample, "image": sample["image"] // 2}


# Each gives a source, ops and options.
JOBS = {
    "folder": lambda at: (fl.ImageFolder(f"{at}/images"), CROP, {}),
    "ram cache": lambda at: (fl.ImageFolder(f"{at}/images"), CROP, {"cache": "1GB"}),
    "recipe": lambda at: (
        fl.ImageFolder(f"{at}/images"),
        [
            *CROP,
            fl.RandAugment(),
            fl.GaussianBlur(5),
            fl.Normalize(0.5, 0.25),
            fl.RandomErasing(),
            fl.MixUp(num_classes=3),
        ],
        {},
    ),
    "list": lambda at: (fl.ImageList(f"{at}/list.csv", timeout=1), CROP, {}),
    "shards": lambda at: (fl.TarShards([f"{at}/0.tar", f"{at}/1.tar.gz"], timeout=1), CROP, {}),
    "masks": lambda at: (fl.SegmentationFolder(f"{at}/images", f"{at}/masks"), CROP, {}),
    "coco": lambda at: (fl.Coco(f"{at}/images", f"{at}/coco.json", "instance"), CROP, {}),
    "arrays": lambda at: (fl.Arrays(image=f"{at}/pixels.npy"), CROP, {}),
    "tokens": lambda at: (fl.Tokens(f"{at}/tokens-*.npy", 5000), [], {}),
    "python": lambda at: (InPython(f"{at}/images"), [*CROP, fl.Map(darken)], {}),
}


class ResourceLimit:
    def __init__(self, kind, used):
        self.kind, self.used = kind, used
        self.before = resource.getrlimit(kind)

    def impose(self, room):
        resource.setrlimit(self.kind, (max(self.used() + room, 1), self.before[1]))

    def lift(self):
        resource.setrlimit(self.kind, self.before)


class FullDisk:
    """That of the temporary files and the cache, which must be a small one of the test's own."""

    def __init__(self):
        self.filler = Path(tempfile.gettempdir(), "filler")
        assert shutil.disk_usage(self.filler.parent).total < 10_000_000

    def impose(self, room):
        self.filler.write_bytes(bytes(max(0, shutil.disk_usage(self.filler.parent).free - room)))

    def lift(self):
        self.filler.unlink(missing_ok=True)


def memory_in_use(line):
    words = Path("/proc/self/status").read_text().split()
    return 1024 * int(words[words.index(line) + 1])


LIMITS = {
    "address space": lambda: ResourceLimit(resource.RLIMIT_AS, lambda: memory_in_use("VmSize:")),
    "data": lambda: ResourceLimit(resource.RLIMIT_DATA, lambda: memory_in_use("VmData:")),
    "descriptors": lambda: ResourceLimit(
        resource.RLIMIT_NOFILE, lambda: len(os.listdir("/proc/self/fd")) - 1
    ),
    "disk": FullDisk,
}


def spare_small_allocations():
    """Afterwards small allocations never meet a limit on memory, and large ones always do.

    Other projects' code, such as libwebp's and nanobind's, may end the process when a small
    allocation fails. So this leaves the heap 30 MB of small holes, and no large one. Call it before
    any thread starts.
    """
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    top_pad, mmap_threshold, arena_max = -2, -3, -8
    libc.mallopt(top_pad, 0)
    libc.mallopt(mmap_threshold, 128 * 1024)
    libc.mallopt(arena_max, 1)  # All threads share the holes.
    libc.sbrk.restype = ctypes.c_void_p
    end = libc.sbrk(0)
    while libc.sbrk(0) <= end:  # The heap grows only when no free block is large enough.
        libc.malloc(SMALL_BYTES)
    blocks = [libc.malloc(SMALL_BYTES) for _ in range(501)]
    for block in blocks[1::2]:
        libc.free(block)


def checksum(batch):
    parts = [batch.indices, *batch.to_numpy().values()]
    return [zlib.crc32(np.ascontiguousarray(part)) for part in parts]


def wait_until_idle(loader):
    """A limit that fell below what is in use, as a thread was starting, would be unfair."""
    loader.peek()
    calm = 0
    while calm < 3:
        time.sleep(0.001)
        states = ""
        for file in Path("/proc/self/task").glob("*/stat"):
            with contextlib.suppress(OSError):  # The thread has ended.
                states += file.read_text().rpartition(") ")[2][0]
        calm = calm + 1 if len(states.replace("S", "")) == 1 else 0


class Trial:
    def __init__(self, job, place, limit):
        self.job, self.place, self.limit = job, place, limit
        self.raised = []

    def persist(self, step):
        """Repeats a step until it succeeds, and lifts the limit if failures go on."""
        while True:
            try:
                return step()
            except (fl.Error, MemoryError, OSError) as error:
                if len(self.raised) + 1 == TRIES_UNDER_PRESSURE:
                    self.limit.lift()
                if len(self.raised) > TRIES_UNDER_PRESSURE:  # One more may have been prefetched.
                    raise
                self.raised.append(error)

    def run(self, when, room):
        """The checksums of the batches, and the samples that were called bad."""
        if when == "start":
            self.limit.impose(room)
        source, ops, options = self.persist(lambda: JOBS[self.job](self.place))
        loader = self.persist(lambda: fl.Loader(source, ops, **OPTIONS, **options))
        batches = [None] * (EPOCHS * len(loader))
        if when == "running":
            wait_until_idle(loader)
            self.limit.impose(room)
        for number in range(len(batches)):
            if number % len(loader) == 0:
                epoch = self.persist(loader.__iter__)
            batches[number] = self.persist(epoch.__next__)
        self.persist(loader.close)
        self.limit.lift()
        bad = [error.index for error in loader.errors]
        return [checksum(batch) for batch in batches], bad


def in_child(work, *arguments):
    """What `work` returns, or else a string that says how the child ended."""
    reading, writing = os.pipe()
    with tempfile.TemporaryDirectory() as cache, open(reading) as pipe:
        if (child := os.fork()) == 0:
            os.environ["FEEDLINE_CACHE_DIR"] = cache
            signal.alarm(HANG_SECONDS)
            try:
                result = work(*arguments)
            except BaseException:
                result = traceback.format_exc()
            os.write(writing, json.dumps(result).encode())
            os._exit(0)
        os.close(writing)
        answer = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return json.loads(answer) if status == 0 else f"it ended with status {status}"


def attempt(job, place, limit_name, when, room):
    limit = LIMITS[limit_name]()
    trial = Trial(job, place, limit)
    try:
        return trial.run(when, room), [f"{type(error).__name__}: {error}" for error in trial.raised]
    finally:
        limit.lift()


def compare(batches, bad, right_batches, truly_bad):
    if not set(bad) <= set(truly_bad):
        return f"samples {bad} were called bad"
    return None if batches == right_batches else "a batch is wrong"


def main(job, place, limit_name, when, *rooms):
    warnings.simplefilter("ignore")
    spare_small_allocations()
    expected, raised = in_child(attempt, job, place, limit_name, "never", 0)
    assert not raised, raised
    for room in map(int, rooms):
        outcome = in_child(attempt, job, place, limit_name, when, room)
        if isinstance(outcome, str):
            fault, raised = outcome, []
        else:
            result, raised = outcome
            fault = compare(*result, *expected)
        print(json.dumps({"room": room, "errors": raised, "fault": fault}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
