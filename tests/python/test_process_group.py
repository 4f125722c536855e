"""Two real ranks: each sample comes once, or there is an error."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import feedline as fl

pytest.importorskip("torch")

HERE = Path(__file__).parent
LOOPBACK_ONLY = {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
OLD_ACCELERATE = Path(sys.prefix, "accelerate-1.12")  # scripts/test puts it there.
SAMPLES = 61
each_loader = pytest.mark.parametrize("kind", ["Native", "DropIn"])


def reports_in(folder):
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.fixture(scope="module")
def run_ranks(run_program, tmp_path_factory):
    def run(job, **variables):
        folder = tmp_path_factory.mktemp("ranks")

        def run_rank(rank):
            done = run_program(
                sys.executable, HERE / job, folder, rank, env=LOOPBACK_ONLY | variables
            )
            return done.stderr if done.returncode != 0 else ""

        with ThreadPoolExecutor(2) as pool:
            failures = "".join(pool.map(run_rank, range(2)))
        assert not failures, failures
        return reports_in(folder)

    return run


@pytest.fixture(scope="module")
def outcomes(run_ranks):
    reports = run_ranks("ranks_job.py")
    return {case: [report[case] for report in reports] for case in reports[0]}


@pytest.fixture
def half_of_the_threads():
    with fl.Loader(fl.Arrays(label=[0]), batch_size=1) as alone:
        return max(1, alone.stats()["threads"] // 2)


def assert_each_sample_once(first, second, samples=SAMPLES):
    """Of two ranks' epochs, which must also differ from each other."""
    assert isinstance(first, list), first
    assert isinstance(second, list), second
    for ours, theirs in zip(first, second, strict=True):
        assert sorted(ours + theirs) == list(range(samples))
    assert len(set(map(tuple, first))) == len(first)


@each_loader
@pytest.mark.parametrize(
    "case",
    [
        *("in_step", "early", "looked_at", "looked_at_longer_and_pinned", "seeded_by_rank"),
        *("after_one_of_a_single_rank", "seeded_after_a_look_at_another"),
    ],
)
def test_each_sample_comes_once(outcomes, kind, case):
    assert_each_sample_once(*outcomes[f"{kind} {case}"])


@each_loader
def test_an_unset_seed_follows_rank_zeros_generator(outcomes, kind):
    first, second = outcomes[f"{kind} unseeded"]
    for (our_seed, ours), (their_seed, theirs) in zip(first, second, strict=True):
        assert our_seed == their_seed
        assert_each_sample_once(ours, theirs)
    assert first[0] == first[1]
    assert first[0][1] != first[2][1]


@each_loader
def test_all_ranks_may_cut_their_epochs_short(outcomes, kind):
    first, second = outcomes[f"{kind} cut_short_by_all"]
    assert [len({*ours, *theirs}) for ours, theirs in zip(first, second, strict=True)] == [30] * 3
    assert len(set(map(tuple, first))) == 3


@each_loader
@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("batched_by_rank", "batch size 4"),
        ("pinned_by_one", "epoch 3"),
        ("restored_by_one", "position 10"),
        ("cut_short_by_one", "set_epoch"),
        ("under_way", "before the process group"),
    ],
)
def test_ranks_that_part_are_refused(outcomes, kind, case, words):
    errors = [each for each in outcomes[f"{kind} {case}"] if isinstance(each, str)]
    assert errors
    assert all(words in error for error in errors), errors


def test_ranks_with_different_samplers_are_refused(outcomes):
    errors = [each for each in outcomes["weighted by rank"] if isinstance(each, str)]
    assert errors
    assert all("weights or buckets" in error for error in errors)


@pytest.mark.parametrize("case", ["silent", "silent and early"])
def test_a_loader_must_say_whether_it_is_shared(outcomes, case):
    assert all("distributed=True" in error for error in outcomes[case])


def test_a_loader_of_all_the_data_still_shares_the_cores(outcomes, half_of_the_threads):
    for epochs, threads in outcomes["whole"]:
        assert sorted(epochs[0]) == list(range(SAMPLES))
        assert threads == half_of_the_threads


def test_loaders_made_before_lightnings_fit(run_program, tmp_path, half_of_the_threads):
    pytest.importorskip("lightning")
    variables = {**LOOPBACK_ONLY, "MASTER_PORT": "1"}  # It is unused, and spares a search for one.
    done = run_program(sys.executable, HERE / "lightning_job.py", tmp_path, env=variables)
    assert done.returncode == 0, done.stderr
    first, second = reports_in(tmp_path)
    for kind in ("Native", "DropIn"):
        assert_each_sample_once(first[kind], second[kind], 41)
    assert first["lengths"] == second["lengths"], "a schedule that is made from them must agree"
    assert first["threads"] == second["threads"] == half_of_the_threads


@pytest.mark.parametrize("is_old", [False, True], ids=["installed", "1.12"])
def test_accelerates_ranks_share_and_resume(run_ranks, is_old):
    pytest.importorskip("accelerate")
    if is_old and not OLD_ACCELERATE.exists():
        pytest.skip(f"Accelerate 1.12 is not in {OLD_ACCELERATE}")
    folders = [*[str(OLD_ACCELERATE)] * is_old, os.environ.get("PYTHONPATH", "")]
    reports = run_ranks("accelerate_job.py", PYTHONPATH=os.pathsep.join(folders))
    assert reports[0]["version"].startswith("1.12.") == is_old
    for name in ("sharded", "dispatched"):
        seen = [index for report in reports for batch in report[name][0] for index in batch]
        assert sorted(seen) == list(range(40))
        for batches, resumed in (report[name] for report in reports):
            assert resumed == batches[2:], name
