"""The benchmarks' entry point. Each subject is run beside the tests of what it measures."""

import json
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

from common.formats import write_converted
from common.photos import image_files, jpeg_files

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


@pytest.mark.parametrize(
    ("name", "kind"), [("progressive", "JPEG"), ("png", "PNG"), ("webp", "WEBP")]
)
def test_converted_copies_keep_their_classes_and_sizes(photos, tmp_path, name, kind):
    write_converted(photos, tmp_path, name)
    for path, copy in zip(jpeg_files(photos), image_files(tmp_path), strict=True):
        with Image.open(path) as given, Image.open(copy) as made:
            assert (copy.parent.name, made.format, made.size) == (
                path.parent.name,
                kind,
                given.size,
            )
            assert ("progressive" in made.info) == (name == "progressive")


def test_a_comparison_leaves_out_a_peer_that_cannot_read_the_format(run_program, photos):
    flags = ["--format=webp", "--peers=turboloader", "--rounds=1", "--seconds=0.1", "--json"]
    done = run_program(sys.executable, BENCH, "compare", photos, *flags)
    assert "turboloader: skipped" in done.stderr
    measured = list(json.loads(done.stdout)["images_per_second"])
    assert measured == ["later epochs", "seek_index=False"], done.stderr
