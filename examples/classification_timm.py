"""timm's ImageNet recipe, as DeiT uses it:  python classification_timm.py FOLDER [DEVICE]"""

import sys

import feedline as fl


def training(classes: int) -> list[fl.Op]:
    ops = fl.timm_ops(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return [*ops, fl.RandomChoice([fl.MixUp(0.8, classes), fl.CutMix(1.0, classes)])]


if __name__ == "__main__":
    source = fl.ImageFolder(sys.argv[1])
    ops, device = training(len(source.classes)), sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, ops, batch_size=128, shuffle=True, device=device):
        print("train:", batch["image"].shape, batch["label"].shape)
