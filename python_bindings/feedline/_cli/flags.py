"""The flags that several commands share."""

import argparse
import math

_VIDEO_BATCH_SIZE = 8


def add_cache_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache-dir", help="by default FEEDLINE_CACHE_DIR, else the user's cache")


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=int, help="by default, all that this process may use")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_job(parser: argparse.ArgumentParser, *, batch_size: int, seconds: float) -> None:
    """Those that describe a training job, and how long to measure it."""
    add = parser.add_argument
    add(
        "--recipe",
        choices=["train", "val"],
        default="train",
        help="random crop and flip (the default), or centre crop",
    )
    add("--batch-size", type=int, help=f"by default {batch_size}, or {_VIDEO_BATCH_SIZE} videos")
    parser.set_defaults(usual_batch_size=batch_size)
    add("--device", default="auto", help="cpu, cuda, cuda:N, or auto (the default)")
    add("--dtype", default="float32", help="float32 (the default), float16 or bfloat16")
    add("--step-ms", type=amount, default=0.0, help="what a training step takes")
    add("--seconds", type=amount, default=seconds, help="of a measurement; by default %(default)g")
    add_threads(parser)
    add_json(parser)


def batch_size(options: argparse.Namespace, kind: str) -> int:
    """The job's, for samples of that kind."""
    usual = _VIDEO_BATCH_SIZE if kind == "video" else options.usual_batch_size
    return int(usual if options.batch_size is None else options.batch_size)


def amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
    return float(text)


def count(text: str) -> int:
    amount(text)
    return int(text)
