"""One GET, within limits of time and size. It follows no redirect."""

import socket
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

import requests
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from tasks.ingest.scrape.guard import Line
from tasks.ingest.scrape.status import NoBodyError, Status

USER_AGENT = f"newsvane/{version('newsvane')}"
HEADERS = {"User-Agent": USER_AGENT, "Accept": "text/html,*/*;q=0.5", "Accept-Encoding": "gzip, deflate"}


@dataclass(frozen=True)
class Request:
    url: str
    seconds: float
    max_bytes: int
    html_only: bool


@dataclass(frozen=True)
class Reply:
    code: int
    location: str
    """Where a redirect points; empty for other replies."""
    content_type: str
    content: bytes
    """Decompressed. Longer than the request's `max_bytes` only if the reading was broken off there."""
    seconds: float


def fetch(request: Request, line: Line) -> Reply:
    # A socket's time-out starts again with each byte, so it cannot limit the total.
    timer = threading.Timer(request.seconds, line.cut)
    timer.start()
    try:
        reply = _get(request, line)
        if line.is_cut:  # A reply of no stated length looks complete when it is cut.
            raise TimeoutError
        return reply
    except OSError as error:
        raise NoBodyError(Status.FAILED, "timed out" if line.is_cut else str(error)) from error
    finally:
        timer.cancel()
        line.cut()


def _get(request: Request, line: Line) -> Reply:
    started_at = time.monotonic()
    prepared = requests.Request("GET", request.url, headers=HEADERS).prepare()
    # A Session would take proxies and .netrc from the environment, and read a redirect's body without limit.
    with closing(_Adapter(line)) as adapter, adapter.send(prepared, stream=True, timeout=request.seconds) as response:
        # http.client reads headers as Latin-1, while sites send UTF-8.
        location = (
            response.headers["Location"].encode("latin-1").decode(errors="replace") if response.is_redirect else ""
        )
        content_type = response.headers.get("Content-Type", "")
        content = _read(response, content_type, request) if 200 <= response.status_code < 300 else b""
    return Reply(response.status_code, location, content_type, content, time.monotonic() - started_at)


def _read(response: requests.Response, content_type: str, request: Request) -> bytes:
    if request.html_only and content_type and "html" not in content_type.lower():
        raise NoBodyError(Status.NOT_HTML, content_type)
    content = bytearray()
    for chunk in response.iter_content(1 << 16):
        content += chunk
        if len(content) > request.max_bytes:
            break
    return bytes(content)


class _Connection(HTTPConnection):
    def __init__(self, *, line: Line, **options: Any) -> None:
        super().__init__(**options)
        self._line = line

    def _new_conn(self) -> socket.socket:
        return self._line.connect(self.host.strip("[]"), self.port, cast(float, self.timeout))


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Adapter(HTTPAdapter):
    def __init__(self, line: Line) -> None:
        super().__init__()
        self._line = line

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _SecureConnection if pool.scheme == "https" else _Connection
        pool.conn_kw["line"] = self._line
        return pool
