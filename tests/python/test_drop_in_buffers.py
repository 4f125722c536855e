"""Host batches in buffers from PyTorch's allocator."""

import contextlib
import gc
import threading
import weakref

import pytest

import feedline as fl

torch = pytest.importorskip("torch")

from feedline.torch._native_engine import PinningLoader  # noqa: E402


class Allocator:
    def __init__(self):
        self.threads = []
        self.storages = weakref.WeakSet()
        self.broken = False

    def __call__(self, size):
        if self.broken:
            raise RuntimeError("no pinned memory")
        self.threads.append(threading.get_ident())
        buffer = torch.empty(size, dtype=torch.uint8)
        self.storages.add(buffer.untyped_storage())
        return buffer


@pytest.fixture
def make(photos):
    def make(allocate, **options):
        ops = [fl.RandomResizedCrop(15), fl.Normalize(0.5, 0.2, "bfloat16")]
        source, order = fl.ImageFolder(photos), [*range(23)] * 3
        return PinningLoader(source, ops, allocate, batch_size=3, sampler=order, **options)

    return make


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
def test_tensors_are_views_of_what_the_allocator_gave(make, layout):
    allocate = Allocator()
    loader, plain = (make(given, layout=layout) for given in (allocate, None))
    kept = [
        (loader.to_torch(a, a), plain.to_torch(b, b)) for a, b in zip(loader, plain, strict=True)
    ]
    for tensors, plains in kept:
        for tensor, expected in zip(tensors, plains, strict=True):
            assert tensor.untyped_storage() in allocate.storages
            assert tensor.equal(expected)
            assert tensor.stride() == expected.stride()
    assert allocate.threads.count(threading.get_ident()) > 2 * len(kept)

    del kept, tensors, tensor, loader
    gc.collect()
    assert not allocate.storages


def test_a_failed_allocation_is_an_error_and_loses_no_batch(make):
    allocate = Allocator()
    batches = iter(make(allocate))
    allocate.broken = True
    with pytest.raises(fl.DeviceError, match="no pinned memory"):
        next(batches)
    allocate.broken = False
    delivered = []
    while len(delivered) < 23:
        with contextlib.suppress(fl.DeviceError):  # Batches ahead may have failed too.
            delivered.append(next(batches))
    assert [b.indices.tolist() for b in delivered] == [b.indices.tolist() for b in make(None)]
