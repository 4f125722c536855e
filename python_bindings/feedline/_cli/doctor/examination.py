"""All of the doctor's measurements, in turn."""

import sys
from dataclasses import dataclass

from feedline._cli.doctor.decoding import Decoding, measure_copies, measure_decoding
from feedline._cli.doctor.memory import free_ram
from feedline._cli.doctor.runs import Job, run
from feedline._cli.doctor.storage import Storage, measure_storage
from feedline._io.cache import cache_usage
from feedline._sources.arrays import Arrays
from feedline._sources.base import Source

_LONGEST_TRIAL_STEP = 3.0


@dataclass(frozen=True)
class Trial:
    """The real loader on the whole data set, with whatever the page cache holds of it."""

    rate: float
    wait_share: float
    bottleneck: str
    advice: str


@dataclass(frozen=True)
class Findings:
    path: str
    samples: int
    job: Job
    device: str
    free_ram: int
    disk_cache_limit: int
    storage: Storage
    decoding: Decoding
    copy_rate: float | None
    """None without a GPU."""
    trial: Trial | None
    """None if a few steps would take too long."""

    @property
    def stored_bytes(self) -> float:
        """Of the mean sample."""
        return self.storage.sample_bytes + self.storage.unread_bytes

    @property
    def data_bytes(self) -> float:
        return self.samples * self.stored_bytes

    def fits_in_ram(self, size: float) -> bool:
        return size < 0.8 * self.free_ram

    @property
    def is_read_once(self) -> bool:
        """Whether the disk cache, or for local data the page cache, will hold all of it."""
        if self.storage.is_remote:
            return self.data_bytes < 0.8 * self.disk_cache_limit
        return self.fits_in_ram(self.data_bytes)


def examine(source: Source, path: str, job: Job) -> Findings:
    # This refuses a wrong option before any time is spent, and tells what the defaults come to.
    with job.loader(Arrays(label=[0]), []) as loader:
        device, threads = loader.device, loader.stats()["threads"]
    job.ops()

    _announce("storage")
    storage = measure_storage(source, 2 * job.seconds)
    _announce("decoding")
    decoding = measure_decoding(source, job, threads)
    copy_rate = None
    if device != "cpu":
        _announce("the copy to the GPU")
        copy_rate = measure_copies(job)
    trial = None
    batch_seconds = job.batch_size / min(storage.concurrent_rate, decoding.first_rate)
    if max(batch_seconds, job.step_ms / 1e3) <= _LONGEST_TRIAL_STEP:
        _announce("all together")
        trial = _try_out(source, job)
    return Findings(
        path=path,
        samples=len(source),
        job=job,
        device=device,
        free_ram=free_ram(),
        disk_cache_limit=cache_usage(job.cache_dir).remote_limit,
        storage=storage,
        decoding=decoding,
        copy_rate=copy_rate,
        trial=trial,
    )


def _announce(subject: str) -> None:
    if sys.stderr.isatty():
        print(f"measuring {subject} ...", file=sys.stderr)


def _try_out(source: Source, job: Job) -> Trial:
    with job.loader(source, job.ops(), shuffle=job.recipe == "train", last_batch="pad") as loader:
        result = run(loader, 3 * job.seconds, job.step_ms, warm_up=job.seconds)
        stats = loader.stats()
    return Trial(result.rate, result.wait_share, stats["bottleneck"], stats["advice"])
