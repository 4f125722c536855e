from collections.abc import Sequence

from .ops import Op

def buckets(
    sizes: Sequence[Sequence[int]], interpolation: str, antialias: bool, random_crop: bool, /
) -> Op: ...
def bucket_sizes(area: int, step: int, max_ratio: float, /) -> list[list[int]]: ...
