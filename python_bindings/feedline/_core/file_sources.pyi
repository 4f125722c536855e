from collections.abc import Sequence

from .sources import Source

def image_folder(root: bytes, classes: Sequence[bytes] | None, /) -> tuple[Source, list[str]]: ...
