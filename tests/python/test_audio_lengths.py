"""LengthBuckets, which batches sounds of like length."""

import numpy as np
import pytest

import feedline as fl
from audio_support import batches_of, noise, sounds, write_sound

COUNT = 48
MILLISECONDS = np.random.default_rng(0).permutation(COUNT) * 10 + 10
OPS = [fl.LengthBuckets(4), fl.Resample(8000)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Their rates and formats differ, so neither sizes nor counts of samples give their order."""
    root = tmp_path_factory.mktemp("lengths")
    rates = [8000 * (1 + n % 3) for n in range(COUNT)]
    return [
        write_sound(root / f"{n}.{['wav', 'flac'][n % 2]}", noise(length * rate // 1000), rate)
        for n, (length, rate) in enumerate(zip(MILLISECONDS, rates, strict=True))
    ]


def lengths_in(batches):
    return [(np.asarray(batch["audio_count"]) // 8).tolist() for batch in batches]


def assert_in_quarters(batches):
    assert sorted(length for batch in batches for length in batch) == sorted(MILLISECONDS)
    assert all(len({(length - 10) // 120 for length in batch}) == 1 for batch in batches)


def test_each_batch_is_from_one_bucket_whatever_holds_the_sounds(files):
    waveforms = [noise(8 * length)[0] for length in MILLISECONDS]
    longest = files[MILLISECONDS.argmax()]
    for source in [
        sounds(*files),
        sounds(*(file.read_bytes() for file in files)),
        sounds(*waveforms, rate=8000),
        sounds(*[longest] * COUNT, audio_start=(480 - MILLISECONDS) / 1000),
    ]:
        batches = lengths_in(batches_of(source, OPS, batch_size=5, shuffle=True))
        assert_in_quarters(batches)
        assert len(batches) == 12


def test_ranks_share_a_bucket_and_resume_at_another_world_size(files):
    def steps(world_size, state=None):
        ranks = []
        for rank in range(world_size):
            options = {"batch_size": 2, "shuffle": True, "rank": rank, "world_size": world_size}
            with fl.Loader(sounds(*files), OPS, seed=5, **options) as loader:
                if state is not None:
                    loader.load_state_dict(state)
                ranks.append([(*lengths_in([batch]), loader.state_dict()) for batch in loader])
        each = list(zip(*ranks, strict=True))
        return [[n for rows, _ in step for n in rows] for step in each], [s[0][1] for s in each]

    whole, states = steps(2)
    assert_in_quarters(whole)
    for done, state in enumerate(states[:-1], 1):
        assert steps(2, state)[0] == whole[done:]
    assert_in_quarters(whole[:5] + steps(1, states[4])[0])


def test_the_lengths_are_kept_and_a_changed_file_is_read_again(tmp_path):
    files = [write_sound(tmp_path / f"{n}.wav", noise(8 * n), 8000) for n in (10, 20, 30, 40)]

    def batches():
        options = {"batch_size": 2, "cache_dir": tmp_path / "cache"}
        return sorted(lengths_in(batches_of(sounds(*files), [fl.LengthBuckets(2)], **options)))

    assert batches() == [[10, 20], [30, 40]]
    assert any((tmp_path / "cache").glob("image-sizes-v1/*"))
    write_sound(files[0], noise(8 * 50), 8000)
    assert batches() == [[20, 30], [50, 40]]


def test_a_bad_sample_is_reported_at_its_batch(files):
    with pytest.raises(fl.DataError, match=r"sample 3.*cut short"):
        batches_of(sounds(*files[:3], files[3].read_bytes()[:-9]), OPS)


def test_it_needs_sounds(photos):
    with pytest.raises(fl.ConfigError, match="audio"):
        fl.Loader(fl.ImageFolder(photos), [fl.LengthBuckets()], batch_size=2)
