"""What can come of asking for a page."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    PAYWALL = "paywall"
    CONSENT = "consent"
    """A cookie wall or a bot check."""
    EMPTY = "empty"
    ROBOTS = "robots"
    REFUSED = "refused"
    """Not http(s), or not a public address."""
    TOO_LARGE = "too_large"
    NOT_HTML = "not_html"
    GONE = "gone"
    """404, 410 and other lasting HTTP errors."""
    FAILED = "failed"
    """A time-out, a connection error, 429, 5xx or an unreachable robots.txt: the only status worth another try."""


class NoBodyError(Exception):
    """Why one page gives no body. It ends that page, never the crawl."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status = status
