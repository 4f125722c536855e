"""What Feedline adds to PyTorch's worker processes, whose own loop runs the data set.

It enters through worker_init_fn and collate_fn, so seeds, errors, get_worker_info() and the start
methods are all PyTorch's. Batches come back in recycled shared memory.
"""

import io
import itertools
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline import _core
from feedline._workers.shared_memory import SMALLEST_SHARED, Inbox, Parcel
from feedline.torch._deferred import import_patches, memory, patch_libraries
from feedline.torch._deferred.description import settle_those_kept
from feedline.torch._deferred.memory import is_plain
from feedline.torch._deferred.obstacles import Report, findings
from feedline.torch._deferred.patching import DECLINED, replace
from feedline.torch._deferred.tensor import DeferredTensor, make_real
from feedline.torch._diagnosis import Diagnosis
from feedline.torch._pinning import BatchToPin


class WorkerHooks:
    """For one set of workers. Each of them has a copy, and the trainer's receives their batches."""

    def __init__(self, loader: Any, diagnosis: Diagnosis, *, pins: bool = False) -> None:
        self._worker_init_fn, self._collate_fn = loader.worker_init_fn, loader.collate_fn
        self._defers = loader.defer
        cores = loader.threads or _core.default_thread_count()
        self._threads = max(1, cores // loader.num_workers)
        if self._defers:
            import_patches()
        self._checked = diagnosis.checked
        self._reported: Report | None = None
        self._number = next(_numbers)
        self._receiver: _Receiver | None = _Receiver(diagnosis, cores if pins else None)
        _receivers[self._number] = self._receiver

    def start(self, worker: int) -> None:
        self._receiver = None
        findings.checked = self._checked
        _core.keep_freed_memory()
        memory.set_threads(self._threads)
        replace(torch.utils.data._utils.collate, "collate_tensor_fn", _collate_tensors)
        if self._worker_init_fn is not None:
            self._worker_init_fn(worker)
        if self._defers:
            patch_libraries()

    def collate(self, samples: Any) -> "_Delivery":
        parcel = memory.outbox().pack(self._collate_fn(samples), _BatchPickler)
        settle_those_kept()
        # A library that the data set has only just imported has had no chance to defer.
        report = findings.report() if self._defers and not patch_libraries() else None
        if report is None or report == self._reported:
            return _Delivery(self._number, parcel, None)
        self._reported = report
        return _Delivery(self._number, parcel, report)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_receiver": None}


class _Receiver:
    def __init__(self, diagnosis: Diagnosis, cores_to_pin: int | None) -> None:
        self.inbox = Inbox()
        self.diagnosis = diagnosis
        self.cores_to_pin = cores_to_pin  # None unless PyTorch's pinning thread takes the batches.


_numbers = itertools.count()
_receivers: weakref.WeakValueDictionary[int, _Receiver] = weakref.WeakValueDictionary()


class _Delivery(NamedTuple):
    """It leaves PyTorch's queue as the batch, so one that is dropped there frees its memory."""

    receiver: int
    parcel: Parcel
    report: Report | None

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return _receive, tuple(self)


def _receive(number: int, parcel: Parcel, report: Report | None) -> Any:
    receiver = _receivers[number]
    if report is not None:
        receiver.diagnosis.add(report)
    batch = receiver.inbox.open(parcel)
    return BatchToPin(batch, receiver.cores_to_pin) if receiver.cores_to_pin else batch


def _collate_tensors(batch: Any, *, collate_fn_map: Any = None) -> Any:
    """PyTorch's stacks into a new file in /dev/shm."""
    first = batch[0]
    if not first.is_cpu or first.layout != torch.strided or first.is_nested:
        return DECLINED
    is_deferred = any(isinstance(each, DeferredTensor) for each in batch)
    if is_deferred and all(each.dtype == first.dtype for each in batch):
        return torch.stack(batch)
    if first.is_quantized:
        return DECLINED
    return torch.stack(batch, out=memory.empty_for_batch((len(batch), *first.shape), first.dtype))


class _BatchPickler(pickle.Pickler):
    """As the pickler of PyTorch's queue, but host memory becomes a buffer for the parcel."""

    dispatch_table = ForkingPickler(io.BytesIO()).dispatch_table

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, DeferredTensor):
            real = make_real(value, None)
            return (_same, (real,)) if real is not value else self.reducer_override(real)
        if _is_small_view(value):
            return _same, (value.clone(),)
        if is_plain(value):
            layout = value.storage_offset(), tuple(value.shape), value.stride()
            return _as_tensor, (value.untyped_storage(), value.dtype, layout)
        if type(value) is np.ndarray and not value.flags.writeable:
            return _same, (value.copy("A"),)  # It would arrive read-only, unlike through PyTorch.
        is_storage = type(value) is torch.UntypedStorage and value.device.type == "cpu"
        if is_storage and value.nbytes() and not value.is_shared():
            whole = torch.empty(0, dtype=torch.uint8, device="cpu").set_(value)
            return _as_storage, (pickle.PickleBuffer(whole.numpy()),)
        return NotImplemented


def _is_small_view(value: Any) -> bool:
    """Whether it is a small part of, say, the whole data set, which would all travel with it."""
    is_visions = isinstance(value, torch.Tensor) and type(value).__module__.startswith(
        "torchvision."
    )
    if not is_plain(value.as_subclass(torch.Tensor) if is_visions else value):
        return False
    storage = value.untyped_storage()
    return storage.nbytes() > 4 * value.nbytes + SMALLEST_SHARED and not storage.is_shared()


def _same(value: Any) -> Any:
    return value


def _as_storage(buffer: Any) -> Any:
    whole = torch.frombuffer(buffer, dtype=torch.uint8)
    return (whole.clone() if len(buffer) < SMALLEST_SHARED else whole).untyped_storage()


def _as_tensor(storage: Any, dtype: Any, layout: tuple[Any, ...]) -> Any:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, *layout)
