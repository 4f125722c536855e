"""torchvision's ImageNet recipe:  python classification_torchvision.py FOLDER [DEVICE]"""

import sys

import feedline as fl

NORMALIZE = fl.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
VALIDATION = [fl.Resize(232), fl.CenterCrop(224), NORMALIZE]


def training(classes: int) -> list[fl.Op]:
    return [
        fl.RandomResizedCrop(176),
        fl.RandomHorizontalFlip(),
        fl.TrivialAugmentWide(interpolation="bilinear"),
        NORMALIZE,
        fl.RandomErasing(0.1),
        fl.RandomChoice([fl.MixUp(0.2, classes), fl.CutMix(1.0, classes)]),
    ]


if __name__ == "__main__":
    source = fl.ImageFolder(sys.argv[1])
    device = sys.argv[2] if len(sys.argv) > 2 else "auto"
    train = fl.Loader(
        source, training(len(source.classes)), batch_size=128, shuffle=True, device=device
    )
    for batch in train:
        # Each label has a share for each class, which cross_entropy takes as it is.
        print("train:", batch["image"].shape, batch["label"].shape)
    for batch in fl.Loader(source, VALIDATION, batch_size=128, device=device):
        print("validate:", batch["image"].shape, batch["label"].shape)
