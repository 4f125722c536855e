"""How much RAM this process could fill."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath


def free_ram(root: Path = Path("/")) -> int:
    """What the page cache could grow to, within the limits of a container or a SLURM job."""
    available = re.findall(r"MemAvailable:\s*(\d+)", _read(root / "proc/meminfo"))
    return min([*(1024 * int(size) for size in available), *_cgroup_limits(root)], default=0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Of this process's group and its ancestors, under v1 or v2."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        mount, group = root / "sys/fs/cgroup" / controllers, PurePath(path.lstrip("/"))
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            yield from map(int, re.findall(r"\d+", _read(mount / folder / name)))


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
