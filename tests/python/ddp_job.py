"""One rank of the job in test_drop_in_frameworks.py:  ddp_job.py PHOTOS FOLDER [DIE_AFTER_STEPS]"""

import os
import signal
import sys
from pathlib import Path

import torch.distributed as dist

from drop_in_support import DataLoader, augmented, numbered_folder, torch, without_pillow

GLOBAL_BATCH = 6
EPOCHS = 2


def make_loader(photos, world, **options):
    dataset = numbered_folder(photos, augmented())
    return DataLoader(dataset, GLOBAL_BATCH // world, distributed=True, seed=5, **options)


def gathered(value):
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def train(photos, folder, die_after):
    loader = make_loader(photos, dist.get_world_size(), shuffle=True)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 16))
    saved = folder / "checkpoint.pt"
    checkpoint = torch.load(saved) if saved.exists() else {"loader": {}, "seen": []}
    loader.load_state_dict(checkpoint["loader"])
    for epoch in range(loader.sampler.epoch, EPOCHS):
        loader.sampler.set_epoch(epoch)
        for batch in loader:
            model(batch[0]).mean().backward()
            checkpoint["seen"].append([torch.cat(gathered(each[loader.valid])) for each in batch])
            if dist.get_rank() == 0:
                torch.save({**checkpoint, "loader": loader.state_dict()}, saved)
                if len(checkpoint["seen"]) == die_after:
                    os.kill(os.getpid(), signal.SIGKILL)


def evaluate(photos, folder):
    loader, counts = make_loader(photos, dist.get_world_size()), torch.zeros(23, dtype=torch.int64)
    for _, labels in loader:
        step = torch.bincount(labels[loader.valid], minlength=23)
        dist.all_reduce(step)  # A rank with a step more than the others would wait here for ever.
        counts += step
    if dist.get_rank() == 0:
        torch.save(counts, folder / "counts.pt")


def main(photos, folder, die_after=0):
    rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", f"file://{folder}/group-{world}", rank=rank, world_size=world)
    with without_pillow():
        train(photos, Path(folder), int(die_after))
        evaluate(photos, Path(folder))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
