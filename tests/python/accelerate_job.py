"""One of two ranks under Accelerate, for test_process_group.py:  accelerate_job.py FOLDER RANK"""

import copy
import json
import os
import sys
import warnings
from pathlib import Path

import accelerate
import torch

import feedline as fl
from feedline.torch import DataLoader, adopt


def main(folder, rank):
    warnings.simplefilter("error", fl.FeedlineWarning)
    os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    torch.distributed.init_process_group(
        "gloo", f"file://{folder}/store", rank=int(rank), world_size=2
    )
    accelerator = accelerate.Accelerator(cpu=True)
    report = {"version": accelerate.__version__}
    for name, dispatches in (("sharded", False), ("dispatched", True)):
        accelerator.dataloader_config.dispatch_batches = dispatches

        def prepared():
            torch.manual_seed(0)
            dataset = torch.utils.data.TensorDataset(torch.arange(40))
            return adopt(accelerator.prepare(DataLoader(dataset, 4, shuffle=True)))

        loader, resumed = prepared(), prepared()
        steps = [(batch.tolist(), copy.deepcopy(loader.state_dict())) for (batch,) in loader]
        resumed.load_state_dict(steps[1][1])
        report[name] = [[batch for batch, _ in steps], [batch.tolist() for (batch,) in resumed]]
    Path(folder, f"{rank}.json").write_text(json.dumps(report))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
