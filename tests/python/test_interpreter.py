"""Living with the interpreter: its lock, Ctrl-C, exit and fork."""

import textwrap

import pytest

PRELUDE = """
import atexit, itertools, os, signal, sys, threading, time

after_feedlines_exit = []
atexit.register(lambda: [handler() for handler in after_feedlines_exit])
import feedline as fl

def make_loader(**options):
    source = fl.ImageFolder(sys.argv[1])
    return fl.Loader(source, [fl.RandomResizedCrop(32)], **{"batch_size": 5, **options})

def slow_loader():
    "Its first batch takes many seconds, and each of its samples a fraction of one."
    ops = [fl.Resize((side, side), "bicubic") for side in range(2000, 2008)] + [fl.Resize((1, 1))]
    source = fl.ImageFolder(sys.argv[1])
    return fl.Loader(source, ops, batch_size=10000, last_batch="pad", threads=1)

def stuck():
    yield threading.Event().wait()

def start_daemon(work):
    threading.Thread(target=work, daemon=True).start()

def error_of(call):
    try:
        call()
    except BaseException as error:
        return f"{type(error).__name__}: {error}"
"""

WAITS = {
    "next": "waited = slow_loader(); wait = iter(waited).__next__",
    "peek": "waited = slow_loader(); wait = waited.peek",
    "prefetch": "waited = fl.prefetch(stuck(), 'cpu'); wait = waited.__next__",
}


@pytest.fixture
def run(run_python, photos):
    """Runs code in a fresh interpreter, which must end with status 0 and no complaint."""
    quiet_fork = {"PYTHONWARNINGS": "ignore::DeprecationWarning"}
    return lambda *parts: run_python(
        "\n".join(map(textwrap.dedent, (PRELUDE, *parts))), photos, env=quiet_fork, quiet=True
    )


def test_the_import_leaves_out_what_few_need(run_python):
    """Each costs every process half a megabyte or more."""
    code = """
        import sys, numpy
        before = set(sys.modules)
        import feedline
        print(*set(sys.modules) - before)
    """
    heavy = {"argparse", "hashlib", "logging", "numpy.random", "pathlib", "PIL", "jax", "torch"}
    assert not heavy & set(run_python(code).split())


@pytest.mark.parametrize("wait", WAITS)
def test_another_thread_runs_during_a_wait_and_can_end_it(run, wait):
    code = """
        sys.setswitchinterval(1000)  # So that only a release of the lock lets the other thread run.
        go = threading.Event()
        start_daemon(lambda: go.wait() and waited.close())
        go.set()
        print(error_of(wait))
    """
    assert "is closed" in run(WAITS[wait], code)


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait_each_time(run, wait):
    code = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)

        def interrupted_wait():
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            wait()

        print(error_of(interrupted_wait), error_of(interrupted_wait))
    """
    assert run(WAITS[wait], code).count("KeyboardInterrupt") == 2


def test_two_threads_cannot_wait_in_one_iterator(run):
    code = """
        def compete():
            print(error_of(wait))
            waited.close()

        other = threading.Thread(target=compete)
        other.start()
        compete()
        other.join()
    """
    assert "another thread" in run(WAITS["next"], code)


ENDINGS = {
    "mid-epoch with batches alive": """
        batches = iter(make_loader())
        batch = next(batches)
        alive = batch.to_numpy(), batch["image"].__dlpack__()
    """,
    "busy workers": "loader = slow_loader()",
    "a loader in a cycle": """
        cycle = [iter(make_loader())]
        cycle += [cycle, next(cycle[0])]
        del cycle
    """,
    "a batch read by a later exit handler": """
        loader = make_loader()
        batch = loader.peek()
        after_feedlines_exit.append(lambda: batch.to_numpy()["image"].sum())
    """,
    "a daemon thread iterating": """
        def iterate(iterable):
            while True:
                for _ in iterable:
                    started.release()

        started = threading.Semaphore(0)
        for iterable in (make_loader(batch_size=23), fl.prefetch(range(2), "cpu")):
            start_daemon(lambda: iterate(iterable))
            started.acquire()
    """,
    "daemon threads waiting": """
        start_daemon(iter(slow_loader()).__next__)
        start_daemon(fl.prefetch(stuck(), "cpu").__next__)
        time.sleep(0.05)
    """,
    "a prefetched loader": """
        batches = iter(fl.prefetch(make_loader(), "cpu"))
        batch = next(batches)
    """,
    "PyTorch at work": """
        import torch

        def slow_items():
            yield torch.ones(1)
            while True:
                torch.ones(200, 200) @ torch.ones(200, 200)

        batches = iter(make_loader())
        tensors = next(batches).to_torch()
        workers = torch.utils.data.DataLoader(range(99), num_workers=1, persistent_workers=True)
        passes = [iter(fl.prefetch(iterable, "cpu")) for iterable in (workers, slow_items())]
        items = [next(one) for one in passes]
    """,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_clean_exit(run, ending):
    assert run(ENDINGS[ending], "print('end')") == "end\n"


def test_a_forked_child_is_refused_and_both_go_on(run):
    code = """
        loader, prefetcher = make_loader(), fl.prefetch(range(9), "cpu")
        batches, items = iter(loader), iter(prefetcher)
        batch, item = next(batches), next(items)
        pixels = batch["image"].to_numpy().tobytes()

        if os.fork() == 0:
            uses = [batches.__next__, loader.__iter__, loader.peek, loader.state_dict]
            for use in [*uses, items.__next__, prefetcher.__iter__]:
                assert "belongs to the parent process" in error_of(use)
            assert batch["image"].to_numpy().tobytes() == pixels
            loader.close()
            prefetcher.close()
            del uses, loader, prefetcher, batches, items, batch
            assert list(fl.prefetch(range(3), "cpu")) == [0, 1, 2]
            sys.exit()

        print(os.wait()[1], len(list(batches)), len(list(items)))
    """
    assert run(code) == "0 4 8\n"


def test_a_loader_made_in_a_forked_child_says_why_it_cannot_run(run):
    code = """
        parent = make_loader()
        parent.peek()
        if os.fork() == 0:
            print(error_of(lambda: print(len(list(make_loader())))))
            sys.exit()
        assert os.wait()[1] == 0
    """
    assert "spawn" in run(code)
