"""`feedline doctor`."""

import argparse
import dataclasses
import json
import warnings
from pathlib import Path

from feedline import _bench, _paths
from feedline._doctor.examination import examine
from feedline._doctor.page import as_page
from feedline._doctor.runs import Job
from feedline._doctor.sections import as_text, sections_of
from feedline._doctor.verdict import judge
from feedline._errors import ConfigError, FeedlineWarning
from feedline._file_sources import shown
from feedline._progress import printable


def add_command(parser: argparse.ArgumentParser) -> None:
    _paths.add_arguments(parser)
    _bench.add_job_arguments(parser, batch_size=256)
    add = parser.add_argument
    add("--step-ms", type=_bench.amount, default=0.0, help="what a training step takes")
    add("--seconds", type=_bench.amount, default=1.0, help="the length of each measurement")
    add("--report", type=Path, metavar="FILE", help="also write an HTML page with plots")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    if options.report and not options.report.parent.is_dir():
        raise ConfigError(f"the report cannot be written: {options.report.parent} is no folder")
    job = Job(
        recipe=options.recipe,
        dtype=options.dtype,
        batch_size=options.batch_size,
        step_ms=options.step_ms,
        device=options.device,
        threads=options.threads,
        cache_dir=options.cache_dir,
        seconds=options.seconds,
    )
    source = _paths.open_source(options, cache_limit=0)  # Or remote reads would not be cold.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FeedlineWarning)  # Bad samples are among the findings.
        findings = examine(source, shown(options.path), job)
    verdict = judge(findings)
    sections = sections_of(findings)
    if options.json:
        print(json.dumps(dataclasses.asdict(verdict) | dataclasses.asdict(findings)))
    else:
        print(printable(as_text(findings, sections, verdict)))
    if options.report:
        try:
            page = as_page(findings, sections, verdict)
            options.report.write_text(page, "utf-8", errors="backslashreplace")
        except OSError as error:
            raise ConfigError(f"the report cannot be written: {error}") from None
