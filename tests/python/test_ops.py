"""Ops as values."""

import copy
import inspect
import pickle

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torchvision.transforms import InterpolationMode, v2

import feedline as fl

OPS = [
    fl.RandomResizedCrop((8, 9), (0.5, 1), (1, 2), "bicubic", False),
    fl.Resize(8, "nearest", 20),
    fl.Resize(None, max_size=20),
    fl.Resize((8, 8)),
    fl.CenterCrop(8),
    fl.RandomCrop(8, (1, 2), True, (1, 2, 3), "edge"),
    fl.RandomHorizontalFlip(0.25),
    fl.RandomVerticalFlip(0.25),
    fl.Normalize((0.1, 0.2, 0.3), 0.5, "bfloat16"),
]


@pytest.mark.parametrize("op", OPS, ids=repr)
def test_an_op_survives_pickling_copying_and_printing(op):
    for twin in (pickle.loads(pickle.dumps(op)), copy.deepcopy(op), eval(repr(op), vars(fl))):
        assert (twin, hash(twin), repr(twin)) == (op, hash(op), repr(op))
    assert OPS.count(op) == 1


def test_an_op_is_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        fl.CenterCrop(8).size = 9


@pytest.mark.parametrize("name", sorted({type(op).__name__ for op in OPS} - {"Normalize"}))
def test_arguments_and_defaults_are_torchvisions(name):
    ours, theirs = (inspect.signature(getattr(library, name)).parameters for library in (fl, v2))
    assert list(ours) == list(theirs)
    for key, parameter in theirs.items():
        assert ours[key].default == getattr(parameter.default, "value", parameter.default)


def test_arguments_may_come_from_other_libraries():
    assert fl.CenterCrop(np.array([8, 9])) == fl.CenterCrop(torch.Size([8, 9]))
    assert fl.Resize(np.int16(8), InterpolationMode.NEAREST_EXACT) == fl.Resize(8, "nearest")
    for dtype in (torch.float16, np.float16, np.dtype("float16"), jnp.float16):
        op = fl.Normalize(torch.tensor([0.5]), np.float32(0.25), dtype)
        assert op == fl.Normalize(0.5, 0.25, "float16")


def test_a_loader_refuses_pickling_and_says_what_to_do(make_loader):
    for duplicate in (pickle.dumps, copy.deepcopy):
        with pytest.raises(fl.ConfigError, match="state_dict"):
            duplicate(make_loader())
