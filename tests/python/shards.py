"""Small shards whose every sample can be told from the others."""

import io
import tarfile

from PIL import Image

import feedline as fl
from contents import columns


def picture(level, format="PNG", size=(4, 4), mode="RGB"):
    file = io.BytesIO()
    Image.new(mode, size, (level,) * len(mode)).save(file, format)
    return file.getvalue()


def samples(numbers):
    """Members for samples whose pixels and label are their number."""
    return [
        member
        for number in numbers
        for member in ((f"{number:03}.png", picture(number)), (f"{number:03}.cls", b"%d" % number))
    ]


def write_shard(path, members, mode="w", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as tar:
        for name, content in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return path


def numbers_in(source, **options):
    """Of an epoch of `samples`, after checking that each label came with its image."""
    data = columns(source, [fl.CenterCrop(1)], **options)
    assert data["image"][:, 0, 0, 0].tolist() == data["label"].tolist()
    return data["label"].tolist()


def keys(source):
    return [source.name(index).rpartition(":")[2] for index in range(len(source))]
