"""Two ranks under Lightning's own launcher, for test_process_group.py:  lightning_job.py FOLDER"""

import functools
import json
import sys
from pathlib import Path

import lightning
import torch

import feedline as fl
from feedline.torch import DataLoader

SAMPLES = 41


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(1, 1), {}

    def transfer_batch_to_device(self, batch, *_):
        return batch

    def training_step(self, batch):
        for kind, labels in (("Native", batch[0].indices), ("DropIn", batch[1][0])):
            self.seen.setdefault(kind, [[], []])[self.current_epoch] += labels.tolist()
        return self.layer(torch.ones(1)).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def main(folder):
    # The ranks meet through a file, since PyTorch's TCP store would listen on every interface.
    torch.distributed.init_process_group = functools.partial(
        torch.distributed.init_process_group, init_method=f"file://{folder}/store"
    )
    options = {"batch_size": 4, "shuffle": True, "distributed": True}
    loaders = [
        fl.Loader(fl.Arrays(label=range(SAMPLES)), **options),
        DataLoader(torch.utils.data.TensorDataset(torch.arange(SAMPLES)), **options),
    ]
    lengths = list(map(len, loaders))
    quiet = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    trainer = lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, **dict.fromkeys(quiet, False)
    )
    model = Recorder()
    trainer.fit(model, loaders)
    report = {**model.seen, "lengths": lengths, "threads": loaders[0].stats()["threads"]}
    Path(folder, f"{trainer.global_rank}.json").write_text(json.dumps(report))
    trainer.strategy.barrier()


if __name__ == "__main__":
    main(sys.argv[1])
