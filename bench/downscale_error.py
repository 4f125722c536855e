"""How far Decode(downscale=True) is from a full decode:  python downscale_error.py FOLDER SIDE"""

import sys

import numpy as np

import feedline as fl


def main(folder: str, side: int) -> None:
    source = fl.ImageFolder(folder)
    exact, shrunk = (
        fl.Loader(source, [fl.Decode(downscale=on), fl.RandomResizedCrop(side)], batch_size=1)
        for on in (False, True)
    )
    differences = (
        np.abs(a.to_numpy()["image"].astype(int) - b.to_numpy()["image"])
        for a, b in zip(exact, shrunk, strict=True)
    )
    means, peaks = np.array([(each.mean(), each.max()) for each in differences if each.any()]).T
    print(f"{len(means)} of {len(source)} images were shrunk. In levels of 255, among those:")
    print(f"mean {means.mean():.2f}, worst mean {means.max():.2f}, worst pixel {peaks.max():.0f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
