"""Clips for action recognition, from class folders of videos:  python video.py FOLDER [DEVICE]"""

import sys

import feedline as fl

MEAN, STD = (0.45, 0.45, 0.45), (0.225, 0.225, 0.225)
OPS = [
    fl.Clip(frames=16, step=4),
    fl.RandomResizedCrop(224),
    fl.RandomHorizontalFlip(),
    fl.Normalize(MEAN, STD),
]

if __name__ == "__main__":
    source = fl.VideoFolder(sys.argv[1])
    device = sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, OPS, batch_size=8, shuffle=True, device=device):
        print("video:", *batch["video"].shape)
