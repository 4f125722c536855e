"""Accelerate needs the import and one line:  accelerate launch accelerate_trainer.py FOLDER"""

import sys
from typing import Any

import torch
from accelerate import Accelerator
from small_model import network, photos

from feedline.torch import DataLoader, adopt

dataset = photos(sys.argv[1])
loader: Any = DataLoader(dataset, batch_size=8, shuffle=True, num_workers=2)
model = network(len(dataset.classes))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

accelerator = Accelerator()
model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
adopt(loader)  # prepare() has rebuilt it as PyTorch's.

for epoch in range(2):
    for images, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        accelerator.backward(loss)
        optimizer.step()
    accelerator.print(f"epoch {epoch}: loss {loss.item():.3f}")
accelerator.end_training()
