"""Keeps other web pages, and people without the password, away from a server.

Either server can be made to run code, and a page from anywhere can send requests to a port on loopback.
"""

import base64
import binascii
import hmac
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storage.addresses import is_loopback


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    password: str = ""
    asks_for_password: bool = True
    """False for a server that checks the password itself."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif not (refusal := self._refusal(Headers(scope=scope))):
            await self.app(scope, receive, _unframeable(send))
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await refusal(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A page can point a name of its own at 127.0.0.1, and so become this server's origin.
        if not self.password and not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return PlainTextResponse("Without a password, this server answers only as localhost.", HTTPStatus.FORBIDDEN)
        is_link = headers.get("sec-fetch-mode") == "navigate"
        is_embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_embedded or (origin is not None and origin.partition("://")[2] != host):
            return PlainTextResponse("Requests from another origin are refused.", HTTPStatus.FORBIDDEN)
        if self.password and self.asks_for_password and not self._is_signed_in(headers):
            challenge = {"WWW-Authenticate": 'Basic realm="newsvane", charset="UTF-8"'}
            return PlainTextResponse("Give any user name, and the password.", HTTPStatus.UNAUTHORIZED, challenge)
        return None

    def _is_signed_in(self, headers: Headers) -> bool:
        try:
            given = base64.b64decode(headers.get("authorization", "").removeprefix("Basic "))
        except (binascii.Error, ValueError):
            return False
        return hmac.compare_digest(given.partition(b":")[2], self.password.encode())


def _unframeable(send: Send) -> Send:
    """Or a page could show the server's own UI, invisibly, under the user's pointer."""

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message.setdefault("headers", [])
            MutableHeaders(scope=message).update({"X-Frame-Options": "SAMEORIGIN", "X-Content-Type-Options": "nosniff"})
        await send(message)

    return send_with_headers
