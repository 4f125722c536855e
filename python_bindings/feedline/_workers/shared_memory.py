"""Sends values to another process, with their large buffers in shared memory that is recycled.

Fresh pages cost more than decoding an image into them, so a block is mapped once on each side and
then goes back and forth. Blocks are anonymous files: they take no room in /dev/shm, and vanish with
their last mapping, however the processes end. Each buffer has a block of its own, so that keeping a
batch's labels does not keep its images.
"""

import io
import itertools
import os
import pickle
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable
from multiprocessing import reduction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _core

Bytes = NDArray[np.uint8]

SMALLEST_SHARED = 1 << 16
"""In bytes. Smaller buffers travel in the message itself."""

# A block's first byte says whether the receiver has it. The sender sets it, the receiver clears it.
_HEADER = 256
# The sender forgets a block that it has not reused for so many parcels: it is kept, or not needed.
_IDLE_PARCELS = 64
# A block keeps a descriptor until it is first sent, and allocate()'s caller may never send it.
_MOST_NEVER_SENT = 32

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


class _Reference(NamedTuple):
    block: int
    size: int
    file: Any
    """Hands over the block's descriptor the first time, and is None afterwards."""


class Parcel(NamedTuple):
    """A value on its way. Pickle it once, and open it while its sender lives."""

    sender: int
    pickled: bytes
    buffers: list[_Reference]
    forgotten: list[int]


class _Lease:
    """The owner of all arrays over a block, which calls `release` when the last of them is gone."""

    def __init__(self, memory: Bytes, size: int, release: Callable[[], None]) -> None:
        self._memory, self._release = memory, release
        self.__array_interface__ = memory[_HEADER : _HEADER + size].__array_interface__

    def __del__(self) -> None:
        self._release()


class _Block:
    def __init__(self, number: int, capacity: int) -> None:
        self.number, self.capacity = number, capacity
        self.last_used = 0
        self.is_held = False
        self._file: io.FileIO | None = io.FileIO(os.memfd_create("feedline"), "r+")
        os.posix_fallocate(self._file.fileno(), 0, _HEADER + capacity)
        self.memory = _core.map_shared(self._file.fileno())

    def hold(self, size: int) -> Bytes:
        self.is_held = True
        return np.asarray(_Lease(self.memory, size, lambda: setattr(self, "is_held", False)))

    def lend(self, size: int) -> _Reference:
        self.memory[0] = 1
        file, self._file = self._file, None
        if file is None:
            return _Reference(self.number, size, None)
        with file:
            return _Reference(self.number, size, reduction.DupFd(file.fileno()))


class Outbox:
    """The sending side, for one thread."""

    def __init__(self) -> None:
        self._name = uuid.uuid4().int
        self._numbers = itertools.count()
        self._parcels = 0
        self._blocks: list[_Block] = []
        self._free: dict[int, list[_Block]] | None = None  # By capacity, found once a parcel.
        self._unsent: dict[int, _Block] = {}  # By the address that allocate() gave.
        self._never_sent: weakref.WeakSet[_Block] = weakref.WeakSet()

    def allocate(self, size: int) -> Bytes:
        """Uninitialised memory, which the next parcel can usually carry without a copy."""
        if size < SMALLEST_SHARED or sum(b.is_held for b in self._never_sent) >= _MOST_NEVER_SENT:
            return np.empty(size, np.uint8)
        return self._claim(size)

    def _claim(self, size: int) -> Bytes:
        capacity = _capacity_for(size)
        free = self._free_blocks()
        fitting = [each for each in free if capacity <= each <= 4 * capacity and free[each]]
        if fitting:
            block = free[min(fitting)].pop()
        else:
            block = _Block(next(self._numbers), capacity)
            self._blocks.append(block)
            self._never_sent.add(block)
        block.last_used = self._parcels
        array = block.hold(size)
        self._unsent[_address(array)] = block
        return array

    def pack(self, value: Any, pickler: type[pickle.Pickler] = pickle.Pickler) -> Parcel:
        """`value` may be changed as soon as this returns, but for what allocate() gave."""
        buffers: list[_Reference] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < SMALLEST_SHARED:
                return True
            buffers.append(self._lend(np.frombuffer(buffer.raw(), np.uint8)))
            return False

        stream = io.BytesIO()
        pickler(stream, protocol=5, buffer_callback=is_small).dump(value)
        self._parcels += 1
        self._unsent, self._free = {}, None
        oldest = self._parcels - _IDLE_PARCELS
        forgotten = [block.number for block in self._blocks if block.last_used < oldest]
        self._blocks = [block for block in self._blocks if block.last_used >= oldest]
        return Parcel(self._name, stream.getvalue(), buffers, forgotten)

    def _lend(self, buffer: Bytes) -> _Reference:
        block = self._unsent.pop(_address(buffer), None)
        if block is None:
            copy = self._claim(buffer.size)
            copy[:] = buffer
            block = self._unsent.pop(_address(copy))
        self._never_sent.discard(block)
        return block.lend(buffer.size)

    def _free_blocks(self) -> dict[int, list[_Block]]:
        if self._free is None:
            self._free = defaultdict(list)
            for block in reversed(self._blocks):  # The oldest are used first, so extra ones idle.
                if not (block.is_held or block.memory[0]):
                    self._free[block.capacity].append(block)
        return self._free


class Inbox:
    """The receiving side, for any number of senders. Drop it when they have ended."""

    def __init__(self) -> None:
        self._mapped: dict[tuple[int, int], Bytes] = {}

    def open(self, parcel: Parcel) -> Any:
        """The value is the caller's to keep and change. Its blocks go back when it is dropped."""
        buffers = [self._borrow(parcel.sender, reference) for reference in parcel.buffers]
        for block in parcel.forgotten:
            self._mapped.pop((parcel.sender, block), None)
        return pickle.loads(parcel.pickled, buffers=buffers)

    def _borrow(self, sender: int, reference: _Reference) -> Bytes:
        if reference.file is not None:
            with io.FileIO(reference.file.detach(), "r+") as file:
                self._mapped[sender, reference.block] = _core.map_shared(file.fileno())
        memory, forks = self._mapped[sender, reference.block], _forks

        def give_back() -> None:
            if forks == _forks:  # After a fork, the other process may still be reading it.
                memory[0] = 0

        return np.asarray(_Lease(memory, reference.size, give_back))


def _capacity_for(size: int) -> int:
    """One of four sizes in each doubling, so that buffers of like sizes share blocks."""
    step = 1 << max(size.bit_length() - 3, 12)
    return -(-size // step) * step


def _address(array: Bytes) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
