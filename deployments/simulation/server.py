"""A stand-in for Alpha Vantage on loopback: its key, its limits and its faults. `queries` gives the answers."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import orjson

from deployments.simulation.queries import Query, Service
from deployments.simulation.sources import Recorded, replay
from deployments.simulation.wire import Bar, History, Json, news_item
from storage.errors import UsageError

__all__ = ["Bar", "Fault", "History", "Recorded", "StandIn", "news_item", "replay"]

BAD_KEY = {"Error Message": "The parameter apikey is invalid or missing."}
SLOW_DOWN = {"Information": "Minute-level rate limit reached. The stand-in takes no more calls per minute."}
DAILY_LIMIT = {"Information": "The key <KEY> has used up its requests per day at the stand-in."}


class Fault(Enum):
    HANG = auto()  # No reply until the server stops.
    CUT_OFF = auto()  # Half of the right reply.
    REDIRECT = auto()  # To another path of this server, with the key.


# A dict is sent as JSON, with the key in place of <KEY>; bytes are sent as they are; a number is an HTTP status.
Scripted = Json | bytes | int | Fault


@dataclass
class StandIn(Service):
    """Serves within a `with` block. Every option but `port` can be changed between calls."""

    key: str = "STANDINKEY000000"
    calls_per_minute: int = 0  # 0 for no limit, here and below.
    calls_per_day: int = 0
    faults: dict[int, Scripted] = field(default_factory=dict)  # By the number of the call, counted from 1.
    latency: float = 0  # Seconds.
    port: int = 0  # 0 takes a free one.
    calls: list[Query] = field(default_factory=list, init=False)  # The parameters of each call, without the key.

    def __enter__(self) -> Self:
        self._lock, self._stopping = Lock(), Event()
        self._served_at: list[float] = []
        try:
            self._http = _Server(("127.0.0.1", self.port), partial(_Handler, self))
        except (OSError, OverflowError) as error:
            raise UsageError(f"The stand-in can't listen on port {self.port} ({error}). Choose another.") from error
        Thread(target=self._http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._http.server_port}"

    def serve(self, request: "_Handler") -> None:
        address = urlsplit(request.path)
        query = dict(parse_qsl(address.query))
        key = query.pop("apikey", None)
        fault = self._record(query)
        self._stopping.wait(self.latency)
        match fault if address.path == "/query" else HTTPStatus.NOT_FOUND:
            case None | Fault.CUT_OFF:
                request.send(self._encode(self._refusal(key) or self.answer(query)), whole=fault is None)
            case Fault.HANG:
                self._stopping.wait()
            case Fault.REDIRECT:
                request.send(b"", HTTPStatus.FOUND, location=f"{self.url}/moved?{address.query}")
            case int(status):
                request.send(f"<html>Failed: {request.path}</html>".encode(), status)
            case bytes(body):
                request.send(body)
            case dict(notice):
                request.send(self._encode(notice))

    def _record(self, query: Query) -> Scripted | None:
        with self._lock:
            self.calls.append(query)
            return self.faults.get(len(self.calls))

    def _refusal(self, key: str | None) -> Json | None:
        """The notice for a wrong key or a spent limit. A call that gets none counts towards the limits."""
        if key != self.key:
            return BAD_KEY
        with self._lock:
            served, now = self._served_at, time.monotonic()
            if 0 < self.calls_per_day <= len(served):
                return DAILY_LIMIT
            if 0 < self.calls_per_minute <= len(served) and now - served[-self.calls_per_minute] < 60:
                return SLOW_DOWN
            served.append(now)
            return None

    def _encode(self, reply: Json) -> bytes:
        return orjson.dumps(reply).replace(b"<KEY>", self.key.encode())


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # With the default of 5, a burst of connections stalls for a second.


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, stand_in: StandIn, *args: Any) -> None:
        self._stand_in = stand_in
        super().__init__(*args)

    def do_GET(self) -> None:
        with suppress(ConnectionError):  # The caller gave up, or was killed.
            self._stand_in.serve(self)

    def send(self, body: bytes, status: int = HTTPStatus.OK, *, whole: bool = True, location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body if whole else body[: len(body) // 2])

    def log_message(self, format: str, *args: Any) -> None:
        """Says nothing, because each request line holds the key."""
