from collections.abc import Sequence

from .file_sources import _Remote
from .sources import Source

def parquet(
    patterns: Sequence[bytes],
    columns: Sequence[str],
    kinds: Sequence[tuple[str, str]],
    remote: _Remote,
    config: str,
    split: str,
    /,
) -> tuple[Source, list[str]]: ...
def tf_records(
    patterns: Sequence[bytes],
    fields: Sequence[tuple[str, str, str | None, Sequence[int] | None]],
    remote: _Remote,
    /,
) -> tuple[Source, list[str]]: ...
