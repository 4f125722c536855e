import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import feedline as fl
from contents import rows

IN_A_PROCESS_GROUP = """
    import json, sys
    import torch.distributed as group
    import feedline as fl

    root, store, rank = sys.argv[1:]
    group.init_process_group("gloo", f"file://{store}", rank=int(rank), world_size=2)

    def make(**options):
        return fl.Loader(fl.ImageFolder(root), [fl.CenterCrop(8)], batch_size=5, **options)

    report = {"alone": len(make(rank=0, world_size=1)), "indices": [], "valid": 0}
    try:
        make()
    except fl.ConfigError as error:
        report["refusal"] = str(error)
    for batch in make(distributed=True, shuffle=True):
        count = batch.to_torch()["valid"].sum()
        group.all_reduce(count)  # Fails unless the ranks take equal steps.
        report["valid"] += count.item()
        report["indices"] += batch.indices[batch.valid].tolist()
    group.destroy_process_group()
    print(json.dumps(report))
"""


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


def test_an_abandoned_epoch_warns_unless_the_next_is_pinned(make_loader):
    loader = make_loader(rank=0, world_size=2)
    next(iter(loader))
    with pytest.warns(fl.FeedlineWarning, match="set_epoch") as caught:
        next(iter(loader))
    assert [warning.filename for warning in caught] == [__file__]
    loader.set_epoch(2)
    next(iter(loader))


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


def test_a_real_process_group(run_python, photos, tmp_path):
    def run(rank):
        loopback = {"GLOO_SOCKET_IFNAME": "lo"}
        output = run_python(IN_A_PROCESS_GROUP, photos, tmp_path / "store", rank, env=loopback)
        return json.loads(output.splitlines()[-1])

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, range(2))
    assert sorted(first["indices"] + second["indices"]) == list(range(23))
    for report in (first, second):
        assert (report["valid"], report["alone"]) == (23, 5)
        assert "distributed=True" in report["refusal"]
