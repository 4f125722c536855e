"""The findings as rows of figures, which the terminal and the page both show."""

import statistics
import textwrap
from typing import NamedTuple

from feedline._cli.doctor.examination import Findings
from feedline._cli.doctor.verdict import Verdict, size_text


class Row(NamedTuple):
    label: str
    rate: float
    remark: str = ""


class Section(NamedTuple):
    title: str
    note: str
    rows: list[Row]


def describe(findings: Findings) -> str:
    return (
        f"{findings.samples:,} samples of {size_text(findings.stored_bytes)}, about "
        f"{size_text(findings.data_bytes)}, with {size_text(findings.free_ram)} of RAM free. "
        f'The "{findings.job.recipe}" recipe, to {findings.device}.'
    )


def sections_of(findings: Findings) -> list[Section]:
    return [part(findings) for part in (_storage, _threads, _decoding, _copies, _trial)]


def as_text(findings: Findings, sections: list[Section], verdict: Verdict) -> str:
    lines = [findings.path, textwrap.fill(describe(findings), 100)]
    for title, note, rows in sections:
        lines += ["", textwrap.fill(f"{title}. {note}", 100)]
        lines += [f"  {label:<28}{rate:>10,.0f} /s   {more}".rstrip() for label, rate, more in rows]
    if findings.decoding.bad:
        lines += ["", *(f"bad: {name}: {cause}" for name, cause in findings.decoding.bad[:5])]
    lines += ["", textwrap.fill(verdict.summary, 100)]
    for change in verdict.changes:
        lines.append(textwrap.fill(change, 100, initial_indent="- ", subsequent_indent="  "))
    return "\n".join(lines)


def _storage(findings: Findings) -> Section:
    storage = findings.storage
    if storage.is_remote:
        note = "It is remote, and was read without the disk cache."
    elif storage.is_cold:
        note = "The files were dropped from the page cache first."
    else:
        note = "No device reported these reads, so they may have come from RAM."
    if storage.unread_bytes:
        note += " Of each large file, one clip's piece was read."
    rates = {
        "in order, one at a time": storage.sequential_rate,
        "at random, one at a time": storage.random_rate,
        f"at random, {storage.concurrency} at once": storage.concurrent_rate,
    }
    return Section(
        "Storage",
        f"{note} A random read takes {statistics.median(storage.latencies_ms):,.2f} ms, and the "
        f"slowest took {storage.latencies_ms[-1]:,.2f}.",
        [
            Row(way, rate, f"{size_text(rate * storage.sample_bytes)}/s")
            for way, rate in rates.items()
        ],
    )


def _threads(findings: Findings) -> Section:
    rates = findings.decoding.rate_by_threads
    return Section(
        "Thread scaling",
        "Decoding and ops, on files in RAM.",
        [
            Row(f"{count} thread{'s' * (count > 1)}", rate, f"{rate / rates[1]:.1f}x")
            for count, rate in rates.items()
        ],
    )


def _decoding(findings: Findings) -> Section:
    decoding = findings.decoding
    rates = {
        "before the seek index": decoding.unindexed_rate,
        "with the seek index" if decoding.unindexed_rate else "from the files": decoding.rate,
        'Clip(start="key_frame")': decoding.key_frame_rate,
        "Decode(downscale=True)": decoding.downscaled_rate,
        "from pixels in the cache": decoding.cached_rate,
    }
    return Section(
        "Decoding",
        f"On all threads, which got the time of {decoding.cores_obtained:.1f} cores.",
        [Row(way, rate, f"{rate / decoding.rate:.1f}x") for way, rate in rates.items() if rate],
    )


def _copies(findings: Findings) -> Section:
    title = "The copy to the GPU"
    if findings.copy_rate is None:
        return Section(title, "Not measured, since batches stay on the CPU.", [])
    note = "Finished crops, staged by the CPU and normalised on the GPU."
    if findings.job.kind == "audio":
        note = "Finished spectrograms, staged by the CPU."
    return Section(title, note, [Row(f"to {findings.device}, at least", findings.copy_rate)])


def _trial(findings: Findings) -> Section:
    title, trial = "All together", findings.trial
    if trial is None:
        return Section(title, "Not tried, since a few steps would take too long.", [])
    label = "with the step" if findings.job.step_ms else "flat out"
    note = "The loader on the whole set, with the page cache as it is."
    return Section(
        title,
        f'{note} Its bottleneck was "{trial.bottleneck}".',
        [Row(label, trial.rate, f"waiting {trial.wait_share:.0%}")],
    )
