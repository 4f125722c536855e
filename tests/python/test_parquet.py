"""pyarrow is the oracle."""

import datetime
import itertools
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import feedline as fl
from contents import columns, resumes_on, rows
from hub_server import hub  # noqa: F401
from remote_support import (  # noqa: F401
    loopback_only,
    shuffled_crops,
    site,
    slow_reads_are_expected,
    wait_for,
)

pytestmark = slow_reads_are_expected
NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMBERS += ["bool", "float16", "float32", "float64"]


def write(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return path


def is_served(value):
    """Whether it has no null, and its inner lists are of one length."""
    if not isinstance(value, list):
        return value is not None
    is_regular = len({np.shape(item) for item in value if is_served(item)}) <= 1
    return all(is_served(item) and item != [] for item in value) and is_regular


def assert_column(path, name, expected):
    source = fl.Parquet(path, columns=[name])
    assert len(source) == len(expected)
    for row in np.random.default_rng(0).permutation(len(expected))[:400]:
        if not is_served(expected[row]):
            with pytest.raises(fl.DataError, match=r"null|differing lengths"):
                source[row]
        elif isinstance(expected[row], str | bytes):
            assert source[row][name] == expected[row], (name, row)
        elif expected[row] == []:
            assert len(source[row][name]) == 0
        else:
            assert_array_equal(source[row][name], expected[row], f"{name}, row {row}")


def random_table(random, count):
    def with_nulls(values):
        return [None if random.random() < 0.05 else value for value in values]

    def lengths(most):
        return random.integers(0, most, count)

    words = [random.bytes(50).hex() for _ in range(5)]
    table = {name: random.integers(0, 2**63, count).astype(name) for name in NUMBERS[:8]}
    table |= {name: (random.random(count) > 0.5).astype(name) for name in NUMBERS[8:]}
    return table | {
        "sparse": with_nulls(range(count)),
        "word": with_nulls(words[n] for n in lengths(5)),
        "text": with_nulls(f"naïve {n} " * n for n in lengths(40)),
        "blob": with_nulls(b"\0" + random.bytes(n) + bytes(n) for n in lengths(40_000)),
        "fixed": pa.array([b"\0" + random.bytes(4) for _ in range(count)], pa.binary(5)),
        "tokens": with_nulls(random.integers(0, 999, n).tolist() for n in lengths(300)),
        "holes": [with_nulls(range(n)) for n in lengths(9)],
        "flags": [[bool(n % 3)] * n for n in lengths(9)],
        "points": [random.random((n, 2, 3)).tolist() for n in lengths(4)],
        "ragged": [[[1] * max(n, 1), [2, 3]] for n in lengths(4)],
    }


def with_encodings(**encodings):
    chosen = {column: name for name, names in encodings.items() for column in names}
    return {"use_dictionary": False, "column_encoding": chosen}


LAYOUTS = [
    {},
    {"use_dictionary": False},
    {"use_dictionary": False, "write_page_index": True, "write_page_checksum": True},
    {"dictionary_pagesize_limit": 1000, "row_group_size": 50},
    with_encodings(
        DELTA_BINARY_PACKED=[*NUMBERS[:8], "sparse", "tokens.list.element"],
        DELTA_LENGTH_BYTE_ARRAY=["word"],
        DELTA_BYTE_ARRAY=["text", "fixed"],
        BYTE_STREAM_SPLIT=["float16", "float32", "float64"],
        RLE=["bool"],
    ),
]


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd"])
@pytest.mark.parametrize("layout", range(len(LAYOUTS)))
def test_every_type_layout_and_codec_gives_pyarrows_values(tmp_path, layout, compression):
    random = np.random.default_rng([layout, len(compression), ord(compression[0])])
    table = random_table(random, 70)
    for version, page_size in zip(("1.0", "2.0"), random.permutation([500, 2**20]), strict=True):
        pages = {"data_page_version": version, "data_page_size": page_size, "write_batch_size": 16}
        path = write(tmp_path / version, table, compression=compression, **pages, **LAYOUTS[layout])
        stored = pq.read_table(path)
        for name in table:
            assert_column(path, name, stored[name].to_pylist())
    sample = fl.Parquet(path, columns=NUMBERS)[0]
    assert [sample[name].dtype.name for name in NUMBERS] == NUMBERS


def test_each_column_of_the_public_files_gives_its_values_or_is_refused_by_name(public_data):
    served, refused = 0, []
    for path in sorted(public_data.glob("formats/parquet/*.parquet")):
        table = pq.read_table(path).flatten()
        for name in table.column_names:
            try:
                assert_column(path, name, table[name].to_pylist())
                served += 1
            except fl.ConfigError as error:
                refused.append(str(error))
    assert served > 100
    for message in refused:
        assert any(cause in message for cause in ("dates or times", "lists of strings", "LZ4"))


@pytest.fixture(scope="module")
def hub_file(photos, tmp_path_factory):
    folder = fl.ImageFolder(photos)
    images = [{"bytes": folder[n]["image"], "path": "x.jpg"} for n in range(len(folder))]
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=folder.classes)}
    table = {"image": images, "label": folder.labels}
    path = tmp_path_factory.mktemp("hub") / "train-00000-of-00001.parquet"
    datasets.Dataset.from_dict(table, datasets.Features(features)).to_parquet(path, batch_size=10)
    return path


def test_a_file_of_hugging_faces_gives_what_its_folder_does(photos, hub_file):
    source, folder = fl.Parquet(hub_file.parent), fl.ImageFolder(photos)
    assert shuffled_crops(source) == shuffled_crops(folder)
    assert source.classes == folder.classes
    assert_array_equal(source.labels, folder.labels)
    assert source.name(12) == f"{hub_file}:12"
    assert repr(source) == f"Parquet({str(hub_file)!r}): 23 samples of image, label"


def test_images_are_found_in_a_binary_column_and_at_a_structs_path(photos, tmp_path):
    folder = fl.ImageFolder(photos)
    files = [folder[n]["image"] for n in range(len(folder))]
    mixed = [{"bytes": f if n % 2 else None, "path": folder.name(n)} for n, f in enumerate(files)]
    for images in (files, mixed):
        path = write(tmp_path / "a.parquet", {"image": images, "label": folder.labels})
        assert shuffled_crops(fl.Parquet(path)) == shuffled_crops(folder)


@pytest.mark.parametrize("as_list", [False, True])
def test_boxes_in_a_struct_move_with_the_image_and_take_their_rows_along(tmp_path, as_list):
    Image.new("RGB", (40, 40)).save(tmp_path / "a.png")
    objects = {"bbox": [[0.0, 0, 4, 4], [12, 14, 5, 6]], "category": [7, 8], "size": [16, 30]}
    if as_list:
        objects = [
            dict(zip(objects, it, strict=True)) for it in zip(*objects.values(), strict=True)
        ]
    table = {"image": [(tmp_path / "a.png").read_bytes()], "objects": [objects]}
    source = fl.Parquet(write(tmp_path / "a.parquet", table), kinds={"objects.bbox": "boxes"})
    ops = [fl.Decode(box_format="xywh"), fl.CenterCrop(20), fl.SanitizeBoundingBoxes()]
    batch = columns(source, ops)
    assert batch["objects.bbox"].tolist() == [[[2, 4, 7, 10]]]
    assert (batch["objects.category"].tolist(), batch["objects.size"].tolist()) == ([[8]], [[30]])


def test_features_give_fixed_lengths_and_names_give_masks(tmp_path):
    features = {
        "image": datasets.Image(),
        "annotation": datasets.Image(),
        "vector": datasets.List(datasets.Value("float32"), length=3),
        "tokens": datasets.List(datasets.Value("int32")),
    }
    table = {
        "image": [Image.new("RGB", (4, 4))] * 2,
        "annotation": [Image.new("L", (4, 4), 3)] * 2,
        "vector": [[1, 2, 3]] * 2,
        "tokens": [[5], [6, 7]],
    }
    datasets.Dataset.from_dict(table, datasets.Features(features)).to_parquet(tmp_path / "a.pq")
    batch = columns(fl.Parquet(tmp_path))
    assert_array_equal(batch["annotation"], np.full((2, 4, 4), 3), strict=True)
    assert (batch["vector"].shape, "vector_count" in batch) == ((2, 3), False)
    assert (batch["tokens"].tolist(), batch["tokens_count"].tolist()) == ([[5, 0], [6, 7]], [1, 2])


def test_what_is_not_served_is_left_out_aloud_or_refused_by_name(tmp_path):
    path = write(tmp_path / "a.parquet", {"n": [1], "day": [datetime.date(2020, 1, 1)]})
    with pytest.warns(fl.FeedlineWarning, match='"day" holds dates or times'):
        assert list(fl.Parquet(path)[0]) == ["n"]
    for options, message in [
        ({"columns": ["day"]}, '"day" holds dates or times'),
        ({"columns": ["m"]}, 'no column "m". There are: n, day'),
        ({"columns": "n"}, "a list of names"),
        ({"columns": ["n"], "kinds": {"n": "image"}}, '"n" cannot be an image'),
    ]:
        with pytest.raises(fl.ConfigError, match=message):
            fl.Parquet(path, **options)


def test_a_bad_file_or_folder_is_refused_with_its_cause(tmp_path, photos):
    good = write(tmp_path / "train-0.parquet", {"n": [1]})
    (tmp_path / "cut").write_bytes(good.read_bytes()[:-9])
    (tmp_path / "empty").touch()
    write(tmp_path / "deep/a/0.parquet", {"n": [1]})
    write(tmp_path / "splits/train-0.parquet", {"n": [1]})
    write(tmp_path / "splits/test-0.parquet", {"n": [1]})
    for files, message in [
        (tmp_path / "cut", "cut: it is cut short"),
        (tmp_path / "empty", "empty"),
        (next(photos.glob("*/*.png")), "not a Parquet file"),
        (tmp_path / "none.parquet", "none.parquet"),
        (photos, "has no Parquet files"),
        (tmp_path / "deep", "in subfolders, such as a/0.parquet"),
        (tmp_path / "splits", "several splits: test, train"),
        (write(tmp_path / "b", {"n": [1]}, compression="brotli"), "compressed with Brotli"),
        ([good, write(tmp_path / "c", {"m": [1]})], 'c: it has no column "n"'),
        ([good, write(tmp_path / "d", {"n": [1.5]})], 'd: its column "n" has another type'),
    ]:
        with pytest.raises(fl.ConfigError, match=message):
            fl.Parquet(files)


def test_files_with_other_classes_are_refused(tmp_path):
    for names in ("ab", "ba"):
        features = datasets.Features({"label": datasets.ClassLabel(names=list(names))})
        datasets.Dataset.from_dict({"label": [0]}, features).to_parquet(tmp_path / f"{names}.pq")
    with pytest.raises(fl.ConfigError, match="other classes"):
        fl.Parquet(tmp_path)


def test_a_null_or_a_failed_crc_is_a_bad_sample_that_can_be_replaced(tmp_path):
    table = {"label": [0, None, 2, 0x4141414141414141]}
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    path = write(tmp_path / "a.parquet", table, row_group_size=3, **options)
    path.write_bytes(path.read_bytes().replace(b"A" * 8, b"B" * 8))
    source = fl.Parquet(path)
    assert source.labels.tolist() == [0, -1, 2, -1]
    with pytest.raises(fl.DataError, match=r"a\.parquet:3.*CRC"):
        source[3]
    with pytest.warns(fl.FeedlineWarning):
        assert set(columns(source, on_error="replace")["label"]) == {0, 2}


def test_a_rewritten_cell_is_noticed(tmp_path):
    blobs = [bytes([0, n]) * 300_000 for n in range(20)]
    path = write(tmp_path / "a.parquet", {"blob": blobs}, compression="none")
    source = fl.Parquet(path)
    assert source[3]["blob"] == blobs[3]
    with open(path, "r+b") as file:
        file.seek(path.read_bytes().index(blobs[3]) + 1000)
        file.write(b"x")
    with pytest.raises(fl.DataError, match="changed"):
        source[3]


def test_threads_agree_while_pages_come_and_go(tmp_path):
    blobs = [bytes([0, n]) * 2**19 for n in range(100)]  # More than is held at once.
    path = write(tmp_path / "a.pq", {"blob": blobs}, compression="zstd", row_group_size=2)
    source, order = fl.Parquet(path), np.random.default_rng(0).integers(0, 100, 300)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda row: source[row]["blob"] == blobs[row], order))


def test_ranks_share_it_and_a_copy_resumes_and_unpickles(hub_file, tmp_path):
    source = fl.Parquet(shutil.copy(hub_file, tmp_path))
    options = {"batch_size": 4, "shuffle": True, "seed": 1, "world_size": 2}
    shares = [rows(fl.Loader(source, [fl.Resize((4, 4))], rank=r, **options)) for r in (0, 1)]
    assert sorted(index for index, *_ in itertools.chain(*shares)) == list(range(23))
    assert resumes_on(source, fl.Parquet(hub_file))
    assert not resumes_on(source, fl.Parquet(write(tmp_path / "b", {"label": range(23)})))
    assert pickle.loads(pickle.dumps(source))[5]["image"] == source[5]["image"]


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_a_remote_cell_is_one_request_and_opening_reads_no_page(site, compression):  # noqa: F811
    blobs = [b"\0" + os.urandom(50_000) for _ in range(40)]
    path = write(site.root / "a.pq", {"blob": blobs}, compression=compression, row_group_size=20)
    source = fl.Parquet(site.publish(path), cache_limit=0)
    assert site.requests_during(lambda: source[25]), "the second row group was not read yet"
    assert len(site.requests_during(lambda: source[30])) == 1
    got = columns(source, shuffle=True)
    assert got["blob"] == [blobs[index] for index in got["indices"]]


def bytes_asked_for(requests):
    ranges = (request.headers["range"].removeprefix("bytes=").split("-") for request in requests)
    return sum(int(last) - int(first) + 1 for first, last in ranges)


PAGES = {
    "small, as datasets writes them": {"write_batch_size": 1, "write_page_index": True},
    "one large": {"data_page_size": 2**30},
}


def publish_blobs(site, count, **options):  # noqa: F811
    random = np.random.default_rng(0)
    blobs = [random.bytes(size) for size in random.integers(50_000, 150_000, count)]
    options = {"use_dictionary": False, "compression": "none", **options}
    return blobs, site.publish(write(site.root / "a.pq", {"blob": blobs}, **options))


@pytest.mark.parametrize("pages", PAGES)
@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_a_first_shuffled_epoch_costs_few_requests_and_a_second_run_none(site, compression, pages):  # noqa: F811
    blobs, url = publish_blobs(site, 120, compression=compression, **PAGES[pages])

    def run():
        got = columns(fl.Parquet(url, kinds={"blob": "bytes"}), shuffle=True)
        assert got["blob"] == [blobs[index] for index in got["indices"]]

    first = site.requests_during(run)
    assert len(first) < len(blobs) / 4
    assert bytes_asked_for(first) < 1.1 * sum(map(len, blobs))
    assert bytes_asked_for(site.requests_during(run)) == 1  # It asks for the file's version.


@pytest.mark.parametrize("cache_limit", [0, "10GB"])
def test_a_cell_of_a_small_page_is_one_request_from_the_start(site, cache_limit):  # noqa: F811
    blobs, url = publish_blobs(site, 60, **PAGES["small, as datasets writes them"])
    source = fl.Parquet(url, kinds={"blob": "bytes"}, cache_limit=cache_limit)
    assert len(site.proxy.requests) == 2  # The file's version and its footer, but no page.
    source[0]  # That reads the index of pages.
    for row in np.random.default_rng(0).permutation(len(blobs)):
        before = len(site.proxy.requests)
        assert source[row]["blob"] == blobs[row]
        assert len(site.proxy.requests) <= before + 1


@pytest.mark.parametrize(("rows", "cache_limit"), [(24, "10GB"), (8, 0), (8, "100kB")])
def test_few_pages_at_a_time_are_fetched_whole_if_large_or_not_kept(site, rows, cache_limit):  # noqa: F811
    """The others go from length to length, so a first batch does not download the data set."""
    blobs, url = publish_blobs(site, 17 * rows, row_group_size=rows, **PAGES["one large"])
    source = fl.Parquet(url, kinds={"blob": "bytes"}, cache_limit=cache_limit)
    source[0]  # That shows whether the disk cache has room.
    pieces, finished, may_go_on = [], [], threading.Event()

    def hold_pieces(request):
        if bytes_asked_for([request]) > 200_000:
            pieces.append(request)
            may_go_on.wait()

    site.proxy.on_request = hold_pieces
    wanted = range(rows + 3, len(blobs), rows)
    with ThreadPoolExecutor(len(wanted)) as threads:
        cells = threads.map(lambda row: (source[row]["blob"], finished.append(row))[0], wanted)
        try:
            wait_for(lambda: len(pieces) + len(finished) >= len(wanted))
            assert len(finished) == 8
        finally:
            may_go_on.set()
        assert list(cells) == [blobs[row] for row in wanted]


def test_large_pages_are_read_only_a_few_at_a_time(site):  # noqa: F811
    """A page takes 60 MB unpacked, and 3 MB on the server."""
    table = {"blob": [bytes(60_000)] * 1000}
    path = write(site.root / "a.pq", table, use_dictionary=False, data_page_size=2**30)
    source = fl.Parquet([site.publish(path)] * 13, cache_limit=0)
    in_flight, counts = set(), []

    def count_pages(request):
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        if last - first > 2**20:
            in_flight.add(id(request))
            counts.append(len(in_flight))
            time.sleep(0.5)
            in_flight.remove(id(request))

    site.proxy.on_request = count_pages
    firsts = fl.Subset(source, range(1000, 13_000, 1000))
    assert columns(firsts)["blob"] == table["blob"][:12]
    assert len(counts) >= 12
    assert max(counts) <= 10  # Eight fit, and on a busy machine a request may be sent again.


def test_a_row_can_be_read_after_ctrl_c_in_its_page(site):  # noqa: F811
    path = write(site.root / "a.pq", {"label": range(4)}, row_group_size=2)
    source = fl.Parquet(site.publish(path), cache_limit=0)
    site.proxy.on_request = lambda _: os.kill(os.getpid(), signal.SIGINT) or "stall"
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            source[3]
    finally:
        signal.signal(signal.SIGINT, handler)
    site.proxy.on_request = lambda _: None
    assert source[3]["label"] == 3


def test_a_data_set_on_the_hub_is_read_by_split_and_stays_at_its_commit(hub, tmp_path, run_program):  # noqa: F811
    def file(*labels):
        return write(tmp_path / "a", {"label": labels}).read_bytes()

    address = "hf://datasets/me/pets"
    train, test = (f"data/{split}-00000-of-00001.parquet" for split in ("train", "test"))
    hub.commit({train: file(1, 2), test: file(3)})
    sources = fl.Parquet(address), fl.Parquet(address, split="test")
    pickled = pickle.dumps(sources)
    hub.commit({train: file(7), test: file(8)})
    for pair in (sources, pickle.loads(pickled)):
        assert [source.labels.tolist() for source in pair] == [[1, 2], [3]]
    done = run_program(sys.executable, "-m", "feedline", "check", address)
    assert done.returncode == 0, done.stderr


def test_the_commands_take_it(hub_file, run_program):
    for path in (hub_file, hub_file.parent, hub_file.parent / "*.parquet"):
        done = run_program(sys.executable, "-m", "feedline", "check", path, "--fields=image")
        assert (done.returncode, "23" in done.stdout) == (0, True), done.stderr


def test_the_benchmark_runs(photos, run_program):
    bench = Path(__file__).parents[2] / "bench"
    done = run_program(sys.executable, bench, "table-sources", photos, "--quick")
    assert len(done.stdout.splitlines()) == 12, done.stderr
