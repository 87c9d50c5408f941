"""How the stand-in answers a call that has passed its key and rate checks."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from deployments.simulation.sources import Source, names
from deployments.simulation.wire import MOST_ITEMS, Json, actions_reply, daily_reply, news_reply
from storage.clock import Clock

Query = dict[str, str]

COMPACT_BARS = 100
DEFAULT_ITEMS = "50"
NEWS_PARAMETERS = {
    "tickers": r"[\w:,-]+",
    "time_from": r"(\d{8}T\d{4})?",
    "time_to": r"(\d{8}T\d{4})?",
    "sort": "(EARLIEST|LATEST)?",
    "limit": r"([1-9]\d{0,8})?",
}

NO_ARTICLES = {"Information": "No articles found for these tickers and times."}
INVALID_INPUTS = {"Information": "Invalid inputs. The stand-in has no news for such a call."}
DOTTED_TICKER = {"Error Message": "Invalid ticker format. Write a hyphen in place of the dot."}
INVALID_CALL = {"Error Message": "Invalid API call. The stand-in has no prices for such a call."}
PREMIUM = {"Information": "This is a premium endpoint or feature, and the stand-in is playing a free plan."}


@dataclass
class Service:
    source: Source
    page_size: int = 800  # The real service also stops short of the `limit` asked for.
    inclusive: bool = True  # Whether the minutes that `time_from` and `time_to` name are inside the window.
    now: datetime | None = None  # Later articles are hidden, and so are days that `exchange` has not closed.
    exchange: str = "XNYS"
    paid: bool = True
    unknown_symbols: Collection[str] = ()

    def answer(self, query: Query) -> Json:
        function = query.get("function", "")
        premium = function in ("NEWS_SENTIMENT", "TIME_SERIES_DAILY_ADJUSTED") or query.get("outputsize") == "full"
        if premium and not self.paid:
            return PREMIUM
        return self._news(query) if function == "NEWS_SENTIMENT" else self._prices(function, query)

    def _news(self, query: Query) -> Json:
        if "." in query.get("tickers", ""):
            return DOTTED_TICKER
        well_formed = all(re.fullmatch(form, query.get(name, "")) for name, form in NEWS_PARAMETERS.items())
        if not well_formed or set(query["tickers"].split(",")) & set(self.unknown_symbols):
            return INVALID_INPUTS
        feed = sorted(self._matching(query), key=_stamp, reverse=query.get("sort") != "EARLIEST")
        most = min(int(query.get("limit", DEFAULT_ITEMS)), self.page_size, MOST_ITEMS)
        return news_reply(feed[:most]) if feed else NO_ARTICLES

    def _matching(self, query: Query) -> list[Json]:
        first, *others = query["tickers"].split(",")
        latest = f"{self.now.astimezone(UTC):%Y%m%dT%H%M%S}" if self.now else "~"
        feed = (item for item in self.source.feed_of(first) if all(names(item, other) for other in others))
        return [item for item in feed if (stamp := _stamp(item)) <= latest and self._in_window(stamp, query)]

    def _in_window(self, stamp: str, query: Query) -> bool:
        """Stamps are compared as text, so a malformed one keeps its place. An item with none is in every window."""
        first, minute, last = query.get("time_from", ""), stamp[:13], query.get("time_to", "~")
        return not stamp or first < minute < last or (self.inclusive and first <= minute <= last)

    def _prices(self, function: str, query: Query) -> Json:
        symbol = query.get("symbol", "")
        if symbol in self.unknown_symbols or (history := self.source.history_of(symbol)) is None:
            return INVALID_CALL
        if self.now:
            history = history.through(Clock(self.exchange).last_closed_day(self.now))
        match function:
            case "TIME_SERIES_DAILY" | "TIME_SERIES_DAILY_ADJUSTED":
                most = None if query.get("outputsize") == "full" else COMPACT_BARS
                return daily_reply(symbol, history, adjusted=function.endswith("ADJUSTED"), most=most)
            case "SPLITS":
                return actions_reply(symbol, "split", history.splits)
            case "DIVIDENDS":
                return actions_reply(symbol, "dividend", history.dividends)
            case _:
                return INVALID_CALL


def _stamp(item: Json) -> str:
    return str(item.get("time_published") or "")
