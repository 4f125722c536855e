import importlib.util
import os
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import feedline as fl
from contents import columns, resumes_on


def windows(sequences, length, stride):
    starts = lambda tokens: range(0, len(tokens) - length + 1, stride)  # noqa: E731
    return np.array([s[i : i + length] for s in sequences for i in starts(s)], np.int64)


def assert_delivers(source, expected):
    assert len(source) == len(expected)
    got = columns(source, shuffle=True)
    assert_array_equal(got["tokens"], expected[got["indices"]], strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", np.uint16, "<u4", np.dtype("i8")])
@pytest.mark.parametrize(("length", "stride"), [(8, None), (9, 8), (5, 1), (1, 7), (20, 2**62)])
def test_windows_never_cross_files(tmp_path, dtype, length, stride):
    random = np.random.default_rng(0)
    sequences = [random.integers(-(2**40), 2**40, size).astype(dtype) for size in (64, 20, 37)]
    for number, tokens in enumerate(sequences):
        (tmp_path / f"{number}.bin").write_bytes(b"abc" + tokens.tobytes())
    source = fl.Tokens(tmp_path / "*.bin", length, dtype, stride, header_bytes=3)
    assert_delivers(source, windows(sequences, length, stride or length))


@pytest.mark.parametrize("dtype", ["<u2", ">i4"])
@pytest.mark.parametrize("order", "CF")
def test_npy_files_state_their_type_and_keep_rows_apart(tmp_path, dtype, order):
    flat, table = np.arange(50, dtype="u1"), np.arange(300, 369).reshape(3, 23)
    np.save(tmp_path / "a.npy", flat)
    np.save(tmp_path / "b.npy", table.astype(dtype, order))
    source = fl.Tokens(tmp_path / "{a,b}.npy", 10, stride=6)
    assert_delivers(source, windows([flat, *table], 10, 6))
    assert source.name(2) == f"{tmp_path}/a.npy, token 12"
    assert source.name(len(source) - 1) == f"{tmp_path}/b.npy, row 2, token 12"


def test_short_files_are_left_out_only_when_asked(tmp_path):
    for name, size in (("a", 0), ("b", 16), ("c", 7)):
        (tmp_path / name).write_bytes(bytes(range(size)))
    with pytest.raises(fl.ConfigError, match=r"1 of 3 files have fewer than 8 .*/c,.*skip_short"):
        fl.Tokens(tmp_path / "?", 8, "uint8")
    source = pickle.loads(pickle.dumps(fl.Tokens(tmp_path / "?", 8, "uint8", skip_short=True)))
    assert_delivers(source, np.arange(16).reshape(2, 8))


def write_llmc(path, magic, version, tokens):
    header = np.zeros(256, "<i4")
    header[:3] = magic, version, len(tokens)
    path.write_bytes(header.tobytes() + tokens.tobytes())
    return path


@pytest.mark.parametrize(
    ("magic", "version", "dtype"), [(20240520, 1, "u2"), (20240801, 7, "u4"), (20240520, 1, "u4")]
)
def test_the_header_of_llmc_is_no_tokens(tmp_path, magic, version, dtype):
    tokens = np.iinfo(dtype).max - np.arange(40, dtype=dtype)
    path = write_llmc(tmp_path / "a.bin", magic, version, tokens)
    stated = fl.Tokens(path, 8, dtype, header_bytes=1024)
    for options in ({}, {"dtype": dtype}, {"header_bytes": 1024}):
        source = fl.Tokens(path, 8, **options)
        assert_delivers(pickle.loads(pickle.dumps(source)), windows([tokens], 8, 8))
        assert resumes_on(stated, source)
    assert fl.Tokens(path, 8, "u4", header_bytes=0)[0]["tokens"][0] == magic


def test_a_file_of_llmc_that_belies_its_header_is_refused(tmp_path):
    path = write_llmc(tmp_path / "a.bin", 20240801, 7, np.arange(40, dtype="u4"))
    with pytest.raises(fl.ConfigError, match="holds uint32, not uint16"):
        fl.Tokens(path, 8, "uint16")
    os.truncate(path, 1024 + 80)
    with pytest.raises(fl.ConfigError, match=r"counts 40 tokens.*header_bytes=1024"):
        fl.Tokens(path, 8)
    assert_delivers(fl.Tokens(path, 8, header_bytes=1024), np.arange(16).reshape(2, 8))
    with pytest.raises(fl.ConfigError, match="evaluation examples"):
        fl.Tokens(write_llmc(path, 20240522, 1, np.arange(40, dtype="u2")), 8, "uint16")


def test_files_behind_a_link_are_not_passed_over(tmp_path):
    for name in ("data/a/0.npy", "disk/1.npy"):
        (tmp_path / name).parent.mkdir(parents=True)
        np.save(tmp_path / name, np.arange(8))
    (tmp_path / "data/latest").symlink_to("a")
    assert len(fl.Tokens(tmp_path / "data/**/*.npy", 8)) == 1
    (tmp_path / "data/b").symlink_to("../disk")
    with pytest.raises(fl.ConfigError, match=r"passes over .*data/b/1\.npy"):
        fl.Tokens(tmp_path / "data/**/*.npy", 8)
    assert len(fl.Tokens([tmp_path / "data/**/*.npy", tmp_path / "data/b/**/*.npy"], 8)) == 2


def test_a_file_that_shrinks_is_a_bad_sample(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(100_000))
    source = fl.Tokens(tmp_path / "a.bin", 5000, "uint16")
    os.truncate(tmp_path / "a.bin", 35_000)
    with pytest.raises(fl.DataError, match=r"a\.bin, token 0.*changed"):
        columns(source)


def test_more_files_than_descriptors(tmp_path, run_python):
    for number in range(600):
        np.save(tmp_path / f"{number:03}.npy", np.full((2, 20), number))
    code = """
        import glob, resource, sys, numpy as np, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        files = sorted(glob.glob(sys.argv[1]))
        for source in fl.Tokens(files, 20), fl.Concat(fl.Arrays(tokens=file) for file in files):
            for batch in fl.Loader(source, batch_size=1200, shuffle=True):
                print((batch["tokens"].to_numpy().T == batch.indices // 2).sum())
    """
    assert run_python(code, tmp_path / "*.npy").split() == ["24000", "24000"]


def test_a_file_that_is_opened_for_each_read_gives_no_other_bytes(tmp_path, run_python):
    for number in range(10):
        np.save(tmp_path / f"{number}.npy", np.arange(20, dtype="u2"))
    np.save(tmp_path / "other.npy", np.arange(20))
    code = """
        import contextlib, os, resource, sys, feedline as fl
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        os.chdir(sys.argv[1])
        source = fl.Tokens("?.npy", 20)

        def report():
            try:
                source[9]
            except fl.Error as error:
                print(type(error).__name__, error)

        with contextlib.ExitStack() as files:
            with contextlib.suppress(OSError):
                while True:
                    files.enter_context(open(os.devnull))
            report()
        os.replace("other.npy", "9.npy")
        report()
    """
    starved, replaced = run_python(code, tmp_path).splitlines()
    assert re.match(r"StorageError .*9\.npy.*ulimit -n", starved)
    assert re.match(r"DataError .*9\.npy.*content has changed", replaced)


def test_pickles_and_resumes_on_a_copy(tmp_path):
    path = tmp_path / "a [1].bin"
    path.write_bytes(bytes(range(90)))
    source = fl.Tokens(path, 9, "uint8")
    assert repr(pickle.loads(pickle.dumps(source))) == f"Tokens('{path}'): 10 windows of 9"
    assert resumes_on(source, fl.Tokens(shutil.copy(path, tmp_path / "b"), 9, "uint8"))
    (tmp_path / "c").write_bytes(bytes(90))
    assert not resumes_on(source, fl.Tokens(tmp_path / "c", 9, "uint8"))


@pytest.mark.parametrize(
    ("file", "options", "complaint"),
    [
        ("raw", {}, 'such as dtype="uint16"'),
        ("raw", {"dtype": "uint32"}, "whole number of uint32"),
        ("raw", {"dtype": "uint8", "header_bytes": 31}, "header of 31"),
        ("raw", {"dtype": "uint8", "header_bytes": -1}, "header_bytes must"),
        ("raw", {"dtype": "float16"}, "an integer type"),
        ("raw", {"dtype": ">u2"}, "dtype"),
        ("raw", {"dtype": "uint8", "stride": 0}, "stride must"),
        ("raw", {"dtype": "uint8", "length": 0}, "length must"),
        ("raw", {"dtype": "uint8", "length": 31}, "longest sequence has 30"),
        ("ints.npy", {"dtype": "uint16"}, "holds int64, not uint16"),
        ("floats.npy", {}, "tokens are integers"),
        ("ints.npz", {"dtype": "uint16"}, "a ZIP archive.*not a file of tokens"),
        ("missing", {}, "missing: .*No such file"),
        ("*.bin", {}, "no file matches"),
    ],
)
def test_wrong_arguments(tmp_path, file, options, complaint):
    (tmp_path / "raw").write_bytes(bytes(30))
    np.save(tmp_path / "ints.npy", np.arange(30))
    np.save(tmp_path / "floats.npy", np.ones(30))
    np.savez(tmp_path / "ints.npz", np.arange(30))
    with pytest.raises(fl.ConfigError, match=complaint):
        fl.Tokens(tmp_path / file, **{"length": 4, **options})


def test_the_benchmark_runs(run_program):
    for peer in ("torchvision", "pycocotools"):
        if importlib.util.find_spec(peer) is None:
            pytest.skip(f"it needs {peer}")
    script = Path(__file__).parents[2] / "bench"
    done = run_program(
        sys.executable, script, "array-sources", "--quick", "--only", "tokens", "coco"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(" or more") == 5
