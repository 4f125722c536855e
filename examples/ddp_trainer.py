"""Distributed training that resumes:  torchrun --nproc-per-node 2 ddp_trainer.py FOLDER CHECKPOINT

Stop it at any moment and start it again, on any number of ranks that divides the global batch.
It goes on with the very samples and pixels that it would have seen.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from small_model import network, photos

from feedline.torch import DataLoader

GLOBAL_BATCH = 12

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder")
parser.add_argument("checkpoint", type=Path)
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--init-method", default="env://")
options = parser.parse_args()

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
dataset = photos(options.folder)
loader: Any = DataLoader(
    dataset, GLOBAL_BATCH // world, shuffle=True, distributed=True, device="auto"
)
if loader.device.type == "cuda":
    torch.cuda.set_device(loader.device)
backend = "nccl" if loader.device.type == "cuda" else "gloo"
dist.init_process_group(backend, options.init_method, rank=rank, world_size=world)

model = torch.nn.parallel.DistributedDataParallel(network(len(dataset.classes)).to(loader.device))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
parts = {"model": model, "optimizer": optimizer, "loader": loader}
if options.checkpoint.exists():
    for name, state in torch.load(options.checkpoint, map_location="cpu").items():
        parts[name].load_state_dict(state)

for epoch in range(loader.sampler.epoch, options.epochs):
    loader.sampler.set_epoch(epoch)
    for images, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if rank == 0:  # The loader's state is the same on every rank. A real job saves less often.
            print(f"epoch {epoch}: loss {loss.item():.3f}")
            unfinished = options.checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(options.checkpoint)
dist.destroy_process_group()
