"""SimCLR's two views of each image:  python simclr.py FOLDER [DEVICE]"""

import sys

import feedline as fl

VIEW = [
    fl.RandomResizedCrop(224),
    fl.RandomHorizontalFlip(),
    fl.RandomApply([fl.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8),
    fl.RandomGrayscale(0.2),
    fl.RandomApply([fl.GaussianBlur(23, sigma=(0.1, 2.0))], p=0.5),
]
OPS = [fl.Views({"views": (2, VIEW)}), fl.Normalize(0, 1)]  # SimCLR's inputs run from 0 to 1.

if __name__ == "__main__":
    source = fl.ImageFolder(sys.argv[1])
    device = sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, OPS, batch_size=256, shuffle=True, device=device):
        print("views:", batch["views"].shape)  # The loss compares [:, 0] with [:, 1].
