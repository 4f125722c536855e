"""Semantic segmentation:  python segmentation.py IMAGES MASKS CLASS_COUNT [DEVICE]"""

import sys

import torch

import feedline as fl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IGNORED = 255

loader = fl.Loader(
    fl.SegmentationFolder(sys.argv[1], sys.argv[2]),
    [
        fl.RandomResize(260, 1040),
        # The loss skips the padding.
        fl.RandomCrop(480, pad_if_needed=True, fill={"image": 0, "mask": IGNORED}),
        fl.RandomHorizontalFlip(),
        fl.Normalize(MEAN, STD),
    ],
    batch_size=8,
    shuffle=True,
    seed=7,
    device=sys.argv[4] if len(sys.argv) > 4 else "auto",
)
model = torch.nn.Conv2d(3, int(sys.argv[3]), 1).to(loader.device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for epoch in range(2):
    for batch in loader:
        data = batch.to_torch()
        scores = model(data["image"])
        loss = torch.nn.functional.cross_entropy(scores, data["mask"], ignore_index=IGNORED)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
