"""Each check here is a test, which test_fake_cuda.py runs in an interpreter of its own."""

import gc
import itertools
import os
import sys
import threading
import time
import types
from pathlib import Path

import numpy as np
import stand_in as cuda
from torch_cuda import TorchCuda

import feedline as fl

PREFETCH = 2
RING = PREFETCH + 2
VERSIONS = (None, (1, 0))
CUDA, CPU = 2, 1  # DLPack's device types.
kept_until_exit = []


def make_loader(device, batch_size=2):
    return fl.Loader(
        fl.ImageFolder(sys.argv[2]),
        [fl.RandomResizedCrop(64), fl.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])],
        batch_size=batch_size,
        seed=0,
        device=device,
        threads=2,
        prefetch=PREFETCH,
    )


def assert_like_the_cpus(images, batch_size=2):
    expected = [batch["image"].to_numpy() for batch in make_loader("cpu", batch_size)]
    assert 0 < len(images) <= len(expected)
    for image, reference in zip(cuda.finished(images), expected, strict=False):
        np.testing.assert_array_equal(image, reference, strict=True)


def read_behind_slow_work(queue_read):
    """Gives queue_read() more images than the ring has buffers, while none of the reads runs."""
    images, buffers = [], set()
    with make_loader("cuda") as loader, cuda.shut(cuda.TRAINER):
        batches = iter(loader)
        for _ in range(RING + PREFETCH):
            tensor = next(batches)["image"]
            buffers.add(tensor.data_ptr())
            images.append(queue_read(tensor))
            del tensor
    assert len(buffers) == RING
    assert_like_the_cpus(images)


def refusal(error_type, action):
    try:
        action()
    except error_type as error:
        return str(error)
    raise AssertionError(f"no {error_type.__name__} was raised")


def check_import_and_the_cpu_make_no_cuda_call():
    assert len(list(make_loader("cpu"))) == 12
    assert len(list(fl.prefetch([np.ones(3)], "cpu"))) == 1
    assert cuda.calls() == 0


def check_a_batch_without_objects_has_empty_tensors():
    source = fl.Arrays(
        image=np.zeros((2, 8, 8, 3), np.uint8),
        boxes=np.zeros((2, 1, 4), np.float32),
        masks=np.ones((2, 1, 8, 8), np.uint8),
    )
    batch = fl.Loader(source, [fl.SanitizeBoundingBoxes()], batch_size=2, device="cuda").peek()
    for copy in (False, True):
        batch["masks"].__dlpack__(stream=cuda.make_stream(), max_version=(1, 0), copy=copy)
    data = batch.to_numpy()
    assert (data["boxes"].shape, data["masks"].shape) == ((2, 0, 4), (2, 0, 8, 8))
    assert data["masks_count"].tolist() == [0, 0]


def check_videos_and_sounds():
    import pytest

    tests = Path(__file__).parents[2] / "python" / "test_gpu_media.py"
    folder = Path(sys.argv[2]).with_name("stand-in")
    assert pytest.main(["-q", "-p", "no:cacheprovider", f"--basetemp={folder}", str(tests)]) == 0
    assert cuda.calls() > 0


def check_devices_are_listed_and_chosen():
    assert [(gpu.device, gpu.free_bytes >> 30) for gpu in fl.devices()] == [
        ("cuda:0", 10),
        ("cuda:1", 20),
        ("cuda:2", 30),
    ]
    assert cuda.calls("cuDevicePrimaryCtxRetain") == 0
    assert make_loader("auto").device == "cuda:2"
    assert make_loader(fl.devices()[0]).device == "cuda:0"
    cuda.set_device(1)
    assert make_loader("cuda").device == "cuda:1"
    assert "no cuda:3" in refusal(fl.DeviceError, lambda: make_loader("cuda:3"))


def chosen_by(device):
    with fl.prefetch([], device) as prefetcher:
        return prefetcher.device


def check_cuda_is_pytorchs_device_and_auto_is_the_models():
    torch_cuda = TorchCuda.install()
    torch_cuda.allocate(1, 1000)
    assert (cuda.use_current_device(), torch_cuda.current_device()) == (1, 0)
    assert make_loader("auto").device == "cuda:1"
    assert cuda.contexts() == [1]
    assert make_loader("cuda").device == "cuda:0"
    torch_cuda.set_device(2)
    assert chosen_by("cuda") == chosen_by("auto") == "cuda:2"


def check_the_validation_loader_joins_the_model_despite_a_context_on_gpu_zero():
    torch_cuda = TorchCuda.install()
    assert make_loader("auto").device == "cuda:2"
    assert not torch_cuda.is_initialized()
    torch_cuda.allocate(2, 1000)
    torch_cuda.set_device(0)
    torch_cuda.allocate(0, 10)
    assert make_loader("auto").device == "cuda:2"


def check_auto_follows_a_process_group_that_no_launcher_made():
    import torch.distributed as dist
    from torch.testing._internal.distributed.fake_pg import FakeStore

    assert chosen_by("auto") == "cuda:2"
    dist.init_process_group("fake", rank=4, world_size=6, store=FakeStore())
    assert chosen_by("auto") == "cuda:1"
    dist.destroy_process_group()


def check_auto_follows_jax_although_it_has_a_context_on_every_gpu():
    used = [5000, 0, 0]
    gpus = [
        types.SimpleNamespace(
            platform="gpu",
            local_hardware_id=index,
            memory_stats=lambda index=index: {"bytes_in_use": used[index]},
        )
        for index in range(cuda.GPU_COUNT)
    ]
    config = types.SimpleNamespace(jax_default_device=None)
    sys.modules["jax"] = types.SimpleNamespace(local_devices=lambda: gpus, config=config)
    sys.modules["jax._src.xla_bridge"] = types.SimpleNamespace(
        backends_are_initialized=lambda: True
    )
    for index in range(cuda.GPU_COUNT):
        cuda.set_device(index)
    assert chosen_by("auto") == chosen_by("cuda") == "cuda:0"
    used[1] = 9000
    assert (chosen_by("auto"), chosen_by("cuda")) == ("cuda:1", "cuda:0")
    config.jax_default_device = gpus[2]
    assert chosen_by("auto") == chosen_by("cuda") == "cuda:2"


def check_pytorchs_cache_is_released_on_any_thread():
    torch_cuda = TorchCuda.install()
    torch_cuda.set_device(1)
    torch_cuda.fill_cache()
    loader = make_loader("cuda")
    torch_cuda.fill_cache()
    held = list(loader)
    assert_like_the_cpus([batch["image"].to_numpy() for batch in held])
    items = fl.prefetch([np.ones(100)], "cuda")
    torch_cuda.fill_cache()
    assert len(list(items)) == 1
    main, worker, prefetcher = torch_cuda.emptied_by
    assert main == threading.get_ident() not in (worker, prefetcher)
    assert cuda.contexts() == [1]
    assert gc.isenabled()


def check_a_loader_can_go_while_its_worker_releases_the_cache():
    torch_cuda = TorchCuda.install()
    torch_cuda.set_device(0)
    entered, collecting = threading.Event(), []

    def empty_slowly():
        collecting.append(gc.isenabled())
        entered.set()
        for _ in range(100):
            time.sleep(0.001)  # Each takes the GIL anew.
        TorchCuda.empty_cache(torch_cuda)

    torch_cuda.empty_cache = empty_slowly
    loader = make_loader("cuda")
    torch_cuda.fill_cache()
    batches = iter(loader)
    held = [next(batches) for _ in range(RING)]
    entered.wait()
    loader.stats()
    loader.trim()
    del held, batches, loader
    assert collecting == [False]


def check_a_cache_that_cannot_be_released_leaves_the_loaders_own_error():
    torch_cuda = TorchCuda.install()
    torch_cuda.set_device(0)
    torch_cuda.fill_cache()
    torch_cuda.is_capturing = True
    assert "out of memory on cuda:0" in refusal(fl.DeviceError, lambda: make_loader("cuda"))


class Pinning:
    """As a DataLoader: it notes the current device in iter(), and pins there and on our thread."""

    pin_memory = True

    def __init__(self, torch_cuda):
        self._torch_cuda = torch_cuda

    def __iter__(self):
        noted = self._torch_cuda.current_device()
        return (f"{noted} and {cuda.use_current_device()}" for _ in range(3))


def check_a_prefetched_iterable_runs_on_the_prefetchers_gpu():
    assert set(fl.prefetch(Pinning(TorchCuda.install()), "cuda:2")) == {"2 and 2"}
    assert cuda.contexts() == [2]


def check_an_iterable_that_is_prefetched_to_the_host_runs_on_its_callers_gpu():
    torch_cuda = TorchCuda.install()
    torch_cuda.set_device(1)
    assert set(fl.prefetch(Pinning(torch_cuda), "cpu")) == {"1 and 1"}
    assert cuda.contexts() == [1]


def check_an_export_waits_for_the_copy_on_its_stream_only():
    streams = (None, cuda.LEGACY_STREAM, cuda.PER_THREAD_STREAM, cuda.make_stream(1))
    for version, stream in itertools.product(VERSIONS, streams):
        with cuda.shut(cuda.COPIES):
            loader = make_loader("cuda:1")
            waits = cuda.calls_on_this_thread("cudaEventSynchronize")
            tensor = next(iter(loader))["image"]
            array = cuda.Imported(tensor, stream=stream, max_version=version)
            image = array.read(stream)
            assert cuda.calls_on_this_thread("cudaEventSynchronize") == waits
        assert array.device == tensor.__dlpack_device__() == (CUDA, 1)
        assert array.address == tensor.data_ptr()
        assert version is None or (array.managed.major, array.managed.flags) == (1, 0)
        assert_like_the_cpus([image])
        loader.close()


def check_an_export_is_not_overwritten_behind_its_stream():
    streams = (None, cuda.LEGACY_STREAM, cuda.PER_THREAD_STREAM, cuda.make_stream())
    for version, stream in itertools.product(VERSIONS, streams):

        def export_and_read(tensor, stream=stream, version=version):
            return cuda.Imported(tensor, stream=stream, max_version=version).read(stream)

        read_behind_slow_work(export_and_read)


def check_an_export_keeps_its_buffer_and_an_unused_capsule_frees_it():
    with make_loader("cuda") as loader:
        ring = loader.stats()["device_bytes"]
        for batch in loader:
            for version in VERSIONS:
                batch["image"].__dlpack__(max_version=version)
        assert loader.stats()["device_bytes"] == ring
        loader.set_epoch(0)
        arrays = [cuda.Imported(batch["image"]) for batch in loader]
    assert_like_the_cpus([array.read(None) for array in arrays])


def check_stream_minus_one_orders_nothing_and_zero_is_refused():
    with cuda.shut(cuda.COPIES):
        loader = make_loader("cuda")
        tensor = next(iter(loader))["image"]
        assert cuda.Imported(tensor, stream=-1).address == tensor.data_ptr()
        assert cuda.calls_on_this_thread("cudaStreamWaitEvent") == 0
    assert "stream 0" in refusal(BufferError, lambda: tensor.__dlpack__(stream=0))
    refusal(BufferError, lambda: tensor.__dlpack__(stream=-1, copy=True))


def check_a_copy_is_made_on_the_consumers_stream():
    stream = cuda.make_stream()

    def copy_and_read(tensor):
        array = cuda.Imported(tensor, stream=stream, max_version=(1, 0), copy=True)
        assert array.address != tensor.data_ptr()
        assert (array.device, array.managed.flags) == ((CUDA, 0), cuda.COPIED_FLAG)
        return array.read(stream)

    read_behind_slow_work(copy_and_read)
    assert cuda.calls("cudaFreeAsync") == cuda.calls("cudaMallocAsync") == RING + PREFETCH


def check_the_host_gets_a_copy_and_other_devices_nothing():
    loader = make_loader("cuda:1")
    assert_like_the_cpus([batch.to_numpy()["image"] for batch in loader])
    tensor = loader.peek()["image"]
    array = cuda.Imported(tensor, dl_device=(CPU, 0), max_version=(1, 0))
    assert (array.device, array.managed.flags) == ((CPU, 0), cuda.COPIED_FLAG)
    assert cuda.Imported(tensor, dl_device=(CUDA, 1), copy=False).address == tensor.data_ptr()
    refusal(BufferError, lambda: tensor.__dlpack__(dl_device=(CPU, 0), copy=False))
    refusal(BufferError, lambda: tensor.__dlpack__(dl_device=(CUDA, 0)))


def check_record_stream_covers_a_side_stream():
    main, side = cuda.make_stream(), cuda.make_stream()
    like_torch = types.SimpleNamespace(cuda_stream=side)
    by_protocol = types.SimpleNamespace(__cuda_stream__=lambda: (0, side))
    for spelling in (side, like_torch, by_protocol):

        def read_on_the_side(tensor, spelling=spelling):
            array = cuda.Imported(tensor, stream=main)
            tensor.record_stream(spelling)
            return array.read(side)

        read_behind_slow_work(read_on_the_side)


def check_a_batch_can_be_dropped_and_one_exported_during_a_capture():
    stream = cuda.make_stream()
    batches = iter(make_loader("cuda"))
    array = cuda.Imported(next(batches)["image"], stream=stream)
    images = [array.read(stream)]
    cuda.begin_capture(stream)
    del array
    arrays = [cuda.Imported(batch["image"], stream=stream) for batch in batches]
    assert cuda.end_capture(stream) == 0
    assert_like_the_cpus(images + [array.read(stream) for array in arrays])


def check_parts_are_on_their_own_devices():
    pieces = []
    for batch in make_loader(["cuda:2", "cuda:0"], batch_size=11):
        assert [part["image"].device for part in batch.parts] == ["cuda:2", "cuda:0"]
        assert "parts" in refusal(fl.ConfigError, batch.to_numpy)
        pieces.append([cuda.Imported(part["image"]).read(None) for part in batch.parts])
    assert [[len(piece) for piece in parts] for parts in pieces] == [[6, 5], [6, 5], [1, 0]]
    assert_like_the_cpus([np.concatenate(parts) for parts in cuda.finished(pieces)], 11)


def check_prefetch_sends_arrays_from_a_reused_buffer():
    def items():
        reused = np.empty((200, 100), np.float32)
        for number in range(30):
            reused[:] = number
            yield {"x": reused, "rest": (np.array([number]), "text")}
        raise KeyError("after the last item")

    main, side = cuda.make_stream(1), cuda.make_stream(1)
    seen = []
    with fl.prefetch(items(), "cuda:1") as prefetcher:
        for item in itertools.islice(prefetcher, 30):
            assert (item["x"].device, item["rest"][1]) == ("cuda:1", "text")
            prefetcher.record_stream(side)
            large = cuda.Imported(item["x"], stream=main).read(side)
            seen.append((large, cuda.Imported(item["rest"][0], stream=main).read(main)))
        refusal(KeyError, lambda: next(prefetcher))
    assert len(seen) == 30
    for number, (large, small) in enumerate(cuda.finished(seen)):
        assert large.shape == (200, 100)
        assert (large == number).all()
        assert small.tolist() == [number]


def check_to_jax_holds_our_buffer_until_its_copy_has_run():
    named, computing = cuda.make_stream(), cuda.make_stream()
    copies_may_run = threading.Event()
    queued = []

    def jit(_function):
        """As JAX: it computes on another stream than it names, and keeps no reference."""

        def launch(view):
            queued.append((view.address, view.shape, view.dtype))
            return "JAX's own copy", types.SimpleNamespace(block_until_ready=copies_may_run.wait)

        return launch

    sys.modules["jax"] = types.SimpleNamespace(jit=jit)
    sys.modules["jax.dlpack"] = types.SimpleNamespace(
        from_dlpack=lambda tensor: cuda.Imported(tensor, stream=named)
    )
    loader = make_loader("cuda")
    try:
        assert {batch["image"].to_jax() for batch in loader} == {"JAX's own copy"}
        assert len(set(queued)) == len(loader)
        loader.close()  # It waits for our copies, and frees all that is not held.
        images = [cuda.queue_read(0, computing, *array) for array in queued]
        cuda.synchronize(0, computing)
        assert_like_the_cpus(images)
    finally:
        copies_may_run.set()
    while loader.stats()["device_bytes"] > 0:
        os.sched_yield()


def check_a_forked_child_is_refused_and_makes_no_cuda_call():
    loader = make_loader("cuda")
    batch = next(iter(loader))
    array = cuda.Imported(batch["image"])
    if os.fork() == 0:
        assert "forked" in refusal(fl.DeviceError, batch["image"].__dlpack__)
        assert "fork" in refusal(fl.Error, loader.peek)
        del array, batch, loader
        os._exit(cuda.calls_since_fork())
    assert os.wait()[1] == 0
    assert_like_the_cpus([array.read(None)])


def check_the_interpreter_exits_with_everything_alive():
    batches = iter(make_loader("cuda"))
    items = iter(fl.prefetch(itertools.repeat(np.ones(100)), "cuda"))
    batch = next(batches)
    array = cuda.Imported(batch["image"], stream=cuda.make_stream())
    kept_until_exit.extend([batches, items, next(items), batch, array, batch["label"].__dlpack__()])


def check_tensors_that_outlive_the_runtime_make_no_call():
    image = next(iter(make_loader("cuda")))["image"]
    for copy in (False, True):
        cuda.Imported(image, stream=cuda.make_stream(), copy=copy).delete_after_unloading()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    violations = cuda.take_violations().decode()
    assert not violations, violations
