"""`feedline doctor`."""

import argparse
import dataclasses
import json
import warnings
from pathlib import Path

from feedline._cli import flags, paths
from feedline._cli.doctor.examination import examine
from feedline._cli.doctor.page import as_page
from feedline._cli.doctor.runs import Job
from feedline._cli.doctor.sections import as_text, sections_of
from feedline._cli.doctor.verdict import judge
from feedline._cli.output import printable
from feedline._errors import ConfigError, FeedlineWarning
from feedline._io.locations import shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths.add_arguments(parser)
    flags.add_job(parser, batch_size=256, seconds=1.0)
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write a page with plots")


def run(options: argparse.Namespace) -> int:
    if options.report and not options.report.parent.is_dir():
        raise ConfigError(f"the report cannot be written: {options.report.parent} is no folder")
    source = paths.open_source(options, cache_limit=0)  # Or remote reads would not be cold.
    kind = paths.main_kind(source)
    job = Job(
        recipe=options.recipe,
        dtype=options.dtype,
        batch_size=flags.batch_size(options, kind),
        step_ms=options.step_ms,
        device=options.device,
        threads=options.threads,
        cache_dir=options.cache_dir,
        seconds=options.seconds,
        decoding=paths.decoding(options),
        kind=kind,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FeedlineWarning)  # Bad samples are among the findings.
        findings = examine(source, shown(options.path), job)
    verdict = judge(findings)
    sections = sections_of(findings)
    if options.json:
        print(json.dumps(dataclasses.asdict(verdict) | {"findings": dataclasses.asdict(findings)}))
    else:
        print(printable(as_text(findings, sections, verdict)))
    if options.report:
        try:
            page = as_page(findings, sections, verdict)
            options.report.write_text(page, "utf-8", errors="backslashreplace")
        except OSError as error:
            raise ConfigError(f"the report cannot be written: {error}") from None
    return 0
