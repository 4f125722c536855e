"""However a loader ends, the Python code on its threads causes no deadlock, crash or leak."""

import textwrap

import pytest

PRELUDE = """
import gc, os, signal, sys, threading, time, weakref
import feedline as fl

class Calling(fl.Source):
    def __init__(self, work):
        self.work = work
    def __len__(self):
        return 1000
    def __getitem__(self, index):
        self.work()
        return {"label": index}

def make_loader(work):
    "It calls `work` for each sample, on its own threads only."
    def on_loaders_thread():
        if threading.current_thread() is not threading.main_thread():
            work()
    def fn(sample, rng):
        on_loaders_thread()
        return sample
    if sys.argv[1] == "source":
        return fl.Loader(Calling(on_loaders_thread), batch_size=4, threads=2)
    return fl.Loader(Calling(int), [fl.Map(fn)], batch_size=4, threads=2)

def error_of(call):
    try:
        call()
    except BaseException as error:
        return type(error).__name__

def until(condition):
    while not condition():
        time.sleep(0.005)

def all_freed():
    "A loader lets its callbacks go after its threads have stopped."
    return not any(type(thing).__name__ == "Callback" for thing in gc.get_objects())

inside, go = threading.Event(), threading.Event()

def block():
    inside.set()
    go.wait()
"""

SCENARIOS = {
    "closed and dropped while busy": """
        for turn in range(30):
            loader = make_loader(lambda: sum(range(2000)))
            batches = iter(loader)
            next(batches)
            if turn % 2:
                loader.close()
        del loader, batches
        until(all_freed)
    """,
    "a cycle through the callback, an iterator and unseen exceptions": """
        class Trainer:
            def __init__(self):
                self.loader = make_loader(self.work)
                self.loader.batches = iter(self.loader)
            def work(self):
                raise ValueError

        trainer = Trainer()
        assert error_of(trainer.loader.peek) == "DataError"
        alive = weakref.ref(trainer)
        del trainer
        until(lambda: [gc.collect()] and alive() is None and all_freed())
    """,
    "dropped by its own thread": """
        held = [make_loader(lambda: [block(), held.clear()])]
        go.set()
        until(lambda: not held and all_freed())
    """,
    "collected by another loader's thread": """
        gc.disable()
        cycle = [make_loader(int)]
        cycle += [cycle, cycle[0].peek()]
        del cycle
        with make_loader(lambda: inside.is_set() or [inside.set(), gc.collect()]) as loader:
            loader.peek()
        del loader
        until(all_freed)
    """,
    "closed by its own thread": """
        loader = make_loader(lambda: [block(), loader.close()])
        go.set()
        assert error_of(lambda: list(loader)) == "Error"
        del loader
        until(all_freed)
    """,
    "dropped under a lock that the callback wants": """
        loader = make_loader(block)
        inside.wait()
        del loader
        go.set()
        until(all_freed)
    """,
    "Ctrl-C in a wait and in a close": """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        loader = make_loader(block)
        inside.wait()
        for wait in (iter(loader).__next__, loader.close):
            interrupted = lambda: [signal.setitimer(signal.ITIMER_REAL, 0.1), wait()]
            assert error_of(interrupted) == "KeyboardInterrupt"
        go.set()
        loader.close()
    """,
    "exit while busy": """
        loader = make_loader(lambda: [inside.set(), time.sleep(0.001)])
        inside.wait()
    """,
    "exit with a daemon thread iterating": """
        def iterate():
            while True:
                for _ in loader:
                    inside.set()

        loader = make_loader(int)
        threading.Thread(target=iterate, daemon=True).start()
        inside.wait()
    """,
    "exit with a callback that never returns": """
        def forever():
            inside.set()
            while True:
                time.sleep(0.0001)

        loader = make_loader(forever)
        inside.wait()
    """,
    "fork while busy": """
        loader = make_loader(lambda: time.sleep(0.0005))
        batches = iter(loader)
        for _ in range(3):
            next(batches)
            if os.fork() == 0:
                assert error_of(batches.__next__) == "Error"
                loader.close()
                del loader, batches
                sys.exit()
            assert os.wait()[1] == 0
    """,
}


@pytest.fixture(params=["source", "map"])
def run(request, run_python):
    def run(code):
        program = PRELUDE + textwrap.dedent(code) + "\nprint('end')"
        quiet_fork = {"PYTHONWARNINGS": "ignore::DeprecationWarning"}
        return run_python(program, request.param, env=quiet_fork, quiet=True)

    return run


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_clean_end(run, scenario):
    assert run(SCENARIOS[scenario]) == "end\n"


def test_ctrl_c_during_the_example_is_no_bad_sample(run):
    code = """
        def interrupt(*_):
            raise KeyboardInterrupt

        def make():
            if sys.argv[1] == "source":
                fl.Loader(Calling(interrupt), batch_size=1)
            else:
                fl.Loader(Calling(int), [fl.Map(interrupt)], batch_size=1)

        assert error_of(make) == "KeyboardInterrupt"
    """
    assert run(code) == "end\n"
