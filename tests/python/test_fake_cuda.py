"""The GPU hand-off from Python, on a build of the package against the stand-in for CUDA.

That build cannot share a process with the real one, so each check runs in a fresh interpreter.
"""

import re
import sys
from pathlib import Path

import pytest

SCENARIOS = Path(__file__).parents[1] / "cuda" / "python" / "scenarios.py"


@pytest.fixture(scope="module")
def package(build_dir):
    folder = build_dir / "tests" / "cuda" / "python"
    if not folder.exists():
        pytest.skip("this build has no CUDA toolkit, or no Python module")
    return folder


@pytest.mark.parametrize("name", re.findall(r"^def check_(\w+)", SCENARIOS.read_text(), re.M))
def test_on_the_stand_in(name, package, photos, run_program):
    done = run_program(
        sys.executable, SCENARIOS, f"check_{name}", photos, env={"PYTHONPATH": str(package)}
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
