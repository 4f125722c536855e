"""Migrates the pickles of sources that release 0.1.0 wrote."""

import functools
from typing import Any


def migrated(state: dict[str, Any], **arguments: Any) -> dict[str, Any]:
    """Adds the arguments that ask for the samples which 0.1.0 gave unasked.

    Its pickles have no checksums, so nothing would notice if their indices meant other samples.
    """
    if "_checksums" in state:
        return state
    return state | {"_open_again": functools.partial(state["_open_again"], **arguments)}
