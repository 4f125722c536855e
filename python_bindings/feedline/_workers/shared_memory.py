"""Sends values to another process, with their large buffers in shared memory that is recycled.

Fresh pages cost more than decoding an image into them, so a block is mapped once on each side and
then goes back and forth. Blocks are anonymous files: they take no room in /dev/shm, and vanish with
their last mapping, however the processes end. Each buffer has a block of its own, so that keeping a
batch's labels does not keep its images.
"""

import io
import itertools
import math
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
# A new block takes a descriptor until the receiver has it. A parcel that would need more than
# this many puts its other buffers into one block together.
_MOST_NEW_BLOCKS = 32
_ALIGNMENT = 64

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


class _Loan(NamedTuple):
    block: int
    file: Any
    """Hands over the block's descriptor the first time, and is None afterwards."""
    buffers: list[tuple[int, slice]]
    """Each one's place among the parcel's, and in the block."""


class Parcel(NamedTuple):
    """A value on its way. Pickle it once, and open it while its sender lives."""

    sender: int
    pickled: bytes
    loans: list[_Loan]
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

    @property
    def has_been_lent(self) -> bool:
        return self._file is None

    def lend(self, buffers: list[tuple[int, slice]]) -> _Loan:
        self.memory[0] = 1
        file, self._file = self._file, None
        if file is None:
            return _Loan(self.number, None, buffers)
        with file:
            return _Loan(self.number, reduction.DupFd(file.fileno()), buffers)


class Outbox:
    """The sending side, for one thread."""

    def __init__(self) -> None:
        self._name = uuid.uuid4().int
        self._numbers = itertools.count()
        self._parcels = 0
        self._blocks: list[_Block] = []
        self._free: dict[int, list[_Block]] | None = None  # By capacity, until one may be free.
        self._unsent: dict[int, _Block] = {}  # By the address that allocate() gave.
        self._new: weakref.WeakSet[_Block] = weakref.WeakSet()

    def allocate(self, size: int) -> Bytes:
        """Uninitialised memory, which the next parcel can usually carry without a copy."""
        block = self._claim(size, _MOST_NEW_BLOCKS) if size >= SMALLEST_SHARED else None
        if block is None:
            return np.empty(size, np.uint8)

        def release() -> None:
            block.is_held = False
            self._free = None

        block.is_held = True
        self._unsent[_address(block.memory) + _HEADER] = block
        return np.asarray(_Lease(block.memory, size, release))

    def pack(self, value: Any, pickler: type[pickle.Pickler] = pickle.Pickler) -> Parcel:
        """`value` may be changed as soon as this returns, but for what allocate() gave."""
        loans: list[_Loan] = []
        others: list[tuple[int, Bytes]] = []

        def is_small(pickled: pickle.PickleBuffer) -> bool:
            buffer, place = np.frombuffer(pickled.raw(), np.uint8), len(loans) + len(others)
            if buffer.size < SMALLEST_SHARED:
                return True
            if block := self._unsent.pop(_address(buffer), None):
                loans.append(block.lend([(place, slice(buffer.size))]))
            elif block := self._claim(buffer.size, _MOST_NEW_BLOCKS):
                loans.append(_copy_into(block, [(place, buffer)]))
            else:
                others.append((place, buffer))
            return False

        stream = io.BytesIO()
        pickler(stream, protocol=5, buffer_callback=is_small).dump(value)
        size = sum(buffer.size + _ALIGNMENT for _, buffer in others)
        if others and (block := self._claim(size, math.inf)):
            loans.append(_copy_into(block, others))
        return Parcel(self._name, stream.getvalue(), loans, self._end_parcel())

    def _end_parcel(self) -> list[int]:
        """Returns the blocks that it forgets."""
        self._parcels += 1
        self._unsent, self._free = {}, None
        self._new -= {block for block in self._new if block.has_been_lent}
        oldest = self._parcels - _IDLE_PARCELS
        forgotten = [block.number for block in self._blocks if block.last_used < oldest]
        self._blocks = [block for block in self._blocks if block.last_used >= oldest]
        return forgotten

    def _claim(self, size: int, most_new: float) -> _Block | None:
        capacity = _capacity_for(size)
        free = self._free_blocks()
        if fitting := [each for each in free if capacity <= each <= 4 * capacity and free[each]]:
            block = free[min(fitting)].pop()
        elif len(self._new) < most_new:
            block = _Block(next(self._numbers), capacity)
            self._blocks.append(block)
            self._new.add(block)
        else:
            return None
        block.last_used = self._parcels
        return block

    def _free_blocks(self) -> dict[int, list[_Block]]:
        if (free := self._free) is None:
            free = self._free = defaultdict(list)
            for block in reversed(self._blocks):  # The oldest are used first, so extra ones idle.
                if not (block.is_held or block.memory[0]):
                    free[block.capacity].append(block)
        return free


def _copy_into(block: _Block, buffers: list[tuple[int, Bytes]]) -> _Loan:
    parts, start = [], 0
    for place, buffer in buffers:
        parts.append((place, slice(start, start + buffer.size)))
        block.memory[_HEADER:][parts[-1][1]] = buffer
        start += -(-buffer.size // _ALIGNMENT) * _ALIGNMENT
    return block.lend(parts)


class Inbox:
    """The receiving side, for any number of senders. Drop it when they have ended."""

    def __init__(self) -> None:
        self._mapped: dict[tuple[int, int], Bytes] = {}

    def open(self, parcel: Parcel) -> Any:
        """The value is the caller's to keep and change. Its blocks go back when it is dropped."""
        buffers = {}
        for loan in parcel.loans:
            memory = self._borrow(parcel.sender, loan)
            buffers.update({place: memory[part] for place, part in loan.buffers})
        for block in parcel.forgotten:
            self._mapped.pop((parcel.sender, block), None)
        return pickle.loads(parcel.pickled, buffers=map(buffers.get, range(len(buffers))))

    def _borrow(self, sender: int, loan: _Loan) -> Bytes:
        if loan.file is not None:
            with io.FileIO(loan.file.detach(), "r+") as file:
                self._mapped[sender, loan.block] = _core.map_shared(file.fileno())
        memory, forks = self._mapped[sender, loan.block], _forks

        def give_back() -> None:
            if forks == _forks:  # After a fork, the other process may still be reading it.
                memory[0] = 0

        return np.asarray(_Lease(memory, memory.size - _HEADER, give_back))


def _capacity_for(size: int) -> int:
    """One of four sizes in each doubling, so that buffers of like sizes share blocks."""
    step = 1 << max(size.bit_length() - 3, 12)
    return -(-size // step) * step


def _address(array: Bytes) -> int:
    address: int = array.__array_interface__["data"][0]
    return address
