"""Stands before a server, notes each request, and spoils those that it is told to."""

import contextlib
import http.client
import random
import socket
import socketserver
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from servers.process import HOST

Fault = Literal["reset", "cut", "stall", "503"]


@dataclass
class Message:
    """The headers' names are in lower case."""

    headers: dict[str, str] = field(default_factory=dict)
    target: str = ""  # Of a request.
    status: int = 200
    body: bytes = b""


def at_random(share: float, *faults: Fault) -> Callable[[Message], Fault | None]:
    chance = random.Random(0)
    return lambda _: chance.choice(faults) if chance.random() < share else None


class Proxy(socketserver.ThreadingTCPServer):
    """Runs for the length of a `with`. Its attributes may be changed meanwhile."""

    request_queue_size = 1024

    def __init__(self, upstream_port: int) -> None:
        super().__init__((HOST, 0), _Connection)
        self.upstream_port = upstream_port
        self.url = f"http://{HOST}:{self.server_address[1]}"
        self.latency = 0.0
        self.on_request: Callable[[Message], Fault | Message | None] = lambda _: None
        """May change the request, and return a fault or an answer of its own."""
        self.on_response: Callable[[Message], object] = lambda _: None
        self.requests: list[Message] = []
        self.faults: list[Fault] = []
        self.clients: list[socket.socket] = []
        self.closing = threading.Event()

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        for client in self.clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def verify_request(self, request: object, client_address: object) -> bool:
        assert isinstance(request, socket.socket)
        self.clients.append(request)
        return True

    def shutdown_request(self, request: object) -> None:
        """Every connection ends in a reset."""
        assert isinstance(request, socket.socket)
        request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        request.close()


class _Connection(socketserver.StreamRequestHandler):
    server: Proxy
    disable_nagle_algorithm = True

    def handle(self) -> None:
        upstream = http.client.HTTPConnection(HOST, self.server.upstream_port, timeout=60)
        with contextlib.closing(upstream), contextlib.suppress(OSError, http.client.HTTPException):
            while (request := self._read_request()) and self._answer(request, upstream):
                pass

    def _read_request(self) -> Message | None:
        lines = []
        while line := self.rfile.readline().decode("latin-1").strip():
            lines.append(line)
        if not lines:
            return None
        pairs = (line.partition(":") for line in lines[1:])
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        return Message(headers, target=lines[0].split()[1])

    def _answer(self, request: Message, upstream: http.client.HTTPConnection) -> bool:
        """Whether the connection lives on."""
        proxy = self.server
        proxy.requests.append(request)
        verdict = proxy.on_request(request)
        if isinstance(verdict, str):
            proxy.faults.append(verdict)
        proxy.closing.wait(None if verdict == "stall" else proxy.latency)
        if verdict in ("reset", "stall"):
            return False
        if verdict == "503":
            verdict = Message(status=503, body=b"Try again")
        response = verdict if isinstance(verdict, Message) else self._forward(request, upstream)
        body = response.body
        if response.headers.get("transfer-encoding") == "chunked":
            body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
        else:
            response.headers["content-length"] = str(len(body))
        lines = [f"HTTP/1.1 {response.status} -", *map(": ".join, response.headers.items()), "\r\n"]
        sent = body[: len(body) // 2] if verdict == "cut" else body
        self.wfile.write("\r\n".join(lines).encode("latin-1") + sent)
        return verdict != "cut"

    def _forward(self, request: Message, upstream: http.client.HTTPConnection) -> Message:
        upstream.request("GET", request.target, headers=request.headers)
        answer = upstream.getresponse()
        dropped = ("content-length", "transfer-encoding", "connection")
        headers = {k.lower(): v for k, v in answer.getheaders() if k.lower() not in dropped}
        response = Message(headers, status=answer.status, body=answer.read())
        self.server.on_response(response)
        return response
