"""Measures Parquet and TFRecord files beside a folder, and beside Hugging Face's datasets."""

import functools
import os
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
import torch
from pyarrow import parquet
from tfrecord import TFRecordWriter

from common.first_epoch import write_distinct_copies
from common.harness import (
    Row,
    add_only,
    add_quick,
    by_name,
    make_parser,
    print_rows,
    scratch_folder,
    take_measures,
)
from common.photos import BATCH_SIZE
from common.rounds import BENCH, FEEDLINE, ratio, run_json
from drop_in.pipelines import crop_and_flip

FILES = 4  # Of each format, so that each of a streaming loader's workers has some.


@dataclass(frozen=True)
class Setup:
    scratch: Path
    rounds: int
    seconds: float
    rows: int

    def speed(self, name: str) -> float:
        flags = (
            "--device=cpu",
            "--json",
            f"--batch-size={BATCH_SIZE}",
            f"--seconds={self.seconds}",
        )
        return float(
            run_json(*FEEDLINE, "bench", self.scratch / name, *flags)[
                "later_epochs_images_per_second"
            ]
        )


def write_formats(copies: list[Path], root: Path) -> None:
    features = datasets.Features(image=datasets.Image(), label=datasets.Value("int64"))
    for name in ("datasets", "pyarrow", "records"):
        (root / name).mkdir()
    for part in range(FILES):
        rows = [{"image": copy.read_bytes(), "label": 0} for copy in copies[part::FILES]]
        datasets.Dataset.from_list(rows, features).to_parquet(root / f"datasets/{part}.parquet")
        table = pa.Table.from_pylist(rows)
        parquet.write_table(table, root / f"pyarrow/{part}.parquet", row_group_size=100)
        writer = TFRecordWriter(str(root / f"records/{part}.tfrecord"))
        for row in rows:
            writer.write({"image/encoded": (row["image"], "byte"), "image/class/label": (0, "int")})
        writer.close()
    os.sync()


def formats(setup: Setup) -> Iterator[Row]:
    for name, title, target in [
        ("datasets", "Parquet as datasets writes it", 0.9),
        ("pyarrow", "Parquet with Snappy, in row groups of 100", 0.7),
        ("records", "TFRecord", 0.9),
    ]:
        share = ratio(
            functools.partial(setup.speed, name), lambda: setup.speed("folder"), setup.rounds
        )
        yield f"{title}, over a folder", share, f"{target} or more"


def peer_speed(setup: Setup, streams: bool) -> float:
    transform = crop_and_flip()
    files = [str(file) for file in sorted(setup.scratch.glob("datasets/*"))]
    dataset: Any
    if streams:
        dataset = datasets.IterableDataset.from_parquet(files).shuffle(seed=0)
        dataset = dataset.map(lambda row: {"image": transform(row["image"].convert("RGB"))})
    else:
        dataset = datasets.Dataset.from_parquet(files, cache_dir=str(setup.scratch / "arrow"))
        dataset.set_transform(
            lambda rows: {**rows, "image": [transform(it.convert("RGB")) for it in rows["image"]]}
        )
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, shuffle=not streams, num_workers=2, persistent_workers=True
    )
    for _ in loader:
        pass
    start = time.perf_counter()
    return sum(len(batch["label"]) for batch in loader) / (time.perf_counter() - start)


def peers(setup: Setup) -> Iterator[Row]:
    for streams, title in ((False, "mapped"), (True, "streaming")):
        theirs = functools.partial(peer_speed, setup, streams)
        gain = ratio(lambda: setup.speed("datasets"), theirs, setup.rounds)
        yield f"A shuffled epoch, over datasets, {title}", gain, ""


def write_many_rows(path: Path, count: int) -> None:
    """The cells are just too large to be held, as an image's are."""
    cells = pa.array(np.full(count, b"\xff" * 40, "S40"), pa.binary())
    table = pa.table({"cell": cells, "label": np.arange(count) % 1000})
    parquet.write_table(table, path, 100, use_dictionary=False, compression="none")


def write_many_records(path: Path, count: int) -> None:
    writer = TFRecordWriter(str(path))
    writer.write({"label": (0, "int")})
    writer.close()
    path.write_bytes(path.read_bytes() * count)


def write_many_members(path: Path, count: int) -> None:
    """Empty files with names like ImageNet's. zipfile would take minutes and gigabytes."""

    def name(number: int) -> bytes:
        return b"n%08d/n%08d_%d.JPEG" % (number // 1000, number // 1000, number % 1000)

    header, record = struct.Struct("<4s22xH2x"), struct.Struct("<4s24xH12xI")
    with open(path, "wb") as file:
        file.writelines(header.pack(b"PK\3\4", len(it)) + it for it in map(name, range(count)))
        start, offset = file.tell(), 0
        for it in map(name, range(count)):
            file.write(record.pack(b"PK\1\2", len(it), offset) + it)
            offset += header.size + len(it)
        end = file.tell()
        file.write(struct.pack("<4sQ12x4Q", b"PK\6\6", 44, count, count, end - start, start))
        file.write(struct.pack("<4s4xQI", b"PK\6\7", end, 1) + b"PK\5\6" + bytes(18))


def memory(setup: Setup) -> Iterator[Row]:
    for title, file, write, probe in [
        ("Parquet rows, all read", "rows.parquet", write_many_rows, "every row"),
        ("TFRecords, all read", "rows.tfrecord", write_many_records, "every row"),
        ("files of a zip archive", "images.zip", write_many_members, "Zip archive"),
    ]:
        path = setup.scratch / file
        for count in (setup.rows // 10, setup.rows):
            write(path, count)
            place = path if probe == "every row" else path.parent
            each = run_json(*BENCH, "sources.file_probes", probe, place, 0)["peak_mb"] * 1e6 / count
            yield f"Peak memory for each of {count:,} {title}", f"{each:.0f} bytes", "under 100"
        path.unlink()


MEASURES = by_name(formats, peers, memory)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photographs")
    add_only(parser, MEASURES)
    add_quick(parser)
    options = parser.parse_args()
    datasets.disable_progress_bars()
    datasets.config.HF_HUB_OFFLINE = True
    # Or it would sleep for 5 s after each streamed epoch, which only so short a one would feel.
    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0

    with scratch_folder() as scratch:
        write_formats(
            write_distinct_copies(
                options.photos, scratch / "folder/all", 8 if options.quick else 800
            ),
            scratch,
        )
        sizes = (1, 0.1, 10_000) if options.quick else (5, 2.0, 10_000_000)
        print_rows(take_measures(MEASURES, options.only, Setup(scratch, *sizes)), width=62)
