"""A video's sound, in step with its clip."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from audio_support import audio_of, batches_of, ffmpeg, noise, write_sound
from rows_source import Rows

RATE = 16000
SOUND = noise(4 * RATE)[0]
# Four seconds at ten frames a second.
FRAMES = ("-f", "lavfi", "-i", "testsrc=s=32x32:r=10:d=4")
AAC = ("-c:a", "aac", "-b:a", "96k", "-aac_coder", "fast")


def videos(*files, **fields):
    return Rows(*({"video": file, **fields} for file in files), video="video")


def film(path, *flags, delay=0, sound=SOUND[None], rate=RATE):
    track = write_sound(path.with_suffix(".wav"), sound, rate)
    ffmpeg(*FRAMES, "-itsoffset", delay, "-i", track, "-c:v", "mpeg4", "-g", 10, *flags, path)
    return path


def assert_heard_from(clip, first, slack=0):
    """`clip` is a lossy copy of SOUND from sample `first` on, give or take `slack`."""
    padded = np.pad(SOUND, RATE)
    errors = [
        np.std(clip - padded[RATE + first + lag :][: len(clip)]) for lag in range(-slack, slack + 1)
    ]
    assert min(errors) < 0.02


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.mp4", AAC), ("a.mkv", AAC), ("a.ts", AAC), ("a.avi", ("-c:a", "pcm_s16le"))],
)
def test_the_sound_starts_with_the_first_frame(tmp_path, name, flags):
    source = videos(film(tmp_path / name, *flags))
    for start in (0, 13, 30):
        (batch,) = batches_of(source, [fl.Clip(4, step=2, start=start, audio=True)])
        assert batch["audio"].shape == (1, 12800)
        assert batch["audio_count"] == 12800
        assert_heard_from(batch["audio"][0], start * RATE // 10)


def test_opus_is_in_step_to_the_millisecond_of_its_time_stamps(tmp_path):
    source = videos(film(tmp_path / "a.mkv", "-c:a", "libopus", "-ar", 48000, "-b:a", "256k"))
    (batch,) = batches_of(source, [fl.Clip(4, start=13, audio=True), fl.Resample(RATE)])
    assert_heard_from(batch["audio"][0], round(batch["video_time"][0, 0] * RATE), slack=16)


def test_an_edit_list_moves_the_sound_with_the_frames(tmp_path):
    ffmpeg("-ss", 1.5, "-i", film(tmp_path / "a.mp4", *AAC), "-c", "copy", tmp_path / "cut.mp4")
    (batch,) = batches_of(videos(*[tmp_path / "cut.mp4"] * 8), [fl.Clip(5, audio=True)])
    assert len(set(batch["video_time"][:, 0])) > 4
    for clip, times in zip(batch["audio"], batch["video_time"], strict=True):
        assert_heard_from(clip, round((1.5 + times[0]) * RATE))


def test_a_sound_that_starts_late_or_ends_early_is_padded(tmp_path):
    file = film(tmp_path / "a.mkv", "-c:a", "flac", delay=0.5, sound=SOUND[None, :RATE])
    (batch,) = batches_of(videos(file), [fl.Clip(20, start=0, audio=True)])
    assert_allclose(batch["audio"][0], np.pad(SOUND[:RATE], RATE // 2), atol=1e-4)
    assert batch["audio_count"] == 1.5 * RATE
    ops = [fl.Clip(20, start=0, audio=True), fl.LogMel()]
    expected = audio_of(batch["audio"][0], fl.LogMel(), rate=RATE)
    assert_array_equal(batches_of(videos(file), ops)[0]["audio"][0], expected)


def test_nothing_is_heard_beyond_a_videos_part(tmp_path):
    source = videos(film(tmp_path / "a.mp4", *AAC), video_start=1.0, video_end=1.5)
    (batch,) = batches_of(source, [fl.Clip(8, audio=True)])
    assert batch["audio"].shape == (1, 12800)
    assert batch["audio_count"] == 8000
    assert_heard_from(batch["audio"][0, :8000], RATE)
    assert not batch["audio"][0, 8000:].any()


@pytest.mark.parametrize(
    ("ops", "shape"), [([], (2, 22050)), ([fl.Resample(8000), fl.Stereo()], (2, 2, 4000))]
)
def test_a_video_without_sound_gives_padding(tmp_path, ops, shape):
    stereo = film(tmp_path / "stereo.mp4", *AAC, sound=noise(44100, 2), rate=44100)
    source = videos(film(tmp_path / "silent.mp4", "-an"), stereo)
    (batch,) = batches_of(source, [fl.Clip(2, fps=4, start=0, audio=True), *ops])
    assert batch["audio"].shape == shape
    assert batch["audio_count"].tolist() == [0, shape[-1]]
    assert [row.any() for row in batch["audio"]] == [False, True]


@pytest.mark.parametrize("ops", [[], [fl.Resample(8000), fl.Stereo()], [fl.LogMel()]])
def test_each_of_several_clips_has_its_sound(tmp_path, ops):
    source = videos(film(tmp_path / "a.mp4", *AAC), film(tmp_path / "silent.mp4", "-an"))
    (batch,) = batches_of(source, [fl.Clip(4, step=3, clips=3, audio=True), *ops])
    for place, start in enumerate((0, 15, 30)):
        (alone,) = batches_of(source, [fl.Clip(4, step=3, start=start, audio=True), *ops])
        for name in ("video", "audio", "audio_count"):
            assert_array_equal(batch[name][:, place], alone[name], strict=True)
        assert_array_equal(batch.get("audio_rate"), alone.get("audio_rate"))


def test_several_clips_have_their_own_draws_and_are_padded_to_the_longest(tmp_path):
    source = videos(*[film(tmp_path / "a.mp4", *AAC)] * 3)
    ops = [fl.Clip(4, clips=6, audio=True), fl.Stereo(), fl.SpeedPerturb((0.5, 1.0, 2.0))]
    (batch,) = batches_of(source, ops)
    counts = batch["audio_count"]
    assert batch["audio"].shape == (3, 6, 2, 12800)
    assert all(len(set(row)) > 1 for row in counts)
    for sound, count in zip(batch["audio"].reshape(18, 2, -1), counts.flat, strict=True):
        assert np.flatnonzero(sound[1])[-1] == count - 1
    (mapped,) = batches_of(source, [*ops, fl.Map(lambda sample, rng: sample)])
    assert_array_equal(mapped["audio"], batch["audio"])


def test_a_map_sees_the_sound(tmp_path):
    loudest = fl.Map(lambda sample, rng: {**sample, "peak": sample["audio"].max()})
    ops = [fl.Clip(4, audio=True), loudest, fl.Gain(20)]
    (batch,) = batches_of(videos(film(tmp_path / "a.mp4", *AAC)), ops)
    assert_allclose(batch["audio"].max(), 10 * batch["peak"])


def test_what_cannot_have_sound_is_refused(tmp_path):
    with pytest.raises(fl.ConfigError, match="audio=True"):
        batches_of(videos(tmp_path / "a.mp4"), [fl.Clip(4), fl.Mono()])
    with pytest.raises(fl.DataError, match="no sound"):
        batches_of(videos(np.zeros((4, 8, 8, 3), np.uint8)), [fl.Clip(4, audio=True)])
