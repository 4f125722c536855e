"""Tensors on the host, on their way into other frameworks."""

import ctypes
import sys

import jax
import numpy as np
import pytest
import torch

import feedline as fl
from feedline._device.jax import from_tensor

ADDRESSES = {
    "to_numpy": lambda array: array.ctypes.data,
    "to_torch": lambda tensor: tensor.data_ptr(),
    "to_jax": lambda array: array.unsafe_buffer_pointer(),
}


class VersionedHeader(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("owner", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
    )


def header_of(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    get_pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    return VersionedHeader.from_address(get_pointer(capsule, b"dltensor_versioned"))


@pytest.fixture
def tensor(make_loader):
    return make_loader().peek()["image"]


@pytest.mark.parametrize("method", ADDRESSES)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_frameworks_get_views(make_loader, method, layout, dtype):
    batch = make_loader([fl.CenterCrop((6, 7)), fl.Normalize(0, 1, dtype)], layout=layout).peek()
    data = getattr(batch, method)()
    image = data["image"]
    assert ADDRESSES[method](image) == batch["image"].data_ptr()
    assert str(image.dtype).removeprefix("torch.") == dtype
    assert (image * 2).tolist() == (batch["image"].to_torch() * 2).tolist()
    assert data["label"].tolist() == [0] * 5
    assert data["valid"].tolist() == [True] * 5


def test_jax_compiles_for_channels_last(make_loader):
    image = make_loader(layout="channels_last").peek()["image"]
    expected = image.to_numpy()[:, 1].max(axis=1)
    np.testing.assert_array_equal(jax.jit(lambda x: x[:, 1].max(axis=1))(image.to_jax()), expected)


def test_the_way_into_jax_for_a_gpu_makes_a_copy_that_may_be_donated(tensor):
    copy = from_tensor(tensor, on_gpu=True)
    assert copy.unsafe_buffer_pointer() != tensor.data_ptr()
    np.testing.assert_array_equal(jax.jit(lambda x: x + 1, donate_argnums=0)(copy) - 1, tensor)


def test_numpy_without_bfloat16_names_the_ways_out(make_loader, monkeypatch):
    batch = make_loader([fl.CenterCrop(4), fl.Normalize(0, 1, "bfloat16")]).peek()
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(BufferError, match="ml_dtypes"):
        batch.to_numpy()


def test_numpys_array_protocol(tensor):
    assert np.asarray(tensor).ctypes.data == tensor.data_ptr()
    assert np.array(tensor).ctypes.data != tensor.data_ptr()
    assert np.asarray(tensor, np.float32).tolist() == tensor.to_torch().tolist()
    with pytest.raises(ValueError, match="without a copy"):
        tensor.__array__(np.float32, copy=False)


@pytest.mark.parametrize(
    ("max_version", "name"),
    [(None, "dltensor"), ((0, 8), "dltensor"), ((1, 0), "dltensor_versioned")],
)
def test_the_consumer_chooses_the_capsule(tensor, max_version, name):
    capsule = tensor.__dlpack__(max_version=max_version)
    assert f'"{name}"' in repr(capsule)
    view = torch.from_dlpack(capsule)
    assert (view.data_ptr(), view.stride()) == (tensor.data_ptr(), tensor.strides)


@pytest.mark.parametrize("copy", [None, False, True])
def test_a_copy_is_made_and_flagged_only_on_request(tensor, copy):
    capsule = tensor.__dlpack__(max_version=(2, 0), dl_device=tensor.__dlpack_device__(), copy=copy)
    header = header_of(capsule)
    assert (header.major, header.flags) == (1, 2 if copy else 0)
    assert (header.data != tensor.data_ptr()) == bool(copy)
    assert header.data % 256 == 0
    assert torch.equal(torch.from_dlpack(capsule), tensor.to_torch())


@pytest.mark.parametrize("options", [{"dl_device": (2, 0)}, {"stream": 1}, {"stream": 0}])
def test_what_host_memory_cannot_do_is_a_buffer_error(tensor, options):
    with pytest.raises(BufferError):
        tensor.__dlpack__(**options)


def test_record_stream_checks_its_argument_on_the_host_too(make_loader):
    batch = make_loader().peek()
    batch.record_stream(0)
    with pytest.raises(fl.ConfigError, match="stream"):
        batch.record_stream("default")


@pytest.mark.parametrize(
    "export",
    [
        fl.Tensor.to_numpy,
        fl.Tensor.to_torch,
        fl.Tensor.__dlpack__,
        lambda tensor: tensor.__dlpack__(max_version=(1, 0)),
    ],
)
def test_an_export_holds_the_memory_until_it_is_gone(make_loader, export):
    loader = make_loader([fl.CenterCrop(256)])
    tensor = next(iter(loader))["image"]
    address, expected = tensor.data_ptr(), np.array(tensor)
    first, second = export(tensor), export(tensor)
    del tensor, first

    assert address not in [batch["image"].data_ptr() for _ in range(3) for batch in loader]
    loader.close()
    assert loader.stats()["host_bytes"] >= expected.nbytes
    assert ctypes.string_at(address, expected.nbytes) == expected.tobytes()
    del second
    assert loader.stats()["host_bytes"] == 0
