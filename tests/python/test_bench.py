"""The benchmarks' entry point. Each subject is run beside the tests of what it measures."""

import re
import sys
from pathlib import Path

BENCH = Path(__file__).parents[2] / "bench"


def test_it_lists_the_subjects_that_the_docs_name(run_program, monkeypatch):
    monkeypatch.chdir(BENCH.parent)
    done = run_program(sys.executable, "-m", "bench")
    listed = set(re.findall(r"^  ([a-z-]+) +\w", done.stdout, re.MULTILINE))
    pages = "".join(page.read_text("utf-8") for page in BENCH.parent.glob("docs/*.md"))
    assert listed == set(re.findall(r"python -m bench ([a-z][a-z-]+)", pages)), done.stderr


def test_a_mistake_gets_a_message_and_no_traceback(run_program, tmp_path):
    for words, message in [
        (["wrap"], "there is no subject 'wrap'"),
        (["downscale-error", tmp_path / "none", 8], "none"),
    ]:
        done = run_program(sys.executable, BENCH, *words)
        assert done.returncode == 1
        assert message in done.stderr
        assert "Traceback" not in done.stderr
