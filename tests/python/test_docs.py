"""The examples in the README and the docs run, and what the pages point to exists."""

import contextlib
import dataclasses
import re
import shlex
import sys

import pytest
import torch

import docs_data
import feedline as fl
from compare import chart
from conftest import HAS_GPU
from docs_pages import PAGES, ROOT, anchors, blocks, examples, prose
from remote_support import loopback_only, running, slow_reads_are_expected  # noqa: F401
from servers.nginx import Nginx

pytestmark = slow_reads_are_expected

README, GUIDE = ROOT / "README.md", ROOT / "docs/python.md"
BLOCKS = [block for page in PAGES for block in blocks(page)]
SERVER = "https://data.example.com"
GPU, PROCESS_GROUP = ("needs", "a GPU"), ("needs", "a process group")


def each_page(having=lambda page: True):
    pages = list(filter(having, PAGES))
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def each_block(having):
    chosen = list(filter(having, BLOCKS))
    return pytest.mark.parametrize("block", chosen, ids=[block.place for block in chosen])


@pytest.fixture(scope="module")
def data(tmp_path_factory, photos):
    root = tmp_path_factory.mktemp("docs")
    docs_data.write_all(root, photos)
    return root


@pytest.fixture
def in_data(data, monkeypatch):
    monkeypatch.chdir(data)


@contextlib.contextmanager
def process_group():
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


@pytest.fixture
def run_example(data, in_data, tmp_path, monkeypatch):
    """`run_example(block, names)` runs Python code as its comment asks, on the data."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def run(block, names):
        code = "\n" * (block.line - 1) + block.code  # Tracebacks then show the page's lines.
        with contextlib.ExitStack() as setting:
            if SERVER in code:
                server = setting.enter_context(running(Nginx, data, tmp_path / str(block.line)))
                code = code.replace(SERVER, f"http://127.0.0.1:{server.port}")
            if (block.mark, block.detail) == PROCESS_GROUP:
                setting.enter_context(process_group())
            if block.mark == "warns":
                setting.enter_context(pytest.warns(fl.FeedlineWarning, match=block.detail))
            exec(compile(code, block.page, "exec"), names)

    limits = fl.limits()
    yield run
    fl.set_limits(**dataclasses.asdict(limits))


@pytest.fixture
def names(run_example):
    """Those that the guide tells the reader to assume."""
    layers = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 3)
    model = torch.nn.Sequential(*layers).to("cuda" if HAS_GPU else "cpu")
    assumed = {"model": model, "step": lambda *batch: None}
    run_example(examples(GUIDE, "python")[0], assumed)
    yield assumed
    assumed.clear()  # Closes the page's loaders, which its functions would keep alive.


@each_page(lambda page: examples(page, "python"))
def test_the_python_examples_run(page, run_example, names):
    if page == README:
        names.clear()
    for block in examples(page, "python"):
        if (block.mark, block.detail) != GPU:
            run_example(block, names)


@each_block(lambda block: (block.mark, block.detail) == GPU or block.mark == "not run")
def test_the_examples_that_need_more(block, run_example, names):
    if block.mark == "not run":
        pytest.skip(f"{block.place}: {block.detail}")
    if not HAS_GPU:
        pytest.skip(f"{block.place}: it needs a GPU")
    run_example(block, names)


@each_page(lambda page: examples(page, "cpp"))
def test_the_cpp_examples_run(page, in_data, build_dir, run_program):
    done = run_program(build_dir / "tests/python/feedline_docs_examples", page.relative_to(ROOT))
    assert done.returncode == 0, done.stderr


def commands(page):
    lines = "".join(block.code for block in examples(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("feedline ")]


@each_page(commands)
def test_the_commands_run(page, in_data, run_program):
    for command in commands(page):
        briefly = ["--seconds=0.02"] if command[1] == "doctor" else []
        done = run_program(sys.executable, "-m", *command, *briefly)
        assert done.returncode == 0, f"{shlex.join(command)}\n{done.stdout}{done.stderr}"


@each_block(lambda block: block.mark == "from")
def test_an_excerpt_is_in_its_file(block):
    file = (ROOT / block.detail).read_text(encoding="utf-8")
    assert " ".join(block.code.split()) in " ".join(file.split())


@each_page()
def test_no_block_escapes(page):
    assert not re.search(r"```|~~~|<pre|^ *<!--|\n\n {4}", prose(page), re.MULTILINE)
    for block in blocks(page):
        allowed = {
            "python": {None, "from", "not run", "warns", GPU, PROCESS_GROUP},
            "cpp": {None, "from", "not run"},
            "sh": {None, "not run"},
            "cmake": {"from", "not run"},
            "text": {None},
            "json": {None},
        }.get(block.language, set())
        assert allowed & {block.mark, (block.mark, block.detail)}, f"nothing checks {block.place}"


@each_page()
def test_links_resolve(page):
    for link in re.findall(r"]\((?!https://)([^)]*)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page()
def test_the_paths_that_a_page_names_exist(page):
    folders = r"\.ci|bench|cmake|docs|examples|include|python_bindings|scripts|src|tests"
    text = page.read_text(encoding="utf-8")
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./*-]*[\w*]", text):
        assert any(ROOT.glob(path)), path


def test_the_readme_leads_to_every_page():
    for page in set(PAGES) - {README}:
        assert f"]({page.relative_to(ROOT)})" in prose(README)


def test_every_example_is_listed_and_named_by_a_test():
    listing = prose(ROOT / "examples/README.md")
    tests = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/python/test_*.py"))
    for file in (ROOT / "examples").iterdir():
        if file.suffix in (".py", ".cpp", ".cu"):
            assert f"]({file.name})" in listing
            is_shared = file.name == "small_model.py"
            assert is_shared or re.search(rf'"(example_)?{file.stem}(\.py)?"', tests), file.name


def test_the_readme_has_the_figures_of_the_benchmarks():
    results, readme = chart.read_results(), README.read_text(encoding="utf-8")
    assert chart.with_headline(readme, results) == readme, "run python -m bench chart"
    drawn = chart.CHART.read_text(encoding="utf-8")
    for rate in (*results.rates, *(peer.rate for peer in results.peers)):
        assert f">{rate:,.0f}<" in drawn, "run python -m bench chart"
