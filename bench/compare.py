"""Runs the peers beside Feedline in alternating rounds, and prints median ratios.

pip install . -r bench/requirements.txt
python bench/compare.py FOLDER
"""

import argparse
import functools
import importlib.util
import json
import statistics
import sys
from pathlib import Path

from peers import PEERS
from rounds import alternate, ratios, run_json, summary

TRIAL_SECONDS = 2.5


def is_installed(name: str) -> bool:
    try:
        return importlib.util.find_spec(PEERS[name].package) is not None
    except ModuleNotFoundError:
        return False


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", help="JPEGs in class folders")
    parser.add_argument("--peers", nargs="+", choices=list(PEERS)[1:], default=list(PEERS)[1:])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=50)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    versions: dict[str, str] = {}

    def measure(name: str, seconds: float, setting: int) -> float:
        report = run_json(
            sys.executable, Path(__file__).with_name("peers.py"), name, options.folder,
            f"--setting={setting}", f"--seconds={seconds}",
            f"--threads={options.threads}", f"--batch-size={options.batch_size}",
        )  # fmt: skip
        versions[name] = report["version"]
        return float(report["images_per_second"])

    best = {"feedline": 0}
    for name in options.peers:
        if not is_installed(name):
            print(f"{name}: skipped, since it is not installed", file=sys.stderr)
            continue
        candidates = range(len(PEERS[name].settings))
        best[name] = max(candidates, key=functools.partial(measure, name, TRIAL_SECONDS))
        print(f"{name}: fastest with {PEERS[name].settings[best[name]]}", file=sys.stderr)

    contenders = {
        name: functools.partial(measure, name, options.seconds, best[name]) for name in best
    }
    rates = alternate(contenders, options.rounds)
    leads = {name: ratios(rates["feedline"], rates[name]) for name in rates}
    if options.json:
        medians = {name: statistics.median(lead) for name, lead in leads.items()}
        print(
            json.dumps({"images_per_second": rates, "median_ratio": medians, "versions": versions})
        )
        return
    print(f"{'':<28}{'images per second':<24}Feedline over it")
    for name, rate in rates.items():
        lead = "" if name == "feedline" else summary(leads[name])
        print(f"{f'{name} {versions[name]}':<28}{summary(rate, 0):<24}{lead}")


if __name__ == "__main__":
    main()
