"""The package's imports run one way."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "python_bindings" / "feedline"


def import_graph(package):
    """The modules that each one imports, be it in a function or only for its annotations."""
    files = {}
    for file in package.rglob("*.py"):
        name = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        files[name.removesuffix(".__init__")] = file
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                for alias in node.names:
                    member = f"{node.module}.{alias.name}"
                    is_module = member in files or member == "feedline._core"
                    graph[name].add(member if is_module else node.module)
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = import_graph(PACKAGE)
    assert "feedline._preview" in graph["feedline._runtime.batch"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_circle_through_a_function_is_found(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/a.py").write_text("from p import b")
    (tmp_path / "p/b.py").write_text("def f():\n    from p.a import g")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(tmp_path / "p")).prepare()
