"""Videos and sounds of over 16 MiB are read piece by piece, wherever they lie."""

import gzip
import zipfile

import pytest

import feedline as fl
from media_files import first_levels, first_samples, large_video, sound, video, write_files
from remote_support import loopback_only, site, slow_reads_are_expected
from shards import write_shard

pytestmark = slow_reads_are_expected

FRAME_BYTES = 40_000


def in_list(folder, content, name):
    write_files(folder, {name: content, "list.csv": f"{name},3\n"})
    return "list.csv", fl.VideoList if name.endswith("mp4") else fl.AudioList


def in_tar(folder, content, name):
    write_shard(folder / "a.tar", [("a.txt", b"words" * 99), (name, content)])
    fields = ["video" if name.endswith("mp4") else "audio", "txt"]
    return "a.tar", lambda place, **options: fl.TarShards(place, fields=fields, **options)


def in_gzipped_tar(folder, content, name):
    _, make = in_tar(folder, content, name)
    (folder / "a.tgz").write_bytes(gzip.compress((folder / "a.tar").read_bytes(), 0))
    return "a.tgz", make


def in_zip(folder, content, name):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr(f"top/run/{name}", content)
    return "a.zip", fl.VideoFolder if name.endswith("mp4") else fl.AudioFolder


def in_parquet(folder, content, name):
    import pyarrow as pa
    from pyarrow import parquet

    table = pa.table({"video" if name.endswith("mp4") else "audio": [content]})
    parquet.write_table(
        table,
        folder / "a.parquet",
        compression="none",
        use_dictionary=False,
        write_statistics=False,
    )
    return "a.parquet", fl.Parquet


@pytest.fixture
def small_byte_limit():
    """So that no large file can be read whole."""
    before = fl.limits().max_sample_bytes
    yield lambda: fl.set_limits(max_sample_bytes=4 << 20)
    fl.set_limits(max_sample_bytes=before)


@pytest.mark.parametrize("store", [in_list, in_tar, in_gzipped_tar, in_zip, in_parquet])
def test_a_local_file_may_pass_the_limit_on_samples(tmp_path, small_byte_limit, store):
    (tmp_path / "v").mkdir(), (tmp_path / "s").mkdir()
    name, make = store(tmp_path / "v", large_video(), "a.mp4")
    videos = make(tmp_path / "v" / name)
    assert videos[0]["video"] == large_video()
    name, make = store(tmp_path / "s", sound(1, seconds=1100), "a.wav")
    sounds = fl.Zip([make(tmp_path / "s" / name), fl.Arrays(audio_start=[1000], audio_end=[1001])])
    small_byte_limit()
    assert first_levels(videos, start=555) == [555 % 256]
    assert first_samples(sounds) == [11_000]


def ranges_of(requests):
    """Their lengths. A request for a whole object has None."""
    spans = [request.headers.get("range", "")[6:].split("-") for request in requests]
    return [int(span[1]) - int(span[0]) + 1 if span[0] else None for span in spans]


@pytest.mark.parametrize("store", [in_list, in_tar, in_zip, in_parquet])
def test_a_remote_clip_costs_its_tables_and_then_one_range(site, small_byte_limit, store):
    name, make = store(site.root, large_video(), "a.mp4")
    for path in site.root.iterdir():
        site.publish(path)
    source = make(f"{site.url}/{name}")
    small_byte_limit()

    def clip_at(start):
        def load():
            assert first_levels(source, start=start) == [start % 256]

        # Threads that load the next epochs ahead may ask for the same again.
        asked = {request.headers.get("range"): request for request in site.requests_during(load)}
        return [size for size in ranges_of(asked.values()) if size is not None]

    assert sum(clip_at(302)) < 3 << 20
    (only,) = clip_at(402)
    assert 2 * FRAME_BYTES < only < 4 * FRAME_BYTES


def test_a_large_object_is_asked_for_whole_only_once(site):
    site.put("a.mp4", large_video())
    source = fl.VideoList(site.put("list.csv", "a.mp4\n"))
    first, later = (ranges_of(site.requests_during(lambda: first_levels(source))) for _ in range(2))
    assert first.count(None) in (1, 2)  # A slow request is sent again.
    assert later.count(None) == 0


def test_small_remote_files_are_fetched_whole_and_cached(site):
    site.put("a.mp4", video(1)), site.put("a.wav", sound(1))
    for make, name, firsts in [
        (fl.VideoList, "a.mp4", first_levels),
        (fl.AudioList, "a.wav", first_samples),
    ]:
        source = make(site.put("list.csv", name))
        asked = [site.requests_during(lambda: firsts(source)) for _ in range(2)]  # noqa: B023
        assert (set(ranges_of(asked[0])), asked[1]) == ({None}, [])


def test_a_server_without_ranges_still_serves_a_large_video(site):
    site.put("a.mp4", large_video())
    source = fl.VideoList(site.put("list.csv", "a.mp4\n"))
    site.proxy.on_request = lambda request: request.headers.pop("range", None) and None
    assert first_levels(source, start=77, prefetch=1, reads_in_flight=1) == [77]


def test_a_large_object_that_changes_is_a_bad_sample(site):
    site.put("a.mp4", large_video())
    source = fl.VideoList(site.put("list.csv", "a.mp4\n"))
    first_levels(source)
    site.put("a.mp4", large_video() + b"more")
    with pytest.raises(fl.DataError, match="changed on the server"):
        first_levels(source, start=300)


def test_a_large_member_that_changes_is_a_bad_sample(tmp_path):
    name, make = in_zip(tmp_path, large_video(), "a.mp4")
    source = make(tmp_path / name)
    in_zip(tmp_path, large_video()[::-1], "a.mp4")
    with pytest.raises(fl.DataError, match="changed"):
        first_levels(source)
