"""Warnings from the threads of a loader or a check arrive on the user's thread."""

import threading
import warnings

import pytest

import feedline as fl
from listed import Listed


class Doubtful(Listed):
    """The native code warns during each read that is not on the user's thread."""

    def __init__(self):
        super().__init__({"label": index} for index in range(10))
        self.has_warned = threading.Event()

    def __getitem__(self, index):
        if threading.current_thread() is not threading.main_thread():
            fl.Normalize(128, 64)
            self.has_warned.set()
        return super().__getitem__(index)


def iterate(source):
    with fl.Loader(source, batch_size=2) as loader:
        list(loader)


def with_sampler(source):
    with fl.Loader(source, batch_size=2, sampler=[0, 1]) as loader:
        list(loader)


def only_close(source):
    with fl.Loader(source, batch_size=2):
        assert source.has_warned.wait(60)


@pytest.mark.parametrize("use", [iterate, with_sampler, only_close, fl.check])
def test_it_comes_once_on_the_users_thread(use):
    seen = []
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = lambda text, *_: seen.append((type(text), threading.get_ident()))
        use(Doubtful())
    assert seen == [(fl.FeedlineWarning, threading.get_ident())]


@pytest.mark.filterwarnings("error::feedline.FeedlineWarning")
def test_one_that_is_an_error_loses_no_batch(make_loader):
    batches = iter(make_loader([], Doubtful()))
    with pytest.raises(fl.FeedlineWarning, match="Normalize"):
        next(batches)
    assert sum(batch.size for batch in batches) == 10
