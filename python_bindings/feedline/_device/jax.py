"""Hands tensors to JAX.

On a GPU, JAX names a stream that it does not compute on, and drops an array as soon as its last
use is queued. So neither DLPack's deleter nor an event tells when it has finished reading. JAX
therefore gets a copy of its own, and a helper thread holds our buffer until that copy has run.
"""

import functools
import importlib
from typing import Any


def from_tensor(tensor: object, on_gpu: bool) -> Any:
    view = importlib.import_module("jax.dlpack").from_dlpack(tensor)
    if not on_gpu:
        return view  # On the CPU, JAX keeps an array until the computations that read it are done.
    # from_dlpack may already have queued a conversion, so `tensor` is held and not only `view`.
    copy, marker = _copy_with_marker()(view)
    try:
        _holding_thread().submit(_hold_until_ready, marker, tensor)
    except RuntimeError:  # The interpreter is exiting, and starts no more work.
        marker.block_until_ready()
    return copy


def _hold_until_ready(marker: Any, tensor: object) -> None:
    marker.block_until_ready()


@functools.cache
def _copy_with_marker() -> Any:
    # Both results become ready together. The copy cannot be waited for: the user may donate it.
    jax = importlib.import_module("jax")
    return jax.jit(lambda view: (jax.numpy.copy(view), view.ravel()[:1].sum()))


@functools.cache
def _holding_thread() -> Any:
    from concurrent.futures import ThreadPoolExecutor  # It would cost every process 0.7 MB.

    return ThreadPoolExecutor(1, thread_name_prefix="feedline-jax")
