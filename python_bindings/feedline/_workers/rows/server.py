"""What a worker process does: it answers each run of calls with their results."""

import collections
import contextlib
import pickle
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from feedline import _core
from feedline._fields.columns import Column
from feedline._fields.items import to_items
from feedline._workers.rows import isolation
from feedline._workers.rows.messages import Packer, Raised, unpack_copies
from feedline._workers.shared_memory import Inbox, Outbox


def serve(
    connection: Connection,
    parent: int,
    inherited: tuple[Sequence[Any], Sequence[_core.CallLock]] | None,
) -> None:
    """A forked worker inherits the targets, with their locks held. Others receive them first."""
    isolation.follow_parent(parent)
    with contextlib.suppress(EOFError, ConnectionError):  # The loader has been closed.
        if inherited is not None:
            targets, locks = inherited
            for lock in locks:
                lock.__exit__()
            isolation.detach_from_fork()
        else:
            pickled = connection.recv_bytes()
            try:
                targets = pickle.loads(pickled)
            except Exception as error:
                connection.send(Raised.of(error))
                return
            del pickled
        isolation.use_one_thread()
        isolation.reseed()
        _core.keep_freed_memory()
        connection.send(None)
        server = _Server(targets)
        while True:
            connection.send(server.answer(connection.recv()))


class _Server:
    def __init__(self, targets: Sequence[Any]) -> None:
        self._targets = targets
        self._columns: dict[int, list[Column]] = {}
        self._inbox = Inbox()
        self._packer = Packer(Outbox())

    def answer(self, request: Any) -> Any:
        (fields, calls), memory = self._inbox.open(request)
        for number, own in (fields or {}).items():
            self._columns[number] = [Column(*field) for field in own]
        buffer = memoryview(memory)
        rows = []
        times: dict[int, list[float]] = collections.defaultdict(list)
        for call in calls:
            start = time.perf_counter()
            rows.append(self._call(buffer, *call))
            times[call[0]].append(time.perf_counter() - start)
        costs = {number: sum(each) / len(each) for number, each in times.items()}
        return self._packer.seal((costs, rows))

    def _call(self, buffer: memoryview, number: int, index_or_key: int, *for_map: Any) -> Any:
        target = self._targets[number]
        try:
            if not for_map:
                return self._packer.add(to_items(self._columns[number], target[index_or_key]))
            fields, wanted, items = for_map
            copies = unpack_copies(items, buffer)
            return self._packer.add(target._apply(fields, copies, wanted, index_or_key))
        except BaseException as error:  # Even SystemExit only makes a bad sample, as on a thread.
            return Raised.of(error)
