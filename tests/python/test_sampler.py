"""fl.Loader(sampler=...), with users' own samplers and PyTorch's."""

import contextlib
import gc
import itertools
import json
import random
import threading
import weakref

import numpy as np
import pytest

import feedline as fl
from contents import rows
from listed import Listed


def loader_of(sampler, samples=23, **options):
    source = fl.Arrays(label=np.arange(samples))
    return fl.Loader(source, sampler=sampler, **{"batch_size": 4, "seed": 0, **options})


def order(batches):
    return [index for batch in batches for index in batch.indices[batch.valid].tolist()]


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


@pytest.fixture
def data():
    return pytest.importorskip("torch.utils.data")


class Odd(fl.Sampler):
    def __len__(self):
        return 11

    def indices(self, context):
        return context.rng().permutation(np.arange(1, context.samples, 2))


class Growing(fl.Sampler):
    """Each batch is one longer than the last, in whatever epoch that was."""

    def batches(self, context):
        length = (context.state or {"length": 0})["length"]
        for _ in range(context.cursor, 3):
            length += 1
            yield fl.BatchPlan(range(length), state={"length": length})


class Shuffling:
    def __len__(self):
        return 23

    def __iter__(self):
        yield from random.sample(range(12), 12)
        yield from np.random.permutation(np.arange(12, 23))


class Rotating:
    def __init__(self):
        self.turn = 0

    def __iter__(self):
        self.turn += 5
        return iter(np.roll(np.arange(23), self.turn))

    def state_dict(self):
        return {"turn": self.turn}

    def load_state_dict(self, state):
        self.turn = state["turn"]


class Counting:
    """Its state is its position, as with torchdata's samplers."""

    def __init__(self):
        self.yielded = self.skipped = 0

    def __len__(self):
        return 23

    def __iter__(self):
        self.yielded, self.skipped = self.skipped, 0
        for index in random.sample(range(23), 23)[self.yielded :]:
            self.yielded += 1
            yield index

    def state_dict(self):
        return {"yielded": self.yielded}

    def load_state_dict(self, state):
        self.skipped = state["yielded"]


def torchs(kind):
    def make():
        torch = pytest.importorskip("torch")
        data = torch.utils.data
        return {
            "random": lambda: data.RandomSampler(range(23)),
            "generator": lambda: data.RandomSampler(range(23), generator=torch.Generator()),
            "weighted": lambda: data.WeightedRandomSampler([1.0] * 23, 30),
            "batches": lambda: data.BatchSampler(data.RandomSampler(range(23)), 5, False),
        }[kind]()

    return pytest.param(make, id=kind)


SHARED = [
    Odd,
    Shuffling,
    Rotating,
    Counting,
    *map(torchs, ["random", "generator", "weighted", "batches"]),
]


@pytest.mark.parametrize("make", [*SHARED, Growing])
def test_it_resumes_after_every_batch(make):
    loader, batches, states = loader_of(make()), [], []
    for _ in range(3):
        for batch in loader:
            batches.append(order([batch]))
            states.append(saved(loader))
    per_epoch = len(batches) // 3
    assert batches[:per_epoch] != batches[per_epoch : 2 * per_epoch]
    for done, state in enumerate(states[:-1], 1):
        resumed = loader_of(make())
        resumed.load_state_dict(state)
        assert [order([b]) for _ in range(resumed.next_epoch, 3) for b in resumed] == batches[done:]


@pytest.mark.parametrize("make", SHARED)
def test_ranks_share_one_order_and_resume_at_another_world_size(make):
    alone = loader_of(make())
    batches = iter(alone)
    first, state = order([next(batches)]), saved(alone)
    rest = order(batches)
    ranks = [loader_of(make(), rank=rank, world_size=3, batch_size=2) for rank in range(3)]
    for loader in ranks:
        loader.load_state_dict(state)
    assert first
    assert order(itertools.chain(*zip(*ranks, strict=True))) == rest


@pytest.mark.parametrize("last_batch", ["short", "pad", "drop"])
def test_a_plain_order_gives_what_no_sampler_does(make_loader, last_batch):
    options = {"last_batch": last_batch, "rank": 1, "world_size": 2, "batch_size": 5}
    ours, plain = (make_loader(sampler=each, **options) for each in (range(23), None))
    assert len(ours) == len(plain)
    for a, b in zip(ours, plain, strict=True):
        assert a.valid.tolist() == b.valid.tolist()
        assert rows([a])[: a.valid.sum()] == rows([b])[: b.valid.sum()]


def test_batches_of_any_size_come_with_their_own_draws(make_loader):
    batches = [[3], [*range(23)], [5, 5, 0]]
    loader = make_loader([fl.RandomResizedCrop(16)], sampler=batches)
    delivered = list(loader)
    assert len(loader) == 3
    assert [batch.indices.tolist() for batch in delivered] == batches
    twice = delivered[2].to_numpy()["image"]
    assert (twice[0] != twice[1]).any()


def test_an_endless_one_has_no_length():
    class Endless:
        def __iter__(self):
            return itertools.cycle(range(3))

    loader = loader_of(Endless())
    with pytest.raises(TypeError, match="no length"):
        len(loader)
    assert order(itertools.islice(loader, 3)) == [0, 1, 2] * 4
    assert "Endless" in loader.explain()
    assert "batches" in repr(loader)


def test_it_runs_on_the_users_thread_and_not_before_the_epoch():
    class Curriculum(fl.Sampler):
        def indices(self, context):
            assert threading.current_thread() is threading.main_thread()
            return range(self.limit)

    sampler = Curriculum()
    loader = loader_of(sampler)
    for sampler.limit in (3, 0, 9):
        assert order(loader) == [*range(sampler.limit)]
    assert loader.next_epoch == 3


def test_the_users_generators_are_left_alone():
    random.seed(1)
    np.random.seed(1)
    order(loader_of(Shuffling()))
    assert random.random() == random.Random(1).random()
    assert np.random.rand() == np.random.RandomState(1).rand()


def test_a_samplers_generator_gives_the_seed(data):
    torch = pytest.importorskip("torch")
    ours, theirs = (
        data.RandomSampler(range(23), generator=torch.Generator().manual_seed(5)) for _ in range(2)
    )
    assert order(loader_of(ours, seed=None)) == list(theirs)


def test_a_distributed_sampler_is_not_dealt_out_again(data):
    def make(rank=1, world_size=2):
        return data.DistributedSampler(range(23), world_size, rank)

    sampler, expected = make(), make()
    loader = loader_of(sampler, seed=None)
    assert len(loader) == 3
    for epoch in (0, 1, 7):
        if epoch == 7:
            sampler.set_epoch(7)
        expected.set_epoch(epoch)
        assert order(loader) == list(expected)
    sampler.set_epoch(8)
    next(iter(loader))
    resumed, other = loader_of(make(0), seed=None), make(0)
    resumed.load_state_dict(saved(loader))
    other.set_epoch(8)
    assert order(resumed) == list(other)[4:]
    with pytest.raises(fl.ConfigError, match="sampler's settings"):
        loader_of(make(0, 3), seed=None).load_state_dict(saved(loader))


def test_an_order_that_does_not_repeat_is_refused_at_a_resume():
    class Unseeded:
        def __iter__(self):
            return iter(np.random.default_rng().permutation(1000))

    loader, resumed = (loader_of(Unseeded(), 1000) for _ in range(2))
    next(iter(loader))
    resumed.load_state_dict(saved(loader))
    with pytest.raises(fl.ConfigError, match="did not repeat"):
        next(iter(resumed))


@pytest.mark.parametrize("make", SHARED)
def test_a_look_on_one_rank_leaves_the_order_alone(make):
    looking, other = (loader_of(make(), rank=0, world_size=2) for _ in range(2))
    next(iter(looking))
    assert [order(looking) for _ in range(2)] == [order(other) for _ in range(2)]


@pytest.mark.parametrize("epoch", [0, 5])
def test_a_samplers_set_epoch_counts_as_the_loaders(data, epoch):
    sampler, expected = (data.DistributedSampler(range(23), 2, 0) for _ in range(2))
    loader = loader_of(sampler, seed=None)
    list(itertools.islice(loader, 2))
    loader.peek()
    for each in (sampler, expected):
        each.set_epoch(epoch)
    assert order(loader) == list(expected)
    assert loader.next_epoch == epoch + 1


def test_pytorchs_samplers_never_use_the_global_generator(data):
    torch = pytest.importorskip("torch")

    class Drawing:
        def __len__(self):
            torch.rand(1)  # As another thread might, while the sampler draws.
            return 23

    plain, disturbed = (data.RandomSampler(each) for each in (range(23), Drawing()))
    assert order(loader_of(plain)) == order(loader_of(disturbed))
    assert plain.generator is None


def test_a_state_with_tuples_is_not_loaded_back_between_epochs():
    class Own:
        def __init__(self):
            self.random = random.Random(0)
            self.state_dict, self.load_state_dict = self.random.getstate, self.random.setstate

        def __iter__(self):
            return iter(self.random.sample(range(23), 23))

    loader, expected = loader_of(Own()), Own()
    assert [order(loader) for _ in range(3)] == [list(expected) for _ in range(3)]


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("at", [0, 2, 7])
def test_an_interrupt_comes_at_once_and_loses_no_batch(interrupt, at):
    class Interrupted(fl.Sampler):
        has_raised = False

        def batches(self, context):
            for number in range(context.cursor, 9):
                if number == at and not self.has_raised:
                    self.has_raised = True
                    raise interrupt
                yield [number]

    sampler, delivered = Interrupted(), []
    batches = iter(loader_of(sampler, prefetch=2))
    while not sampler.has_raised:
        with contextlib.suppress(interrupt):
            delivered += order([next(batches)])
            assert not sampler.has_raised
    assert delivered + order(batches) == [*range(9)]


def test_a_bad_sample_alone_in_its_batch_says_why_it_has_no_stand_in():
    source = Listed([{"label": 0}, KeyError("gone")])
    with pytest.raises(fl.DataError, match="the batch's other rows"):
        list(fl.Loader(source, batch_size=1, sampler=[1], on_error="replace"))


@pytest.mark.parametrize("error", [KeyError("unplanned"), OSError(5, "unplanned", "a file")])
def test_its_own_exception_comes_at_its_batch_and_loses_none(error):
    class Failing(fl.Sampler):
        is_broken = True

        def batches(self, context):
            for number in range(context.cursor, 4):
                if number == 2 and self.is_broken:
                    raise error
                yield [number]

    sampler = Failing()
    batches = iter(loader_of(sampler))
    assert order(itertools.islice(batches, 2)) == [0, 1]
    with pytest.raises(type(error), match="unplanned"):
        next(batches)
    sampler.is_broken = False
    assert order(batches) == [2, 3]


@pytest.mark.parametrize(
    ("sampler", "options", "complaint"),
    [
        ([0, 23], {}, "index 23, which is outside"),
        ([-1], {}, "index -1, which is outside"),
        ([0.5], {}, "list of one integer or more"),
        ([[0], []], {}, "list of one integer or more"),
        (iter([0]), {}, "each epoch"),
        (7, {}, "fl.Sampler"),
        (fl.Sampler(), {}, "must define indices or batches"),
        ([0], {"shuffle": True}, "leave out shuffle"),
    ],
)
def test_a_wrong_one_is_refused(sampler, options, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        order(loader_of(sampler, **options))


def test_one_that_knows_its_loader_is_collected():
    sampler = Odd()
    sampler.loader = loader_of(sampler, batch_size=1)
    sampler.running = iter(sampler.loader)
    next(sampler.running)
    alive = weakref.ref(sampler)
    del sampler
    gc.collect()
    assert alive() is None
