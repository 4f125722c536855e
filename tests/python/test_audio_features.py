"""LogMel beside Transformers, and SpecAugment."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from audio_support import audio_of, batches_of, noise, read_sound, sounds, write_sound

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
audio_utils = pytest.importorskip("transformers.audio_utils")

ROOT = Path(__file__).parents[2]
WHISPER = [fl.Resample(16000), fl.AudioCrop(seconds=30, start=0), fl.LogMel.whisper()]


@pytest.fixture(autouse=True)
def one_thread():
    """PyTorch's threads spin while they wait, which takes minutes on cores that are shared."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("bands", [80, 128])
def test_whispers_features_are_those_of_transformers(bands):
    lengths = [1, 199, 16001, 479_799, 479_900, 480_000, 500_000]
    waveforms = [noise(length, seed=length)[0] for length in lengths]
    waveforms += [np.zeros(999, np.float32), waveforms[2] * 1e-4]
    waveforms.append(np.pad(np.ones(30, np.float32), (479_970, 0)))  # The dropped frame is loudest.
    extractor = transformers.WhisperFeatureExtractor(bands)
    theirs = extractor(waveforms, sampling_rate=16000, return_attention_mask=True)
    ops = [*WHISPER[:2], fl.LogMel.whisper(bands)]
    (batch,) = batches_of(sounds(*waveforms, rate=16000), ops)
    assert_allclose(batch["audio"], theirs["input_features"], 0, 1e-3)
    assert_array_equal(batch["audio_count"], np.sum(theirs["attention_mask"], 1))


def test_whisper_tiny_gives_the_same_transcripts(public_data):
    try:
        processor = transformers.WhisperProcessor.from_pretrained("openai/whisper-tiny")
        model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    except OSError as error:
        pytest.skip(f"openai/whisper-tiny cannot be had: {error}")
    file = public_data / "audio/speech/2412-153948-0000.flac"
    ours = audio_of(file, *WHISPER)
    theirs = processor(read_sound(file), sampling_rate=16000)["input_features"][0]
    assert_allclose(ours, theirs, 0, 1e-3)
    tokens = model.generate(
        torch.tensor(np.stack([ours, theirs])), language="en", max_new_tokens=60
    )
    first, second = processor.batch_decode(tokens, skip_special_tokens=True)
    assert first == second
    assert "the reader will excuse me" in first.lower()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_fft": 512, "win_length": 400, "hop_length": 160, "f_min": 20, "f_max": 7600},
        {"n_fft": 551, "hop_length": 220, "pad_mode": "constant", "mel_scale": "slaney"},
        {"n_fft": 2048, "hop_length": 512, "n_mels": 128, "norm": "slaney", "power": 1},
        {"n_fft": 294, "hop_length": 500, "n_mels": 9, "center": False},
        {"n_fft": 30, "hop_length": 1, "n_mels": 3},
    ],
    ids=str,
)
def test_log_mel_follows_its_arguments(options):
    o = {"n_fft": 400, "hop_length": 200, "n_mels": 80, "f_min": 0, "f_max": 8000} | options
    size, samples = o["n_fft"], noise(5003, 2)
    frequencies = np.fft.rfftfreq(size, 1 / 16000)
    scale = o.get("mel_scale", "htk")
    span = audio_utils.hertz_to_mel(np.array([o["f_min"], o["f_max"]], float), scale)
    corners = audio_utils.mel_to_hertz(np.linspace(*span, o["n_mels"] + 2), scale)
    filters = np.array(
        [np.interp(frequencies, corners[n : n + 3], [0, 1, 0]) for n in range(o["n_mels"])]
    )
    if "norm" in o:
        filters *= 2 / (corners[2:] - corners[:-2])[:, None]
    expected = audio_utils.spectrogram(
        samples.mean(0),
        audio_utils.window_function(o.get("win_length", size), frame_length=size),
        size,
        o["hop_length"],
        power=o.get("power", 2),
        center=o.get("center", True),
        pad_mode=o.get("pad_mode", "reflect"),
        mel_filters=filters.T,
        log_mel="log",
    )
    assert_allclose(audio_of(samples, fl.LogMel(**options), rate=16000), expected, 0, 1e-3)


def test_decibels_are_floored_and_scaled():
    samples = np.pad(noise(3000)[0], (0, 2000))
    plain = audio_of(samples, fl.LogMel(floor=1e-4), rate=16000) * 10 / np.log(10)
    assert plain.min() == pytest.approx(-40)
    op = fl.LogMel(log="db", dynamic_range=30, offset=5, scale=-2)
    expected = (np.maximum(plain, plain.max() - 30) + 5) * -2
    assert_allclose(audio_of(samples, op, rate=16000), expected, 0, 1e-4)


@pytest.mark.parametrize("length", [1, 4000, 7700, 7799, 7800, 7999])
def test_skipping_the_padding_changes_no_bit(length):
    samples = noise(length)[0]
    skipped = audio_of(samples, fl.AudioCrop(0.5), fl.LogMel(), rate=16000)
    assert_array_equal(
        skipped, audio_of(np.pad(samples, (0, 8000 - length)), fl.LogMel(), rate=16000)
    )


def test_spectrograms_of_differing_lengths_are_padded_and_counted():
    waveforms = [noise(length)[0] for length in (1000, 4000, 50)]
    (batch,) = batches_of(sounds(*waveforms, rate=16000), [fl.LogMel()])
    assert batch["audio_count"].tolist() == [6, 21, 1]
    assert_array_equal(batch["audio"][0, :, :6], audio_of(waveforms[0], fl.LogMel(), rate=16000))
    assert not batch["audio"][0, :, 6:].any()


@pytest.mark.parametrize("zero_masking", [False, True])
def test_spec_augment_masks_runs_of_the_sound_and_leaves_its_padding(zero_masking):
    source = sounds(*[noise(8000)[0]] * 300, rate=16000)
    ops = [fl.AudioCrop(1), fl.LogMel(n_mels=20)]
    plain = batches_of(source, ops)[0]["audio"][0]
    (batch,) = batches_of(source, [*ops, fl.SpecAugment(1, 99, 1, 6, 0.25, zero_masking)])
    changed = batch["audio"] != plain
    assert not changed[..., 40:].any()
    fill = 0 if zero_masking else plain[:, :40].mean()
    assert_allclose(batch["audio"][changed], fill, 1e-5)
    frames, bands = changed[..., :40].all(1), changed[..., :40].all(2)
    assert_array_equal(changed[..., :40], frames[:, None, :] | bands[:, :, None])
    assert set(frames.sum(1)) == set(range(11))
    assert set(bands.sum(1)) == set(range(7))
    assert frames.any(0).all()
    assert bands.any(0).all()


@pytest.fixture
def speech(tmp_path):
    for number in range(3):
        write_sound(tmp_path / f"{number}.wav", noise(9000, 1 + number), 8000 * (1 + number))
    return tmp_path


@pytest.mark.parametrize("language", ["python", "c++"])
def test_the_example(language, request, run_program, speech):
    command = [sys.executable, ROOT / "examples/audio.py"]
    if language == "c++":
        command = [request.getfixturevalue("build_dir") / "examples/example_audio"]
    done = run_program(*command, speech, "cpu")
    assert done.stdout.endswith("audio: 3 80 3000\n"), done.stderr


def test_the_benchmark_runs(run_program, speech):
    done = run_program(sys.executable, ROOT / "bench", "audio", speech, "--quick")
    assert "Feedline over them" in done.stdout, done.stderr
