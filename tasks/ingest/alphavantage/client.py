"""Calls to Alpha Vantage: paced, retried, told apart from notices, and with the key kept out of all that they leave."""

import logging
import re
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from threading import Event, Lock, Thread
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests
from requests.adapters import HTTPAdapter
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from storage.errors import NewsvaneError
from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.notices import BadKey, Meaning, Unavailable, classify, error_for, notice_in
from tasks.ingest.alphavantage.quota import Quota
from tasks.ingest.alphavantage.replies import is_price_reply

ATTEMPTS = 5
SLOW_DOWN_SECONDS = 61
MOST_CONNECTIONS = 64
LONGEST_QUOTE = 400
LOGGERS_OF_URLS = ("urllib3.connectionpool", "urllib3.connection", "urllib3.util.retry")


@dataclass(frozen=True)
class Reply:
    body: bytes  # As received, with <KEY> in place of the key.
    data: dict[str, Any]  # The body, parsed.


class Closed(NewsvaneError):
    """The client was closed during the call. The reason lies with whoever closed it."""


class _Transient(Exception):
    """A failure that another attempt may cure. Its text is a phrase, free of the key."""


class Client:
    """Safe to share between threads. `sleep` stands in for the waits between attempts."""

    def __init__(
        self, settings: AlphaVantage, key: str, quota: Quota, sleep: Callable[[float], None] | None = None
    ) -> None:
        self._settings, self._key, self._quota = settings, key.strip(), quota
        if not self._key:
            raise BadKey("There is no Alpha Vantage key. Set ALPHAVANTAGE_API_KEY.")
        self._sleep = sleep or self._wait
        self._session = _session(settings.base_url)
        self._turn, self._slowed = Lock(), Event()
        self._closed: Future[Any] = Future()
        for name in LOGGERS_OF_URLS:
            logging.getLogger(name).addFilter(_redact_record)

    def get(self, function: str, **params: str) -> Reply:
        call = " for ".join([function, *(params[name] for name in ("symbol", "tickers") if name in params)])
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(2),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, call, {"function": function, **params})
        except _Transient as failure:
            raise Unavailable(
                f"Alpha Vantage did not answer {call} in {ATTEMPTS} attempts; the last ended with {failure}. "
                "Check the network and alphavantage.base_url, then run again: what was fetched is kept."
            ) from None

    def close(self) -> None:
        """Ends every call in progress, and every later one, with `Closed`."""
        with suppress(InvalidStateError):
            self._closed.set_result(None)
        self._session.close()

    def _attempt(self, call: str, query: dict[str, str]) -> Reply:
        self._wait_for_turn()
        status, body = self._download(query)
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise self._slow_down()
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
            raise _Transient(f"HTTP {status}")
        if status != HTTPStatus.OK:
            raise Unavailable(
                f"Alpha Vantage answered {call} with HTTP {status}. Check any proxy, and that alphavantage.base_url "
                "is the service's own address: redirects are not followed, because they would pass the key on."
            )
        return self._interpret(call, _redact(body, self._key))

    def _wait_for_turn(self) -> None:
        """One thread at a time waits here, so a single pause after a slow-down holds back all of them."""
        with self._turn:
            if self._slowed.is_set():
                self._sleep(SLOW_DOWN_SECONDS)
                self._slowed.clear()
            self._wait(0)
            self._quota.take(self._wait)

    def _slow_down(self) -> _Transient:
        self._slowed.set()
        return _Transient("a request to slow down, so lower alphavantage.calls_per_minute")

    def _download(self, query: dict[str, str]) -> tuple[int, bytes]:
        """The status and body. A blocked socket can't be woken, so it gets a thread that can be abandoned."""
        outcome: Future[tuple[int, bytes]] = Future()
        Thread(target=self._request, args=(query, outcome), daemon=True).start()
        self._wait(self._settings.timeout_seconds, outcome)
        if not outcome.done():
            raise _Transient("a timeout")
        return outcome.result()

    def _request(self, query: dict[str, str], outcome: Future[tuple[int, bytes]]) -> None:
        url, timeout = f"{self._settings.base_url.rstrip('/')}/query", self._settings.timeout_seconds
        try:
            response = self._session.get(
                url, params=query | {"apikey": self._key}, timeout=timeout, allow_redirects=False
            )
            outcome.set_result((response.status_code, response.content))
        except Exception as error:  # Any of them may hold the URL, and so the key: only its name leaves this thread.
            outcome.set_exception(_Transient(type(error).__name__))

    def _interpret(self, call: str, body: bytes) -> Reply:
        data = _parse(body)
        notice = notice_in(data)
        if notice is None and (isinstance(data.get("feed"), list) or is_price_reply(data)):
            return Reply(body, data)
        notice = (notice or str(data))[:LONGEST_QUOTE]
        match classify(notice):
            case Meaning.EMPTY:
                return Reply(b'{"feed": []}', {"feed": []})
            case Meaning.SLOW_DOWN:
                raise self._slow_down()
            case _:
                raise error_for(notice, call)

    def _wait(self, seconds: float, *unless_done: Future[Any]) -> None:
        wait([self._closed, *unless_done], seconds, FIRST_COMPLETED)
        if self._closed.done():
            raise Closed("Fetching from Alpha Vantage was stopped. Run again to carry on.")


def _session(base_url: str) -> requests.Session:
    session = requests.Session()
    session.mount(f"{urlsplit(base_url).scheme}://", HTTPAdapter(pool_maxsize=MOST_CONNECTIONS))
    # A proxy named in the environment could not reach a stand-in on this machine.
    session.trust_env = urlsplit(base_url).hostname not in ("127.0.0.1", "localhost", "::1")
    return session


def _parse(body: bytes) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if (data := orjson.loads(body)) and isinstance(data, dict):
            return data
    raise _Transient("a reply that was empty, cut off or not JSON")


def _redact(body: bytes, key: str) -> bytes:
    """A short key such as "demo" is replaced only as a whole word, or it would mangle the articles."""
    edge = rb"\b" if len(key) < 8 and key.isalnum() else b""
    return re.sub(edge + re.escape(key.encode()) + edge, b"<KEY>", body)


def _redact_record(record: logging.LogRecord) -> bool:
    message, found = re.subn(r"apikey=[^&\s]+", "apikey=<KEY>", record.getMessage())
    if found:
        record.msg, record.args, record.exc_info = message, (), None
    return True
