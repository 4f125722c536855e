"""The hand-off to JAX on a real GPU. JAX does not say when it has finished reading a buffer."""

import os

import numpy as np
import pytest

import feedline as fl
from gpu_support import GPU, batches, crops, needs_gpu

pytestmark = needs_gpu


@pytest.fixture(scope="module")
def jax():
    # By default JAX takes three quarters of the GPU's memory, which other tests need.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = pytest.importorskip("jax")
    if module.default_backend() != "gpu":
        pytest.skip("it needs a JAX with CUDA")
    return module


@pytest.fixture(scope="module")
def keep_busy(jax):
    """Queues some milliseconds of work on JAX's compute stream."""
    matrix = jax.numpy.full((4096, 4096), 1 / 4096)
    square_thrice = jax.jit(lambda square: jax.numpy.linalg.matrix_power(square, 8).sum())
    return lambda: square_thrice(matrix)


def mismatches(images, photos, **options):
    with crops(photos, "cpu", **options) as loader:
        pairs = zip(images, batches(loader, len(images)), strict=True)
        return sum(not np.array_equal(image, batch["image"].to_numpy()) for image, batch in pairs)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
def test_arrays_have_the_cpus_values(jax, photos, dtype, layout):
    options = {"size": (37, 53), "dtype": dtype, "layout": layout}
    with crops(photos, GPU, **options) as loader:
        images = [batch["image"].to_jax() for batch in loader]
    assert images[0].devices() == {jax.devices()[0]}
    assert images[0].dtype.name == dtype
    assert mismatches(images, photos, **options) == 0


def test_batches_survive_slow_queued_computations(photos, keep_busy):
    kept = []
    with crops(photos, GPU) as loader:
        for batch in batches(loader, 500):
            for _ in range(3):
                keep_busy()
            data = batch.to_jax()
            kept.append((data["image"] * 1, data["label"] * 1))
    images, labels = zip(*kept, strict=True)
    assert mismatches(images, photos) == 0
    with crops(photos, "cpu") as loader:
        expected = [batch["label"].to_numpy() for batch in batches(loader, len(labels))]
    assert np.array_equal(labels, expected)


def test_an_array_may_be_donated(jax, photos, keep_busy):
    negate = jax.jit(jax.numpy.negative, donate_argnums=0)
    images = []
    with crops(photos, GPU) as loader:
        for batch in batches(loader, 100):
            keep_busy()
            images.append(-negate(batch["image"].to_jax()))
    assert mismatches(images, photos) == 0


def test_prefetched_arrays_survive_slow_queued_computations(jax, keep_busy):
    items = (np.full(1 << 16, step, np.int32) for step in range(200))
    sums = []
    with fl.prefetch(items, device=GPU, framework="jax") as prefetcher:
        for item in prefetcher:
            assert item.devices() == {jax.devices()[0]}
            keep_busy()
            sums.append(item.sum())
    assert list(map(int, sums)) == [step << 16 for step in range(200)]
