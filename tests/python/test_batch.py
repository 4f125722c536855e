"""Batches, their parts and their devices."""

import numpy as np
import pytest
import torch

import feedline as fl
from contents import rows


def test_a_batch_is_a_mapping_of_tensors(make_loader):
    batch = make_loader().peek()
    assert {name: (tensor.shape, tensor.dtype) for name, tensor in batch.items()} == {
        "image": ((5, 3, 16, 16), "uint8"),
        "label": ((5,), "int64"),
        "valid": ((5,), "bool"),
    }
    assert (len(batch), batch.size, len(batch["image"])) == (3, 5, 5)
    assert (batch.indices.dtype, batch.valid.dtype) == (np.int64, np.bool_)
    assert batch.get("boxes") is batch.get(0) is None
    assert "shape=(5, 3, 16, 16), dtype=uint8, device=cpu" in repr(batch)
    assert [batch.kind(name) for name in batch] == ["image", "label", "array"]
    for ask in (batch.__getitem__, batch.kind):
        with pytest.raises(KeyError, match="image, label"):
            ask("images")


def test_pytorch_converts_a_tensor_and_otherwise_says_how_to(make_loader):
    batch = make_loader().peek()
    for convert in (torch.from_dlpack, torch.as_tensor, torch.asarray):
        assert torch.equal(convert(batch["image"]), batch.to_torch()["image"])
    with pytest.raises(TypeError, match=r"conv2d\(\) got a feedline.Tensor.*to_torch"):
        torch.nn.Conv2d(3, 1, 1)(batch["image"])


def test_code_that_rebuilds_mappings_gets_a_dict(make_loader):
    rebuilt = torch.utils.data.default_convert(make_loader().peek())
    assert rebuilt["label"].shape == (5,)


def test_held_batches_are_never_overwritten(make_loader):
    loader = make_loader(prefetch=1)
    held, seen = [], []
    for _ in range(4):
        for batch in loader:
            held.append(batch)
            seen += rows([batch])
    loader.close()
    assert rows(held) == seen


def test_keeping_labels_keeps_no_images_and_trim_gives_back_the_rest(make_loader):
    loader = make_loader([fl.CenterCrop(256)], prefetch=3)
    ring = loader.stats()["host_bytes"]
    labels = [batch.to_torch()["label"] for _ in range(4) for batch in loader]
    assert loader.stats()["host_bytes"] == ring
    assert torch.cat(labels).bincount().tolist() == [32, 32, 28]

    held = [batch for _ in range(4) for batch in loader]
    assert loader.stats()["host_bytes"] > 3 * ring
    del held
    loader.trim()
    assert loader.stats()["host_bytes"] == ring


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
def test_parts_hold_consecutive_rows(make_loader, layout):
    loader = make_loader(device=["cpu"] * 4, layout=layout)
    batches = list(loader)
    assert loader.devices == ["cpu"] * 4
    assert [part.size for part in batches[0].parts] == [2, 1, 1, 1]
    assert [part.size for part in batches[-1].parts] == [1, 1, 1, 0]
    assert rows(part for batch in batches for part in batch.parts) == rows(make_loader())
    for part in batches[-1].parts:
        for data in (part.to_torch(), part.to_jax()):
            np.testing.assert_array_equal(data["image"], part["image"].to_numpy())


def test_a_split_batch_points_to_its_parts(make_loader):
    batch = make_loader(device=["cpu", "cpu"]).peek()
    assert batch.indices.tolist() == [0, 1, 2, 3, 4]
    assert "parts=" in repr(batch)
    with pytest.raises(fl.ConfigError, match="parts"):
        batch.to_torch()


def test_a_whole_batch_is_its_only_part(make_loader):
    batch = make_loader(device=torch.device("cpu")).peek()
    assert rows(batch.parts) == rows([batch])


@pytest.mark.usefixtures("no_gpu")
class TestWithoutGpu:
    @pytest.mark.parametrize("device", ["cuda", "cuda:1", torch.device("cuda"), ["cuda:0"] * 2])
    def test_cuda_is_a_device_error(self, make_loader, device):
        with pytest.raises(fl.DeviceError, match='device="cpu"'):
            make_loader(device=device)

    def test_prefetch_to_cuda_is_a_device_error(self):
        with pytest.raises(fl.DeviceError, match="needs a GPU"):
            fl.prefetch([], "cuda")

    def test_auto_is_the_cpu(self, make_loader):
        assert make_loader(device="auto").device == fl.prefetch([]).device == "cpu"

    def test_no_devices_are_listed(self):
        assert fl.devices() == []
