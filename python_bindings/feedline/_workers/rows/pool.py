"""Starts, feeds and ends the worker processes.

Two threads serve each worker: one sends it runs of rows from the native queue, and one brings back
its results. A worker has a second run waiting while it makes the first, so that it never waits for
this process's GIL.
"""

import collections
import contextlib
import multiprocessing
import os
import pickle
import queue
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing import util
from typing import Any

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError, DeviceError
from feedline._workers.rows.messages import Packer, Raised, unpack
from feedline._workers.rows.server import serve
from feedline._workers.shared_memory import Inbox, Outbox

_PROCESS_NAME = "feedline"
_RUNS_IN_FLIGHT = 2
# For how long a closed pool lets its workers finish a call and flush their output.
_GRACE = 0.5

Fields = dict[int, Sequence[tuple[Any, ...]]]


def _disown_workers() -> None:
    """Or else multiprocessing would end them when a child of a plain os.fork() exits."""
    children = multiprocessing.process._children  # type: ignore[attr-defined]
    children -= {child for child in children if child.name == _PROCESS_NAME}


os.register_at_fork(after_in_child=_disown_workers)


class Pool:
    """Its constructor returns once every worker is ready.

    Args:
        targets: The sources and Maps. The workers get copies, and the pool keeps no reference.
        locks: Theirs. They are held while the copies are made, so that no call is under way.
    """

    def __init__(
        self,
        targets: Sequence[object],
        locks: Sequence[_core.CallLock],
        count: int,
        start_method: str | None,
    ) -> None:
        context = _context(start_method)
        self.queue = _core.task_queue(count, len(targets))
        self.fields: Fields = {}
        """Each source's, by its number. Fill it before the first row is queued."""
        self._pid = os.getpid()
        self._workers: list[_Worker] = []
        util.get_temp_dir()  # The workers then use ours, and leave none behind if they are killed.
        try:
            if context.get_start_method() == "fork":
                with _holding(locks):
                    self._start(context, count, (targets, locks), None)
            else:
                with _holding(locks):
                    pickled = _pickle(targets, context.get_start_method())
                self._start(context, count, None, pickled)
            for worker in self._workers:
                worker.start_threads()
        except BaseException:
            self.close()
            raise

    def _start(self, context: Any, count: int, inherited: object, pickled: bytes | None) -> None:
        for _ in range(count):
            self._workers.append(_Worker(context, inherited, self.queue, self.fields))
        if pickled is not None:
            # Not among the process's arguments, whose writing hangs if it ends before it reads.
            for worker in self._workers:
                with contextlib.suppress(OSError):
                    worker.connection.send_bytes(pickled)
        for worker in self._workers:
            worker.wait_until_ready()

    def close(self) -> None:
        """Safe from any thread, and more than once. In a forked child it does nothing."""
        if os.getpid() != self._pid:
            return
        self.queue.end("the loader's worker processes have been closed")
        workers, self._workers = self._workers, []
        try:
            for worker in workers:
                worker.disconnect()
            deadline = time.monotonic() + _GRACE
            for worker in workers:
                worker.process.join(max(0, deadline - time.monotonic()))
        finally:
            for worker in workers:
                worker.process.kill()
        for worker in workers:
            worker.process.join(10 * _GRACE)


class _Worker:
    def __init__(
        self, context: Any, inherited: object, tasks: _core.TaskQueue, fields: Fields
    ) -> None:
        self._tasks, self._fields = tasks, fields
        self._sent: collections.deque[_core.Run] = collections.deque()
        self._may_send: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._is_disconnected = False
        self._joining = threading.Lock()  # Of two threads that join at once, one learns nothing.
        self.connection, theirs = context.Pipe()
        with theirs:
            self.process = context.Process(
                target=serve, args=(theirs, os.getpid(), inherited), name=_PROCESS_NAME, daemon=True
            )
            self.process.start()

    def wait_until_ready(self) -> None:
        try:
            raised: Raised | None = self._receive()
        except (EOFError, OSError) as error:
            message = f"{self._describe_end(error)} as it started."
            if (self.process.exitcode or 0) <= 0:
                raise DeviceError(message) from None
            raise ConfigError(
                f"{message} Unless workers are forked, they import the main script, which must "
                'keep its work under `if __name__ == "__main__":`.'
            ) from None
        if raised is not None:
            raise ConfigError(
                "a worker could not load the source or a Map. Define them in a module that it can "
                'import, or pass start_method="fork".'
            ) from raised.exception()

    def start_threads(self) -> None:
        for _ in range(_RUNS_IN_FLIGHT):
            self._may_send.put(True)
        for work in (self._send_runs, self._receive_results):
            name = "feedline" + work.__name__.replace("_", "-")
            threading.Thread(target=self._run, args=(work,), name=name, daemon=True).start()

    def disconnect(self) -> None:
        """Unlike closing, it wakes the threads at both ends, whoever else has the descriptor."""
        self._is_disconnected = True
        self._may_send.put(False)
        with contextlib.suppress(OSError):
            ours = socket.socket(fileno=self.connection.fileno())
            try:
                ours.shutdown(socket.SHUT_RDWR)
            finally:
                ours.detach()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            if self._is_disconnected:
                return
            self._tasks.end(
                f"{self._describe_end(error)}, so the loader cannot go on. To find the cause, "
                "leave out workers, which runs the code in this process."
            )

    def _send_runs(self) -> None:
        packer = Packer(Outbox())
        fields: Fields | None = self._fields
        while self._may_send.get():
            run = self._tasks.take()
            if run is None:
                return
            self._sent.append(run)
            calls = [
                call if len(call) == 2 else (*call[:-1], packer.add(call[-1]))
                for call in run.calls()
            ]
            self.connection.send(packer.seal((fields, calls)))
            fields = None

    def _receive_results(self) -> None:
        inbox = Inbox()
        while True:
            self._finish_run(*inbox.open(self._receive()))
            self._may_send.put(True)

    def _finish_run(self, reply: tuple[dict[int, float], list[Any]], memory: Any) -> None:
        costs, rows = reply
        for target, seconds in costs.items():
            self._tasks.note_cost(target, seconds)
        view = memoryview(memory)
        results = [
            row.exception() if isinstance(row, Raised) else unpack(row, view) for row in rows
        ]
        self._tasks.finish(self._sent.popleft(), results)

    def _receive(self) -> Any:
        # A child of a dead worker may keep the connection open.
        while not self.connection.poll(1):
            if not self.process.is_alive():
                raise EOFError
        return self.connection.recv()

    def _describe_end(self, error: Exception) -> str:
        with self._joining:
            self.process.join(2 * _GRACE)
            worker, code = f"worker process {self.process.pid}", self.process.exitcode
        if code is None:
            return f"{worker} could not be reached ({type(error).__name__}: {error})"
        if code >= 0:
            return f"{worker} exited with status {code}"
        if code == -signal.SIGKILL:
            return f"{worker} was killed by SIGKILL, which the system sends when memory runs out"
        names = {number.value: number.name for number in signal.Signals}
        return f"{worker} was killed by {names.get(-code, f'signal {-code}')}"


def _context(start_method: str | None) -> Any:
    methods = multiprocessing.get_all_start_methods()  # The default comes first.
    if start_method is not None and start_method not in methods:
        arguments.refuse("start_method", '"fork", "spawn" or "forkserver"', start_method)
    if multiprocessing.current_process().daemon:
        raise ConfigError(
            "a daemonic process, such as a DataLoader's worker, cannot start others. "
            "Leave out workers."
        )
    # Asking for the default context would keep the program from setting another later.
    chosen = start_method or multiprocessing.get_start_method(allow_none=True) or methods[0]
    return multiprocessing.get_context(chosen)


def _pickle(targets: Sequence[object], method: str) -> bytes:
    try:
        return pickle.dumps(targets, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ConfigError(
            f'with "{method}", workers need a source and Maps that can be pickled: {error}. '
            'Define them at the top level of a module, or pass start_method="fork".'
        ) from error


def _holding(locks: Sequence[_core.CallLock]) -> contextlib.ExitStack:
    """It waits for one only while it holds no other, since one source may be reading another."""
    while True:
        with contextlib.ExitStack() as held:
            held.enter_context(locks[0])
            for at, lock in enumerate(locks[1:], 1):
                if not lock.try_enter():
                    locks = [*locks[at:], *locks[:at]]
                    break
                held.push(lock)
            else:
                return held.pop_all()
