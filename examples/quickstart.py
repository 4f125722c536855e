"""The main job, from Python:  python quickstart.py FOLDER [DEVICE]"""

import sys

import torch

import feedline as fl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

source = fl.ImageFolder(sys.argv[1])
loader = fl.Loader(
    source,
    [fl.RandomResizedCrop(224), fl.RandomHorizontalFlip(), fl.Normalize(MEAN, STD)],
    batch_size=256,
    shuffle=True,
    seed=7,
    device=sys.argv[2] if len(sys.argv) > 2 else "auto",
)
model = torch.nn.Sequential(
    torch.nn.AdaptiveAvgPool2d(4), torch.nn.Flatten(), torch.nn.Linear(48, len(source.classes))
).to(loader.device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for epoch in range(2):
    for batch in loader:
        data = batch.to_torch()  # No copy.
        loss = torch.nn.functional.cross_entropy(model(data["image"]), data["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
