"""The photographs that are measured on, and the recipe's numbers."""

import io
import tarfile
from collections.abc import Iterable
from pathlib import Path

MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]
SIDE = 224
SHORT_SIDE = 256
BATCH_SIZE = 50


def _files(folder: str | Path, kind: str, *suffixes: str) -> list[Path]:
    files = sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in suffixes)
    if not files:
        raise SystemExit(f"{folder} holds no {kind} files")
    return files


def jpeg_files(folder: str | Path) -> list[Path]:
    return _files(folder, "JPEG", ".jpg", ".jpeg")


def image_files(folder: str | Path) -> list[Path]:
    return _files(folder, "JPEG, PNG or WebP", ".jpg", ".jpeg", ".png", ".webp")


def write_shard(path: Path, samples: Iterable[tuple[str, bytes, int]]) -> None:
    """In the layout of webdataset's writer, whose fractional times give each file a pax header."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w") as tar:
        for key, image, label in samples:
            for extension, content in (("cls", b"%d" % label), ("jpg", image)):
                header = tarfile.TarInfo(f"{key}.{extension}")
                header.size, header.mtime = len(content), 0.5
                tar.addfile(header, io.BytesIO(content))
