"""Measures reading over HTTP from a server that is slow, uneven, faulty or gone."""

import functools
import hashlib
import itertools
import os
import signal
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

import feedline as fl
from common.first_epoch import write_distinct_copies
from common.harness import (
    Report,
    Row,
    add_only,
    add_quick,
    by_name,
    make_parser,
    print_rows,
    scratch_folder,
    take_measures,
)
from common.photos import write_shard
from common.rounds import BENCH, alternate, ratios, run_json, summary
from servers.nginx import Nginx
from servers.process import HOST
from servers.proxy import Fault, Message, Proxy, at_random
from sources.remote_probe import BATCH_SIZE, make_loader

EPOCH_SAMPLES = 50_000  # The photographs are repeated up to this.
KINDS = ("TarShards", "ImageList")
TIMEOUT = 3.0


@dataclass(frozen=True)
class Setup:
    photos: Path
    root: Path
    nginx: Nginx
    repeats: int
    rounds: int
    seconds: float
    addresses: int  # Of the short pass.

    def source(self, kind: str, place: object, timeout: float | None = None) -> fl.Source:
        """The disk cache is off."""
        options: dict[str, Any] = {"cache_limit": 0, "timeout": timeout}
        if kind == "TarShards":
            return fl.TarShards([f"{place}/photos.tar"] * self.repeats, **options)
        return fl.ImageList(f"{place}/list.csv", **options)


@dataclass(frozen=True)
class Run:
    rate: float
    wait_share: float
    cpu_us: float  # For each sample.
    server_cpu_us: float

    def rate_without_server(self) -> float:
        """Were the server's CPU time given back to the cores. Idle time still counts."""
        return 1 / (1 / self.rate - self.server_cpu_us / 1e6 / len(os.sched_getaffinity(0)))


def write_site(photos: Path, root: Path) -> int:
    """Lays out the same samples as a shard and as a list, and returns how often they repeat."""
    folder = fl.ImageFolder(photos)
    contents = [Path(folder.name(index)).read_bytes() for index in range(min(len(folder), 2000))]
    write_shard(root / "photos.tar", ((str(n), image, n) for n, image in enumerate(contents)))
    for number, image in enumerate(contents):
        (root / f"{number}.jpg").write_bytes(image)
    repeats = min(EPOCH_SAMPLES // len(contents), 100)
    (root / "list.csv").write_text(
        "".join(f"{n}.jpg,{n}\n" for n in range(len(contents))) * repeats
    )
    return repeats


def consume(setup: Setup, source: fl.Source, seconds: float, step: float = 0) -> Run:
    """After a warm-up, in which the loader learns the latency."""
    with make_loader(source) as loader:
        batches = (batch for _ in itertools.count() for batch in loader)

        def take_for(duration: float) -> tuple[int, float]:
            samples, waited, end = 0, 0.0, time.perf_counter() + duration
            while (start := time.perf_counter()) < end:
                next(batches)
                waited += time.perf_counter() - start
                samples += BATCH_SIZE
                time.sleep(step)
            return samples, waited

        def clocks() -> tuple[float, ...]:
            return time.perf_counter(), time.process_time(), setup.nginx.cpu_seconds()

        take_for(seconds / 3)
        before = clocks()
        samples, waited = take_for(seconds)
        wall, cpu, server = (now - then for now, then in zip(clocks(), before, strict=True))
    return Run(samples / wall, waited / wall, cpu / samples * 1e6, server / samples * 1e6)


def latency(setup: Setup) -> Iterator[Row]:
    for kind in KINDS:
        places = {"local": setup.root, "20 ms away": f"{setup.nginx.url}/slow"}
        contenders = {
            name: functools.partial(consume, setup, setup.source(kind, place), setup.seconds)
            for name, place in places.items()
        }
        runs = alternate(contenders, setup.rounds)
        rates = {name: [run.rate for run in kept] for name, kept in runs.items()}
        alone = [run.rate_without_server() for run in runs["20 ms away"]]
        yield (
            f"{kind}, 20 ms on every read, over local, without the server's CPU time",
            summary(ratios(alone, rates["local"])),
            "0.85",
        )
        yield "  with it", summary(ratios(rates["20 ms away"], rates["local"])), ""
        for name, kept in runs.items():
            ours = statistics.median(run.cpu_us for run in kept)
            theirs = statistics.median(run.server_cpu_us for run in kept)
            yield (
                f"  {name}: samples/s; CPU us a sample, ours + the server's",
                f"{statistics.median(rates[name]):.0f}; {ours:.0f} + {theirs:.0f}",
                "",
            )


def stalls(setup: Setup) -> Iterator[Row]:
    for kind in KINDS:
        local, spiky = (setup.source(kind, at) for at in (setup.root, f"{setup.nginx.url}/spiky"))
        step = BATCH_SIZE / (0.7 * consume(setup, local, setup.seconds).rate)
        runs = [consume(setup, spiky, 2 * setup.seconds, step) for _ in range(setup.rounds)]
        yield (
            f"{kind}, 1% of reads take 500 ms, consumer at 70% of local: % waiting",
            summary([100 * run.wait_share for run in runs]),
            "under 2",
        )


def probe(place: str, *cache_limit: str) -> Report:
    with tempfile.TemporaryDirectory() as cache:
        return run_json(*BENCH, "sources.remote_probe", place, cache, *cache_limit)


def short_pass(setup: Setup) -> Iterator[Row]:
    """Distinct files, so that neither side gains from the seek index."""
    copies = write_distinct_copies(setup.photos, setup.root / "short", setup.addresses)
    (setup.root / "short/list.csv").write_text("".join(f"{copy.name},0\n" for copy in copies))
    slow = f"{setup.nginx.url}/slow/short/list.csv"
    contenders = {
        "local": functools.partial(probe, f"{setup.root}/short/list.csv"),
        "with": functools.partial(probe, slow),
        "without": functools.partial(probe, slow, "0"),
    }
    reports = alternate(contenders, 3 * setup.rounds)
    times = {name: [report["seconds"] for report in kept] for name, kept in reports.items()}
    for cache in ("with", "without"):
        yield (
            f"{len(copies)} addresses 20 ms away, once, {cache} the disk cache, over local",
            summary(ratios(times["local"], times[cache])),
            "0.6",
        )
    medians = (f"{statistics.median(kept):.3f}" for kept in times.values())
    yield "  seconds: local; with the cache; without", "; ".join(medians), ""


def parquet_pass(setup: Setup) -> Iterator[Row]:
    """The short pass over one uncompressed file, whose pages must first be indexed."""
    copies = write_distinct_copies(setup.photos, setup.root / "cells", setup.addresses)
    table = pa.table({"image": [copy.read_bytes() for copy in copies]})
    layouts: dict[str, dict[str, Any]] = {
        "as datasets lays it out": {"use_content_defined_chunking": True, "write_page_index": True},
        "in pages of 100 rows": {"row_group_size": 100, "data_page_size": 1 << 30},
        "in one page": {"data_page_size": 1 << 30},
    }
    for number, (title, layout) in enumerate(layouts.items()):
        path = setup.root / f"{number}.parquet"
        parquet.write_table(table, path, compression="none", use_dictionary=False, **layout)
        os.utime(path, (0, 1e9))  # A file that has just changed is opened a second later.
        url = f"{setup.nginx.url}/slow/{path.name}"
        reports = [probe(url) for _ in range(setup.rounds)]
        first, last = (
            statistics.median(it[key] for it in reports) for key in ("first_batch", "seconds")
        )
        yield (
            f"Parquet {title}, 20 ms away: seconds to the first batch; the last",
            f"{first:.2f}; {last:.2f}",
            "",
        )


def digest(source: fl.Source, batches: int) -> str:
    hashed = hashlib.sha256()
    with make_loader(source, reads_in_flight=16) as loader:  # More would swamp the proxy.
        for batch in itertools.islice(loader, batches):
            for array in batch.to_numpy().values():
                hashed.update(array.tobytes())
    return hashed.hexdigest()


def faults(setup: Setup) -> Iterator[Row]:
    spoil = at_random(0.05, "reset", "cut", "503")

    def misbehave(turns: Iterator[int], request: Message) -> Fault | None:
        if next(turns) == BATCH_SIZE:
            setup.nginx.stop()
            time.sleep(0.5)
            setup.nginx.start()
        return spoil(request)

    batches = max(2, int(4 * setup.seconds))
    for kind in KINDS:
        with Proxy(setup.nginx.port) as proxy:
            source = setup.source(kind, proxy.url)
            proxy.on_request = functools.partial(misbehave, itertools.count())
            is_same = digest(source, batches) == digest(setup.source(kind, setup.root), batches)
        yield (
            f"{kind}, {len(proxy.faults)} of {len(proxy.requests)} requests fail, one restart",
            "the same bytes" if is_same else "OTHER BYTES",
            "the same bytes",
        )


def seconds_until(error: type[BaseException], action: Callable[[], object]) -> float:
    start = time.perf_counter()
    try:
        action()
    except error:
        return time.perf_counter() - start
    raise RuntimeError(f"no {error.__name__} came")


def outage(setup: Setup) -> Iterator[Row]:
    delay = 0.3  # Until Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(action: Callable[[], object]) -> float:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        return seconds_until(KeyboardInterrupt, action) - delay

    for name, end in (("dead", setup.nginx.stop), ("silent", setup.nginx.freeze)):
        with make_loader(setup.source("TarShards", setup.nginx.url, TIMEOUT)) as loader:
            batches = iter(loader)
            next(batches)
            end()
            drain = functools.partial(sum, (1 for _ in batches))
            error = seconds_until(fl.StorageError, drain)
            waiting = interrupted(functools.partial(next, batches))
            start = time.perf_counter()
        closing = time.perf_counter() - start
        opening = interrupted(lambda: setup.source("TarShards", setup.nginx.url))
        yield f"A {name} server: seconds until the error", f"{error:.2f}", f"{TIMEOUT:.0f}"
        yield (
            "  until Ctrl-C in next(), close(), and Ctrl-C while opening return",
            f"{waiting:.2f}, {closing:.2f}, {opening:.2f}",
            "1",
        )
        setup.nginx.stop()
        setup.nginx.start()


MEASURES = by_name(latency, stalls, short_pass, parquet_pass, faults, outage)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photographs")
    add_only(parser, MEASURES)
    add_quick(parser)
    options = parser.parse_args()
    rounds, seconds, addresses = (1, 0.5, 8) if options.quick else (3, 3, 800)
    os.environ["no_proxy"] = HOST
    with scratch_folder() as scratch:
        site = scratch / "site"
        repeats = write_site(options.photos, site)
        with Nginx(site, scratch / "nginx", delays=True) as nginx:
            setup = Setup(options.photos, site, nginx, repeats, rounds, seconds, addresses)
            consume(setup, setup.source("TarShards", site), seconds)  # Builds the seek index.
            print_rows(take_measures(MEASURES, options.only, setup), width=78)
