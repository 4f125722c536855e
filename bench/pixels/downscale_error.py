"""Measures how far Decode(downscale=True) is from a full decode."""

import numpy as np

import feedline as fl
from common.harness import make_parser, positive, scratch_folder


def measure(folder: str, side: int) -> None:
    source = fl.ImageFolder(folder)
    exact, shrunk = (
        fl.Loader(
            source, [fl.Decode(downscale=on), fl.RandomResizedCrop(side)], batch_size=1, seed=0
        )
        for on in (False, True)
    )
    differences = (
        np.abs(a.to_numpy()["image"].astype(int) - b.to_numpy()["image"])
        for a, b in zip(exact, shrunk, strict=True)
    )
    shrunken = [(each.mean(), each.max()) for each in differences if each.any()]
    if not shrunken:
        raise SystemExit(f"no image was shrunk: none is a JPEG that is large beside {side}")
    means, peaks = np.array(shrunken).T
    print(f"{len(means)} of {len(source)} images were shrunk. In levels of 255, among those:")
    print(f"mean {means.mean():.2f}, worst mean {means.max():.2f}, worst pixel {peaks.max():.0f}")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", help="photographs")
    parser.add_argument("side", type=positive, help="of the random crops")
    options = parser.parse_args()
    with scratch_folder():
        measure(options.folder, options.side)
