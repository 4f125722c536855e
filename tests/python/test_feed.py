"""The pipeline on an outside order."""

import gc
import threading
import weakref

import numpy as np
import pytest

import feedline as fl
from contents import rows
from feedline._runtime.feed import Feed
from listed import Listed


@pytest.fixture
def make_feed(photos):
    def make(ops=None, **options):
        ops = [fl.RandomResizedCrop(16)] if ops is None else ops
        return Feed(fl.ImageFolder(photos), ops, **{"batch_size": 4, **options})

    return make


def served(feed, indices, key):
    feed.push(indices, key)
    return rows([feed.pop()])


def test_batches_of_any_size_come_in_order(make_feed, make_loader):
    ops = [fl.Resize((8, 8))]
    expected = rows(make_loader(ops))
    feed = make_feed(ops, prefetch=2)
    orders = [[3], np.arange(23)[::-1], (5, 5, 0), range(4), [22]]
    for order in orders:
        feed.push(order, 0)
    assert feed.pending == 5
    for order in orders:
        assert rows([feed.pop()]) == [expected[index] for index in order]
    with pytest.raises(fl.Error, match="no batch is pending"):
        feed.pop()


def test_keys_decide_the_augmentations(make_feed):
    feed = make_feed()
    first = served(feed, [1, 1], 2**64 - 1)
    assert first[0] != first[1]
    assert served(feed, [1, 1], np.uint64(2**64 - 1)) == first != served(feed, [1, 1], 0)
    assert served(feed, [1, 2], [7, 8])[1:] == served(feed, [2], np.array([8], np.uint64))


def test_nothing_from_before_a_discard_is_served(make_feed):
    feed = make_feed(prefetch=3)
    for turn in range(100):
        for _ in range(turn % 6):
            feed.push([0, 0], turn)
        if turn % 4 == 0 and feed.pending:
            assert feed.wait(300)
        feed.discard()
        assert feed.pending == 0
        feed.push([1 + turn % 22], turn)
        assert feed.pop().indices.tolist() == [1 + turn % 22]


def test_a_wrong_push_is_refused_and_leaves_nothing(make_feed):
    feed = make_feed()
    for index in (-1, 23):
        with pytest.raises(IndexError, match=f"index {index} is outside"):
            feed.push([0, index], 0)
    for indices, key in (([], 0), ([1, 2], [1])):
        with pytest.raises(fl.ConfigError, match="a key for each"):
            feed.push(indices, key)
    assert feed.pending == 0
    feed.close()
    with pytest.raises(fl.Error, match="closed"):
        feed.push([0], 0)


def test_an_error_takes_the_place_of_its_batch():
    feed = Feed(Listed([{"label": 0}, KeyError("gone")]), batch_size=1)
    for index in (1, 0):
        feed.push([index], 0)
    with pytest.raises(fl.DataError, match=r"sample 1: KeyError: 'gone'$"):
        feed.pop()
    assert feed.pop().indices.tolist() == [0]


def test_a_wait_can_time_out():
    go = threading.Event()

    class Late(Listed):
        def __getitem__(self, index):
            return {"label": index == 0 or go.wait()}

    feed = Feed(Late(range(2)), batch_size=1)
    feed.push([1], 0)
    assert not feed.wait(0.01)
    go.set()
    assert feed.wait(300)


class Allocator:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.threads = []
        self.storages = weakref.WeakSet()
        self.broken = False

    def __call__(self, size):
        if self.broken:
            raise RuntimeError("no pinned memory")
        self.threads.append(threading.get_ident())
        buffer = self.torch.empty(size, dtype=self.torch.uint8)
        self.storages.add(buffer.untyped_storage())
        return buffer


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
def test_tensors_are_views_of_what_the_allocator_gave(make_feed, layout):
    ops, allocate = [fl.RandomResizedCrop(15), fl.Normalize(0.5, 0.2, "bfloat16")], Allocator()
    feed, plain = (make_feed(ops, layout=layout, allocate=given) for given in (allocate, None))
    kept = []
    for turn in range(10):
        for each in (feed, plain):
            each.push([turn, 1, 2], turn)
        kept.append((feed.to_torch(feed.pop()), plain.to_torch(plain.pop())))
    for tensors, expected in kept:
        for name, tensor in tensors.items():
            assert tensor.untyped_storage() in allocate.storages
            assert tensor.equal(expected[name])
            assert tensor.stride() == expected[name].stride()
    assert set(allocate.threads[-20:]) == {threading.get_ident()}

    del kept, tensors, tensor, feed
    gc.collect()
    assert not allocate.storages


def test_a_failed_allocation_is_an_error_and_the_feed_goes_on(make_feed):
    allocate = Allocator()
    feed = make_feed(allocate=allocate)
    allocate.broken = True
    with pytest.raises(fl.DeviceError, match="no pinned memory"):
        served(feed, [0], 0)
    allocate.broken = False
    assert served(feed, [0], 0) == served(make_feed(), [0], 0)
