"""DINO's multi-crop, ten views from one decode:  python dino.py FOLDER [DEVICE]"""

import sys

import feedline as fl


def view(side: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> list[fl.Op]:
    return [
        fl.RandomResizedCrop(side, scale, interpolation="bicubic"),
        fl.RandomHorizontalFlip(),
        fl.RandomApply([fl.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
        fl.RandomGrayscale(0.2),
        fl.RandomApply([fl.GaussianBlur(23)], p=blur),
        fl.RandomSolarize(128, p=solarize),
    ]


# The two global views differ in how often they are blurred and solarized, so each is a group.
GROUPS = {
    "first": (1, view(224, (0.4, 1.0), blur=1.0)),
    "second": (1, view(224, (0.4, 1.0), blur=0.1, solarize=0.2)),
    "local": (8, view(96, (0.05, 0.4), blur=0.5)),
}
OPS = [fl.Views(GROUPS), fl.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]

if __name__ == "__main__":
    source = fl.ImageFolder(sys.argv[1])
    device = sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, OPS, batch_size=64, shuffle=True, device=device):
        for name in GROUPS:
            print(f"{name}:", batch[name].shape)
