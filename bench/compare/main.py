"""Runs the peers beside Feedline in alternating rounds, and prints median ratios.

pip install . -r bench/requirements.txt
python -m bench compare FOLDER
"""

import argparse
import functools
import importlib.util
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common.first_epoch import first_epoch_speed, write_distinct_copies
from common.harness import keep_to_cores, make_parser, positive, scratch_folder
from common.photos import BATCH_SIZE
from common.rounds import BENCH, FEEDLINE, alternate, ratios, run_json, summary
from compare.peers import PEERS, RECIPES

OURS = ("later epochs", "first epoch", "seek_index=False")
Contenders = dict[str, Callable[[], float]]


def is_installed(name: str) -> bool:
    try:
        return importlib.util.find_spec(PEERS[name].package) is not None
    except ModuleNotFoundError:
        return False


def run(options: argparse.Namespace, name: str, setting: int, seconds: float) -> tuple[float, str]:
    """Images per second, and the loader's version."""
    report = run_json(
        *BENCH, "compare.peers", name, options.folder,
        f"--setting={setting}", f"--seconds={seconds}", f"--recipe={options.recipe}",
        f"--threads={options.threads}", f"--batch-size={options.batch_size}",
    )  # fmt: skip
    return report["images_per_second"], report["version"]


def timer(options: argparse.Namespace, name: str, setting: int) -> Callable[[], float]:
    return lambda: run(options, name, setting, options.seconds)[0]


def our_contenders(options: argparse.Namespace, copies: Path) -> Contenders:
    write_distinct_copies(options.folder, copies)
    # This builds the index that later epochs use.
    run_json(*FEEDLINE, "bench", options.folder, "--epochs=1", "--device=cpu", "--json")
    recipe = "--downscale" if options.recipe == "downscale" else f"--recipe={options.recipe}"
    sizes = (f"--threads={options.threads}", f"--batch-size={options.batch_size}")
    first = functools.partial(first_epoch_speed, copies, recipe, *sizes)
    later, unindexed = (timer(options, "feedline", setting) for setting in (0, 1))
    return dict(zip(OURS, (later, first, unindexed), strict=True))


def peers_at_their_best(options: argparse.Namespace) -> Contenders:
    contenders = {}
    for name in options.peers:
        peer = PEERS[name]
        if not is_installed(name) or options.recipe not in peer.recipes:
            print(
                f"{name}: skipped; it is not installed, or has no such recipe here", file=sys.stderr
            )
            continue
        trials = [run(options, name, n, options.seconds / 2) for n in range(len(peer.settings))]
        best = trials.index(max(trials))
        print(f"{name}: fastest with {peer.settings[best]}", file=sys.stderr)
        contenders[f"{name} {trials[best][1]}"] = timer(options, name, best)
    return contenders


def report(rates: dict[str, list[float]], as_json: bool) -> None:
    leads = {
        name: {ours: ratios(rates[ours], rate) for ours in OURS} for name, rate in rates.items()
    }
    if as_json:
        medians = {
            name: {ours: statistics.median(lead[ours]) for ours in OURS}
            for name, lead in leads.items()
        }
        print(json.dumps({"images_per_second": rates, "feedline_over": medians}))
        return
    print(f"{'':<52}Feedline over it:")
    print(f"{'':<28}{'images per second':<24}" + "".join(f"{ours:<24}" for ours in OURS))
    for name, rate in rates.items():
        cells = [
            summary(rate, 0),
            *(summary(leads[name][ours]) for ours in OURS if name not in OURS),
        ]
        title = f"Feedline, {name}" if name in OURS else name
        print(f"{title:<28}" + "".join(f"{cell:<24}" for cell in cells))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="JPEGs in class folders")
    parser.add_argument("--recipe", choices=RECIPES, default="train")
    parser.add_argument("--peers", nargs="+", choices=list(PEERS)[1:], default=list(PEERS)[1:])
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--batch-size", type=positive, default=BATCH_SIZE)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    keep_to_cores(options.threads)
    with scratch_folder(), tempfile.TemporaryDirectory() as copies:
        contenders = our_contenders(options, Path(copies)) | peers_at_their_best(options)
        report(alternate(contenders, options.rounds), options.json)
