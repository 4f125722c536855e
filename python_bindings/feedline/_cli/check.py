"""`feedline check`."""

import argparse
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from feedline._cli import flags, paths
from feedline._cli.output import ProgressBar, printable
from feedline._ops.decode import Decode
from feedline._runtime.check import CheckReport, check

_LONGEST_LIST = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths.add_arguments(parser)
    flags.add_threads(parser)
    flags.add_json(parser)


def run(options: argparse.Namespace) -> int:
    source = paths.open_source(options, strict=False)
    decode = Decode(**paths.decoding(options))
    with ProgressBar("checking", len(source)) as bar:
        report = check(source, threads=options.threads, progress=bar.advance_to, decode=decode)
    print(json.dumps(_as_json(report)) if options.json else printable("\n".join(_as_text(report))))
    return 1 if report.errors else 0


def _as_json(report: CheckReport) -> dict[str, Any]:
    return vars(report) | {
        "errors": [
            {"index": error.index, "name": error.name, "cause": error.cause}
            for error in report.errors
        ],
        "sizes": [
            {"height": height, "width": width, "count": count}
            for (height, width), count in report.sizes.items()
        ],
        "sample_rates": [
            {"rate": rate, "channels": channels, "count": count}
            for (rate, channels), count in report.sample_rates.items()
        ],
    }


def _as_text(report: CheckReport) -> Iterator[str]:
    for error in report.errors:
        yield f"bad: {error}"
    if report.formats:
        yield f"formats: {_listed(report.formats)}"
    if report.sizes:
        yield from _describe_sizes(report.sizes)
    if report.sample_rates:
        rates = {
            f"{rate} Hz x {channels}": n for (rate, channels), n in report.sample_rates.items()
        }
        yield f"sample rates and channels: {_listed(rates)}"
    if report.seconds:
        yield f"length: {report.seconds:.1f} s in all, or {report.seconds / 3600:.2f} hours"
    if report.oriented:
        yield f"with {'a rotation' if report.seconds else 'an EXIF orientation'}: {report.oriented}"
    if report.classes:
        yield f"{len(report.classes)} classes: {_listed(report.classes)}"
    if report.mask_pixels:
        yield f"mask pixels by class: {_listed(report.mask_pixels)}"
    bad = len(report.errors)
    size = f"{report.bytes / 1e6:.1f} MB"
    yield f"{report.samples} samples: {report.samples - bad} good ({size}), {bad} bad"


def _describe_sizes(sizes: Mapping[tuple[int, int], int]) -> Iterator[str]:
    def spelled(size: tuple[int, int]) -> str:
        return f"{size[1]}x{size[0]}"

    yield f"sizes: {_listed({spelled(size): count for size, count in sizes.items()}, most=6)}"
    if len(sizes) > 1:
        smallest, *_, largest = sorted(sizes, key=math.prod)
        yield f"smallest {spelled(smallest)}, largest {spelled(largest)}"


def _listed(counts: Mapping[Any, int], most: int = _LONGEST_LIST) -> str:
    """All of a short list; of a long one, the commonest and the rarest."""
    items = [(f"{key} ({count})", count) for key, count in counts.items()]
    if len(items) > most:
        items.sort(key=lambda item: -item[1])
        items[most // 2 : -most // 2] = [(f"... {len(items) - most} more ...", 0)]
    return ", ".join(text for text, _ in items)
