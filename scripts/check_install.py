"""Checks a package that pip built without CUDA and installed into the given folder."""

import sys
import tempfile
from pathlib import Path

from PIL import Image

import feedline as fl


def check_files(site: Path) -> None:
    package = Path(fl.__file__).parent
    assert package.parent.samefile(site), f"feedline was imported from {package}"
    expected = ("py.typed", "_core/__init__.pyi", "torch/__init__.py", "../bin/feedline")
    for file in (package / name for name in expected):
        assert file.is_file(), f"{file} was not installed"


def check_loading(folder: Path) -> None:
    Image.new("RGB", (8, 6), (10, 20, 30)).save(folder / "plain.png")
    with fl.Loader(fl.ImageFolder(folder), [fl.CenterCrop(1)], batch_size=1, device="auto") as cpu:
        assert next(iter(cpu)).to_numpy()["image"].ravel().tolist() == [10, 20, 30]
    try:
        fl.Loader(fl.ImageFolder(folder), batch_size=1, device="cuda")
    except fl.DeviceError as error:
        print(f'It loads on the CPU, and refuses device="cuda": {error}')
    else:
        sys.exit('a build without CUDA accepted device="cuda"')


if __name__ == "__main__":
    check_files(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        check_loading(Path(scratch))
