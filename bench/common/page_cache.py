"""Taking files out of the page cache, and counting what is then read from storage."""

import multiprocessing
import os
from collections.abc import Iterable
from pathlib import Path


def evict(files: Iterable[Path]) -> None:
    """It needs no privileges, and leaves other files cached. Pages that are mapped stay."""
    os.sync()  # Pages that are not yet written would stay too.
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bytes_read_from_storage() -> int:
    """By this process and its workers so far, with the kernel's read-ahead."""
    total = 0
    for pid in (os.getpid(), *(child.pid for child in multiprocessing.active_children())):
        counts = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
        total += int(counts["read_bytes"])
    return total
