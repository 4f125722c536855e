"""A brief soak, and proof that each of its checks can fail."""

import json
import os
import sys
from pathlib import Path

import pytest

from servers.process import NotInstalledError, find_program

BENCH = Path(__file__).parents[2] / "bench"

IMPORTS = "import functools, os, threading, soak.main as soak"

LEAKS = """
kept = []
run_brief_loader = soak.Soak._run_brief_loader

def leak(self):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    kept.append((b"x" * 1_000_000, open(os.devnull)))
    return run_brief_loader(self)

soak.Soak._run_brief_loader = leak
"""

# So brief a run ends before its threads have touched all the pages that they will use.
STILL_WARMING = 'soak.SLACK.update({"resident MB": 30, "heap MB": 4})'

ANOTHER_SEED = "soak.Soak._on_shards = functools.partialmethod(soak.Soak._on_shards, seed=1)"


@pytest.fixture
def run_soak(run_program, monkeypatch):
    try:
        find_program("nginx", "nginx-light")
    except NotInstalledError as missing:
        pytest.skip(str(missing))
    monkeypatch.setenv("PYTHONPATH", str(BENCH), prepend=os.pathsep)

    def run(samples, loaders, change):
        code = f"{IMPORTS}\n{change}\nraise SystemExit(soak.main())"
        flags = f"--samples {samples} --loaders {loaders} --files 200".split()
        return run_program(sys.executable, "-c", code, *flags)

    return run


def test_nothing_grows(run_soak):
    done = run_soak(9600, 90, STILL_WARMING)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["loaders"] == 90


def test_leaks_are_found(run_soak):
    done = run_soak(2400, 72, LEAKS)
    assert done.returncode == 1
    report = json.loads(done.stdout)
    assert report["grown"] == list(report["quarters"])


def test_a_wrong_batch_is_found(run_soak):
    assert "WrongBatchError" in run_soak(2400, 0, ANOTHER_SEED).stderr
