"""Reading a span of one symbol's news without losing any.

The service has no cursor, cuts pages short without saying so, and doesn't say whether its bounds are inclusive. So
each page restarts a minute before the last stamp seen, and only a page with nothing new ends the walk.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from tasks.ingest.alphavantage.client import Client, Reply

MINUTE = timedelta(minutes=1)
MINUTE_FORMAT = "%Y%m%dT%H%M"
PAGE_LIMIT = 1000
SURELY_CUT = 50  # A page of this many items is taken to be full, whatever came before.


@dataclass(frozen=True)
class Page:
    reply: Reply
    items: list[Any]
    """Those that no earlier page of the walk held."""
    reached: datetime
    """Everything before this has been seen."""
    overflow: datetime | None = None
    """A minute with more articles than the service will give."""


def walk(client: Client, symbol: str, starts_at: datetime, ends_at: datetime | None) -> Iterator[Page]:
    """The pages from `starts_at` to `ends_at`, or to the present. The last one may hold nothing new."""
    seen: set[str] = set()
    reached, time_from, largest = starts_at, starts_at - MINUTE, 0
    while True:
        reply = _ask(client, symbol, time_from, ends_at and ends_at + MINUTE, "EARLIEST")
        feed = reply.data["feed"]
        largest = max(largest, len(feed))
        reached = max([reached, *filter(None, map(_minute_of, feed))])
        if items := _unseen(feed, seen):
            yield Page(reply, items, reached)
            time_from = max(time_from, reached - MINUTE)
        elif len(feed) > 1 and len(feed) >= min(largest, SURELY_CUT) and time_from <= reached:
            yield _other_end(client, symbol, time_from, reached, feed, seen)
            time_from = reached + MINUTE
        else:
            yield Page(reply, [], reached)
            return


def _other_end(
    client: Client, symbol: str, time_from: datetime, reached: datetime, crowded: list[Any], seen: set[str]
) -> Page:
    """The last two minutes may have filled the page, so that restarting there gets no further. Read them backwards."""
    reply = _ask(client, symbol, time_from, reached + 2 * MINUTE, "LATEST")
    feed = reply.data["feed"]
    items = _unseen(feed, seen)
    ends_meet = len(items) < len(feed)
    if ends_meet and len(feed) >= SURELY_CUT:
        # Articles of one second may be listed in the same order from both ends, so only an earlier one is proof.
        ends_meet = min(map(_stamp, feed)) < max(map(_stamp, crowded))
    return Page(reply, items, reached, None if ends_meet else reached)


def _ask(client: Client, symbol: str, time_from: datetime, time_to: datetime | None, sort: str) -> Reply:
    bounds = {"time_from": time_from, "time_to": time_to}
    stamps = {name: moment.astimezone(UTC).strftime(MINUTE_FORMAT) for name, moment in bounds.items() if moment}
    return client.get("NEWS_SENTIMENT", tickers=symbol, sort=sort, limit=str(PAGE_LIMIT), **stamps)


def _unseen(feed: list[Any], seen: set[str]) -> list[Any]:
    """One URL can come with several times or scores, and each of those counts."""
    fresh = {mark: item for item in feed if (mark := _mark(item)) not in seen}
    seen.update(fresh)
    return list(fresh.values())


def _mark(item: Any) -> str:
    return hashlib.md5(orjson.dumps(item), usedforsecurity=False).hexdigest()


def _stamp(item: Any) -> str:
    return str(item.get("time_published")) if isinstance(item, dict) else ""


def _minute_of(item: Any) -> datetime | None:
    try:
        return datetime.strptime(_stamp(item)[:13], MINUTE_FORMAT).replace(tzinfo=UTC)
    except ValueError:
        return None
