from .ops import Op
from .sources import Source

def limits() -> tuple[int, int, int, int, int]: ...
def set_limits(
    pixels: int, sample_bytes: int, jpeg_scans: int, json_depth: int, memory_budget: int, /
) -> None: ...

class Check:
    def wait_briefly(self) -> bool: ...
    def samples_done(self) -> int: ...
    def cancel(self) -> None: ...
    def report(
        self,
    ) -> tuple[
        int,
        list[tuple[str, str, int, str]],
        int,
        dict[str, int],
        dict[tuple[int, int], int],
        int,
        dict[int, int],
        dict[int, int],
        float,
        dict[tuple[int, int], int],
    ]: ...

def start_check(source: Source, threads: int | None, decode: Op, /) -> Check: ...
