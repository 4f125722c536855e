"""No released name, argument or default changes by accident."""

import pytest

import feedline as fl

pytest.importorskip("torch")

import feedline.albumentations
import feedline.torch
from public_api import broken, listing, released_lines


def test_every_released_promise_holds():
    released = released_lines()
    assert len(released) > 300
    assert broken(released, listing()) == []


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        ("f(a, b=1, *, c=2)", []),
        ("f(a=0, b=1, c=2, d=3, *, e=4)", []),
        ("f(a, b=1)", ["f takes c by name", "f has c=2"]),
        ("f(a, *, b=1, c=2)", ["f takes b in place 1"]),
        ("f(a, /, b=1, *, c=2)", ["f takes a by name"]),
        ("f(a, b=5, *, c=2)", ["f has b=1"]),
        ("f(a, b=1, *, c=2, d)", ["f works without d"]),
    ],
)
def test_a_signature_may_grow_and_not_change(now, lost):
    assert broken(["f(a, b=1, *, c=2)"], [now]) == lost


@pytest.mark.parametrize(
    "module", [fl, feedline.torch, feedline.albumentations], ids=lambda module: module.__name__
)
def test_the_public_names_are_all_that_a_module_shows(module):
    """Pickles and tracebacks then name nothing that may move."""
    shown = {name for name in vars(module) if name[0] != "_"}
    assert shown - {"torch", "albumentations"} == set(module.__all__)
    assert {getattr(module, name).__module__ for name in module.__all__} == {module.__name__}
