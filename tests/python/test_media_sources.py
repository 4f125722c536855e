"""Videos and sounds in folders, archives, shards, tables and arrays."""

import pickle
import shutil

import numpy as np
import pytest

import feedline as fl
from contents import columns, resumes_on
from media_files import RATE, first_levels, first_samples, sound, video, write_files
from shards import picture, write_shard

VIDEO = (fl.VideoFolder, "video", video, ".mp4", first_levels, 20)
AUDIO = (fl.AudioFolder, "audio", sound, ".wav", first_samples, 1000)
each_medium = pytest.mark.parametrize(
    ("folder", "kind", "make", "suffix", "firsts", "step"), [VIDEO, AUDIO], ids=["video", "audio"]
)


@each_medium
def test_a_folder_of_classes(tmp_path, folder, kind, make, suffix, firsts, step):
    files = {f"b/1{suffix}": make(1), f"a/deep/2{suffix.upper()}": make(2), "b/3": make(3)}
    others = {"a/cover.jpg": picture(0), "b/1.srt": "words", f"b/._1{suffix}": "litter"}
    source = folder(write_files(tmp_path / "data", files | others))
    assert (source.classes, source.labels.tolist()) == (["a", "b"], [0, 1, 1])
    assert firsts(source) == [2 * step, step, 3 * step]
    assert source[1] == {kind: make(1), "label": 1}
    assert repr(source).endswith(f"3 {'videos' if kind == 'video' else 'sounds'} in 2 classes")
    copy = pickle.loads(pickle.dumps(source))
    assert (type(copy), firsts(copy)) == (folder, firsts(source))
    # The picture beside the top folder does not make that a class.
    write_files(tmp_path / "outer", {"cover.jpg": picture(0)})
    shutil.copytree(tmp_path / "data", tmp_path / "outer/data")
    zipped = folder(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "outer"))
    assert (zipped.classes, firsts(zipped)) == (source.classes, firsts(source))


@each_medium
def test_a_flat_folder_and_strays(tmp_path, folder, kind, make, suffix, firsts, step):
    write_files(tmp_path / "data", {f"1{suffix}": make(1)})
    assert folder(tmp_path / "data")[0] == {kind: make(1)}
    write_files(tmp_path / "data", {f"a/2{suffix}": make(2)})
    for root in (tmp_path / "data", shutil.make_archive(tmp_path / "z", "zip", tmp_path / "data")):
        with pytest.raises(fl.ConfigError, match=r"1 (videos|sounds) beside its class folders"):
            folder(root)
        assert firsts(folder(root, skip_strays=True)) == [2 * step]


@pytest.mark.parametrize(
    ("folder", "files", "message"),
    [
        (
            fl.ImageFolder,
            ["a/1.mp4", "a/0.json"],
            "found no images .* VideoFolder reads its videos",
        ),
        (fl.ImageFolder, ["a/1.wav"], "AudioFolder reads its sounds"),
        (fl.VideoFolder, ["a/1.jpg"], r"found no videos .* \.mp4 .* ImageFolder reads its images"),
        (fl.VideoFolder, ["a/1.mp4", "a/2.rmvb"], "1 videos that are in formats that are not dec"),
        (fl.AudioFolder, ["a/1.wav", "a/2.amr"], "a/2.amr. Convert them to WAV or FLAC"),
        (fl.AudioFolder, ["a/1.wav", "a/2.webm"], "both sounds and videos, such as a/2.webm"),
        (fl.VideoFolder, ["train/a/1.mp4", "val/a/1.mp4"], "are splits of a data set"),
    ],
)
def test_a_folder_of_something_else_is_refused(tmp_path, folder, files, message):
    with pytest.raises(fl.ConfigError, match=message):
        folder(write_files(tmp_path, dict.fromkeys(files, "x")))


def test_a_folder_of_videos_gives_their_sound(tmp_path):
    source = fl.AudioFolder(write_files(tmp_path, {"a/1.mp4": video(1, with_sound=True)}))
    data = columns(source)
    assert (data["audio_rate"].tolist(), data["label"].tolist()) == ([RATE], [0])
    assert data["audio"].std() == pytest.approx(1 / 8 / np.sqrt(2), rel=0.1)


def test_a_bad_video_is_named_and_replaced(tmp_path):
    source = fl.VideoFolder(write_files(tmp_path, {"1.mp4": video(1), "2.mp4": video(2)[:500]}))
    with pytest.raises(fl.DataError, match=r"2\.mp4"):
        first_levels(source)
    with pytest.warns(fl.FeedlineWarning):
        assert first_levels(source, on_error="replace") == [20, 20]


def test_ranks_share_the_videos_and_a_state_resumes(tmp_path):
    source = fl.VideoFolder(write_files(tmp_path / "a", {f"{n}.mp4": video(n) for n in range(4)}))
    halves = [first_levels(source, rank=r, world_size=2, batch_size=1) for r in range(2)]
    assert sorted(halves[0] + halves[1]) == [0, 20, 40, 60]
    copy = fl.VideoFolder(shutil.copytree(tmp_path / "a", tmp_path / "b"))
    options = {"ops": [fl.Clip(2)], "batch_size": 1, "shuffle": True, "seed": 1}
    with fl.Loader(source, **options) as first, fl.Loader(copy, **options) as second:
        batches = iter(first)
        next(batches)
        second.load_state_dict(first.state_dict())
        rests = [[b.to_numpy()["video"].tobytes() for b in rest] for rest in (batches, second)]
    assert rests[0] == rests[1]
    assert len(rests[0]) == 3


def test_shards_give_bytes_unless_the_field_is_asked_for(tmp_path):
    members = [("a.mp4", video(1)), ("a.cls", b"4"), ("b.mp4", video(2)), ("b.cls", b"5")]
    shard = write_shard(tmp_path / "a.tar", members)
    assert columns(fl.TarShards(shard))["mp4"] == [video(1), video(2)]
    assert columns(fl.TarShards(shard, fields={"video": "mp4"}))["video"] == [video(1), video(2)]
    with pytest.raises(fl.ConfigError, match=r'fields=\["video", "label"\]'):
        first_levels(fl.TarShards(shard))
    for fields in (["video", "label"], {"video": ("mp4", "video")}):
        assert first_levels(fl.TarShards(shard, fields=fields)) == [20, 40]


def test_a_shards_media_may_have_any_of_their_extensions(tmp_path):
    members = [("a.mp4", video(1)), ("a.wav", sound(3)), ("b.mkv", video(2, ".mkv"))]
    shard = write_shard(tmp_path / "a.tar", [*members, ("b.flac", sound(4))])
    assert first_levels(fl.TarShards(shard, fields=["video"])) == [20, 40]
    assert first_samples(fl.TarShards(shard, fields=["audio"])) == [3000, 4000]
    # A video that the field misses is no sample to drop in silence.
    shard = write_shard(tmp_path / "b.tar", [*members, ("c.mp4", video(3)), ("d.mp4", video(3))])
    with pytest.raises(fl.DataError, match='lacks the field "video"'):
        first_levels(fl.TarShards(shard, fields={"video": ("mp4", "video")}))


def test_a_shards_video_gives_its_sound_too(tmp_path):
    shard = write_shard(tmp_path / "a.tar", [("a.mp4", video(1, with_sound=True))])
    data = columns(fl.TarShards(shard, fields=["video", "audio"]), [fl.Clip(1, start=0)])
    assert (data["video"].max(), data["audio_rate"].tolist()) == (20, [RATE])


def hugging_face_table(kind, cells):
    datasets = pytest.importorskip("datasets")
    import pyarrow as pa

    struct = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    table = datasets.Dataset(pa.table({kind: pa.array(cells, struct), "label": range(len(cells))}))
    return table.cast_column(kind, getattr(datasets, kind.title())(decode=False))


@each_medium
def test_hugging_faces_features(tmp_path, folder, kind, make, suffix, firsts, step):
    path = write_files(tmp_path, {f"2{suffix}": make(2)}) / f"2{suffix}"
    table = hugging_face_table(kind, [{"bytes": make(1), "path": "1"}, {"path": str(path)}])

    class InPython(fl.HuggingFace):
        def __len__(self):
            return 2

    table.to_parquet(tmp_path / "a.parquet")
    for source in (fl.HuggingFace(table), InPython(table), fl.Parquet(tmp_path / "a.parquet")):
        assert firsts(source) == [step, 2 * step]
    assert fl.HuggingFace(table).name(1) == str(path)


def test_a_features_sampling_rate_is_applied(tmp_path):
    datasets = pytest.importorskip("datasets")
    plain = hugging_face_table("audio", [{"bytes": sound(1)}, {"bytes": sound(2)}])
    expected = columns(fl.HuggingFace(plain), [fl.Resample(RATE // 2)])
    table = plain.cast_column("audio", datasets.Audio(RATE // 2, decode=False))
    table.to_parquet(tmp_path / "a.parquet")
    unpickled = pickle.loads(pickle.dumps(fl.HuggingFace(table)))
    for source in (fl.HuggingFace(table), unpickled, fl.Parquet(tmp_path / "a.parquet")):
        data = columns(source)
        assert data["audio_rate"].tolist() == [RATE // 2] * 2
        assert np.array_equal(data["audio"], expected["audio"])


def test_hugging_faces_media_are_left_out_beside_images_unless_named():
    datasets = pytest.importorskip("datasets")
    table = hugging_face_table("video", [{"bytes": video(1)}])
    table = table.add_column("image", [picture(1)]).cast_column("image", datasets.Image())
    with pytest.warns(fl.FeedlineWarning, match=r"\['video'\] are left out"):
        assert list(columns(fl.HuggingFace(table))) == ["label", "image", "valid", "indices"]
    assert first_levels(fl.HuggingFace(table, columns=["video", "image"])) == [20]


@each_medium
def test_cells_of_bytes_are_known_by_their_content(
    tmp_path, folder, kind, make, suffix, firsts, step
):
    import pyarrow as pa
    from pyarrow import parquet

    from records import write_records

    rows = [{kind: make(n), "label": n} for n in (1, 2)]
    parquet.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    write_records(tmp_path / "a.tfrecord", rows)
    stated = fl.Arrays(**{kind: fl.Arrays.of_kind([make(1), make(2)], kind)})
    for source in (
        fl.Parquet(tmp_path / "a.parquet"),
        fl.TFRecords(tmp_path / "a.tfrecord"),
        stated,
    ):
        assert firsts(source) == [step, 2 * step]
    as_bytes = fl.Parquet(tmp_path / "a.parquet", kinds={kind: "bytes"})
    assert columns(as_bytes)[kind] == [make(1), make(2)]


def test_a_tables_times_choose_a_part(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(
        pa.table({"video": [video(1)] * 2, "video_start": [0.5, 1.2]}), tmp_path / "a.parquet"
    )
    assert first_levels(fl.Parquet(tmp_path / "a.parquet")) == [25, 32]


def test_arrays_are_media_only_if_they_are_said_to_be():
    frames = np.random.default_rng(0).integers(0, 256, (2, 5, 4, 6, 3), np.uint8)
    assert np.array_equal(columns(fl.Arrays(video=frames), layout="NCHW")["video"], frames)
    source = pickle.loads(pickle.dumps(fl.Arrays(video=fl.Arrays.of_kind(frames, "video"))))
    data = columns(source, [fl.Clip(2, step=2, start=1), fl.RandomHorizontalFlip(1)])
    assert np.array_equal(data["video"], frames[:, 1::2, :, ::-1])
    waves = np.linspace(-1, 1, 20).reshape(2, 10)
    source = fl.Arrays(audio=fl.Arrays.of_kind(waves, "audio"), audio_rate=[10, 10])
    assert columns(source, [fl.AudioCrop(0.5, start=0.2)])["audio"] == pytest.approx(waves[:, 2:7])
    with pytest.raises(fl.ConfigError, match=r"A video is uint8, as \(frames, H, W, 1 or 3\)"):
        fl.Arrays(video=fl.Arrays.of_kind(frames.transpose(0, 1, 4, 2, 3), "video"))


def test_joined_sources(tmp_path):
    write_files(
        tmp_path,
        {"v/1.mp4": video(1), "v/2.mp4": video(2), "s/1.wav": sound(1), "s/2.wav": sound(2)},
    )
    videos, sounds = fl.VideoFolder(tmp_path / "v"), fl.AudioFolder(tmp_path / "s")
    decoded = fl.Arrays(video=fl.Arrays.of_kind(np.full((1, 3, 16, 32, 3), 7, np.uint8), "video"))
    assert first_levels(fl.Concat([videos, decoded, fl.Subset(videos, [1])])) == [20, 40, 7, 40]
    assert sorted(set(first_levels(fl.Mixture([videos, decoded], [2, 1], length=6)))) == [7, 20, 40]
    data = columns(fl.Zip([videos, sounds]), [fl.Clip(1, start=0)])
    assert (data["audio"][:, 0] * 32768 / 50).tolist() == data["video"][:, 0, 0, 0, 0].tolist()
    assert not resumes_on(sounds, fl.Subset(sounds, [1, 0]))
