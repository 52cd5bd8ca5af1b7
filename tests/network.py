"""A proxy on loopback that stands for the network between a client and an object store."""

import asyncio
import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

PIECE_BYTES = 16_384


@dataclass
class Fault:
    method: str | None
    path: str
    times: float
    answer: bytes | None  # None drops the connection
    reaches_store: bool = False
    stalls: bool = False


class Link:
    """Give `endpoint` to clients, in any process. The settings may change at any time."""

    def __init__(self, upstream, latency=0.0, bytes_per_second=None, tls=None):
        self.latency = latency  # seconds added to each request
        self.bytes_per_second = bytes_per_second  # shared by all connections, both ways
        self.requests = []  # (method, path with query) of all that arrived
        self._upstream = urlsplit(upstream)
        self._tls = tls
        self._faults = []
        self._connections = set()
        self._free_at = 0.0
        # This socket never listens. It keeps the port for us while connections are refused.
        self._placeholder = _socket_at(0)
        self._port = self._placeholder.getsockname()[1]
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self._port}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = None
        self.restore()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._placeholder.close()

    def take(self):
        """The requests since the last call."""
        taken = self.requests[:]
        del self.requests[: len(taken)]
        return taken

    def take_counts(self):
        """How many requests of each method there were since the last call."""
        return Counter(method for method, _ in self.take())

    def cut(self):
        """Break the open connections, and refuse new ones."""
        asyncio.run_coroutine_threadsafe(self._cut(), self._loop).result()

    def restore(self):
        """End an outage, and forget the faults that are still to come."""
        self._faults = []
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    @contextmanager
    def outage(self, status=None):
        """Refuse connections during the block, or answer all requests with a status such as 503."""
        if status is None:
            self.cut()
        else:
            self.answer(status, "ServiceUnavailable", times=float("inf"))
        try:
            yield
        finally:
            self.restore()

    def answer(self, status, code, method=None, path="", times=1, detail=""):
        """Refuse the next requests whose path contains `path`, without asking the store."""
        body = f"<Error><Code>{code}</Code>{detail}</Error>".encode()
        head = f"HTTP/1.1 {status} Error\r\nContent-Length: {len(body)}\r\nConnection: close"
        self._faults.append(Fault(method, path, times, head.encode() + b"\r\n\r\n" + body))

    def lose_response(self, method=None, path="", times=1):
        """Let the store carry out the next such requests, then drop the connection."""
        self._faults.append(Fault(method, path, times, None, reaches_store=True))

    def stall(self, method=None, path="", times=1):
        """Take the next such requests and never answer."""
        self._faults.append(Fault(method, path, times, None, stalls=True))

    async def _listen(self):
        if self._server is None:
            self._server = await asyncio.start_server(
                self._serve, sock=_socket_at(self._port), ssl=self._tls, backlog=1024
            )

    async def _cut(self):
        if self._server is not None:
            self._server.close()
            self._server = None
        await asyncio.sleep(0.01)  # connections that were just accepted get their tasks
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _serve(self, reader, writer):
        """One request to a connection, as with the test server."""
        self._connections.add(asyncio.current_task())
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):
                await self._exchange(reader, writer)
        finally:
            self._connections.discard(asyncio.current_task())
            writer.close()

    async def _exchange(self, reader, writer):
        method, path, request = await self._receive(reader, writer)
        self.requests.append((method, path))
        fault = self._fault_for(method, path)
        await asyncio.sleep(self.latency)
        response = None
        if fault is None or fault.reaches_store:
            response = await self._forward(request)
        if fault is not None:
            response = fault.answer
            if fault.stalls:
                await reader.read()
        response = response or b""
        step = PIECE_BYTES if self.bytes_per_second else 1 << 24
        for start in range(0, len(response), step):
            piece = response[start : start + step]
            await self._carry(len(piece))
            writer.write(piece)
            await writer.drain()

    async def _receive(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        method, path, _ = first.split(" ")
        headers = {name.lower(): value for name, _, value in (x.partition(":") for x in lines)}
        if headers.pop("expect", None):
            writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        headers["connection"] = " close"
        head = "\r\n".join([first, *(f"{name}:{value}" for name, value in headers.items())])
        request = bytearray(f"{head}\r\n\r\n".encode("latin-1"))
        left = int(headers.get("content-length", 0))
        while left:
            piece = await reader.readexactly(min(left, PIECE_BYTES))
            await self._carry(len(piece))
            request += piece
            left -= len(piece)
        return method, unquote(path), request

    def _fault_for(self, method, path):
        for fault in self._faults:
            if fault.times > 0 and fault.method in (None, method) and fault.path in path:
                fault.times -= 1
                return fault
        return None

    async def _forward(self, request):
        reader, writer = await asyncio.open_connection(self._upstream.hostname, self._upstream.port)
        try:
            writer.write(request)
            return await reader.read()
        finally:
            writer.close()

    async def _carry(self, n_bytes):
        if self.bytes_per_second:
            # A link that fell idle just now may catch up, since sleeps run over.
            start = max(self._free_at, time.monotonic() - 0.05)
            self._free_at = start + n_bytes / self.bytes_per_second
            await asyncio.sleep(self._free_at - time.monotonic())


def _socket_at(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # so that senders feel a limit
    bound.bind(("127.0.0.1", port))
    return bound
