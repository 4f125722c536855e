"""What the tests that need a real GPU share. Their truth is the same loader on the CPU."""

import importlib.util
import itertools

import pytest

import feedline as fl

GPU = "cuda:0"
GPU_COUNT = len(fl.devices())
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

needs_gpu = pytest.mark.skipif(GPU_COUNT == 0, reason="it needs a GPU")
needs_two_gpus = pytest.mark.skipif(GPU_COUNT < 2, reason="it needs two GPUs")
needs_torch_cuda = pytest.mark.skipif(
    not (GPU_COUNT and importlib.util.find_spec("torch"))
    or not importlib.import_module("torch").version.cuda,
    reason="it needs a GPU, and a PyTorch with CUDA",
)


def crops(photos, device, *, size=24, dtype="float32", batch_size=2, **options):
    """A loader whose batches are quick to make, all of one shape, and all different."""
    ops = [fl.RandomResizedCrop(size, scale=(0.02, 0.1)), fl.RandomHorizontalFlip()]
    if dtype != "uint8":
        ops.append(fl.Normalize(MEAN, STD, dtype))
    return fl.Loader(
        fl.ImageFolder(photos),
        ops,
        batch_size=batch_size,
        shuffle=True,
        seed=0,
        last_batch="pad",
        device=device,
        **options,
    )


def keep_busy(milliseconds):
    """Queues a kernel of about that length on PyTorch's current stream."""
    importlib.import_module("torch").cuda._sleep(int(milliseconds * 1.5e6))


def batches(loader, count):
    """The next so many, across epochs."""
    return itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count)
