"""Ranks that one process plays, with no process group. test_process_group.py has real ones."""

import pytest

import feedline as fl
from contents import rows


def in_global_order(loaders):
    return rows(batch for step in zip(*loaders, strict=True) for batch in step)


@pytest.mark.parametrize("last_batch", ["short", "pad"])
@pytest.mark.parametrize("world_size", [2, 3, 7, 25])
def test_ranks_take_equal_steps_and_share_the_same_rows(make_loader, world_size, last_batch):
    loaders = [
        make_loader(
            shuffle=True, last_batch=last_batch, rank=rank, world_size=world_size, threads=1
        )
        for rank in range(world_size)
    ]
    assert in_global_order(loaders) == rows(make_loader(shuffle=True))


def test_resume_at_another_world_size(make_loader):
    pair = [make_loader(shuffle=True, rank=rank, world_size=2) for rank in range(2)]
    before = rows(next(iter(loader)) for loader in pair)
    assert pair[0].state_dict() == pair[1].state_dict()
    trio = [make_loader(shuffle=True, rank=rank, world_size=3, batch_size=2) for rank in range(3)]
    for loader in trio:
        loader.load_state_dict(pair[0].state_dict())
    assert before + in_global_order(trio) == rows(make_loader(shuffle=True))


@pytest.mark.parametrize(("samples", "sizes"), [(10, [3, 3, 2, 2]), (33, [9, 8, 8, 8])])
def test_a_plain_loop_counts_each_sample_once(samples, sizes):
    source = fl.Arrays(label=range(samples))
    shares = [list(fl.Loader(source, batch_size=8, rank=rank, world_size=4)) for rank in range(4)]
    assert [sum(batch.size for batch in share) for share in shares] == sizes
    assert len(set(map(len, shares))) == 1
    seen = [index for share in shares for batch in share for index in batch.indices]
    assert sorted(seen) == list(range(samples))


def test_a_look_at_the_first_batch_does_not_part_the_ranks(make_loader):
    pair = [make_loader(shuffle=True, rank=rank, world_size=2) for rank in range(2)]
    alone = make_loader(shuffle=True)
    for _ in range(2):
        next(iter(pair[0]))
        assert in_global_order(pair) == rows(alone)


def test_after_an_abandoned_epoch_the_next_must_be_named(make_loader):
    loader = make_loader(shuffle=True, rank=0, world_size=2)
    list(zip(range(2), loader, strict=False))
    with pytest.raises(fl.ConfigError, match="set_epoch"):
        next(iter(loader))
    loader.set_epoch(1)
    assert len(list(loader)) == 3


def test_ranks_that_cannot_agree_on_a_seed_ask_for_one(make_loader, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    loader = make_loader(shuffle=True, seed=None, distributed=True)
    for use in (loader.peek, loader.state_dict, lambda: next(iter(loader))):
        with pytest.raises(fl.ConfigError, match="seed="):
            use()


def test_a_rank_that_nothing_names_may_only_look(make_loader, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    batches = iter(make_loader(distributed=True))
    next(batches)
    with pytest.raises(fl.ConfigError, match="no variable gives the rank"):
        next(batches)


@pytest.mark.parametrize(
    ("rank", "size"),
    [
        ("RANK", "WORLD_SIZE"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ],
)
def test_a_launchers_variables(make_loader, monkeypatch, rank, size):
    monkeypatch.setenv(rank, "1")
    monkeypatch.setenv(size, "3")
    assert rows(make_loader(distributed=True)) == rows(make_loader(rank=1, world_size=3))
    assert len(rows(make_loader(distributed=False))) == 23
    with pytest.raises(fl.ConfigError, match="distributed=True"):
        make_loader()


def test_distributed_without_a_launcher_warns(make_loader):
    with pytest.warns(fl.FeedlineWarning, match="rank 0 of 1"):
        assert len(rows(make_loader(distributed=True))) == 23
