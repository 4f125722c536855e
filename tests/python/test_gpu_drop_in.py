"""The drop-in DataLoader on a real GPU. Its truth is the same loader on the host."""

import contextlib

import pytest

from gpu_support import GPU, keep_busy, needs_torch_cuda

torch = pytest.importorskip("torch")
DataLoader = pytest.importorskip("feedline.torch").DataLoader
pytestmark = needs_torch_cuda

ROWS = 400


@pytest.fixture(params=["images", "tensors", "no workers", "workers"])
def make_loader(request):
    """Loaders that give the same batches, on each of the drop-in's paths."""
    if request.param == "images":
        vision = pytest.importorskip("torchvision")
        recipe = [
            vision.transforms.RandomResizedCrop(96),
            vision.transforms.ToTensor(),
            vision.transforms.Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4]),
        ]
        folder = vision.datasets.ImageFolder(
            request.getfixturevalue("photos"), vision.transforms.Compose(recipe)
        )
        dataset = torch.utils.data.Subset(folder, [row % len(folder) for row in range(ROWS)])
    else:
        dataset = torch.utils.data.TensorDataset(torch.rand(ROWS, 3, 64, 64), torch.arange(ROWS))
    is_native = request.param in ("images", "tensors")
    if not is_native:
        dataset = [dataset[row] for row in range(ROWS)]

    def make(**options):
        loader = DataLoader(
            dataset,
            batch_size=7,
            shuffle=True,
            num_workers=2 if request.param == "workers" else 0,
            generator=torch.Generator().manual_seed(3),
            **options,
        )
        assert loader.is_native == is_native, loader.explain()
        return loader

    return make


def assert_like_the_hosts(kept, make_loader):
    torch.cuda.synchronize()
    on_host = make_loader()
    expected = [list(batch) for _ in range(2) for batch in on_host]
    torch.testing.assert_close(kept, expected, rtol=0, atol=0, check_device=False)


def test_pinned_batches_survive_copies_that_are_queued_behind_slow_kernels(make_loader):
    loader, kept = make_loader(pin_memory=True), []
    for _ in range(2):
        for batch in loader:
            assert all(tensor.is_pinned() for tensor in batch)
            keep_busy(3)
            kept.append([tensor.to(GPU, non_blocking=True) for tensor in batch])
    assert_like_the_hosts(kept, make_loader)


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_batches_on_the_gpu_survive_slow_kernels(make_loader, on_side_stream):
    loader, kept = make_loader(device=GPU, pin_memory=on_side_stream), []
    with torch.cuda.stream(torch.cuda.Stream()) if on_side_stream else contextlib.nullcontext():
        for _ in range(2):
            for batch in loader:
                assert {str(tensor.device) for tensor in batch} == {GPU}
                keep_busy(3)
                kept.append([tensor.clone() for tensor in batch])
    assert_like_the_hosts(kept, make_loader)


@pytest.mark.parametrize("options", [{"pin_memory": True}, {"device": GPU}])
def test_large_batches_that_several_threads_copy_arrive_whole(options):
    def collate(rows):
        images = torch.arange(4 * 3 * 1000 * 1000.0).view(4, 3, 1000, 1000) + rows[0]
        return [images, images.contiguous(memory_format=torch.channels_last), images[..., 1:]]

    kept = []
    for batch in DataLoader(range(12), num_workers=2, collate_fn=collate, threads=16, **options):
        assert all(tensor.is_cuda or tensor.is_pinned() for tensor in batch)
        keep_busy(100)
        kept.append([tensor.to(GPU, non_blocking=True, copy=True) for tensor in batch])
    for row, batch in zip(range(12), kept, strict=True):
        torch.testing.assert_close(batch, collate([row]), rtol=0, atol=0, check_device=False)


def test_cuda_and_auto_are_the_models_device():
    model = torch.nn.Linear(5, 1).cuda()
    dataset = torch.utils.data.TensorDataset(torch.rand(8, 5))
    for device in ("cuda", "auto"):
        [[rows]] = DataLoader(dataset, batch_size=8, device=device)
        assert rows.device == model.weight.device
