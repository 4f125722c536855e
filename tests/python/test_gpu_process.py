"""What Feedline does to a process that has a real GPU: contexts, runtimes, fork and exit."""

import ctypes
import importlib
import textwrap

import pytest

import feedline as fl
from gpu_support import GPU_COUNT, needs_gpu, needs_two_gpus

pytestmark = needs_gpu

PRELUDE = """
    import ctypes, os, signal, sys, warnings
    import numpy as np
    import feedline as fl

    def crops(device):
        ops = [fl.RandomResizedCrop(32), fl.Normalize([0.5] * 3, [0.25] * 3)]
        return fl.Loader(fl.ImageFolder(sys.argv[1]), ops, batch_size=2, device=device)

    def first_image(device):
        return next(iter(crops(device)))["image"]

    def gpus_with_a_context():
        '''Asks the driver itself. None if nobody has started it.'''
        driver, found = ctypes.CDLL("libcuda.so.1"), []
        count, device, flags, active = (ctypes.c_int() for _ in range(4))
        if driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
            return None
        for index in range(count.value):
            assert driver.cuDeviceGet(ctypes.byref(device), index) == 0
            state = ctypes.byref(flags), ctypes.byref(active)
            assert driver.cuDevicePrimaryCtxGetState(device, *state) == 0
            found += [index] if active.value else []
        return found
"""


@pytest.fixture
def run(run_python, photos):
    """Runs code in a fresh interpreter, after PRELUDE."""

    def run_code(code, *argv, **options):
        source = textwrap.dedent(PRELUDE) + textwrap.dedent(code)
        return run_python(source, photos, *argv, **options).strip()

    return run_code


def test_an_import_and_a_loader_for_the_cpu_leave_the_driver_alone(run):
    assert run('first_image("cpu"); print(gpus_with_a_context())') == "None"


def test_listing_gpus_creates_no_context(run):
    assert run("fl.devices(); print(gpus_with_a_context())") == "[]"


def test_listed_gpus_have_names_and_memory():
    for gpu in fl.devices():
        assert gpu.name
        assert 0 <= gpu.free_bytes <= 1.05 * gpu.total_bytes  # The two come from two libraries.
    if not any(gpu.free_bytes for gpu in fl.devices()):
        pytest.skip("the driver's management library reports no free memory here")


@pytest.mark.parametrize(
    ("device", "rank"),
    [
        ("auto", None),
        pytest.param(f"cuda:{GPU_COUNT - 1}", None, marks=needs_two_gpus),
        pytest.param("auto", 1, marks=needs_two_gpus),
    ],
)
def test_only_the_chosen_gpu_gets_a_context(run, device, rank):
    code = """
        with crops(sys.argv[2]) as loader:
            for batch in loader:
                batch.to_numpy()
        print(loader.device, *gpus_with_a_context())
    """
    launcher = {} if rank is None else {"RANK": "0", "WORLD_SIZE": "1", "LOCAL_RANK": str(rank)}
    chosen, *contexts = run(code, device, env=launcher).split()
    assert [f"cuda:{index}" for index in contexts] == [chosen]
    assert device in ("auto", chosen)
    assert rank is None or chosen == f"cuda:{rank}"


def test_auto_takes_the_cpu_when_every_gpu_is_hidden(run):
    code = 'print(crops("auto").device, fl.devices())'
    assert run(code, env={"CUDA_VISIBLE_DEVICES": ""}, quiet=True) == "cpu []"


def test_our_cuda_runtime_is_private():
    module = ctypes.CDLL(importlib.import_module("feedline._core").__file__)
    assert hasattr(module, "PyInit__core")
    assert not hasattr(module, "cudaMalloc")


@pytest.mark.parametrize("first", ["torch", "feedline"])
@pytest.mark.parametrize("major", [12, 13])
def test_our_cuda_runtime_works_beside_pytorchs(run, major, first):
    found = pytest.importorskip("torch").version.cuda
    if not str(found).startswith(f"{major}."):
        pytest.skip(f"it needs a PyTorch with CUDA {major}, and this one has {found}")
    code = """
        if sys.argv[2] == "feedline":
            first_image("cuda")
        import torch
        with torch.cuda.stream(torch.cuda.Stream()):
            doubled = 2 * first_image("cuda").to_torch()
            print(torch.equal(doubled.cpu(), 2 * first_image("cpu").to_torch()))
    """
    assert run(code, first) == "True"


def test_exit_with_a_loader_batches_and_kernels_alive(run):
    pytest.importorskip("torch")
    code = """
        import torch
        loader = crops("cuda")
        epoch = iter(loader)
        batch = next(epoch)
        cycle = [next(epoch).to_torch(), batch["image"].__dlpack__()]
        cycle.append(cycle)
        prefetcher = fl.prefetch((torch.ones(1000) for _ in range(1000)), device="cuda")
        item = next(prefetcher)
        torch.cuda._sleep(300_000_000)
        print("leaving")
    """
    assert run(code, quiet=True) == "leaving"


def test_a_forked_child_is_refused_and_exits_without_harm(run):
    code = """
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on fork with threads.
        epoch, expected = iter(crops("cuda")), iter(crops("cpu"))
        held = next(epoch)
        if os.fork() == 0:
            signal.alarm(60)
            for use in (lambda: next(epoch), held.to_numpy, lambda: crops("cuda")):
                try:
                    use()
                except fl.Error:
                    print("refused")
            sys.exit(0)
        assert os.wait()[1] == 0
        for batch, truth in zip([held, *epoch], expected, strict=True):
            assert np.array_equal(batch["image"].to_numpy(), truth["image"].to_numpy())
    """
    assert run(code, quiet=True).split() == ["refused"] * 3
