"""Fetches many pages: several sites at once, one request at a time to each."""

from dataclasses import dataclass

from tasks.ingest.scrape.status import Status


@dataclass(frozen=True)
class Page:
    url: str
    """As it was asked for, before any redirect."""
    status: Status
    body: str | None = None
    """Only when the status is `ok`."""
    detail: str = ""
