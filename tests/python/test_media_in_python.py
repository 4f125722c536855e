"""Videos and sounds in Python sources, in a Map, and in the frameworks' tensors."""

import numpy as np
import pytest

import feedline as fl
from contents import columns
from media_files import RATE, first_levels, first_samples, sound, video, write_files
from rows_source import Rows

either_place = pytest.mark.parametrize("workers", [0, 1])


def frames(count, channels=3):
    return np.random.default_rng(count).integers(0, 256, (count, 16, 32, channels), np.uint8)


@either_place
def test_paths_bytes_and_arrays(tmp_path, workers):
    write_files(tmp_path, {"1.mp4": video(1), "1.wav": sound(1)})
    values = [
        tmp_path / "1.mp4",
        str(tmp_path / "1.mp4"),
        video(2),
        np.full((3, 16, 32, 1), 7, np.uint8),
    ]
    source = Rows(*({"video": value} for value in values), video="video")
    assert first_levels(source, workers=workers) == [20, 20, 40, 7]
    values = [np.full(9, 0.25), np.full(5, 300, np.int16), tmp_path / "1.wav", sound(2)]
    source = Rows(*({"audio": value, "audio_rate": RATE} for value in values), audio="audio")
    assert first_samples(source, workers=workers) == [8192, 300, 1000, 2000]


def test_decoded_videos_need_a_clip_only_if_their_lengths_differ():
    alike = Rows({"video": frames(4)}, {"video": frames(4)[::-1]}, video="video")
    assert np.array_equal(columns(alike)["video"], [frames(4), frames(4)[::-1]])
    differing = Rows({"video": frames(4)}, {"video": frames(9)}, video="video")
    data = columns(differing, [fl.Clip(2, start=1)])
    assert np.array_equal(data["video"], [frames(4)[1:3], frames(9)[1:3]])
    assert not fl.check(differing).errors
    with pytest.raises(fl.DataError, match=r"sample 1.*\(9, 16, 32, 3\)"):
        columns(differing)


def test_the_names_alone_change_nothing():
    row = {"video": frames(2), "audio": "a.wav", "video_start": "noon"}
    data = columns(Rows(row), [fl.Map(lambda sample, _: sample)], layout="NCHW")
    assert np.array_equal(data["video"], [frames(2)])
    assert (data["audio"], data["video_start"]) == (["a.wav"], ["noon"])


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("video", np.zeros((2, 3, 8, 8), np.uint8), "move them last"),
        ("video", np.zeros((2, 8, 8, 3), np.int64), "is int64, and should be uint8"),
        ("audio", np.zeros((8000, 2)), "transpose it"),
        ("audio", np.zeros(8, np.uint8), "should be floats, int16 or int32"),
    ],
)
def test_arrays_of_the_wrong_form_are_refused(kind, value, message):
    with pytest.raises(fl.Error, match=message):
        columns(Rows({kind: value}, **{kind: kind}))


def reverse_and_thin(sample, _):
    assert sample["video"].shape == (4, 16, 32, 3)
    return {name: sample[name][::-2] for name in ("video", "video_time", "video_valid")}


@either_place
def test_a_map_gets_the_clip(workers):
    ops = [
        fl.Clip(4, start=17),
        fl.Map(reverse_and_thin),
        fl.CenterCrop(2),
        fl.Normalize(0, 1 / 255),
    ]
    data = columns(Rows({"video": video(1)}, video="video"), ops, workers=workers, layout="NCHW")
    assert data["video"].shape == (1, 2, 3, 2, 2)
    assert data["video"][0, :, 0, 0, 0] == pytest.approx([39, 38])
    assert data["video_time"][0] == pytest.approx([1.9, 1.8])
    assert data["video_valid"].tolist() == [[False, True]]


def test_a_map_gets_several_clips_and_floats():
    ops = [fl.Clip(2, clips=3, channels_first=True), fl.Normalize(0, 1 / 255)]
    source = Rows({"video": video(1)}, video="video")
    plain = columns(source, ops, layout="NCHW")["video"]
    negate = fl.Map(lambda sample, _: {**sample, "video": -sample["video"]})
    assert plain.shape == (1, 3, 3, 2, 16, 32)
    assert np.array_equal(columns(source, [*ops, negate], layout="NCHW")["video"], -plain)


def halve(sample, _):
    return {**sample, "audio": sample["audio"][: len(sample["audio"]) // 2] / 2}


@either_place
def test_a_map_gets_the_waveform(workers):
    source = Rows({"audio": sound(1)}, {"audio": sound(2, seconds=2)}, audio="audio")
    data = columns(source, [fl.Map(halve)], workers=workers)
    assert (data["audio"][:, 0] * 32768).tolist() == [500, 1000]
    assert (data["audio_count"].tolist(), data["audio_rate"].tolist()) == (
        [RATE // 2, RATE],
        [RATE] * 2,
    )


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
@pytest.mark.parametrize("clips", [None, 2])
@pytest.mark.parametrize("framework", ["numpy", "torch", "jax"])
def test_clips_reach_the_frameworks(framework, clips, layout):
    pytest.importorskip(framework)
    source, start = Rows({"video": frames(4)}, video="video"), None if clips else 0
    wanted = frames(4).reshape(1, 2, 2, 16, 32, 3) if clips else frames(4)[None, :2]
    for channels_first in (False, True):
        ops = [fl.Clip(2, start=start, clips=clips, channels_first=channels_first)]
        with fl.Loader(source, ops, batch_size=1, layout=layout) as loader:
            given = getattr(loader.peek(), f"to_{framework}")()["video"]
        assert np.array_equal(given, np.moveaxis(wanted, -1, -4 if channels_first else -3))
