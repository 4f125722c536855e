"""Subset, Concat, Zip and split."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import feedline as fl
from contents import columns, resumes_on
from shards import samples, write_shard


def counting(*limits):
    return fl.Arrays(x=np.arange(*limits))


@pytest.mark.parametrize(
    "indices",
    [[3, 3, 0, -1], range(8, 2, -2), slice(1, None, 3), np.arange(10) % 4 == 1, np.uint8([9, 2])],
)
def test_a_subset_indexes_as_numpy_does(indices):
    assert_array_equal(columns(fl.Subset(counting(10), indices))["x"], np.arange(10)[indices])


def test_names_classes_and_pixels_pass_through(photos):
    folder, crop = fl.ImageFolder(photos), [fl.CenterCrop(8)]
    joined = fl.Zip([counting(25), fl.Concat([fl.Subset(folder, [20, 4]), folder])])
    order = [20, 4, *range(23)]
    assert joined.classes == folder.classes
    assert [joined.name(index) for index in range(25)] == [folder.name(index) for index in order]
    got, whole = columns(joined, crop), columns(folder, crop)
    assert_array_equal(got["image"], whole["image"][order])
    assert_array_equal(got["label"], whole["label"][order])
    assert_array_equal(got["x"], np.arange(25))


@pytest.mark.parametrize("with_text", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
def test_concat_matches_fields_by_name(with_text, shuffle):
    whole = {
        "a": np.arange(75),
        "b": np.arange(225.0).reshape(75, 3),
        "c": np.arange(75, dtype="u1"),
    }
    whole["d"] = np.arange(75).astype(str if with_text else "i2")
    parts = [
        fl.Arrays(**{name: whole[name][3 * number : 3 * number + 3] for name in names})
        for number, names in enumerate(["abcd", *itertools.permutations("abcd")])
    ]
    got = columns(fl.Concat([parts[0], fl.Subset(parts[1], []), *parts[1:]]), shuffle=shuffle)
    assert len(got["indices"]) == 75
    for name, array in whole.items():
        assert_array_equal(got[name], array[got["indices"]])


def test_concat_takes_images_of_differing_sizes(photos):
    flat = fl.Arrays(label=[2, 1], image=np.full((2, 9, 11, 3), 77, "u1"))
    got = columns(fl.Concat([flat, fl.ImageFolder(photos)]), [fl.Resize((4, 4))])
    assert got["image"].shape == (25, 4, 4, 3)
    assert (got["image"][:2] == 77).all()
    assert got["label"][:3].tolist() == [2, 1, 0]


def test_labels_are_known_without_reading(photos, tmp_path):
    shard = fl.TarShards(write_shard(tmp_path / "0.tar", samples([7, 2])))
    numbers = fl.Arrays(image=np.zeros((3, 2, 2, 3), "u1"), label=np.array([5, -1, 4], ">i2"))
    chain = fl.Concat([fl.ImageFolder(photos), shard, numbers])
    source = fl.Subset(fl.Zip([counting(28), chain]), slice(None, None, -1))
    assert_array_equal(source.labels, columns(source, [fl.CenterCrop(1)])["label"], strict=True)
    for without in (counting(3), fl.Arrays(label=[0.5]), fl.Arrays(label=[[1]])):
        assert without.labels is None
        assert fl.Concat([fl.Subset(without, [0])]).labels is None
    odd = write_shard(tmp_path / "1.tar", [("a.cls", b"1234567890"), ("b.cls", b"cat")])
    assert fl.TarShards(odd).labels.tolist() == [1234567890, -1]


class Head(fl.Subset):
    def __init__(self, source):
        super().__init__(source, [0, 1])
        self.note, self.classes = "kept", ["x", "y"]


def test_a_subclass_pickles_with_its_attributes():
    head = Head(fl.Arrays(label=[1, 0, 1]))
    assert head.labels.tolist() == [1, 0]
    copy = pickle.loads(pickle.dumps(head))
    assert (type(copy), copy.note, copy.classes) == (Head, "kept", ["x", "y"])
    assert columns(copy)["label"].tolist() == copy.labels.tolist() == [1, 0]


def test_concat_refuses_differing_classes(photos):
    other = fl.ImageFolder(photos, classes=["ant", "cat", "bee"])
    with pytest.raises(fl.ConfigError, match=r'"cat" as its class 1.*"bee".*classes='):
        fl.Concat([fl.ImageFolder(photos), other])


@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
def test_annotations_move_with_the_image_of_another_part(dtype):
    mask = np.uint8([[[1, 0, 0, 0]] * 2])
    boxes = np.array([[[0, 0, 0, 0], [0, 0, 1, 2]]], dtype)
    annotations = fl.Arrays(boxes=boxes, labels=[[5, 6]], mask=mask)
    both = fl.Zip([fl.Arrays(image=np.zeros((1, 2, 4, 3), "u1")), annotations])
    got = columns(both, [fl.RandomHorizontalFlip(1), fl.SanitizeBoundingBoxes()])
    assert (got["boxes"].tolist(), got["labels"].tolist()) == ([[[3, 0, 4, 2]]], [[6]])
    assert_array_equal(got["mask"], mask[..., ::-1])


def test_zip_prefixes_names():
    got = columns(fl.Zip([counting(20), counting(20, 40)], prefixes=["", "next_"]), shuffle=True)
    assert_array_equal(got["x"], got["indices"])
    assert_array_equal(got["next_x"], got["indices"] + 20)


@pytest.mark.parametrize(
    ("size", "fractions", "sizes"),
    [
        (100, [0.71, 0.29], [71, 29]),
        (10, [1 / 3] * 3, [3, 4, 3]),
        (1000, np.float32([0.8, 0.1, 0.1]), [800, 100, 100]),
        (23, (20, 0, 3), [20, 0, 3]),
        (5, [1], [5]),
    ],
)
def test_split_deals_each_sample_once(size, fractions, sizes):
    parts = fl.split(counting(size), fractions, seed=3)
    assert [len(part) for part in parts] == sizes
    assert sorted(np.concatenate([part.indices for part in parts])) == list(range(size))
    assert columns(parts[0])["x"].tolist() == sorted(parts[0].indices)


def test_split_never_changes():
    assert fl.split(counting(20), [0.75, 0.25], seed=7)[1].indices.tolist() == [1, 3, 14, 15, 17]


def test_every_split_is_as_likely():
    source = counting(5)
    drawn = [tuple(fl.split(source, [3, 2], seed)[1].indices) for seed in range(2000)]
    counts = [drawn.count(pair) for pair in itertools.combinations(range(5), 2)]
    assert 150 < min(counts) <= max(counts) < 250  # 200, give or take 13.


def test_split_warns_of_an_empty_part():
    with pytest.warns(fl.FeedlineWarning, match="0.01 of 5 samples is an empty part"):
        fl.split(counting(5), [0.99, 0.01])


def test_a_state_tells_combinations_apart():
    def combined(order=(0, 1), start=0, seed=0):
        parts = [counting(10), counting(10, 20)]
        chain = fl.Concat(parts[i] for i in order)
        both = fl.Zip([chain, counting(start, start + 20)], prefixes=["", "_"])
        return fl.split(both, [0.5, 0.5], seed)[0]

    assert resumes_on(combined(), pickle.loads(pickle.dumps(combined())))
    for other in (combined(order=(1, 0)), combined(start=1), combined(seed=1)):
        assert not resumes_on(combined(), other)
    assert repr(combined()) == "Subset(Zip(2 sources): 20 samples): 10 samples"


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda s: fl.Subset(s, [0, 5]), "has 5, and the source has 5"),
        (lambda s: fl.Subset(s, [-6]), "has -6"),
        (lambda s: fl.Subset(s, [0.0]), "list of integers"),
        (lambda s: fl.Subset(s, [True, False]), "boolean for each"),
        (lambda s: fl.Subset(s, {1, 2}), "indices must be"),
        (lambda s: fl.Subset([1], [0]), "source must be"),
        (lambda s: fl.Concat([]), "at least one"),
        (lambda s: fl.Concat(s), "sources must be a list"),
        (lambda s: fl.Concat([s, fl.Arrays(y=[1])]), "Source 1 has y, and the first has x"),
        (lambda s: fl.Concat([s, fl.Arrays(x=[1.0])]), "float64.* in source 1, and .*int64"),
        (lambda s: fl.Concat([fl.Arrays(x=[[1]]), fl.Arrays(x=[[1, 2]])]), r"shape \(2"),
        (lambda s: fl.Zip([]), "at least one"),
        (lambda s: fl.Zip([s, s]), '"x".*prefixes'),
        (lambda s: fl.Zip([s, s], prefixes=["a"]), "1 prefixes for 2"),
        (lambda s: fl.Zip([s, fl.Arrays(y=[1])]), "has 1 samples, and the first has 5"),
        (lambda s: fl.split(s, [0.5, 0.4]), "add up to 1"),
        (lambda s: fl.split(s, [1.5, -0.5]), "negative"),
        (lambda s: fl.split(s, [2.5, 2.5]), "counts that add up to 5"),
        (lambda s: fl.split(s, [float("nan")]), "add up to 1"),
        (lambda s: fl.split(s, 0.1), "fractions must be a list"),
    ],
)
def test_wrong_arguments(make, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        make(counting(5))


def test_the_cpp_example_of_a_source(run_program, build_dir, tmp_path):
    records = np.zeros((50, 3073), "u1")
    records[:, 0] = np.arange(50) % 7
    files = [tmp_path / "1.bin", tmp_path / "2.bin"]
    records[:20].tofile(files[0])
    records[20:].tofile(files[1])
    example = build_dir / "examples" / "example_own_source"
    lines = run_program(example, *files).stdout.splitlines()
    for line, part in zip(lines, fl.split(counting(50), [0.9, 0.1]), strict=True):
        counts = np.bincount(records[part.indices, 0], minlength=10)
        assert line == f"{len(part)} images, by class: {' '.join(map(str, counts))}"

    records[23, 0] = 10
    records[20:].tofile(files[1])
    assert "2.bin, record 3" in run_program(example, *files).stderr


def test_subsets_of_one_source_have_their_labels_in_a_concat():
    whole = fl.Arrays(label=np.arange(10) * 2)
    nested = fl.Subset(fl.Subset(whole, [9, 7, 5]), [2, 0])
    joined = fl.Concat([fl.Subset(whole, [1, 1]), nested, fl.Arrays(label=[3])])
    assert joined.labels.tolist() == [2, 2, 10, 18, 3]
    assert fl.Subset(fl.Zip([counting(5), joined]), [3, 4]).labels.tolist() == [18, 3]


@pytest.mark.parametrize("count", [3, 4, 37])
def test_a_split_into_many_parts_deals_each_sample_once(count):
    sizes = [number % 5 for number in range(count)]
    parts = fl.split(counting(sum(sizes)), sizes)
    assert [len(part) for part in parts] == sizes
    assert sorted(np.concatenate([part.indices for part in parts])) == [*range(sum(sizes))]
