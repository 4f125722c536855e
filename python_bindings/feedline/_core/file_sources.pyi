from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .sources import Source

_Remote = tuple[bytes, str | None, float | None]

def is_address(path: bytes, /) -> bool: ...
def shown_path(path: bytes, /) -> str: ...
def pinned_address(path: bytes, /) -> str: ...
def file_folder(
    kind: str,
    root: bytes,
    classes: Sequence[bytes],
    extensions: Sequence[bytes],
    skip_strays: bool,
    remote: _Remote,
    /,
) -> Source: ...
def file_keys(folder: Source, root_length: int, /) -> bytes: ...
def file_checksum(path: bytes, /) -> int: ...
def file_list(
    kind: str,
    file_or_text: bytes,
    is_text: bool,
    root: bytes,
    path: int | bytes | None,
    label: int | bytes | None,
    labels: Sequence[int | bytes] | None,
    classes: Sequence[bytes],
    label_dtype: str | None,
    where: Sequence[tuple[int | bytes, Sequence[bytes]]],
    suffix: bytes,
    delimiter: int | None,
    encoding: str,
    remote: _Remote,
    multi_label: bool | None,
    label_separators: str,
    caption: int | bytes | None,
    header: bool | None,
    match_case: bool,
    start: int | bytes | None,
    end: int | bytes | None,
    duration: int | bytes | None,
    whole_files: bool,
    /,
) -> Source: ...
def labelled_files(paths: Sequence[bytes], labels: NDArray[np.int64], /) -> Source: ...
def tar_shards(
    patterns: Sequence[bytes],
    fields: Sequence[tuple[str, Sequence[bytes], str | None]],
    skip_strays: bool,
    remote: _Remote,
    config: str,
    split: str,
    /,
) -> tuple[Source, list[str]]: ...
def segmentation_folder(
    images: bytes,
    masks: bytes,
    mask_dtype: str,
    image_suffix: bytes,
    mask_suffix: bytes,
    skip_unpaired: bool,
    remote: _Remote,
    /,
) -> Source: ...
def mask_name(source: Source, index: int, /) -> str: ...
def coco(
    images: bytes,
    annotations: bytes,
    masks: str,
    dense_labels: bool,
    classes: Sequence[bytes],
    skip_incomplete: bool,
    box_masks: bool,
    keypoints: bool,
    segments: bytes,
    join_captions: bool,
    remote: _Remote,
    /,
) -> tuple[
    Source, list[tuple[int, str, int | None]], list[str], list[str], list[str], list[list[int]]
]: ...
def yolo(
    data: bytes,
    split: str,
    masks: str,
    keypoints: bool | None,
    oriented_boxes: bool,
    classes: Sequence[bytes],
    root: bytes,
    kpt_shape: Sequence[int],
    box_masks: bool,
    upright: bool,
    strict: bool,
    remote: _Remote,
    /,
) -> Source: ...
def voc(
    images: bytes,
    annotations: bytes,
    split: str,
    masks: str,
    classes: Sequence[bytes],
    one_based: bool | None,
    wrong_size: str,
    difficult_as_crowd: bool,
    box_masks: bool,
    strict: bool,
    remote: _Remote,
    /,
) -> Source: ...
def kind_of_file(name: bytes, /) -> str | None: ...
def guess_source_type(path: bytes, /) -> str: ...
