"""How fl.prefetch iterates: ahead, in order, again, and no longer."""

import gc
import itertools
import queue
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import feedline as fl

HANG_SECONDS = 60


class Countdown:
    """An iterator that raises at `faults`, and starts again after its end."""

    def __init__(self, length, faults=()):
        self.length = self.left = length
        self.faults = faults

    def __iter__(self):
        return self

    def __next__(self):
        self.left -= 1
        if self.left < 0:
            self.left = self.length
            raise StopIteration
        if self.left in self.faults:
            raise LookupError(self.left)
        return self.left


def reader_threads():
    return [thread for thread in threading.enumerate() if thread.name == "feedline-prefetch"]


@pytest.fixture(autouse=True)
def no_thread_is_left():
    yield
    gc.collect()
    for thread in reader_threads():
        thread.join(HANG_SECONDS)
    assert not reader_threads()


@pytest.mark.parametrize("depth", [1, 3])
def test_it_reads_depth_items_ahead_and_no_more(depth):
    read = queue.SimpleQueue()
    items = iter(fl.prefetch(map(read.put, itertools.count()), "cpu", depth=depth))
    assert [read.get(timeout=HANG_SECONDS) for _ in range(depth)] == list(range(depth))
    next(items)
    assert read.get(timeout=HANG_SECONDS) == depth
    with pytest.raises(queue.Empty):
        read.get(timeout=0.05)


def test_an_exception_arrives_in_order_with_its_traceback():
    def items():
        yield from range(3)
        raise LookupError

    prefetcher = fl.prefetch(items(), "cpu", depth=8)
    assert list(itertools.islice(prefetcher, 3)) == [0, 1, 2]
    with pytest.raises(LookupError) as caught:
        next(prefetcher)
    assert caught.traceback[-1].name == "items"
    assert list(prefetcher) == []


def test_an_iterator_may_raise_and_go_on():
    prefetcher = fl.prefetch(Countdown(4, faults=(2, 1)), "cpu")
    assert next(prefetcher) == 3
    for fault in ("2", "1"):
        with pytest.raises(LookupError, match=fault):
            next(prefetcher)
    assert list(prefetcher) == [0]


def test_an_exit_in_the_iterable_reaches_the_consumer():
    def items():
        yield 0
        raise SystemExit(3)

    with pytest.raises(SystemExit, match="3"):
        list(fl.prefetch(items(), "cpu"))


def test_an_iterable_is_read_anew_each_time():
    prefetcher = fl.prefetch(range(5), "cpu")
    finished = iter(prefetcher)
    assert list(finished) == [0, 1, 2, 3, 4]
    replaced = iter(prefetcher)
    assert next(replaced) == 0
    assert list(prefetcher) == [0, 1, 2, 3, 4]
    assert (len(prefetcher), list(finished)) == (5, [])
    with pytest.raises(fl.Error, match="replaced"):
        next(replaced)
    with pytest.raises(TypeError, match="iter"):
        next(prefetcher)


def test_an_iterator_goes_on_where_it_stopped():
    prefetcher = fl.prefetch(fl.prefetch(iter(range(9)), "cpu"), "cpu")
    assert [list(itertools.islice(prefetcher, 4)) for _ in range(4)] == [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
        [8],
        [],
    ]


def test_an_iterator_that_starts_again_is_read_again():
    prefetcher = fl.prefetch(Countdown(3), "cpu")
    assert list(prefetcher) == [2, 1, 0]
    assert next(prefetcher, "over") == "over"
    assert list(prefetcher) == [2, 1, 0]


def test_threads_may_share_a_pass():
    items = iter(fl.prefetch(range(500), "cpu"))
    with ThreadPoolExecutor(4) as pool:
        shares = pool.map(list, [items] * 4)
    assert sorted(itertools.chain(*shares)) == list(range(500))


def test_an_abandoned_pass_lets_go_without_a_garbage_collection():
    iterator, gone = Countdown(99, faults=(97,)), threading.Event()
    weakref.finalize(iterator, gone.set)
    gc.disable()
    try:
        for _ in fl.prefetch(iterator, "cpu"):
            pass
    except LookupError:
        del iterator
    was_let_go = gone.wait(HANG_SECONDS)
    gc.enable()
    assert was_let_go


def test_a_new_prefetcher_waits_for_an_abandoned_one(monkeypatch):
    class SharedCursor:
        def __iter__(self):
            self.position = 0
            return iter(self.advance, 3)

        def advance(self):
            time.sleep(0.03)
            self.position += 1
            return self.position - 1

    monkeypatch.setattr("feedline._prefetch.reader._CLOSE_TIMEOUT_SECONDS", 0)
    iterable = SharedCursor()
    assert next(iter(fl.prefetch(iterable, "cpu"))) == 0
    assert list(fl.prefetch(iterable, "cpu")) == [0, 1, 2]


def test_close_ends_the_pass_and_keeps_held_items():
    with fl.prefetch((np.full(9, number) for number in itertools.count(1)), "cpu") as prefetcher:
        held = next(prefetcher)
    for use in (prefetcher.__next__, prefetcher.__iter__):
        with pytest.raises(fl.Error, match="closed"):
            use()
    prefetcher.close()
    assert held.tolist() == [1] * 9


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader will create")
@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]
)
def test_a_pytorch_loader_over_whole_and_abandoned_epochs(options):
    samples = [{"value": torch.tensor(number), "name": str(number)} for number in range(20)]
    loader = torch.utils.data.DataLoader(samples, batch_size=3, **options)

    def contents(batches):
        return [(batch["value"].tolist(), batch["name"]) for batch in batches]

    expected = contents(loader)
    prefetcher = fl.prefetch(loader, "cpu")
    for make in (lambda: prefetcher, lambda: fl.prefetch(loader, "cpu")):
        assert contents(itertools.islice(make(), 2)) == expected[:2]
        assert contents(make()) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("iterable", 3),
        ("device", ["cpu", "cpu"]),
        ("device", "gpu"),
        ("depth", 0),
        ("depth", 1.0),
        ("framework", "tensorflow"),
    ],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises(fl.ConfigError, match=name):
        fl.prefetch(**{"iterable": [], "device": "cpu", name: value})
