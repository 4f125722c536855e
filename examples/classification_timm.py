"""timm's ImageNet recipe, as DeiT uses it:  python classification_timm.py FOLDER [DEVICE]"""

import sys

import feedline as fl


def training(classes: int) -> list[fl.Op]:
    # "rand-m9-mstd0.5-inc1" makes two changes, each half of the time, at about 9 of 10. The list of
    # changes is torchvision's here: timm's adds Invert and SolarizeAdd, and posterizes harder.
    strengths = [fl.RandAugment(1, m, 11, "bicubic", fill=(124, 116, 104)) for m in (8, 9, 10)]
    change = fl.RandomApply([fl.RandomChoice(strengths, p=(0.16, 0.68, 0.16))])
    return [
        fl.RandomResizedCrop(224, interpolation="bicubic"),
        fl.RandomHorizontalFlip(),
        change,
        change,
        fl.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        fl.RandomErasing(0.25, scale=(0.02, 1 / 3), value="random"),
        fl.RandomChoice([fl.MixUp(0.8, classes), fl.CutMix(1.0, classes)]),
    ]


if __name__ == "__main__":
    source = fl.ImageFolder(sys.argv[1])
    ops, device = training(len(source.classes)), sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, ops, batch_size=128, shuffle=True, device=device):
        print("train:", batch["image"].shape, batch["label"].shape)
