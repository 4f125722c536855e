"""One thread at a time is in a Python source or a Map's function, unless it is thread-safe."""

import functools
import pickle
import threading
import time

import numpy as np
import pytest

import feedline as fl
from listed import Listed, whole


class Handle:
    """As an open file: it has one position, and lets other threads run while it is used."""

    def __init__(self):
        self.position = None
        self.clashes = 0

    def read(self, place):
        self.position = mine = object()
        time.sleep(0.0005)
        self.clashes += self.position is not mine
        return place


class Records(fl.Source):
    def __init__(self, bad=()):
        self.handle = Handle()
        self.bad = bad

    def __len__(self):
        return self.handle.read(40)

    def __getitem__(self, index):
        if self.handle.read(index) in self.bad:
            raise ValueError
        return {"label": index}

    def name(self, index):
        return self.handle.read(f"record {index}")

    @property
    def classes(self):
        return self.handle.read([])

    def fingerprint(self):
        return self.handle.read(1)


class Doubled(fl.Source):
    def __init__(self, source):
        self.source = source

    def __len__(self):
        return 40

    def __getitem__(self, index):
        return {"label": 2 * self.source[index]["label"]}


def run_together(make_loader, sources, ops=list, **options):
    loaders = [make_loader(ops(), source, threads=3, **options) for source in sources]
    for _ in zip(*loaders, strict=False):
        pass
    for loader in loaders:
        loader.close()


SHARINGS = {
    "alone": lambda source: [source],
    "two loaders": lambda source: [source, source],
    "split": lambda source: fl.split(source, [0.5, 0.5]),
    "Concat": lambda source: [fl.Concat([source, source])],
    "Zip": lambda source: [fl.Zip([source, source], prefixes=["", "other_"])],
    "the user's wrappers": lambda source: [Doubled(source), Doubled(source)],
}


@pytest.mark.parametrize("reads_in_flight", [None, 0])
@pytest.mark.parametrize("sharing", SHARINGS)
def test_a_source_gets_one_call_at_a_time(make_loader, sharing, reads_in_flight):
    source = Records()
    run_together(make_loader, SHARINGS[sharing](source), reads_in_flight=reads_in_flight)
    assert source.handle.clashes == 0


@pytest.mark.filterwarnings("ignore::feedline.FeedlineWarning")
def test_so_it_does_for_the_names_and_stand_ins_of_bad_samples(make_loader):
    source = Records(bad=range(1, 40, 4))
    run_together(make_loader, [source], on_error="replace", max_errors=40)
    assert [error.name for error in fl.check(source, threads=4).errors] == [
        f"record {index}" for index in source.bad
    ]
    assert source.handle.clashes == 0


def test_so_it_does_while_the_user_calls_it_or_makes_another_loader(make_loader):
    source = Records()
    make_loader([], source, batch_size=40, prefetch=8)
    for index in range(5):
        assert (source[index], len(source)) == ({"label": index}, 40)
        assert source.name(index) == f"record {index}"
        make_loader([], source).close()
    assert source.handle.clashes == 0


def test_so_it_does_in_a_method_that_it_inherits_from_another_data_set(make_loader):
    class Plain:
        handle = Handle()

        def __len__(self):
            return 40

        def __getitem__(self, index):
            return {"label": self.handle.read(index)}

    class Adopted(Plain, fl.Source):
        pass

    source = Adopted()
    run_together(make_loader, [source, source])
    assert source.handle.clashes == 0


class Slowly:
    """Lets other threads run after a call has returned, and before its result is copied."""

    def __array__(self, dtype=None, copy=None):
        time.sleep(0.0005)
        return np.zeros(1)


@pytest.mark.parametrize("where", ["source", "map"])
def test_a_buffer_may_be_reused_by_the_next_call(where):
    buffer = np.zeros(3, np.int64)

    def fill(index):
        buffer[:] = index
        return {"row": buffer, "late": Slowly()}

    class Reusing(Listed):
        def __getitem__(self, index):
            return fill(index)

    if where == "source":
        data = whole(Reusing(range(40)), threads=3)
    else:
        op = fl.Map(lambda sample, rng: fill(sample["label"]))
        data = whole(fl.Arrays(label=np.arange(40)), [op], threads=3)
    assert data["row"].tolist() == [[index] * 3 for index in range(40)]


class Augmenter(Handle):
    def __call__(self, sample, rng):
        return self.read(sample)

    def other(self, sample, rng):
        return self.read(sample)


@pytest.mark.parametrize(
    "second",
    [lambda fn: fn, lambda fn: fn.other, functools.partial],
    ids=["same", "method", "partial"],
)
def test_maps_of_one_object_take_turns(make_loader, second):
    augmenter, source = Augmenter(), fl.Arrays(label=np.arange(40))
    functions = [augmenter, second(augmenter)]
    run_together(make_loader, [source, source], lambda: [fl.Map(functions.pop())])
    assert augmenter.clashes == 0


def test_a_map_may_read_from_its_loaders_source(make_loader):
    source = Records()
    run_together(make_loader, [source], lambda: [fl.Map(lambda sample, rng: source[3])])
    assert source.handle.clashes == 0


def test_a_thread_safe_map_runs_side_by_side():
    meeting = threading.Barrier(2)

    def meet(sample, rng):
        if threading.current_thread() is not threading.main_thread():
            meeting.wait(60)
        return sample

    op, source = fl.Map(meet, thread_safe=True), fl.Arrays(label=np.arange(2))
    with fl.Loader(source, [op], batch_size=2, threads=2, sampler=[0, 1]) as loader:
        assert [batch.size for batch in loader] == [2]


def test_a_maps_pickle_keeps_the_promise():
    op = fl.Map(print, thread_safe=True)
    assert pickle.loads(pickle.dumps(op)) == op != fl.Map(print)


def test_the_promise_must_be_a_boolean():
    source = Listed([{"label": 0}])
    source.thread_safe = "no"
    for call in (lambda: whole(source), lambda: fl.Map(print, thread_safe="no")):
        with pytest.raises(fl.ConfigError, match="thread_safe"):
            call()


def test_a_subclass_of_hugging_face_must_make_its_own_promise():
    class Silent(fl.HuggingFace):
        pass

    class Promising(Silent):
        thread_safe = True

    class Heir(Promising):
        pass

    found = [kind.thread_safe for kind in (fl.HuggingFace, Silent, Promising, Heir)]
    assert found == [True, False, True, True]


@pytest.mark.parametrize("thread_safe", [False, True])
@pytest.mark.parametrize("where", ["source", "map"])
def test_the_advice_names_the_way_out(make_loader, where, thread_safe):
    def nap(sample, rng=None):
        time.sleep(0.02)
        return sample

    class Napping(Listed):
        def __getitem__(self, index):
            return nap({"label": index})

    source, ops = Napping(range(30)), []
    source.thread_safe = thread_safe
    if where == "map":
        source, ops = fl.Arrays(label=np.arange(30)), [fl.Map(nap, thread_safe=thread_safe)]
    loader = make_loader(ops, source, threads=3)
    list(loader)
    stats = loader.stats()
    if thread_safe:
        assert "thread_safe" not in stats["advice"]
    else:
        way_out = {"source": "set thread_safe = True", "map": "pass thread_safe=True"}
        assert stats["bottleneck"] == "python"
        assert way_out[where] in stats["advice"]


STUCK = """
import os, signal, sys, threading, time
import feedline as fl

inside, go = threading.Event(), threading.Event()
calls = []

class Stuck(fl.Source):
    def __len__(self):
        return 100
    def __getitem__(self, index):
        if index == 1:
            inside.set()
            go.wait()
        calls.append(index)
        return {"label": index}

source = Stuck()
first, rest = fl.Subset(source, [1]), fl.Subset(source, range(2, 100))
stuck = fl.Loader(first, batch_size=1)
inside.wait()
calls.clear()
"""

BEHIND_A_STUCK_CALL = {
    "close": """
for options in ({}, {"reads_in_flight": 0}):
    loader = fl.Loader(rest, batch_size=4, **options)
    time.sleep(0.05)
    loader.close()
assert calls == []
""",
    "Ctrl-C": """
signal.signal(signal.SIGALRM, signal.default_int_handler)
for wait in (
    lambda: source[0],
    lambda: rest[0],
    lambda: rest.name(0),
    lambda: fl.Loader(source, batch_size=1),
    lambda: fl.Loader(rest, [fl.Map(lambda sample, rng: sample)], batch_size=1),
    lambda: fl.check(rest),
):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        wait()
    except KeyboardInterrupt:
        continue
    sys.exit("it did not wait")
""",
    "fork": """
if os.fork() == 0:
    os._exit(source[5] != {"label": 5} or rest[0] != {"label": 2})
assert os.wait()[1] == 0
""",
}


@pytest.mark.parametrize("scenario", BEHIND_A_STUCK_CALL)
def test_nothing_hangs_behind_a_stuck_call(run_python, scenario):
    ending = "go.set()\nprint(source[7], stuck.peek().size)"
    assert run_python(STUCK + BEHIND_A_STUCK_CALL[scenario] + ending) == "{'label': 7} 1\n"
