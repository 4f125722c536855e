"""The drop-in's worker processes: PyTorch's semantics, and the memory that batches come back in."""

import gc
import os
import random
import resource
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from drop_in_support import DataLoader, Image, TorchLoader, assert_identical, augmented, torch, v1

data = torch.utils.data
LARGE = (3, 100, 100)  # Enough floats for a block of their own.


class Large(data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        return torch.full(LARGE, float(index))


class Draws(data.Dataset):
    tag = None

    def __init__(self, photos):
        self.files, self.transform = sorted(photos.glob("*/*")), augmented()

    def __len__(self):
        return 8

    def __getitem__(self, index):
        info = data.get_worker_info()
        draws = random.random(), np.random.rand(), torch.rand(1)
        image = self.transform(Image.open(self.files[index]).convert("RGB"))
        return image, draws, info.id, info.num_workers, info.seed, info.dataset is self, self.tag


def tag_the_dataset(worker):
    data.get_worker_info().dataset.tag = f"worker {worker}"


def both(dataset, epochs=1, **options):
    def run(kind):
        loader = kind(dataset, generator=torch.Generator().manual_seed(5), **options)
        return [list(loader) for _ in range(epochs)]

    return run(DataLoader), run(TorchLoader)


@pytest.mark.parametrize(
    ("method", "persistent"),
    [("fork", False), ("fork", True), ("spawn", True), ("forkserver", True)],
)
def test_seeds_worker_info_and_worker_init_fn_are_pytorchs(photos, method, persistent):
    options = {"batch_size": 2, "shuffle": True, "worker_init_fn": tag_the_dataset}
    options.update(multiprocessing_context=method, persistent_workers=persistent)
    assert_identical(*both(Draws(photos), 2, num_workers=2 if method == "fork" else 1, **options))


class Stream(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info().id
        return (torch.rand(LARGE) + worker for _ in range(3 + 4 * worker))


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_stream_whose_workers_end_apart(batch_size):
    assert_identical(*both(Stream(), 2, batch_size=batch_size, num_workers=2))


def odd_things(_rows):
    large = torch.arange(60_000.0).view(200, 300)
    return {
        "views": [large, large.T, large[5], large[:, ::7], large[:1].expand(9, 300)],
        "dtypes": [large.to(each) for each in (torch.bfloat16, torch.bool, torch.complex64)],
        "empty": [torch.empty(0, 3), torch.tensor(2), torch.eye(200).to_sparse()],
        "arrays": [np.arange(99_999), np.ones((400, 300), order="F"), np.array(["a", None])],
        "read-only": np.frombuffer(bytes(9), np.uint8),
        "others": [Image.new("RGB", (300, 200), "red"), b"x" * 99_999, "text", None],
    }


def test_anything_that_pytorch_can_send_arrives_the_same():
    [[ours]], [[theirs]] = both([0], collate_fn=odd_things, num_workers=1)
    assert_identical(ours, theirs)
    ours["views"][0][0, 1] = -1
    assert ours["views"][1][1, 0] == -1
    ours["arrays"][0][0] = ours["read-only"][0] = 1  # They are writable.


class Failing(Large):
    def __getitem__(self, index):
        if index == 5:
            raise KeyError("the fifth")
        return super().__getitem__(index)


def test_an_error_keeps_its_type_and_takes_only_its_batch():
    batches = iter(DataLoader(Failing(), 4, num_workers=2))
    next(batches)
    with pytest.raises(KeyError, match=r"(?s)worker process 1.*the fifth"):
        next(batches)
    assert next(batches)[0, 0, 0, 0] == 8


def blocks():
    """The inodes of those that this process has mapped."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {line.split()[4] for line in lines if "memfd:feedline" in line}


@pytest.fixture
def new_blocks():
    gc.collect()
    before = blocks()
    return lambda: blocks() - before


def test_memory_is_recycled_also_from_abandoned_epochs(new_blocks):
    loader, seen = DataLoader(Large(), 2, num_workers=1, persistent_workers=True), set()
    for epoch in range(10):
        for step, _ in enumerate(loader):
            seen |= new_blocks()
            if step == epoch:
                break
    assert 2 <= len(seen) <= 6


def test_batches_that_are_kept_are_never_overwritten_and_outlive_the_loader(new_blocks):
    loader = DataLoader(Large(), 1, num_workers=2, persistent_workers=True)
    files = len(os.listdir("/proc/self/fd"))
    kept = [batch[0, 1] for _ in range(5) for batch in loader]
    assert len(os.listdir("/proc/self/fd")) < files + 40
    del loader
    gc.collect()
    assert [int(row.max()) for row in kept] == [*range(40)] * 5
    del kept
    assert not new_blocks()


def test_keeping_the_labels_does_not_keep_the_images(new_blocks):
    rows = [(torch.zeros(LARGE), torch.ones(LARGE))] * 20
    labels = [batch[1] for batch in DataLoader(rows, 1, num_workers=1)]
    gc.collect()
    assert len(new_blocks()) == len(labels)


def test_a_batch_that_a_forked_child_holds_is_not_recycled():
    batches = iter(DataLoader(Large(), 1, num_workers=1))
    first, (done, tell) = next(batches), os.pipe()
    if (child := os.fork()) == 0:
        os.read(done, 1)
        os._exit(int(first.numpy().max()))
    del first
    for _ in batches:
        pass
    os.write(tell, b"x")
    assert os.waitpid(child, 0)[1] == 0


def with_few_descriptors(_worker):
    most = len(os.listdir("/proc/self/fd")) + 150
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def test_a_batch_of_many_large_buffers_needs_few_descriptors():
    rows = [np.full(70_000 + 99 * index, index % 251, np.uint8) for index in range(1200)]
    loader = DataLoader(
        rows, 300, collate_fn=list, num_workers=1, worker_init_fn=with_few_descriptors
    )
    assert_identical([row for batch in loader for row in batch], rows)


class Dying(Large):
    def __getitem__(self, index):
        if index == 9:
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().__getitem__(index)


def test_a_worker_that_dies_is_named_and_leaves_no_memory_behind(new_blocks):
    with pytest.raises(RuntimeError, match=r"DataLoader worker \(pid.*(Killed|unexpectedly)"):
        list(DataLoader(Dying(), 2, num_workers=1))
    gc.collect()
    assert not new_blocks()


def test_it_needs_no_room_in_dev_shm(run_program):
    code = (
        "import torch, feedline.torch as ft; rows = [(torch.ones(3, 512, 512), 1)] * 64;"
        "print(sum(int(x.min()) for x, _ in ft.DataLoader(rows, 16, num_workers=2)))"
    )
    script = 'mount -t tmpfs -o size=1m tmpfs /dev/shm || exit 77; exec "$0" -Wignore -c "$1"'
    if run_program("unshare", "--map-root-user", "--mount", "true").returncode != 0:
        pytest.skip("this system allows no mount namespace, in which to make /dev/shm small")
    done = run_program(
        "unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable, code
    )
    if done.returncode == 77:
        pytest.skip("this system allows no mounting of a small /dev/shm")
    assert done.stdout == "4\n", done.stderr


def test_no_worker_makes_a_file_in_dev_shm(photos):
    class WithoutSharing(Draws):
        def __getitem__(self, index):
            torch.UntypedStorage._share_fd_cpu_ = torch.UntypedStorage._new_shared = None
            return super().__getitem__(index)[0], torch.ones(LARGE)

    assert len(list(DataLoader(WithoutSharing(photos), 2, num_workers=1))) == 4
    with pytest.raises(TypeError, match="not callable"):
        list(TorchLoader(WithoutSharing(photos), 2, num_workers=1))


@pytest.mark.parametrize("workers", [0, 2])
def test_nothing_is_patched_in_the_trainers_process(photos, workers):
    def functions():
        owners = Image.Image, v1.functional, v1.RandomResizedCrop, data._utils.collate, torch.Tensor
        members = (each for owner in owners for each in vars(owner).values())
        return [(id(each), getattr(each, "__code__", None)) for each in members]

    class Opening(Draws):
        def __getitem__(self, index):
            assert data.get_worker_info() or functions() == before
            return self.transform(Image.open(self.files[index]).convert("RGB"))

    loader = DataLoader(Opening(photos), 2, num_workers=workers)
    before = functions()
    assert len(list(loader)) == 4
    assert functions() == before


def test_the_pinning_thread_splits_large_dense_copies_and_leaves_the_rest_to_pytorch(monkeypatch):
    def collate(rows):
        images = torch.arange(2 * 3 * 1024 * 1024.0).view(2, 3, 1024, 1024) + rows[0]
        last = images.contiguous(memory_format=torch.channels_last)
        return {"split": [images, images, last], "left": [images[..., 1:], torch.ones(3)], "a": "b"}

    def empty_like(tensor, *, pin_memory):
        copy = torch.empty_strided(tensor.shape, tensor.stride())
        copy.was_split = pin_memory
        return copy

    class OnTheHost(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            function = torch.clone if function is torch.Tensor.pin_memory else function
            return function(*arguments, **keywords or {})

    monkeypatch.setattr(torch, "empty_like", empty_like)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 0)
    monkeypatch.setattr(torch.accelerator, "set_device_index", lambda _: OnTheHost().__enter__())
    loader = DataLoader(range(3), num_workers=1, collate_fn=collate, pin_memory=True, threads=8)
    for row, batch in zip(range(3), loader, strict=True):
        assert all(vars(tensor).pop("was_split") for tensor in batch["split"])
        assert len({tensor.data_ptr() for tensor in batch["split"]}) == 3
        assert batch["split"][2].is_contiguous(memory_format=torch.channels_last)
        assert_identical(batch, collate([row]))
