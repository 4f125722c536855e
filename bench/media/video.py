"""Times clips of 16 frames from ten-second H.264 files, beside TorchCodec and Decord.

pip install . -r bench/requirements.txt
python -m bench video FOOTAGE...

The program ffmpeg encodes the first ten seconds of each piece of footage, with x264's defaults.
"""

import contextlib
import functools
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from common.harness import Row, keep_to_cores, make_parser, positive, print_rows, scratch_folder
from common.rounds import alternate, ratios, summary
from media.video_loaders import Counts, data_loader, decord_clip, feedline, torchcodec_clip

COPIES = 16
BARS = {256: "2", 720: "1.7"}
Start = Callable[[], Counts]


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def encode(footage: list[Path], height: int, folder: Path) -> None:
    """Each copy has a title of its own, so that no loader takes it for the one before."""
    folder.mkdir(parents=True)
    for number, source in enumerate(footage):
        first = folder / f"{number}-0.mp4"
        scale = f"setpts=N/30/TB,scale=-2:{height},format=yuv420p"
        ffmpeg(
            "-stream_loop",
            -1,
            "-i",
            source,
            "-vf",
            scale,
            "-r",
            30,
            "-t",
            10,
            "-an",
            "-c:v",
            "libx264",
            first,
        )
        for copy in range(1, COPIES):
            ffmpeg(
                "-i",
                first,
                "-c",
                "copy",
                "-metadata",
                f"title={copy}",
                folder / f"{number}-{copy}.mp4",
            )


def clips_per_second(start: Start, seconds: float) -> float:
    """Workers finish their batches at about the same time, so it counts pairs of them."""
    with contextlib.closing(start()) as counts:
        for period in (seconds / 5, seconds):
            began, clips = time.perf_counter(), 0
            while clips == 0 or time.perf_counter() - began < period:
                clips += next(counts) + next(counts)
            rate = clips / (time.perf_counter() - began)
    return rate


def measure(folder: Path, height: int, threads: int, seconds: float, rounds: int) -> Iterator[Row]:
    ours: dict[str, Start] = {
        "Feedline": functools.partial(feedline, folder, threads),
        "without an index": functools.partial(feedline, folder, threads, seek_index=False),
        'start="key_frame"': functools.partial(feedline, folder, threads, start="key_frame"),
    }
    peers: dict[str, Start] = {}
    for name, read in {"TorchCodec": torchcodec_clip, "Decord": decord_clip}.items():
        settings = [
            functools.partial(data_loader, folder, read, threads, planar)
            for planar in (False, True)
        ]
        peers[name] = max(settings, key=lambda start: clips_per_second(start, seconds / 2))
    timers = {
        name: functools.partial(clips_per_second, start, seconds)
        for name, start in (ours | peers).items()
    }
    rates = alternate(timers, rounds)
    for name, rate in rates.items():
        yield f"{height} rows: {name}, clips per second", summary(rate, 1), ""
    faster = max((rates[name] for name in peers), key=sum)
    for name in ours:
        bar = BARS.get(height, "") if name == "Feedline" else ""
        yield (
            f"{height} rows: {name}, over the faster peer",
            summary(ratios(rates[name], faster)),
            bar,
        )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("footage", type=Path, nargs="+", help="videos of any size and length")
    parser.add_argument("--heights", type=positive, nargs="+", default=list(BARS))
    parser.add_argument("--copies", type=Path, help="a folder that keeps the files, for later runs")
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=positive, default=2)
    options = parser.parse_args()
    keep_to_cores(options.threads)
    with scratch_folder() as scratch:
        for height in options.heights:
            folder = (options.copies or scratch) / str(height)
            if not folder.exists():
                encode(options.footage, height, folder)
            print_rows(
                measure(folder, height, options.threads, options.seconds, options.rounds), 52
            )
