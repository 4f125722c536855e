"""Times one pass in a fresh process, for remote.py:  LIST_OR_PARQUET CACHE_DIR [CACHE_LIMIT]"""

import json
import os
import sys
import time
from typing import Any

import feedline as fl

BATCH_SIZE = 128


def make_loader(source: fl.Source, last_batch: str = "drop", **options: Any) -> fl.Loader:
    ops = [fl.RandomResizedCrop(224), fl.RandomHorizontalFlip()]
    return fl.Loader(
        source, ops, batch_size=BATCH_SIZE, shuffle=True, seed=0, last_batch=last_batch, **options
    )


def main() -> None:
    """From before the source is made, until the last batch has come."""
    place, os.environ["FEEDLINE_CACHE_DIR"], *limit = sys.argv[1:]
    start = time.perf_counter()
    make = fl.Parquet if place.endswith(".parquet") else fl.ImageList
    source = make(place, cache_limit=int(limit[0]) if limit else None)
    with make_loader(source, last_batch="short") as loader:
        times = [time.perf_counter() - start for _ in loader]
        print(json.dumps({"first_batch": times[0], "seconds": times[-1]}))
