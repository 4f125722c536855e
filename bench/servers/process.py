"""A server's process: its port, its life and its CPU time."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

HOST = "127.0.0.1"
START_SECONDS = 120
AnyServer = TypeVar("AnyServer", bound="Server")


class NotInstalledError(Exception):
    pass


def find_program(name: str, package: str) -> str:
    program = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if program is None:
        raise NotInstalledError(f"it needs {name} on the PATH, from {package}")
    return program


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


class Server:
    """Runs for the length of a `with`, and can be stopped and started again meanwhile."""

    def __init__(self, command: list[str], folder: Path, port: int) -> None:
        self.port = port
        self.url = f"http://{HOST}:{port}"
        self._command, self._folder = command, folder
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self: AnyServer) -> AnyServer:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        # No variable of the user's, such as an AWS key or a proxy, should reach it.
        with open(self._folder / "output", "ab") as output:
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, env={}, stdout=output, stderr=output
            )
        self.wait_until(lambda: socket.create_connection((HOST, self.port), 5).close())

    def wait_until(self, succeeds: Callable[[], object]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                succeeds()
                return
            time.sleep(0.05)
        self.stop()
        output = (self._folder / "output").read_text(errors="replace")
        raise RuntimeError(f"{self._command[0]} did not start:\n{output[-2000:]}")

    def stop(self) -> None:
        """As a crash would."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def freeze(self) -> None:
        """It then accepts connections and never answers, until it is stopped."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)

    def cpu_seconds(self) -> float:
        assert self._process
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
