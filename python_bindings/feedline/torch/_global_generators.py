"""The global generators of `random` and NumPy, from which many samplers draw."""

import contextlib
import json
import random
from collections.abc import Iterator

import numpy as np


def save_global_generators() -> str:
    """As text, so that a state suits JSON."""
    return json.dumps(
        [random.getstate(), np.random.get_state(legacy=False)], default=np.ndarray.tolist
    )


@contextlib.contextmanager
def global_generators_as(saved: str | None) -> Iterator[None]:
    """Puts them back afterwards."""
    before = save_global_generators()
    _restore(saved or before)
    try:
        yield
    finally:
        _restore(before)


def _restore(saved: str) -> None:
    (version, words, gauss), numpys = json.loads(saved)
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(numpys)
