"""What fl.prefetch makes of an item."""

import collections
import dataclasses
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torchvision import tv_tensors

import feedline as fl
from contents import rows

DTYPES = [
    *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
BLOCK = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)

Pair = collections.namedtuple("Pair", ["first", "second"])


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    value: object
    inits: int = 0

    def __post_init__(self):
        object.__setattr__(self, "inits", self.inits + 1)


class AttributeDict(dict):
    def __init__(self, **values):
        super().__init__(values)
        self.__dict__ = self


class FrozenDict(dict):
    def __setitem__(self, key, value):
        raise TypeError("it is frozen")

    def __copy__(self):
        return self


def through(item, **options):
    [result] = fl.prefetch([item], "cpu", **options)
    return result


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda leaf: (1, [leaf]), lambda tree: tree[1][0]),
        (lambda leaf: [{"a": leaf}], lambda tree: tree[0]["a"]),
        (lambda leaf: Pair("x", leaf), lambda tree: tree.second),
        (Record, lambda tree: tree.inits == 1 and tree.value),
        (lambda leaf: collections.OrderedDict(b=0, a=leaf), lambda tree: tree.popitem()[1]),
        (lambda leaf: collections.defaultdict(int, a=leaf), lambda tree: tree["b"] or tree["a"]),
        (lambda leaf: collections.UserDict(a=leaf), lambda tree: tree["a"]),
        (lambda leaf: types.MappingProxyType({"a": leaf}), lambda tree: tree["a"]),
        (lambda leaf: AttributeDict(a=leaf), lambda tree: tree.a),
        (lambda leaf: FrozenDict(a=leaf), lambda tree: tree["a"]),
    ],
)
def test_containers_keep_their_type_and_the_original_is_untouched(wrap, unwrap):
    item = wrap(BLOCK)
    result = through(item, framework="feedline")
    assert type(result) is type(item)
    tensor = unwrap(result)
    assert isinstance(tensor, fl.Tensor)
    np.testing.assert_array_equal(tensor, BLOCK)
    assert unwrap(item) is BLOCK


def test_other_leaves_pass_through():
    leaves = [
        None,
        "text",
        b"bytes",
        1.5,
        np.float32(2),
        {1},
        Record,
        torch.Size([2]),
        ValueError(),
    ]
    assert all(new is old for new, old in zip(through(leaves), leaves, strict=True))
    assert list(fl.prefetch(leaves, "cpu")) == leaves


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1, 1), (3, 5)])
def test_each_dtype_and_shape(dtype, shape):
    array = (np.arange(np.prod(shape)) + 1).astype(dtype).reshape(shape)
    tensor = torch.tensor(array.astype(complex).real).to(getattr(torch, dtype))
    new_array, new_tensor = through((array, tensor))
    np.testing.assert_array_equal(new_array, array, strict=True)
    for result in (new_tensor, through(array, framework="torch")):
        assert (result.dtype, result.shape) == (tensor.dtype, shape)
        assert result.tolist() == tensor.tolist()
    assert through(array, framework="jax").tolist() == array.tolist()


@pytest.mark.parametrize(
    "array",
    [
        BLOCK[:, ::2, 1:, ::-1],
        BLOCK.T,
        np.broadcast_to(BLOCK[0, 0, 0], (7, 5)),
        BLOCK.astype(">f8"),
        np.array(258, ">i2"),
        np.frombuffer(bytes(range(17)), np.int32, offset=1),
    ],
)
def test_arrays_that_are_not_dense_or_not_native(array):
    assert through(array).tolist() == through(array, framework="torch").tolist() == array.tolist()


def test_a_mapped_file(tmp_path):
    np.save(tmp_path / "block.npy", BLOCK)
    result = through(np.load(tmp_path / "block.npy", mmap_mode="r"), framework="torch")
    assert result.tolist() == BLOCK.tolist()


@pytest.mark.parametrize(
    "view",
    [
        lambda block: block[1:, ::2],
        lambda block: block.permute(3, 2, 1, 0),
        lambda block: block[:1, :1].expand(3, 2, 4, 5),
        lambda block: block.permute(0, 3, 1, 2)[1:],
        lambda block: (block * 1j).conj(),
        lambda block: (block * 1j).conj().imag,
    ],
)
def test_views_of_tensors(view):
    tensor = view(torch.from_numpy(BLOCK))
    assert torch.equal(through(tensor), tensor)


def test_channels_last_is_kept():
    tensor = torch.from_numpy(BLOCK).contiguous(memory_format=torch.channels_last)
    assert through(tensor).stride() == tensor.stride()


def test_tensors_that_the_ring_cannot_carry_keep_their_nature():
    boxes = tv_tensors.BoundingBoxes([[0, 0, 2, 2]], format="XYXY", canvas_size=(4, 4))
    packed = torch.nn.utils.rnn.pack_sequence([torch.ones(2), torch.ones(1)])
    item = boxes, torch.ones(2, requires_grad=True), torch.eye(2).to_sparse(), packed
    new_boxes, weights, sparse, new_packed = through(item)
    assert new_boxes.canvas_size == (4, 4)
    assert weights.requires_grad
    assert torch.equal(sparse.to_dense(), torch.eye(2))
    assert new_packed.batch_sizes is packed.batch_sizes


@pytest.mark.parametrize(
    ("framework", "kinds"),
    [
        (None, (np.ndarray, torch.Tensor, jax.Array, fl.Tensor)),
        ("torch", (torch.Tensor,) * 4),
        ("jax", (jax.Array,) * 4),
        ("feedline", (fl.Tensor,) * 4),
    ],
)
def test_framework_chooses_the_kind(framework, kinds):
    item = BLOCK, torch.from_numpy(BLOCK), jnp.asarray(BLOCK), through(BLOCK, framework="feedline")
    for result, kind in zip(through(item, framework=framework), kinds, strict=True):
        assert isinstance(result, kind)
        np.testing.assert_array_equal(result, BLOCK)


def test_a_loaders_batches_become_dicts(make_loader):
    items = list(fl.prefetch(make_loader(), "cpu", framework="torch"))
    images = [image.numpy().tobytes() for item in items for image in item["image"]]
    assert images == [image for _, _, image in rows(make_loader())]


def test_the_iterable_may_reuse_its_buffers_and_containers():
    def items():
        buffers = [np.zeros(1), torch.zeros(1), tv_tensors.Mask([0]), np.zeros(1, object), [0]]
        item = {"buffers": buffers}
        for number in range(20):
            item["number"] = number
            for buffer in buffers:
                buffer[0] = number
            yield item

    for number, item in enumerate(list(fl.prefetch(items(), "cpu", depth=4))):
        assert [item["number"], *(buffer[0] for buffer in item["buffers"])] == [number] * 6


def test_memory_is_reused_once_dropped():
    items = (np.full(100_000, number) for number in range(50))
    assert len({array.ctypes.data for array in fl.prefetch(items, "cpu")}) < 10
