"""One of two ranks for test_process_group.py:  ranks_job.py FOLDER RANK

As under mp.spawn, no variable tells of the ranks. Each case runs on both loaders, and what it
returns, or its ConfigError, goes to FOLDER/RANK.json.
"""

import itertools
import json
import sys
import warnings
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist

import feedline as fl
from feedline._sampling import agreement
from feedline.torch import DataLoader


class Native:
    def __init__(self, samples, batch_size=5, **options):
        source = fl.Arrays(label=range(samples))
        self.loader = fl.Loader(source, batch_size=batch_size, shuffle=True, **options)
        self.set_epoch = self.loader.set_epoch

    def __iter__(self):
        return (batch.indices.tolist() for batch in self.loader)


class DropIn:
    def __init__(self, samples, batch_size=5, **options):
        dataset = torch.utils.data.TensorDataset(torch.arange(samples))
        self.loader = DataLoader(dataset, batch_size, shuffle=True, **options)
        self.set_epoch = self.loader.sampler.set_epoch

    def __iter__(self):
        return (batch.tolist() for (batch,) in self.loader)


def epochs(loader, count=2):
    return [[index for batch in loader for index in batch] for _ in range(count)]


def take(loader, batches):
    return [index for batch in itertools.islice(loader, batches) for index in batch]


def unseeded(make, rank):
    """The ranks' generators differ, as after manual_seed(seed + rank)."""
    runs = []
    for seed in (5, 5, 6):
        torch.manual_seed(seed + 100 * rank)
        made = make()
        runs.append([made.loader.state_dict()["seed"], epochs(made)])
    return runs


def in_step(make, rank):
    seen = []
    for batch in make():
        dist.barrier()  # It would wait for ever for a rank with fewer steps.
        seen += batch
    return [seen]


def looked_at(make, rank):
    loader = make()
    if rank == 0:
        next(iter(loader))
    return epochs(loader)


def looked_at_longer_and_pinned(make, rank):
    loader = make()
    if rank == 0:
        take(loader, 3)
    loader.set_epoch(0)
    return epochs(loader)


def after_one_of_a_single_rank(make, rank):
    for only in range(2):
        if rank == only:
            with mock.patch.object(agreement, "_WAIT_SECONDS", 0.1):  # It waits in vain.
                epochs(make())
        dist.barrier()
    return epochs(make())


def cut_short_by_all(make, rank):
    loader = make()
    return [take(loader, 3) for _ in range(3)]


def cut_short_by_one(make, rank):
    loader = make()
    if rank == 0:
        take(loader, 3)
    return epochs(loader)


def seeded_by_rank(make, rank):
    """Rank 1 waits to see whether rank 0 has its seed too."""
    loader, resumed = make(seed=7 + rank), make(seed=7 + rank)
    dist.barrier()
    with mock.patch.object(agreement, "_WAIT_SECONDS", 0.1):
        state = loader.loader.state_dict()
        resumed.loader.load_state_dict(state)
    assert state["seed"] == "7"
    return epochs(resumed)


def seeded_after_a_look_at_another(make, rank):
    if rank == 0:
        take(make(seed=1, batch_size=6), 1)
    loader = make(seed=2, batch_size=6)
    assert loader.loader.state_dict()["seed"] == "2"
    return epochs(loader)


def batched_by_rank(make, rank):
    with mock.patch.object(agreement, "_WAIT_SECONDS", 0.1 if rank else 30):
        return epochs(make(batch_size=3 + rank))


def pinned_by_one(make, rank):
    loader = make()
    if rank == 0:
        loader.set_epoch(3)
    return epochs(loader)


def restored_by_one(make, rank):
    loader = make(seed=1)
    if rank == 1:
        loader.loader.load_state_dict({**loader.loader.state_dict(), "cursor": 10})
    return epochs(loader)


CASES = [
    *(unseeded, in_step, looked_at, looked_at_longer_and_pinned, after_one_of_a_single_rank),
    *(cut_short_by_all, cut_short_by_one, seeded_by_rank, batched_by_rank, pinned_by_one),
    *(restored_by_one, seeded_after_a_look_at_another),
]
SAMPLES = 61  # The last step would have one row for two ranks.


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except fl.ConfigError as error:
        return str(error)
    finally:
        dist.barrier()


def main(folder, rank):
    warnings.simplefilter("ignore")
    agreement._WAIT_SECONDS = 30  # A busy machine may hold a rank up.
    report, kinds = {}, (Native, DropIn)
    early = [kind(SAMPLES, distributed=True) for kind in kinds]
    under_way = [iter(kind(SAMPLES, distributed=True)) for kind in kinds]
    for loader, batches in zip(early, under_way, strict=True):
        next(batches)
        if rank == 0:
            next(iter(loader))
    silent, whole = Native(SAMPLES), Native(SAMPLES, rank=0, world_size=1)

    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    report["silent and early"] = outcome(epochs, silent)
    report["silent"] = outcome(Native, SAMPLES)
    uneven = Native(SAMPLES, distributed=True, weights=[1 + rank] + [1] * (SAMPLES - 1))
    report["weighted by rank"] = outcome(epochs, uneven)
    report["whole"] = [epochs(whole), whole.loader.stats()["threads"]]
    for kind, loader, batches in zip(kinds, early, under_way, strict=True):
        report[f"{kind.__name__} early"] = outcome(epochs, loader)
        report[f"{kind.__name__} under_way"] = outcome(list, batches)
        for case in CASES:

            def make(kind=kind, **options):
                return kind(SAMPLES, distributed=True, **options)

            report[f"{kind.__name__} {case.__name__}"] = outcome(case, make, rank)
    Path(folder, f"{rank}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
