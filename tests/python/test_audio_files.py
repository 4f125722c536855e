"""Each format of sound: its samples, its windows, and its damaged files."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from audio_support import audio_of, ffmpeg, noise, read_sound, sample_of, sounds, write_sound
from rows_source import load

# Each name's arguments for ffmpeg. The recording has 14 seconds at 16 kHz.
ENCODINGS = {
    "plain.wav": "",
    "adpcm.wav": "-c:a adpcm_ima_wav",
    "plain.aiff": "",
    "plain.au": "",
    "mono.flac": "",
    "stereo.flac": "-ac 2 -ar 44100 -frame_size 576",
    "constant.mp3": "-ac 2 -ar 44100",
    "variable.mp3": "-q:a 9",
    "starved.mp3": "-b:a 8k",
    "crowded.mp3": "-b:a 8k -ac 2 -ar 24000",
    "no-header.mp3": "-q:a 4 -ar 32000 -write_xing 0",
    "layer.mp2": "-ar 32000",
    "vorbis.ogg": "",
    "stereo.ogg": "-ac 2 -ar 44100",
    "speech.opus": "-b:a 12k -compression_level 0",
    "music.opus": "-ar 48000 -b:a 64k -compression_level 0",
    "aac.m4a": "-aac_coder fast -b:a 24k -movflags faststart",
    "vorbis.mka": "",
    "aac.mka": "-c:a aac -aac_coder fast -b:a 24k",
    "adts.aac": "-aac_coder fast -b:a 24k",
    "opus.webm": "-ar 48000 -compression_level 0",
    "alac.m4a": "-c:a alac -movflags faststart",
}
LENGTH = 14 * 16000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoded")
    samples = noise(LENGTH)
    samples[:, 40000:60000] = 0  # Silence makes the bit rate uneven.
    write_sound(root / "original.wav", samples)
    write_sound(root / "plain.sph", samples, format="NIST")
    write_sound(root / "large.wav", samples, format="RF64")
    outputs = [word for name, flags in ENCODINGS.items() for word in (*flags.split(), root / name)]
    ffmpeg("-i", root / "original.wav", *outputs)
    return root


def windows_of(file, starts, length, rate):
    bounds = {
        "audio_start": [np.float64(start / rate) for start in starts],
        "audio_end": [np.float64((start + length) / rate) for start in starts],
    }
    return [row["audio"] for row in load(sounds(*[file] * len(starts), **bounds))]


@pytest.mark.parametrize("name", [*ENCODINGS, "plain.sph", "large.wav"])
def test_a_window_has_the_samples_that_decoding_from_the_start_gives(folder, name):
    whole = sample_of(folder / name)
    samples, rate = whole["audio"], whole["audio_rate"]
    last = samples.shape[-1] - 300
    starts = [0, 1, *np.random.default_rng(0).integers(0, last, 12), last - 4000, last]
    for start, window in zip(starts, windows_of(folder / name, starts, 300, rate), strict=True):
        assert_array_equal(window, samples[..., start : start + 300], f"from {start}")


@pytest.mark.parametrize("name", ["variable.mp3", "vorbis.ogg", "speech.opus", "aac.m4a"])
def test_an_encoders_delay_and_padding_are_removed(folder, name):
    original, decoded = read_sound(folder / "original.wav"), audio_of(folder / name)
    assert decoded.shape == original.shape
    lags = range(-1200, 1201)
    likeness = [original[2000:30000] @ decoded[2000 + lag : 30000 + lag] for lag in lags]
    assert abs(lags[np.argmax(likeness)]) <= (name == "speech.opus")  # Its filters shift the phase.


@pytest.mark.parametrize("name", ["no-header.mp3", "constant.mp3", "adts.aac", "opus.webm"])
def test_a_file_has_ffmpegs_samples(folder, name):
    decoded = audio_of(folder / name).T
    expected = np.frombuffer(ffmpeg("-i", folder / name, "-f", "f32le", "-"), np.float32)
    assert_allclose(decoded.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("name", [*ENCODINGS, "plain.sph", "large.wav"])
def test_a_file_that_is_cut_short_is_bad_whichever_window_is_taken(folder, name):
    content = (folder / name).read_bytes()
    for size in (3, 30, len(content) // 2 + 7, len(content) * 9 // 10 + 7):
        with pytest.raises(fl.DataError, match=r"cut short|damaged"):
            audio_of(content[:size], fl.Mono(), fl.AudioCrop(0.1, start=0))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW"])
def test_a_wav_file_has_soundfiles_samples(tmp_path, subtype):
    file = write_sound(tmp_path / "a.wav", noise(20001, 3), 22050, subtype)
    sample = sample_of(file)
    assert_array_equal(sample["audio"], read_sound(file))
    assert (sample["audio_rate"], sample["audio_count"]) == (22050, 20001)


@pytest.mark.parametrize(
    ("subtype", "channels"), [("PCM_16", 1), ("PCM_16", 2), ("PCM_24", 2), ("PCM_24", 6)]
)
def test_flac_is_lossless_with_every_kind_of_frame(tmp_path, subtype, channels):
    samples = noise(30011, channels)
    samples[1:] = samples[0] + samples[1:] * np.linspace(0, 1, 30011)
    samples[:, 3000:9000] = 0.25  # Constant.
    samples[:, 9000:15000] = np.random.default_rng(0).uniform(-1, 1, (channels, 6000))  # Verbatim.
    samples[:, 15000:21000] = np.round(samples[:, 15000:21000] * 64) / 64  # Wasted bits.
    samples[:, 22000:27000:700] = -1  # Long codes.
    original = write_sound(tmp_path / "original.flac", samples.clip(-1, 0.99), 12345, subtype)
    settings = [
        *(f"-ch_mode {mode}" for mode in ("left_side", "right_side", "mid_side")),
        *(f"-lpc_type fixed -min_prediction_order {n} -max_prediction_order {n}" for n in range(5)),
        *(f"-min_prediction_order {n} -max_prediction_order {n}" for n in (*range(1, 14), 32)),
        *(f"-frame_size {size}" for size in (16, 192, 1001, 65535)),
    ]
    files = [tmp_path / f"{number}.flac" for number in range(len(settings))]
    outputs = zip(settings, files, strict=True)
    ffmpeg("-i", original, *(word for flags, file in outputs for word in (*flags.split(), file)))
    for row, flags in zip(load(sounds(original, *files)), ["libFLAC", *settings], strict=True):
        assert_array_equal(row["audio"], read_sound(original), flags)


def test_a_changed_byte_in_a_flac_frame_is_noticed(folder):
    content = bytearray((folder / "mono.flac").read_bytes())
    content[len(content) // 2] ^= 4
    with pytest.raises(fl.DataError, match="damaged at byte"):
        audio_of(content)


@pytest.mark.parametrize("size", [0, 2**32 - 1, 0x7FFFF000, 2**31 - 1])
def test_a_wav_file_that_was_written_to_a_pipe_is_read_to_its_end(folder, size):
    content = bytearray((folder / "original.wav").read_bytes())
    struct.pack_into("<I", content, 4, min(size + 36, 2**32 - 1))
    struct.pack_into("<I", content, content.index(b"data") + 4, size)
    assert_array_equal(audio_of(content), read_sound(folder / "original.wav"))


@pytest.mark.parametrize("container", ["wav", "flac", "au"])
def test_what_ffmpeg_writes_to_a_pipe_is_read_to_its_end(folder, container):
    content = ffmpeg("-i", folder / "original.wav", "-f", container, "-")
    assert_array_equal(audio_of(content), read_sound(folder / "original.wav"))


@pytest.mark.parametrize("name", ["mono.flac", "variable.mp3", "no-header.mp3", "plain.wav"])
def test_tags_before_and_after_change_nothing(folder, name, capfd):
    picture = np.random.default_rng(0).bytes(1 << 14)
    before, after = b"ID3\3\0\0\0\1\0\0" + picture, b"TAG" + b"A title".ljust(125, b"\0")
    tagged = before + (folder / name).read_bytes() + after
    assert_array_equal(audio_of(tagged), audio_of(folder / name))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html><html></html>", "an HTML page, not a sound"),
        (b"\xff\xd8\xff\xe0" + bytes(100), "an image, not a sound"),
        (np.random.default_rng(0).bytes(50000), "in no format that is read"),
        (b"NIST_1A\n 1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head", "sph2pipe"),
    ],
    ids=["empty", "page", "image", "noise", "shorten"],
)
def test_what_is_no_sound_says_so(content, cause):
    with pytest.raises(fl.DataError, match=cause):
        audio_of(content)


def test_files_that_would_give_wrong_samples_are_refused(folder, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=0.1", tmp_path / "silent.mp4")
    ffmpeg("-i", folder / "original.wav", "-t", 1, tmp_path / "second.ogg")
    for value, cause in [
        (write_sound(tmp_path / "a.wav", np.zeros((1, 0))), "no samples"),
        (write_sound(tmp_path / "b.wav", np.array([[0, np.nan]]), subtype="FLOAT"), "NaN"),
        (tmp_path / "silent.mp4", "no sound track"),
        ((folder / "vorbis.ogg").read_bytes() + (tmp_path / "second.ogg").read_bytes(), "joins"),
    ]:
        with pytest.raises(fl.DataError, match=cause):
            audio_of(value)


def test_a_part_outside_the_file_is_bad(folder):
    with pytest.raises(fl.DataError, match="no sound from 15 s"):
        load(sounds(folder / "plain.wav", audio_start=[15.0]))


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_large_file_gives_a_window_without_being_held(tmp_path, suffix):
    samples = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 3_000_000), np.int32)
    file = write_sound(tmp_path / f"long.{suffix}", samples, subtype="PCM_24")
    assert file.stat().st_size > 16 << 20
    usual = fl.limits().max_sample_bytes
    fl.set_limits(max_sample_bytes=1 << 20)
    try:
        window = audio_of(file, fl.AudioCrop(1, start=150))
        with pytest.raises(fl.DataError, match="limit"):
            audio_of(file)
    finally:
        fl.set_limits(max_sample_bytes=usual)
    assert_array_equal(window, (samples[:, 150 * 16000 : 151 * 16000] >> 8) / 2**23)


@pytest.mark.parametrize("name", ["far.m4a", "far.mka", "far.aac"])
def test_a_window_far_into_an_aac_file_lands_on_its_sample(tmp_path, name):
    """The encoder is told to use no noise, which a decoder draws afresh after a seek."""
    original = write_sound(tmp_path / "a.wav", noise(70 * 11025), 11025)
    ffmpeg("-i", original, "-c:a", "aac", "-aac_coder", "fast", "-aac_pns", 0, tmp_path / name)
    samples = audio_of(tmp_path / name)
    starts = [62 * 11025 + 1, 66 * 11025 + 777, len(samples) - 300]
    for start, window in zip(starts, windows_of(tmp_path / name, starts, 300, 11025), strict=True):
        assert_array_equal(window, samples[start : start + 300])


def test_far_into_an_aac_file_only_the_noises_random_numbers_differ(tmp_path):
    """A tone, and a hiss above 4 kHz, which the encoder codes as noise.

    The file is joined from copies, so its time stamps stray from the count of its samples.
    """
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.05, 4 * 16000))
    spectrum[: len(spectrum) // 2] = 0
    original = np.fft.irfft(spectrum) + 0.3 * np.sin(np.arange(4 * 16000) * 0.1)
    part, path = tmp_path / "part.m4a", tmp_path / "joined.m4a"
    coding = "-b:a", "16k", "-cutoff", 8000, "-aac_coder", "twoloop"
    ffmpeg("-i", write_sound(tmp_path / "a.wav", original), *coding, part)
    ffmpeg("-stream_loop", 16, "-i", part, "-c", "copy", path)
    starts = [59 * 16000, 62 * 16000 + 5]
    near, far = windows_of(path, starts, 16000, 16000)
    expected_near, expected = (audio_of(path)[start:][:16000] for start in starts)
    assert_array_equal(near, expected_near)

    def energies(samples):
        """In each of eight bands of 1 kHz."""
        return (abs(np.fft.rfft(samples * np.hanning(16000))[:8000]) ** 2).reshape(8, -1).sum(1)

    wrong = energies(far - expected) / energies(expected)
    assert wrong[0] < 1e-9
    assert wrong[4:].max() > 0.1
    assert abs(10 * np.log10(energies(far) / energies(expected))).max() < 0.5

    source = sounds(*[path] * 6, audio_start=[61.0] * 6)

    def loader(threads):
        return fl.Loader(source, [fl.AudioCrop(0.5)], batch_size=2, seed=0, threads=threads)

    def epoch(batches):
        return [batch["audio"].to_numpy().tobytes() for batch in batches]

    with loader(1) as first, loader(3) as stopped, loader(2) as resumed:
        taken = epoch([next(iter(stopped))])
        resumed.load_state_dict(stopped.state_dict())
        assert taken + epoch(resumed) == epoch(first)


def test_the_public_files_have_soundfiles_samples(public_data):
    files = [file for file in public_data.glob("audio/*/*") if file.suffix != ".txt"]
    assert len(files) > 10
    for file in files:
        is_lossy = file.suffix in (".mp3", ".opus")
        assert_allclose(audio_of(file), read_sound(file), 0, 1e-4 * is_lossy, err_msg=file.name)


def test_a_missing_library_is_named_with_its_package(folder, tmp_path, run_python):
    (tmp_path / "libsndfile.so.1").write_bytes(b"no library")
    code = """
        import sys
        import feedline as fl

        class One(fl.Source):
            kinds = {"audio": "audio"}
            def __init__(self, file): self.file = file
            def __len__(self): return 1
            def __getitem__(self, index): return {"audio": self.file}

        print(fl.Loader(One(sys.argv[1]), batch_size=1).peek()["audio"].shape)
        try:
            fl.Loader(One(sys.argv[2]), batch_size=1)
        except fl.ConfigError as error:
            print(error)
    """
    files = folder / "mono.flac", folder / "plain.wav"
    printed = run_python(code, *files, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert str(LENGTH) in printed
    assert "apt-get install libsndfile1" in printed


def test_a_check_counts_the_sounds_and_finds_damage_that_a_window_would_miss(folder):
    damaged = bytearray((folder / "mono.flac").read_bytes())
    damaged[len(damaged) // 2] ^= 4
    files = [folder / name for name in ("mono.flac", "constant.mp3", "aac.m4a")]
    report = fl.check(sounds(*files, damaged))
    assert [error.index for error in report.errors] == [3]
    assert report.formats == {"FLAC": 1, "MP3": 1, "AAC": 1}
    assert report.sample_rates == {(16000, 1): 2, (44100, 2): 1}
    assert report.seconds == pytest.approx(42)
