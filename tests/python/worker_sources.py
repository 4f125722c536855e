"""Sources and functions for worker processes, which may have to import them."""

import os
import random
import signal
import threading
import time
from pathlib import Path

import numpy as np

import feedline as fl


class Mixed(fl.Source):
    """Every form of item, small and large. Its image is one buffer, which each call overwrites."""

    kinds = {  # noqa: RUF012
        "image": "image",
        "file": "bytes",
        "tokens": fl.Field("array", dtype="int32", varying=True),
    }

    def __init__(self, size=23, bad=()):
        self.size, self.bad = size, bad
        self.pixels = np.empty((150, 160, 3), np.uint8)

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        if index in self.bad:
            raise KeyError(index)
        rng = np.random.default_rng(index)
        self.pixels[:] = rng.integers(0, 256, self.pixels.shape, np.uint8)
        return {
            "image": self.pixels,
            "label": index,
            "tokens": np.arange(index * 9 % 70),
            "caption": "é" * index * 9,
            "file": Path(__file__) if index % 3 == 0 else rng.bytes(index * 11),
        }


class Calls(fl.Source):
    """Its sample is what `function(index)` returns."""

    def __init__(self, function, size=40):
        self.function, self.size = function, size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return self.function(index)


def add_noise(sample, rng):
    sample["image"] //= 2
    return {**sample, "image": sample["image"] + rng.integers(0, 99, sample["image"].shape, "u1")}


def add_pid(sample, _rng):
    return {**sample, "map_pid": os.getpid()}


def number(index):
    return {"number": index}


def pid(_index):
    return {"pid": os.getpid()}


def draws(_index):
    import torch

    time.sleep(0.01)  # So that no worker can take all rows.
    drawn = [random.getrandbits(62), np.random.randint(2**62), torch.randint(2**62, ()).item()]
    return {"pid": os.getpid(), "drawn": drawn, "threads": torch.get_num_threads()}


class AwkwardError(Exception):
    """Pickle can neither store its lock nor call its constructor."""

    def __init__(self, code, place):
        super().__init__(f"code {code} at {place}")
        self.code, self.lock = code, threading.Lock()


def end_process(how, index):
    if index == 7:
        os._exit(3) if how == "exit" else os.kill(os.getpid(), signal.Signals[how])
    return {"number": index}
