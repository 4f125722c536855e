"""Carries the training recipe's table from docs/benchmarks.md into the README, and draws its chart.

pip install matplotlib
python -m bench chart
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
BENCHMARKS, README, CHART = ROOT / "docs/benchmarks.md", ROOT / "README.md", ROOT / "docs/speed.svg"
EPOCHS = ("First epoch", "Later epochs")
# The chart has no background, and these read on light and dark pages alike.
INK, FIRST_EPOCH, LATER_EPOCHS, PEER = "#737b86", "#5ba3ec", "#1f6fd0", "#8d959f"


class Peer(NamedTuple):
    name: str
    rate: float
    leads: list[float]  # Feedline's over it, for each of EPOCHS.


class Results(NamedTuple):
    rates: list[float]  # Feedline's, for each of EPOCHS.
    peers: list[Peer]


def table_after(heading: str, page: str) -> str:
    found = re.search(rf"^\| {heading}.*\n(?:\|.*\n)+", page, re.MULTILINE)
    if not found:
        raise SystemExit(f'found no table whose first cell starts with "{heading}"')
    return found[0]


def leading_number(cell: str) -> float:
    """That of "3,507", or of "5.09x (4.39 to 5.93)"."""
    return float(cell.split()[0].replace(",", "").removesuffix("x"))


def read_results() -> Results:
    lines = table_after("Training recipe", BENCHMARKS.read_text()).splitlines()
    header, _, ours, *theirs = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)

    def by_epoch(row: list[str]) -> list[float]:
        return [leading_number(row[header.index(epoch)]) for epoch in EPOCHS]

    rate = header.index("Images per second")
    peers = [Peer(plain_name(row[0]), leading_number(row[rate]), by_epoch(row)) for row in theirs]
    return Results(by_epoch(ours), sorted(peers, key=lambda peer: -peer.rate))


def plain_name(cell: str) -> str:
    """Without a remark in brackets, a trailing setting, or markup."""
    return re.sub(r" \(.*\)$|, `\w+`$", "", cell).replace("`", "")


def with_headline(readme: str, results: Results) -> str:
    old = table_after("Feedline is faster than", readme)
    rows = [
        f"| {name} | {first:.1f}x | {later:.1f}x |" for name, _, (first, later) in results.peers
    ]
    return readme.replace(old, "\n".join([*old.splitlines()[:2], *rows, ""]))


def draw(results: Results) -> None:
    import matplotlib  # Not at the top, so that the tests can check the figures without it.
    from matplotlib.figure import Figure

    first, later = results.rates
    bars = [
        ("Feedline, later epochs", later, LATER_EPOCHS),
        ("Feedline, first epoch", first, FIRST_EPOCH),
        *((peer.name, peer.rate, PEER) for peer in results.peers),
    ]
    names, rates, colours = zip(*bars, strict=True)
    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 12})
    figure = Figure(figsize=(8.5, 0.7 + 0.38 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(names, rates, height=0.7, color=colours)
    axes.bar_label(drawn, fmt="{:,.0f}", padding=6, color=INK, fontweight="bold")
    axes.set_title("Images per second on two cores", loc="left", color=INK, fontweight="bold")
    axes.set(xticks=[], xlim=(0, 1.14 * max(rates)), frame_on=False)
    axes.tick_params(length=0, pad=8, labelcolor=INK)
    axes.invert_yaxis()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(CHART, transparent=True, metadata=no_metadata)


def main() -> None:
    measured = read_results()
    draw(measured)
    README.write_text(with_headline(README.read_text(), measured))
