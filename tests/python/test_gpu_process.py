"""What Feedline does to a process that has a real GPU: contexts, runtimes, fork and exit."""

import ctypes
import importlib
import textwrap

import pytest

import feedline as fl
from gpu_support import GPU_COUNT, needs_gpu, needs_torch_cuda, needs_two_gpus

pytestmark = needs_gpu

PRELUDE = """
    import ctypes, os, signal, sys, warnings
    import numpy as np
    import feedline as fl

    def crops(device):
        ops = [fl.RandomResizedCrop(32), fl.Normalize([0.5] * 3, [0.25] * 3)]
        return fl.Loader(fl.ImageFolder(sys.argv[1]), ops, batch_size=2, seed=0, device=device)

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

    def threads_gpu():
        '''The device of the calling thread's context, or None.'''
        device = ctypes.c_int()
        failed = ctypes.CDLL("libcuda.so.1").cuCtxGetDevice(ctypes.byref(device))
        return None if failed else device.value
"""

LAST_GPU = GPU_COUNT - 1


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


def test_auto_keeps_its_choice_when_that_gpu_has_filled_up(run):
    code = """
        first = crops("auto")
        rows = np.zeros((64, 1 << 22), np.uint8)
        ballast = fl.Loader(fl.Arrays(row=rows), batch_size=64, device=first.device)
        print(crops("auto").device == first.device, len(gpus_with_a_context()))
    """
    assert run(code) == "True 1"


@needs_two_gpus
@needs_torch_cuda
def test_auto_follows_the_model_and_cuda_follows_pytorch(run):
    code = """
        import torch
        model = torch.nn.Linear(8, 8).to("cuda:1")
        print(crops("auto").device, *gpus_with_a_context())
        print(crops("cuda").device, torch.empty(1, device="cuda").device, crops("auto").device)
        torch.cuda.set_device(1)
        print(crops("cuda").device)
    """
    assert run(code).splitlines() == ["cuda:1 1", "cuda:0 cuda:0 cuda:1", "cuda:1"]


def test_auto_follows_jax(run):
    pytest.importorskip("jax")
    code = """
        import jax
        weights = jax.numpy.ones(1000).block_until_ready()
        print(jax.default_backend(), crops("auto").device, crops("cuda").device)
    """
    backend, *chosen = run(code, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}).split()
    if backend != "gpu":
        pytest.skip("it needs a JAX with CUDA")
    assert chosen == ["cuda:0", "cuda:0"]


def test_a_gpu_without_code_is_an_error_also_for_auto(run):
    code = """
        try:
            print(crops("auto").device)
        except fl.DeviceError as error:
            print(error)
    """
    # The driver may then use neither the machine code nor the PTX.
    refusing = {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1", "CUDA_CACHE_DISABLE": "1"}
    assert "CUDA" in run(code, env=refusing)


def test_the_prefetching_thread_is_on_its_gpu(run):
    code = """
        items = (threads_gpu() for _ in range(3))
        print(*set(fl.prefetch(items, f"cuda:{sys.argv[2]}")), *gpus_with_a_context())
    """
    assert run(code, LAST_GPU) == f"{LAST_GPU} {LAST_GPU}"


@needs_two_gpus
@needs_torch_cuda
@pytest.mark.parametrize("set_device", [False, True])
def test_a_rank_that_pins_opens_no_context_on_gpu_zero(run, set_device):
    code = """
        import torch
        import feedline.torch

        native = torch.utils.data.TensorDataset(torch.rand(20, 5))
        other = list(torch.rand(20, 5))
        loaders = []
        for workers in (0, 1):
            options = {"batch_size": 4, "num_workers": workers, "pin_memory": True}
            loaders.append(fl.prefetch(torch.utils.data.DataLoader(other, **options), "auto"))
            for dataset in (native, other):
                loaders.append(feedline.torch.DataLoader(dataset, device="auto", **options))
        if sys.argv[2] == "True":
            torch.cuda.set_device(1)
            for workers in (0, 1):
                options = {"batch_size": 4, "num_workers": workers, "pin_memory": True}
                loaders.append(fl.prefetch(torch.utils.data.DataLoader(other, **options), "cpu"))
                loaders += [feedline.torch.DataLoader(each, **options) for each in (native, other)]
        print(*{len(list(loader)) for loader in loaders}, *gpus_with_a_context())
    """
    launcher = {"RANK": "0", "WORLD_SIZE": "1", "LOCAL_RANK": "1"}
    assert run(code, set_device, env=launcher) == "5 1"


@needs_torch_cuda
def test_pytorchs_cache_gives_way_to_a_new_ring_and_to_one_that_grows(run):
    code = """
        import torch

        def fill_the_cache():
            hoard, size = [], 1 << 32
            while size >= 1 << 20:
                try:
                    hoard.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
                except torch.OutOfMemoryError:
                    size //= 2
            hoard.pop(0)  # All that is free is now this block, in PyTorch's cache.
            return hoard

        source = fl.Arrays(row=np.ones((20, 1 << 24), np.uint8))
        hoard = fill_the_cache()
        loader = fl.Loader(source, batch_size=1, prefetch=2, device="cuda")
        del hoard
        hoard = fill_the_cache()
        held = list(loader)
        print(sum(int(batch["row"].to_numpy().min()) for batch in held))
    """
    assert run(code) == "20"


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
