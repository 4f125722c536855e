"""The hand-off to PyTorch on a real GPU."""

import collections
import functools

import numpy as np
import pytest

import feedline as fl
from gpu_support import (
    GPU,
    GPU_COUNT,
    MEAN,
    STD,
    batches,
    crops,
    keep_busy,
    needs_torch_cuda,
    needs_two_gpus,
)

torch = pytest.importorskip("torch")
pytestmark = needs_torch_cuda


@functools.cache
def weights(count, device):
    values = (torch.arange(1, count + 1) ** 2).to(device)
    torch.cuda.synchronize()  # They are used on every stream.
    return values


def checksum(data):
    levels = torch.cat([data[name].flatten().view(torch.uint8) for name in ("image", "label")])
    return (levels * weights(len(levels), levels.device)).sum()


def mismatches(sums, photos):
    torch.cuda.synchronize()
    with crops(photos, "cpu") as loader:
        expected = [int(checksum(batch.to_torch())) for batch in batches(loader, len(sums))]
    assert len(set(expected)) > 0.99 * len(sums), "equal batches would hide an overwrite"
    return sum(a != b for a, b in zip(torch.stack(sums).tolist(), expected, strict=True))


def assert_same(actual, expected):
    for name in expected:
        torch.testing.assert_close(actual[name].cpu(), expected[name], rtol=0, atol=0)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("size", [(1, 1), (37, 53), (224, 224)])
def test_views_have_the_cpus_values(photos, size, dtype, layout):
    make = functools.partial(crops, photos, size=size, dtype=dtype, layout=layout, batch_size=7)
    with make(GPU) as gpu, make("cpu") as cpu:
        for batch, expected in zip(gpu, cpu, strict=True):
            data = batch.to_torch()
            assert {str(tensor.device) for tensor in data.values()} == {GPU}
            assert data["image"].data_ptr() == batch["image"].data_ptr()
            assert batch["image"].strides == expected["image"].strides
            assert_same(data, expected.to_torch())


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_erased_and_mixed_views_have_the_cpus_values(photos, dtype, layout):
    ops = [
        fl.Views({"large": (2, [fl.RandomResizedCrop(224)]), "small": (3, [fl.CenterCrop(37)])}),
        fl.Normalize(MEAN, STD, dtype),
        fl.RandomErasing(value="random"),
        fl.RandomChoice([fl.MixUp(num_classes=3), fl.CutMix(num_classes=3)]),
    ]
    source = fl.ImageFolder(photos)
    make = functools.partial(fl.Loader, source, ops, batch_size=3, seed=0, layout=layout)
    with make(device=GPU) as gpu, make(device="cpu") as cpu:
        for batch, expected in zip(gpu, cpu, strict=True):
            assert batch["large"].strides == expected["large"].strides
            assert_same(batch.to_torch(), expected.to_torch())


def test_a_batch_without_objects_has_empty_tensors():
    source = fl.Arrays(
        image=np.zeros((2, 8, 8, 3), np.uint8),
        boxes=np.zeros((2, 1, 4), np.float32),
        masks=np.ones((2, 1, 8, 8), np.uint8),
    )
    with fl.Loader(source, [fl.SanitizeBoundingBoxes()], batch_size=2, device=GPU) as loader:
        data = loader.peek().to_torch()
        assert (data["boxes"].shape, data["masks"].shape) == ((2, 0, 4), (2, 0, 8, 8))
        assert {str(tensor.device) for tensor in data.values()} == {GPU}
        assert data["masks_count"].tolist() == [0, 0]


def test_dlpack_copies_and_legacy_capsules(photos):
    with crops(photos, GPU) as gpu, crops(photos, "cpu") as cpu:
        image, expected = gpu.peek()["image"], cpu.peek()["image"].to_torch()
        legacy = torch.from_dlpack(image.__dlpack__())
        copy = torch.from_dlpack(image.__dlpack__(stream=1, copy=True))
        assert legacy.data_ptr() == image.data_ptr() != copy.data_ptr()
        assert torch.equal(legacy.cpu(), expected)
        assert torch.equal(copy.cpu(), expected)
        assert np.array_equal(image.to_numpy(), expected.numpy())


def test_ten_thousand_batches_survive_slow_kernels_on_the_default_stream(photos):
    sums = []
    with crops(photos, GPU) as loader:
        for batch in batches(loader, 10_000):
            data = batch.to_torch()
            keep_busy(0.7)
            sums.append(checksum(data))
    assert mismatches(sums, photos) == 0


def test_batches_survive_on_side_streams_that_are_slow_at_random(photos):
    streams = [torch.cuda.Stream() for _ in range(3)]
    random = np.random.default_rng(7)
    sums = []
    with crops(photos, GPU) as loader:
        for batch in batches(loader, 1000):
            with torch.cuda.stream(streams[random.integers(len(streams))]):
                data = batch.to_torch()
                keep_busy(10 if random.random() < 0.2 else 0)
                sums.append(checksum(data))
    assert mismatches(sums, photos) == 0


@pytest.mark.parametrize("recorded", [True, False])
def test_a_second_stream_is_safe_only_if_it_is_recorded(photos, recorded):
    """Without record_stream this is the control, which shows that an overwrite would be seen."""
    side = torch.cuda.Stream()
    sums = []
    with crops(photos, GPU) as loader:
        for batch in batches(loader, 40):
            data = batch.to_torch()
            side.wait_stream(torch.cuda.current_stream())
            if recorded:
                batch.record_stream(side)
            with torch.cuda.stream(side):
                keep_busy(30)
                sums.append(checksum(data))
        side.synchronize()  # Before the ring is freed under it.
    assert (mismatches(sums, photos) == 0) == recorded


def test_held_views_outlive_the_loader(photos):
    with crops(photos, GPU) as loader:
        held = [batch.to_torch() for batch in batches(loader, 50)]
    assert mismatches([checksum(data) for data in held], photos) == 0


def test_the_loader_runs_through_a_global_graph_capture(photos):
    graph = torch.cuda.CUDAGraph()
    with crops(photos, GPU) as loader:
        coming = batches(loader, 100)
        earlier = next(coming)
        sums = [checksum(earlier.to_torch())]
        with torch.cuda.graph(graph, capture_error_mode="global"):
            earlier.record_stream(torch.cuda.current_stream())
            del earlier
            # More than the ring holds, so that it allocates. The graph reads them when it runs.
            held = [next(coming).to_torch() for _ in range(20)]
            sums += [checksum(data) for data in held]
        graph.replay()
        torch.cuda.synchronize()
        del held
        for batch in coming:
            data = batch.to_torch()
            keep_busy(2)
            sums.append(checksum(data))
    assert mismatches(sums, photos) == 0


@pytest.mark.parametrize("distinct", [False, pytest.param(True, marks=needs_two_gpus)])
def test_each_part_is_on_its_device(photos, distinct):
    devices = [f"cuda:{index}" for index in range(GPU_COUNT)] if distinct else [GPU, GPU]
    rows = 2 * len(devices) + 1
    with (
        crops(photos, devices, batch_size=rows) as gpu,
        crops(photos, "cpu", batch_size=rows) as cpu,
    ):
        for batch, expected in zip(batches(gpu, 30), batches(cpu, 30), strict=True):
            parts = [part.to_torch() for part in batch.parts]
            assert [str(part["image"].device) for part in parts] == devices
            joined = {name: torch.cat([part[name].cpu() for part in parts]) for name in expected}
            assert_same(joined, expected.to_torch())


def test_prefetch_keeps_the_structure_of_a_data_loaders_items():
    Pair = collections.namedtuple("Pair", "image label")
    images = torch.randn(20, 3, 5, 7)
    samples = [{"pair": Pair(image, row), "name": str(row)} for row, image in enumerate(images)]
    loader = torch.utils.data.DataLoader(samples, batch_size=3)
    with fl.prefetch(loader, device=GPU) as prefetcher:
        for item, expected in zip(prefetcher, loader, strict=True):
            assert item["name"] == expected["name"]
            assert {str(tensor.device) for tensor in item["pair"]} == {GPU}
            assert_same(item["pair"]._asdict(), expected["pair"]._asdict())


def test_prefetched_items_survive_slow_kernels_and_a_source_that_reuses_its_buffer():
    count, length = 300, 1 << 18

    def items():
        buffer = np.empty(length, np.int64)
        for step in range(count):
            buffer.fill(step)
            yield buffer
        raise KeyError("the source failed")

    sums = []
    with fl.prefetch(items(), device=GPU, framework="torch") as prefetcher:
        for _ in range(count):
            item = next(prefetcher)
            keep_busy(3)
            sums.append(item.sum())
        with pytest.raises(KeyError, match="the source failed"):
            next(prefetcher)
    assert str(item.device) == GPU
    assert torch.stack(sums).tolist() == [step * length for step in range(count)]
