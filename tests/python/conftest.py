"""Shared fixtures. GPU hosts may have few packages, so others are imported where they are used."""

import contextlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

HAS_GPU = any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/dxg"))
LAUNCHER_PREFIXES = ("RANK", "WORLD_SIZE", "LOCAL_", "MASTER_", "OMPI_", "PMI_", "MPI_", "SLURM_")
HANG_SECONDS = 300

# As (height, width). Odd sides and narrow shapes are where rounding shows.
PHOTO_SIZES = [(120, 160), (161, 119), (97, 97), (75, 333), (260, 71), (375, 500), (64, 67)]
PHOTO_COUNT = 23


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keeps the tests, and the programs that they start, from the user's cache and launcher."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for name in [name for name in os.environ if name.startswith(LAUNCHER_PREFIXES)]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session", autouse=True)
def unset_seeds_are_zero():
    """So that a failure repeats, and two loaders can be compared. test_seeds.py undoes it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("feedline._runtime.loader.draw_seed", lambda: 0)
        yield


def pytest_configure():
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", HF_HUB_DISABLE_TELEMETRY="1")
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")
    # Before collection, since JAX reads it when a test module imports it.
    if not HAS_GPU:
        os.environ["JAX_PLATFORMS"] = "cpu"


@pytest.fixture
def no_gpu():
    if HAS_GPU:
        pytest.skip("it needs a machine without a GPU")


def folder_from_environment(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the folder of {holding}")
    return Path(os.environ[variable]).resolve(strict=True)


@pytest.fixture(scope="session")
def public_data():
    return folder_from_environment("FEEDLINE_TEST_DATA", "public test files")


@pytest.fixture(scope="session")
def build_dir():
    return folder_from_environment("FEEDLINE_BUILD_DIR", "built programs")


@pytest.fixture(scope="session")
def write_photo():
    """`write_photo(path, (height, width), seed)` saves an image with slopes, edges and grain."""
    pillow = pytest.importorskip("PIL.Image")

    def write(path, size=(16, 16), seed=0):
        random = np.random.default_rng(seed)
        rows, columns = np.indices(size)[..., None]
        down, across = random.uniform(-0.15, 0.15, (2, 3))
        waves = 80 * np.sin(rows * down + columns * across)
        squares = 90 * ((rows // 13 + columns // 17) % 2)
        levels = 85 + waves + squares + random.normal(0, 12, (*size, 3))
        path.parent.mkdir(parents=True, exist_ok=True)
        pillow.fromarray(levels.clip(0, 255).astype(np.uint8)).save(path, quality=90)
        return path

    return write


@pytest.fixture(scope="session")
def photos(tmp_path_factory, write_photo):
    """A folder, not to be changed, of 23 JPEG and PNG files of several sizes in three classes."""
    root = tmp_path_factory.mktemp("photos")
    for index in range(PHOTO_COUNT):
        name = f"{index:02}.{'png' if index % 4 == 3 else 'jpg'}"
        size = PHOTO_SIZES[index % len(PHOTO_SIZES)]
        write_photo(root / ("ant", "bee", "cat")[index % 3] / name, size, index)
    return root


@pytest.fixture(scope="session")
def run_program():
    """`run_program(*command, env={added variables})` gives the finished process, with its text."""

    def run(*command, env=None):
        return subprocess.run(
            list(map(str, command)),
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def run_python(run_program):
    """`run_python(code, *argv, env=...)` gives the output of a fresh interpreter that succeeds.

    With `quiet=True` it must also leave its error output empty.
    """

    def run(code, *argv, env=None, quiet=False):
        done = run_program(sys.executable, "-c", textwrap.dedent(code), *argv, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not (quiet and done.stderr), done.stderr
        return done.stdout

    return run


@pytest.fixture
def make_loader(photos):
    """Seeded loaders of small random crops of `photos`, five to a batch, closed after the test."""
    import feedline as fl

    def make(ops=None, source=None, **options):
        source = fl.ImageFolder(photos) if source is None else source
        ops = [fl.RandomResizedCrop(16), fl.RandomHorizontalFlip()] if ops is None else ops
        options = {"batch_size": 5, "seed": 0, **options}
        return loaders.enter_context(fl.Loader(source, ops, **options))

    with contextlib.ExitStack() as loaders:
        yield make
