"""Zip archives as programs write them, and as they get damaged."""

import io
import os
import shutil
import struct
import subprocess
import zipfile
import zlib

import pytest

import feedline as fl
from shards import picture
from zips import damage, files_of, numbered, replace_bytes, set_in_directory, write_zip

TWO = numbered("cat/0.png", "dog/1.png")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.zip"


def listing(root):
    source = fl.ImageFolder(root)
    return [
        (source.name(index).removeprefix(f"{root}/"), sample.get("label"), sample["image"])
        for index, sample in enumerate(source)
    ]


def names(root):
    return [name for name, _, _ in listing(root)]


class Pipe(io.RawIOBase):
    """It cannot seek, so sizes and CRCs follow each file in a data descriptor."""

    def __init__(self, file):
        self.write = file.write


def streamed(path, photos):
    with open(path, "wb") as file:
        write_zip(Pipe(file), files_of(photos))


def zip64(path, photos):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        write_zip(path, files_of(photos))
    assert b"PK\6\6" in path.read_bytes()


def from_macos(path, photos):
    files = files_of(photos, "My Photos/")
    forks = [("__MACOSX/{}/._{}".format(*name.rsplit("/", 1)), b"\0\5\x16\7") for name, _ in files]
    write_zip(path, [("My Photos/", b""), ("My Photos/.DS_Store", b"?"), *files, *forks])


def from_windows(path, photos):
    files = [(name.replace("/", "\\"), content) for name, content in files_of(photos, "C:/top/")]
    write_zip(path, [("C:\\top\\ant\\", b""), *files], create_system=0)


def after_a_program(write):
    def prepend(path, photos):
        write(path, photos)
        path.write_bytes(b"#!/bin/sh\n" * 100 + path.read_bytes())

    return prepend


def with_comment(path, photos):
    with zipfile.ZipFile(write_zip(path, files_of(photos)), "a") as archive:
        archive.comment = (b"PK\5\6" + bytes(18)).ljust(65535)


def with_padded_headers(path, photos):
    """As tools that align files write them: only the local headers are padded."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files_of(photos):
            header = zipfile.ZipInfo(name)
            header.extra = struct.pack("<HH", 0xD935, 5000) + bytes(5000)
            archive.writestr(header, content)
            header.extra = b""


def by_info_zip(*flags):
    def write(path, photos):
        if not shutil.which("zip"):
            pytest.skip("zip is not installed")
        subprocess.run(["zip", "-qr", *flags, path, photos.name], cwd=photos.parent, check=True)

    return write


WRITERS = {
    "stored": lambda path, photos: write_zip(path, files_of(photos), zipfile.ZIP_STORED),
    "dotted": lambda path, photos: write_zip(path, files_of(photos, "/./../")),
    "Kaggle": lambda path, photos: write_zip(path, files_of(photos, "pets/pets/")),
    "notes": lambda path, photos: write_zip(path, [*files_of(photos, "a/"), ("README", b"Hi")]),
    "streamed": streamed,
    "Zip64": zip64,
    "macOS": from_macos,
    "Windows": from_windows,
    "self-extracting": after_a_program(streamed),
    "self-extracting Zip64": after_a_program(zip64),
    "comment": with_comment,
    "padded": with_padded_headers,
    "Info-ZIP": by_info_zip(),
    "Info-ZIP, Zip64": by_info_zip("-fz", "-0"),
    "Info-ZIP, descriptors": by_info_zip("-fd"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_it_is_the_unpacked_folder(path, photos, writer):
    WRITERS[writer](path, photos)
    assert listing(path) == listing(photos)


def test_offsets_that_wrap_round_at_4_gib(path):
    """macOS leaves out Zip64, and keeps the low 32 bits. The file is sparse."""
    far = {"cat/0.png": 0, "cat/1.png": 3 << 30, "dog/2.png": 5 << 30, "dog/3.png": 8 << 30}
    directory = b""
    with open(path, "wb") as file:
        for name, content in numbered(*far):
            alone = write_zip(io.BytesIO(), [(name, content)]).getvalue()
            member, record = alone[: -22 - 46 - len(name)], alone[-22 - 46 - len(name) : -22]
            directory += record[:42] + struct.pack("<I", far[name] % 2**32) + record[46:]
            file.seek(far[name])
            file.write(member)
        end = struct.pack("<4s4xHHII2x", b"PK\5\6", 4, 4, len(directory), file.tell() % 2**32)
        file.write(directory + end)
    assert [(name, image) for name, _, image in listing(path)] == numbered(*far)


def test_a_count_that_wraps_round_at_65536(path):
    """The other entries are those of one folder. The directory takes several reads."""
    whole = write_zip(path, [*TWO, ("cat/", b"")]).read_bytes()
    start, last = whole.index(b"PK\1\2"), whole.rindex(b"PK\1\2")
    directory = whole[start:last] + whole[last:-22] * 70_000
    end = struct.pack("<4s6xHII2x", b"PK\5\6", 70_002 % 65536, len(directory), start)
    path.write_bytes(whole[:start] + directory + end)
    assert names(path) == ["cat/0.png", "dog/1.png"]


def test_names_in_each_encoding(path):
    def names_with(spelling, **attributes):
        write_zip(path, numbered("x" * len(spelling) + ".png"), **attributes)
        return names(replace_bytes(path, b"x" * len(spelling) + b".png", spelling + b".png"))

    assert names(write_zip(path, numbered("猫.png"))) == ["猫.png"]
    assert names_with("猫".encode(), create_system=0) == ["猫.png"]
    high = bytes(range(128, 256))
    assert names_with(high, create_system=0) == [high.decode("cp437") + ".png"]
    assert names_with(b"caf\xe9", create_system=3) == [os.fsdecode(b"caf\xe9.png")]
    for stands_for, expected in [(b"\x94L.png", "猫.png"), (b"other.png", "öL.png")]:
        field = struct.pack("<HHBI", 0x7075, 12, 1, zlib.crc32(stands_for)) + "猫.png".encode()
        assert names_with(b"\x94L", create_system=0, extra=field) == [expected]


def test_the_last_of_one_path_counts(path):
    write_zip(path, numbered("0.png", "0.png", "./0.png"))
    assert listing(path) == [("0.png", None, picture(2))]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_images_are_known_by_their_content_too(path, method):
    write_zip(path, [*numbered("cat/0", "dog/1.jpg?w=2"), ("dog/a.bin", bytes(9000))], method)
    assert names(path.rename(path.with_name("download"))) == ["cat/0", "dog/1.jpg?w=2"]


def cut(path, end):
    path.write_bytes(path.read_bytes()[:end])


def set_in_end_record(path, offset, value):
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, len(content) - 22 + offset, value)
    path.write_bytes(content)


REFUSALS = {
    "dog/1.png: it is encrypted": lambda path: set_in_directory(path, "dog/1.png", 8, "<H", 1),
    "with Deflate64": lambda path: set_in_directory(path, "dog/1.png", 10, "<H", 9),
    "4 GiB or more": lambda path: set_in_directory(path, "dog/1.png", 24, "<I", 2**32 - 1),
    "with bzip2": lambda path: write_zip(path, TWO, zipfile.ZIP_BZIP2),
    "/0: it is compressed with LZMA": lambda path: write_zip(path, numbered("0"), zipfile.ZIP_LZMA),
    "bird: it is a symbolic link": lambda path: write_zip(
        path, [("bird", b"cat")], mode="a", external_attr=0o120777 << 16
    ),
    "zip bomb.*overlaps": lambda path: set_in_directory(path, "dog/1.png", 42, "<I", 0),
    "1.png overlaps": lambda path: set_in_directory(path, "dog/1.png", 20, "<I", 10**6),
    "breaks off after 1": lambda path: set_in_directory(path, "dog/1.png", 0, "<I", 0),
    "too deep": lambda path: write_zip(path, numbered("a/" * 200 + "0.png")),
    "2 of its 3 entries": lambda path: set_in_end_record(path, 10, 3),
    "not where its last record says": lambda path: set_in_end_record(path, 12, 60000),
    "split zip archive": lambda path: set_in_end_record(path, 4, 2),
    "cut short": lambda path: cut(path, -30),
    "it is empty": lambda path: cut(path, 0),
    "an HTML page": lambda path: path.write_text("<!DOCTYPE html>Sign in"),
    "not a zip archive": lambda path: path.write_bytes(bytes(100)),
    "found no images": lambda path: write_zip(path, []),
    "train.zip.*lies in no other": lambda path: write_zip(path, [("train.zip", b"PK\3\4")]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_an_archive_that_cannot_be_read_is_refused(path, message):
    REFUSALS[message](write_zip(path, TWO))
    with pytest.raises(fl.ConfigError, match=message) as caught:
        fl.ImageFolder(path)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize(
    ("method", "change", "message"),
    [
        (zipfile.ZIP_STORED, lambda path: damage(path, "dog/1.png"), "its CRC is wrong"),
        (zipfile.ZIP_DEFLATED, lambda path: damage(path, "dog/1.png"), "damaged in its archive"),
        (zipfile.ZIP_STORED, 1000, "runs into what follows"),
        (zipfile.ZIP_DEFLATED, 10, "more than the 10 bytes"),
        (zipfile.ZIP_DEFLATED, 1000, "fewer than the 1000 bytes"),
        (zipfile.ZIP_DEFLATED, 3 << 30, "max_sample_bytes"),
    ],
)
def test_a_damaged_file_is_a_bad_sample(path, method, change, message):
    """A number is the size that the directory is made to state."""
    write_zip(path, TWO, method)
    if callable(change):
        change(path)
    else:
        set_in_directory(path, "dog/1.png", 24, "<I", change)
    source = fl.ImageFolder(path)
    assert source[0]["image"] == picture(0)
    with pytest.raises(fl.DataError, match=message):
        source[1]
