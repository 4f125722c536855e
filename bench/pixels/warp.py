"""Measures warps of one image on one thread, against OpenCV's.

Feedline's time is what each further warp adds to a Transform, so it leaves out the copies.
"""

import functools
import time
from collections.abc import Callable

import cv2
import numpy as np

import feedline as fl
from common.harness import add_quick, make_parser
from common.rounds import alternate, ratios, summary

FILTERS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
ANGLE = 20
FURTHER = 4


def microseconds(call: Callable[[], object], repeats: int) -> float:
    call()
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats * 1e6


def compare(side: int, name: str, repeats: int, rounds: int) -> str:
    image = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), ANGLE, 1)
    result = np.empty_like(image)
    op = fl.RandomRotation((ANGLE, ANGLE), name)
    one, several = (fl.Transform([op] * count) for count in (1, 1 + FURTHER))
    calls: dict[str, Callable[[], object]] = {
        "one": lambda: one(image),
        "several": lambda: several(image),
        "opencv": lambda: cv2.warpAffine(image, matrix, (side, side), result, FILTERS[name]),
    }
    timers = {who: functools.partial(microseconds, call, repeats) for who, call in calls.items()}
    with_one, with_several, theirs = alternate(timers, rounds).values()
    ours = [(more - less) / FURTHER for less, more in zip(with_one, with_several, strict=True)]
    cells = (side, name, summary(ours, 0), summary(theirs, 0), summary(ratios(theirs, ours)))
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = make_parser(__doc__)
    add_quick(parser)
    quick = parser.parse_args().quick
    cv2.setNumThreads(1)
    print(f"| Side | Filter | Feedline, µs | OpenCV {cv2.__version__}, µs | Speed over OpenCV |")
    print("|---|---|---|---|---|")
    for side, repeats in ((224, 100), (640, 15)):
        for name in FILTERS:
            print(compare(side, name, 1 if quick else repeats, 1 if quick else 7))
