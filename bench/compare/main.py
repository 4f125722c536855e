"""Runs the peers beside Feedline in alternating rounds, and prints median ratios.

pip install . -r bench/requirements.txt
python -m bench compare FOLDER
"""

import argparse
import functools
import importlib.util
import itertools
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common.first_epoch import distinct_copy, first_epoch_speed, write_distinct_copies
from common.formats import AS_GIVEN, FORMATS, JPEG_FORMATS, write_converted
from common.harness import Report, keep_to_cores, make_parser, positive, scratch_folder
from common.photos import BATCH_SIZE, image_files
from common.rounds import BENCH, FEEDLINE, alternate, ratios, run_json, summary
from compare.peers import PEERS, RECIPES

LATER, FIRST, UNINDEXED = "later epochs", "first epoch", "seek_index=False"
ANY = "any epoch"  # Of PNG, which has no index.
# A cold epoch is far longer than any loader's queue, and than a disk's own cache.
COLD_BATCHES, COLD_BYTES = 120, 1_000_000_000
Contenders = dict[str, Callable[[], Report]]


def is_installed(name: str) -> bool:
    try:
        return importlib.util.find_spec(PEERS[name].package) is not None
    except ModuleNotFoundError:
        return False


def write_cold_epoch(options: argparse.Namespace, into: Path) -> None:
    files = image_files(options.folder)
    mean_bytes = statistics.mean(path.stat().st_size for path in files)
    count = max(COLD_BATCHES * options.batch_size, math.ceil(COLD_BYTES / mean_bytes))
    (into / "class").mkdir(parents=True)
    for number, path in zip(range(count), itertools.cycle(files)):
        content = path.read_bytes()
        if options.format in JPEG_FORMATS:
            content = distinct_copy(content, number)
        (into / "class" / f"{number}{path.suffix}").write_bytes(content)


def run(options: argparse.Namespace, name: str, setting: int, *flags: str) -> Report:
    report = run_json(
        *BENCH, "compare.probe", name, options.folder,
        f"--setting={setting}", f"--seconds={options.seconds}", f"--recipe={options.recipe}",
        f"--threads={options.threads}", f"--batch-size={options.batch_size}",
        *(["--cold"] if options.cold else []), *flags,
    )  # fmt: skip
    if name == "feedline" and report.get("bytes_per_image") == 0:
        raise SystemExit(
            f"nothing was read from storage. Is {tempfile.gettempdir()} in memory, or on the "
            "network? Set TMPDIR to a folder on a local disk"
        )
    return report


def first_epoch(options: argparse.Namespace, copies: Path) -> Callable[[], Report]:
    if options.cold:
        return functools.partial(run, options, "feedline", 0, "--empty-index")
    copies.mkdir()
    write_distinct_copies(options.folder, copies)
    recipe = "--downscale" if options.recipe == "downscale" else f"--recipe={options.recipe}"
    sizes = (f"--threads={options.threads}", f"--batch-size={options.batch_size}")
    return lambda: {"images_per_second": first_epoch_speed(copies, recipe, *sizes)}


def our_contenders(options: argparse.Namespace, copies: Path) -> Contenders:
    later, unindexed = (functools.partial(run, options, "feedline", setting) for setting in (0, 1))
    if options.format == "png":
        return {ANY: later}
    first = {FIRST: first_epoch(options, copies)} if options.format in JPEG_FORMATS else {}
    # This builds the index that later epochs use.
    run_json(*FEEDLINE, "bench", options.folder, "--epochs=1", "--device=cpu", "--json")
    return {LATER: later, **first, UNINDEXED: unindexed}


def peers_at_their_best(options: argparse.Namespace) -> Contenders:
    contenders: Contenders = {}
    for name in options.peers:
        peer = PEERS[name]
        if not is_installed(name):
            print(f"{name}: skipped; it is not installed", file=sys.stderr)
            continue
        if options.recipe not in peer.recipes or options.format not in peer.formats:
            print(f"{name}: skipped; it has no such recipe or format here", file=sys.stderr)
            continue
        settings = peer.candidates(options.cold)
        briefly = f"--seconds={options.seconds / 2}"
        trials = [run(options, name, setting, briefly) for setting in range(len(settings))]
        best = trials.index(max(trials, key=lambda trial: trial["images_per_second"]))
        print(f"{name}: fastest with {settings[best]}", file=sys.stderr)
        title = f"{name} {trials[best]['version']}"
        contenders[title] = functools.partial(run, options, name, best)
    return contenders


def report(results: dict[str, list[Report]], ours: list[str], as_json: bool) -> None:
    rates = {name: [it["images_per_second"] for it in runs] for name, runs in results.items()}
    read = {
        name: statistics.median(it["bytes_per_image"] for it in runs)
        for name, runs in results.items()
        if "bytes_per_image" in runs[0]
    }
    leads = {name: {our: ratios(rates[our], rate) for our in ours} for name, rate in rates.items()}
    if as_json:
        medians = {
            name: {our: statistics.median(lead[our]) for our in ours}
            for name, lead in leads.items()
        }
        figures = {"images_per_second": rates, "feedline_over": medians}
        print(json.dumps({**figures, "bytes_per_image": read} if read else figures))
        return

    def print_row(title: str, cells: list[str]) -> None:
        print((f"{title:<28}" + "".join(f"{cell:<24}" for cell in cells)).rstrip())

    headings = ["images per second", *(["kB read per image"] if read else [])]
    print_row("", [*("" for _ in headings), "Feedline over it:"])
    print_row("", headings + ours)
    for name, rate in rates.items():
        cells = [summary(rate, 0), *([f"{read[name] / 1000:.0f}"] if read else [])]
        cells += [summary(leads[name][our]) for our in ours if name not in ours]
        print_row(f"Feedline, {name}" if name in ours else name, cells)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs in class folders")
    parser.add_argument("--recipe", choices=RECIPES, default="train")
    parser.add_argument(
        "--format", choices=FORMATS, default=AS_GIVEN, help="measure copies in this format"
    )
    parser.add_argument("--cold", action="store_true", help="read every file from the disk")
    parser.add_argument("--peers", nargs="+", choices=list(PEERS)[1:], default=list(PEERS)[1:])
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--batch-size", type=positive, default=BATCH_SIZE)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    with scratch_folder() as scratch:
        if options.format != AS_GIVEN:
            write_converted(options.folder, scratch / "converted", options.format)
            options.folder = scratch / "converted"
        if options.cold:
            write_cold_epoch(options, scratch / "cold")
            options.folder = scratch / "cold"
        keep_to_cores(options.threads)
        ours = our_contenders(options, scratch / "copies")
        results = alternate(ours | peers_at_their_best(options), options.rounds)
    report(results, list(ours), options.json)
