"""fl.Loader(workers=...): the same batches and errors, and no process left behind."""

import errno
import functools
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
import worker_sources as made
from worker_sources import Calls, Mixed

METHODS = ["fork", "spawn", "forkserver"]
CROP = fl.RandomResizedCrop(120)


def contents(batches):
    return [
        {
            name: value if isinstance(value, list) else (value.shape, value.to_numpy().tobytes())
            for name, value in batch.items()
        }
        for batch in batches
    ]


def column(loader, name):
    return np.concatenate([batch[name].to_numpy() for batch in loader])


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def worker_pids():
    return {child.pid for child in multiprocessing.active_children() if child.name == "feedline"}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("method", METHODS)
def test_batches_are_the_same_bytes(make_loader, method):
    ops = [fl.Compose([CROP, fl.Map(made.add_noise)]), fl.Normalize(0.4, 0.2)]
    plain = make_loader(ops, Mixed(), shuffle=True)
    loader = make_loader(ops, Mixed(), shuffle=True, workers=2, start_method=method)
    for _ in range(2):
        assert contents(loader) == contents(plain)


@pytest.mark.parametrize(
    "options",
    [
        {"shuffle": True, "rank": 1, "world_size": 3, "last_batch": "pad"},
        {"weights": np.arange(23) % 3, "cache": "1MB"},
        {"reads_in_flight": 0, "threads": 1},
        {"on_error": "replace"},
    ],
)
@pytest.mark.filterwarnings("ignore::feedline.FeedlineWarning")
def test_options_and_resuming_give_the_same(make_loader, options):
    source = Mixed(bad=(4, 11) if "on_error" in options else ())
    plain, loader = (make_loader([CROP], source, workers=n, **options) for n in (0, 2))
    assert contents(loader) == contents(plain)
    assert list(map(str, loader.errors)) == list(map(str, plain.errors))
    batches = iter(plain)
    next(batches)
    loader.load_state_dict(plain.state_dict())
    assert contents(loader) == contents(batches)


def test_only_the_python_parts_of_a_combination_go_to_workers(make_loader, photos):
    folder, pids = fl.ImageFolder(photos), Calls(made.pid)
    numbers = fl.Concat([fl.Subset(Calls(made.number), [5, 3, 5]), Calls(made.number, 99)])
    parts = [folder, fl.Subset(numbers, range(len(folder)))]
    zipped = fl.Zip(parts, prefixes=["", "second_"])
    mixture = fl.Mixture([zipped, fl.Subset(zipped, [1, 0])], [1, 2], 31)
    assert contents(make_loader(None, mixture, workers=2)) == contents(make_loader(None, mixture))
    nested = fl.Zip([fl.Subset(fl.Concat([pids, pids]), range(20, 60)), Calls(made.number)])
    loader = make_loader([fl.Map(made.add_pid)], nested, workers=2)
    assert {*column(loader, "pid"), *column(loader, "map_pid")} <= worker_pids()
    assert os.getpid() in column(make_loader([], nested), "pid")


def test_many_tiny_samples_arrive_in_order(make_loader):
    loader = make_loader([], Calls(made.number, 20_000), batch_size=3000, workers=2)
    np.testing.assert_array_equal(column(loader, "number"), np.arange(20_000))


def test_workers_run_at_the_same_time(make_loader):
    barrier, parent = multiprocessing.get_context("fork").Barrier(2), os.getpid()
    met = []

    def meet(index):
        if os.getpid() != parent and not met:
            met.append(barrier.wait(60))
        return made.pid(index)

    assert (
        len(set(column(make_loader([], Calls(meet), workers=2, start_method="fork"), "pid"))) == 2
    )


def test_forked_workers_have_their_own_place_in_an_open_file(make_loader, tmp_path):
    (tmp_path / "numbers").write_bytes(bytes(range(40)))
    with (tmp_path / "numbers").open("rb", buffering=0) as file:

        def read(index):
            file.seek(index)
            time.sleep(0.002)
            return {"number": file.read(1)[0]}

        loader = make_loader([], Calls(read), workers=3, start_method="fork")
        assert list(column(loader, "number")) == list(range(40))


def test_a_fork_waits_for_a_call_that_holds_a_lock(make_loader):
    lock, entered = threading.Lock(), threading.Event()

    def guarded(index):
        with lock:
            entered.set()
            time.sleep(0.3 if index == 99 else 0)
        return made.number(index)

    source = Calls(guarded)
    threading.Thread(target=source.__getitem__, args=(99,)).start()
    entered.wait()
    assert len(column(make_loader([], source, workers=1, start_method="fork"), "number")) == 40


def test_generators_differ_and_libraries_have_one_thread(run_python):
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import numpy as np, torch, feedline as fl, worker_sources as made
        torch.set_num_threads(3), torch.manual_seed(0), np.random.seed(0)
        with fl.Loader(made.Calls(made.draws), batch_size=40, workers=2, start_method="fork") as it:
            batch = it.peek()
        print(*(len(np.unique(batch[name].to_numpy())) for name in ("pid", "drawn")))
        print(*np.unique(batch["threads"].to_numpy()), torch.get_num_threads())
    """
    assert run_python(code, Path(__file__).parent).split() == ["2", "120", "1", "3"]


def failing(error):
    def fail_at_seven(index):
        if index == 7:
            raise error
        return made.number(index)

    return Calls(fail_at_seven)


@pytest.mark.parametrize("error", [KeyError("x"), made.AwkwardError(5, "here"), SystemExit(2)])
@pytest.mark.parametrize("in_map", [False, True])
def test_an_error_keeps_its_type_and_has_the_workers_traceback(make_loader, error, in_map):
    source, ops = failing(error), []
    if in_map:
        ops = [fl.Map(lambda sample, _, read=source: read[sample["number"]])]
        source = Calls(made.number)
    caught = []
    for workers in (0, 1):
        batches = iter(make_loader(ops, source, workers=workers, start_method="fork"))
        next(batches)
        with pytest.raises(fl.DataError) as raised:
            next(batches)
        caught.append(raised.value)
        assert list(next(batches)["number"].to_numpy()) == [10, 11, 12, 13, 14]
    assert str(caught[1]) == str(caught[0])
    cause = caught[1].__cause__
    assert type(cause) is type(error)
    assert getattr(cause, "code", None) == getattr(error, "code", None)
    assert "in fail_at_seven" in str(cause.__cause__)


@pytest.mark.parametrize(
    ("error", "kind"),
    [(OSError(errno.EIO, "lost"), fl.StorageError), (MemoryError(), fl.DeviceError)],
)
def test_no_sample_is_blamed_for_the_machine(make_loader, error, kind):
    with pytest.raises(kind):
        list(make_loader([], failing(error), workers=1, start_method="fork", on_error="replace"))


@pytest.mark.parametrize(
    ("how", "told"),
    [("exit", "exited with status 3"), ("SIGKILL", "SIGKILL.*memory"), ("SIGTERM", "by SIGTERM")],
)
@pytest.mark.parametrize("in_map", [False, True])
def test_a_dead_worker_is_an_error_that_says_how_it_ended(make_loader, how, told, in_map):
    end = functools.partial(made.end_process, how)
    ops = [fl.Map(lambda sample, _: end(sample["number"]))] if in_map else []
    source = Calls(made.number if in_map else end, 32_000)  # So that no survey meets the seventh.
    loader = make_loader(ops, source, workers=2, start_method="fork", on_error="replace")
    for _ in range(2):
        with pytest.raises(fl.DeviceError, match=told):
            list(loader)


def stuck_after_the_first(index):
    time.sleep(0 if index == 0 else 600)
    return made.number(index)


@pytest.mark.parametrize("how", ["close", "drop", "cycle"])
def test_no_worker_outlives_its_loader_even_in_a_call(how):
    source, others = Calls(stuck_after_the_first), set(threading.enumerate())
    loader = fl.Loader(source, batch_size=1, workers=2)
    pids = worker_pids()
    assert len(pids) == 2
    next(iter(loader))
    if how == "close":
        loader.close()
    source.loader = loader if how == "cycle" else None
    if how != "close":
        del source, loader
        gc.collect()
    assert not any(map(is_running, pids))
    wait_for(lambda: others.issuperset(threading.enumerate()))


def test_a_loader_that_cannot_be_made_leaves_no_worker():
    with pytest.raises(fl.ConfigError, match="layout") as kept:
        fl.Loader(Calls(made.number), batch_size=1, workers=1, layout="HW")
    assert kept.traceback
    assert not worker_pids()


SCRIPT = """
import multiprocessing, re, signal, sys
import feedline as fl

class Stuck(fl.Source):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        if index > 0:
            re.match("(a+)+b", "a" * 99)  # It never lets the GIL go.
        return {"number": index}

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
    loader = fl.Loader(Stuck(), batch_size=1, workers=2, start_method=sys.argv[1])
    try:
        print(*(child.pid for child in multiprocessing.active_children()), flush=True)
        if sys.argv[2] != "exit":
            list(loader)
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.mark.parametrize(
    ("method", "end"),
    [*((method, "kill") for method in METHODS), ("fork", "ctrl-c"), ("spawn", "exit")],
)
def test_no_worker_outlives_its_parent(tmp_path, method, end):
    (tmp_path / "train.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, tmp_path / "train.py", method, end],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as parent:
        try:
            pids = parent.stdout.readline().split()
            assert len(pids) == 2
            if end == "kill":
                parent.kill()
            elif end == "ctrl-c":
                os.killpg(parent.pid, signal.SIGINT)
            output, errors = parent.communicate(timeout=60)
            wait_for(lambda: not any(map(is_running, pids)))
        except BaseException:
            os.killpg(parent.pid, signal.SIGKILL)
            raise
    if end != "kill":
        assert (parent.returncode, errors) == (0, "")
        assert ("interrupted" in output) == (end == "ctrl-c")


def test_a_script_without_a_guard_is_told_so(run_program, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT.replace('__name__ == "__main__"', "True"))
    done = run_program(sys.executable, tmp_path / "train.py", "spawn", "exit")
    assert "ConfigError" in done.stderr.splitlines()[-1]
    assert "__main__" in done.stderr.splitlines()[-1]


def test_wrong_arguments_say_what_to_do(make_loader):
    with pytest.raises(fl.ConfigError, match="workers must be from 0"):
        make_loader(workers=-1)
    with pytest.raises(fl.ConfigError, match="start_method"):
        make_loader([], Calls(made.number), workers=1, start_method="thread")
    with pytest.raises(fl.ConfigError, match="can be pickled"):
        make_loader([fl.Map(lambda sample, _: sample)], workers=1, start_method="spawn")
    with pytest.warns(fl.FeedlineWarning, match="workers has no effect"):
        make_loader(workers=2)


def test_explain_says_where_python_runs(make_loader):
    text = make_loader([fl.Map(made.add_pid)], Calls(made.number), workers=2).explain()
    assert "workers=2" in text
    assert "the source is read in worker processes" in text
    assert "Map(add_pid) in worker processes" in text
    assert "GIL" not in text


@pytest.mark.parametrize(("workers", "told"), [(0, "pass workers=N"), (1, "even with workers=1")])
@pytest.mark.parametrize("in_map", [False, True])
def test_the_advice_names_workers(make_loader, workers, told, in_map):
    def slow(sample, _rng=None):
        time.sleep(0.005)
        return sample if in_map else made.number(sample)

    source = Calls(made.number if in_map else slow, 100_000)
    loader = make_loader([fl.Map(slow)] * in_map, source, workers=workers, start_method="fork")
    batches = iter(loader)
    wait_for(lambda: next(batches) and told in loader.stats()["advice"])
    assert ("a Map" in loader.stats()["advice"]) == in_map


def test_a_forked_child_and_a_late_daemon_thread_disturb_nothing(run_python):
    code = """
        import os, sys, threading, feedline as fl

        class Numbers(fl.Source):
            __len__ = lambda self: 1000
            __getitem__ = lambda self, index: {"number": index}

        loader = fl.Loader(Numbers(), batch_size=10, workers=2, start_method="fork")
        if os.fork() == 0:
            loader.close()
            sys.exit(0)
        print(os.wait()[1], len(list(loader)))

        def consume():
            while True:
                list(loader)

        threading.Thread(target=consume, daemon=True).start()
    """
    assert run_python(code, env={"PYTHONWARNINGS": "ignore"}, quiet=True).split() == ["0", "100"]
