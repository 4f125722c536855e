"""What a user waits for before the first batch, and sees meanwhile."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import time
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as fl
from records import write_records
from remote_support import loopback_only, site, slow_reads_are_expected  # noqa: F401
from shards import picture
from zips import SPLITS, write_zip

pytestmark = slow_reads_are_expected
ROWS = 400


def large_images():
    """Their pixels are their number. Decoders ignore what follows an image."""
    return [picture(number % 256) + os.urandom(20_000) for number in range(ROWS)]


def first_batch(source):
    with fl.Loader(source, batch_size=4, shuffle=True, seed=0, reads_in_flight=32) as loader:
        batch = next(iter(loader))
        return batch.indices.tolist(), batch["image"].to_numpy().tolist()


def answer_only_within(server, ranges):
    """Any other request waits for ever."""

    def decide(request):
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        return None if any(start <= first and last < end for start, end in ranges) else "stall"

    assert sum(end - start for start, end in ranges) < ROWS * 20_000 / 10
    server.proxy.on_request = decide


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_a_first_batch_needs_only_its_own_row_groups(site, compression):  # noqa: F811
    path = site.root / "a.parquet"
    pq.write_table(pa.table({"image": large_images()}), path, 4, compression=compression)
    expected = first_batch(fl.Parquet(path))
    footer, size = pq.read_metadata(path), path.stat().st_size
    ranges = [(0, 4), (size - max(footer.serialized_size + 8, 2**16), size)]
    for row in [0, *expected[0]]:  # The first row says what the column holds.
        chunk = footer.row_group(row // 4).column(0)
        start = chunk.dictionary_page_offset
        ranges.append((start, start + chunk.total_compressed_size))
    answer_only_within(site, ranges)
    assert first_batch(fl.Parquet(site.publish(path), timeout=10)) == expected


def test_a_first_batch_needs_only_its_own_members_of_a_zip_archive(site):  # noqa: F811
    files = [(f"cat/{number:03}.png", image) for number, image in enumerate(large_images())]
    path = write_zip(site.root / "a.zip", files)
    expected = first_batch(fl.ImageFolder(path))
    with zipfile.ZipFile(path) as archive:
        starts = [*(member.header_offset for member in archive.infolist()), archive.start_dir]
    size = path.stat().st_size
    members = [(starts[row], starts[row + 1]) for row in expected[0]]
    answer_only_within(site, [(0, 1), (size - 70_000, size), *members])
    assert first_batch(fl.ImageFolder(site.publish(path), timeout=10)) == expected


def test_a_tiny_data_set_is_not_read_many_epochs_ahead(site):  # noqa: F811
    source = fl.ImageList(site.put_list(20), cache_limit=0)
    site.proxy.latency = 0.2
    with fl.Loader(source, batch_size=5, prefetch=2) as loader:
        next(iter(loader))
        time.sleep(1)  # For the reads that should not come.
    asked = [request.target for request in site.proxy.requests]
    # Besides the loader's survey: the batch that was taken, two in the ring, and an epoch ahead.
    assert 1 <= asked.count("/images/7.png") <= 4


def read_to_end(terminal):
    shown = b""
    with contextlib.suppress(OSError):  # That is how a terminal ends.
        while piece := os.read(terminal, 4096):
            shown += piece
    os.close(terminal)
    return shown.decode()


def start(call, is_on_terminal):
    """A process that makes a source, and where its standard error comes out."""
    ours, theirs = pty.openpty() if is_on_terminal else os.pipe()
    code = f"import feedline as fl; fl.{call}"
    process = subprocess.Popen([sys.executable, "-c", code], stderr=theirs)
    os.close(theirs)
    return process, ours


def test_long_indexing_shows_progress_on_a_terminal_alone(site):  # noqa: F811
    pq.write_table(pa.table({"label": [1]}), site.root / "a.parquet")
    records = write_records(site.root / "a.tfrecord", [{"label": 1}])
    archive = write_zip(site.root / "a.zip", SPLITS)
    calls = {
        "indexing shards": f"TarShards('{site.put_shard('a.tar')}')",
        "indexing TFRecord files": f"TFRecords('{site.publish(records)}')",
        "opening Parquet files": f"Parquet('{site.publish(site.root / 'a.parquet')}')",
        "reading a zip archive's directory": f"ImageFolder('{site.publish(archive)}/train')",
    }
    site.proxy.latency = 1.1
    on_terminals = {title: start(call, True) for title, call in calls.items()}
    piped, pipe = start(calls["opening Parquet files"], False)
    for title, (process, terminal) in on_terminals.items():
        shown = read_to_end(terminal)
        assert process.wait() == 0, shown
        *_, last, erased = filter(None, shown.split("\r"))
        assert re.match(rf"Feedline is {title}: \d+%", last)
        assert erased == " " * len(last)
    assert (read_to_end(pipe), piped.wait()) == ("", 0)
