"""The ops on sounds, and the batches that they give."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from audio_support import audio_of, batches_of, noise, read_sound, sample_of, sounds, write_sound
from rows_source import Rows, load

RATES = [(44100, 16000), (48000, 16000), (8000, 16000), (22050, 24000), (44100, 16001)]


def tone(hertz, rate, length):
    return np.sin(2 * np.pi * hertz / rate * np.arange(length))


def ramp(length):
    return np.arange(1, length + 1, dtype=np.float32)


@pytest.mark.parametrize(("rate", "wanted"), RATES)
def test_resampling_keeps_what_both_rates_hold_and_damps_the_rest(rate, wanted):
    highest = min(rate, wanted) / 2
    kept = np.linspace(0.01, 0.9, 9) * highest
    damped = np.linspace(highest, rate / 2, 9)[:-1] if wanted < rate else []
    source = sounds(*(tone(hertz, rate, rate // 4) for hertz in [*kept, *damped]), rate=rate)
    (batch,) = batches_of(source, [fl.Resample(wanted)])
    length = -(-(rate // 4) * wanted // rate)
    expected = [tone(hertz, wanted, length) * (hertz < highest) for hertz in [*kept, *damped]]
    assert_allclose(batch["audio"][:, 200:-200], np.array(expected)[:, 200:-200], 0, 10**-4.7)
    assert set(batch["audio_rate"]) == {wanted}


def test_a_sound_of_the_rate_is_left_as_it_is():
    assert_array_equal(audio_of(ramp(99), fl.Resample(8000), rate=8000), ramp(99))


@pytest.mark.parametrize(("rate", "wanted"), RATES)
def test_a_crop_after_other_ops_has_the_samples_of_the_whole(tmp_path, rate, wanted):
    file = write_sound(tmp_path / "a.flac", noise(rate, 2), rate)
    ops = [fl.Gain(3), fl.Resample(wanted), fl.SpeedPerturb([1.1]), fl.Mono()]
    whole = np.pad(audio_of(file, *ops), (0, 2 * wanted))
    for start in (0, 1, 5003, int(0.85 * wanted), wanted):
        window = audio_of(file, *ops, fl.AudioCrop(2000 / wanted, start / wanted))
        assert_array_equal(window, whole[start : start + 2000])


def test_ops_that_are_put_off_give_what_they_give_one_at_a_time():
    ops = [fl.AudioCrop(0.3, 0.4), fl.Resample(12000), fl.Gain(-4), fl.AudioCrop(0.2, "center")]
    for order in itertools.permutations(ops):
        sample = {"audio": noise(4000, 2), "audio_rate": 8000}
        together = audio_of(sample["audio"], *order, rate=8000)
        for op in order:
            sample = sample_of(sample["audio"], op, rate=sample["audio_rate"])
        assert_array_equal(together, sample["audio"], str(order))


def test_a_crop_decodes_only_its_window(tmp_path):
    content = bytearray(write_sound(tmp_path / "a.flac", noise(441000), 44100).read_bytes())
    ops = [fl.Resample(16000), fl.AudioCrop(1, start=8)]
    expected = audio_of(content, *ops)
    content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
    assert_array_equal(audio_of(content, *ops), expected)
    with pytest.raises(fl.DataError, match="damaged"):
        audio_of(content, fl.Resample(16000))


def test_a_crop_starts_anywhere_that_leaves_room():
    (batch,) = batches_of(sounds(*[ramp(14)] * 200, rate=1000), [fl.AudioCrop(0.01)])
    assert set(batch["audio"][:, 0]) == {1, 2, 3, 4, 5}
    assert_array_equal(np.diff(batch["audio"]), 1)
    assert audio_of(ramp(14), fl.AudioCrop(0.01, "center"), rate=1000)[0] == 3


def test_a_short_sound_is_padded_and_counted():
    source = sounds(ramp(3), ramp(9), ramp(2), rate=1000)
    (batch,) = batches_of(source, [fl.AudioCrop(0.004, start=0.001)])
    assert batch["audio"].tolist() == [[2, 3, 0, 0], [2, 3, 4, 5], [2, 0, 0, 0]]
    assert batch["audio_count"].tolist() == [2, 4, 1]
    assert audio_of(ramp(3), fl.AudioCrop(1, pad=False), rate=1000).tolist() == [1, 2, 3]


@pytest.mark.parametrize("channels", [1, 2])
def test_waveforms_of_differing_lengths_are_padded_and_counted(tmp_path, channels):
    lengths = [700, 30000, 1]
    files = [write_sound(tmp_path / f"{n}.wav", noise(n, channels)) for n in lengths]
    (batch,) = batches_of(sounds(*files))
    assert batch["audio"].shape == ((3, 30000) if channels == 1 else (3, 2, 30000))
    assert batch["audio_count"].tolist() == lengths
    for row, file, length in zip(batch["audio"], files, lengths, strict=True):
        assert_array_equal(row[..., :length], read_sound(file))
        assert not row[..., length:].any()


def test_channels_are_mixed_as_asked():
    one, two, three = (noise(50, channels) for channels in (1, 2, 3))
    (batch,) = batches_of(sounds(one, two, three), [fl.Mono()])
    assert_allclose(batch["audio"], [each.mean(0) for each in (one, two, three)], atol=1e-7)
    (batch,) = batches_of(sounds(one, two), [fl.Stereo()])
    assert_array_equal(batch["audio"], [one.repeat(2, 0), two])
    assert_allclose(audio_of(two, fl.Mono(), fl.Stereo()), [two.mean(0)] * 2, atol=1e-7)
    with pytest.raises(fl.DataError, match="3 channels cannot be mixed to 2"):
        audio_of(three, fl.Stereo())


@pytest.mark.parametrize(
    ("channels", "rate", "remedy"), [(1, 8000, r"Resample\(16000\)"), (2, 16000, r"Mono\(\)")]
)
def test_mixed_rates_or_channels_are_an_error(tmp_path, channels, rate, remedy):
    usual = write_sound(tmp_path / "usual.wav", noise(99))
    odd = write_sound(tmp_path / "odd.wav", noise(99, channels), rate)
    with pytest.raises(fl.ConfigError, match=remedy):
        batches_of(sounds(usual, odd))
    # The survey misses one among so many.
    rare = sounds(*[usual] * 501, odd, *[usual] * 498)
    for threads in (1, 4):
        with pytest.raises(fl.DataError, match=f"sample 501.*{remedy}"):
            batches_of(rare, batch_size=100, threads=threads)
    (batch,) = batches_of(rare, [fl.Resample(16000), fl.Mono()])
    assert batch["audio"].ndim == 2


def test_gain_is_drawn_in_decibels():
    assert_allclose(audio_of(ramp(3), fl.Gain(20)), [10, 20, 30])
    (batch,) = batches_of(sounds(*[ramp(1)] * 500), [fl.Gain((-6, 12))])
    decibels = 20 * np.log10(batch["audio"][:, 0])
    assert_allclose(np.quantile(decibels, [0, 0.5, 1]), [-6, 3, 12], atol=1)


def test_speed_changes_length_and_pitch_alike():
    source = sounds(*[tone(440, 8000, 9900)] * 30, rate=8000)
    (batch,) = batches_of(source, [fl.SpeedPerturb()])
    assert set(batch["audio_count"]) == {11000, 9900, 9000}
    for row, count in zip(batch["audio"], batch["audio_count"], strict=True):
        expected = tone(440 * 9900 / count, 8000, count)
        assert_allclose(row[100 : count - 100], expected[100:-100], atol=1e-4)


def test_two_sounds_of_a_sample_have_the_same_draws():
    rows = [{"a": ramp(99), "a_rate": 1000, "b": -ramp(99), "b_rate": 1000}] * 9
    ops = [fl.AudioCrop(0.01), fl.Gain((-9, 9))]
    (batch,) = batches_of(Rows(*rows, a="audio", b="audio"), ops)
    assert_array_equal(batch["a"], -batch["b"])
    assert len(set(batch["a"][:, 0])) == 9


def test_ops_on_sounds_and_on_images_share_a_list_and_its_choices():
    rows = [{"image": np.zeros((4, 4, 3), np.uint8), "audio": ramp(1)}] * 40
    ops = [
        fl.RandomApply([fl.Compose([fl.Gain(20), fl.RandomInvert(1)])]),
        fl.Normalize(0, 1),
        fl.RandomChoice([fl.Gain(0), fl.Gain(40)]),
        fl.PadToLargest(),
        fl.Mono(),
    ]
    (batch,) = batches_of(Rows(*rows, image="image", audio="audio"), ops)
    drawn = zip(batch["image"][:, 0, 0, 0].round(), batch["audio"][:, 0].round(), strict=True)
    assert set(drawn) == {(0, 1), (0, 100), (1, 10), (1, 1000)}


@pytest.mark.parametrize(
    ("ops", "complaint"),
    [
        ([fl.SpecAugment()], "Put LogMel before it"),
        ([fl.LogMel(), fl.Gain(1)], r"Gain\(1\) works on a waveform"),
        ([fl.LogMel(), fl.LogMel()], "works on a waveform"),
        ([fl.RandomApply([fl.LogMel()])], "leaves the spectrogram to chance"),
        ([fl.Resample(8000), fl.LogMel()], r"Put Resample\(16000\) before it"),
        ([fl.LogMel(8000)], r"Put Resample\(8000\) before it"),
        ([fl.Views({"views": (2, [fl.Mono()])})], "Move it out of Views"),
        ([fl.RandomApply([fl.LengthBuckets()])], "cannot stand inside"),
        ([fl.Resample(16000), fl.AudioCrop(1e5)], "a sample may take"),
    ],
)
def test_a_misplaced_op_is_refused(ops, complaint):
    row = {"image": np.zeros((4, 4, 3), np.uint8), "audio": ramp(999), "audio_rate": 16000}
    with pytest.raises(fl.ConfigError, match=complaint):
        load(Rows(row, image="image", audio="audio"), ops)


def test_an_op_needs_a_field_of_its_kind(photos):
    with pytest.raises(fl.ConfigError, match=r"Mono\(\) works on sounds"):
        load(fl.ImageFolder(photos), [fl.Mono()])
    with pytest.raises(fl.ConfigError, match="works on images"):
        audio_of(ramp(9), fl.RandomCrop(2))
    with pytest.raises(fl.DataError, match="audio_rate"):
        audio_of(ramp(9), fl.Resample(16000))


@pytest.mark.parametrize(
    "call",
    [
        *("Resample(16)", "Resample(16000.5)", "AudioCrop(0)", "AudioCrop(1, -1)"),
        *("AudioCrop(1, 'end')", "AudioCrop(float('nan'))", "Gain((3, -3))", "SpeedPerturb([])"),
        *("SpeedPerturb([0])", "LogMel(n_fft=1)", "LogMel(win_length=401)", "LogMel(f_max=9000)"),
        *("LogMel(power=3)", "LogMel(norm='l2')", "LogMel(log='log2')", "LogMel(floor=0)"),
        *("SpecAugment(p=2)", "SpecAugment(-1)", "LengthBuckets(0)"),
    ],
)
def test_a_wrong_argument_is_refused(call):
    with pytest.raises(fl.ConfigError):
        eval(call, vars(fl))


def test_an_op_prints_as_a_call_and_pickles():
    for op in [
        *(fl.Resample(8000), fl.Mono(), fl.Stereo(), fl.AudioCrop(2.5, 1, False), fl.Gain((1, 2))),
        *(fl.SpeedPerturb(), fl.LogMel.whisper(128), fl.SpecAugment(zero_masking=True)),
        fl.LogMel(8000, 256, 200, 80, 20, 3000, 40, 1, False, "constant", "slaney", log="db"),
        fl.LengthBuckets(3),
    ]:
        assert eval(repr(op), vars(fl)) == op == pickle.loads(pickle.dumps(op))


def test_a_map_sees_a_waveform_and_may_return_another(tmp_path):
    def twice_as_slow(sample, rng):
        assert sample["audio"].shape == (sample["audio_count"],)
        return {**sample, "audio": sample["audio"].repeat(2), "audio_rate": 32000}

    files = [write_sound(tmp_path / f"{n}.wav", noise(n)) for n in (800, 1600)]
    source = sounds(*files, audio_start=[0.01, 0.01])
    (batch,) = batches_of(source, [fl.Gain(20), fl.Map(twice_as_slow), fl.AudioCrop(0.05, 0)])
    assert batch["audio_count"].tolist() == [1280, 1600]
    assert_allclose(batch["audio"][1], 10 * read_sound(files[1])[160:960].repeat(2))


def test_the_count_of_a_crop_lasts_through_a_map():
    keep = fl.Map(lambda sample, rng: sample)
    crop = fl.AudioCrop(1)
    assert sample_of(ramp(1600), crop, keep, rate=16000)["audio_count"] == 1600
    ops = [crop, fl.LogMel.whisper(), keep, fl.SpecAugment()]
    sample = sample_of(ramp(1600), *ops, rate=16000)
    assert (sample["audio"].shape, sample["audio_count"]) == ((80, 100), 10)
    assert "audio_rate" not in sample


def test_batches_are_the_same_at_any_thread_count_and_after_a_resume(tmp_path):
    files = [
        write_sound(tmp_path / f"{n}.flac", noise(9000 + 999 * n, 1 + n % 2, n), 8000 + 4000 * n)
        for n in range(8)
    ]
    ops = [fl.Resample(16000), fl.SpeedPerturb(), fl.AudioCrop(0.6), fl.LogMel(), fl.SpecAugment()]
    options = {"batch_size": 2, "shuffle": True, "seed": 3}
    expected = [batch["audio"] for batch in batches_of(sounds(*files), ops, threads=1, **options)]
    with fl.Loader(sounds(*files), ops, threads=4, **options) as loader:
        found = [next(iter(loader)).to_numpy()["audio"].copy()]
        state = loader.state_dict()
        assert all(repr(op) in loader.explain() for op in ops)
    with fl.Loader(sounds(*files), ops, threads=3, **options) as loader:
        loader.load_state_dict(state)
        found += [batch.to_numpy()["audio"] for batch in loader]
    assert_array_equal(found, expected)
