"""Alpha Vantage's JSON replies as rows. Nothing is dropped: what can't be read is quoted in `unreadable`."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.clock import Clock
from storage.errors import NewsvaneError
from storage.rows import ACTIONS, BARS, MENTION, MOMENT, NEWS, TOPIC, Prices

# The feed named its topics in words until late 2025.
SLUGS = {
    "Blockchain": "blockchain",
    "Earnings": "earnings",
    "IPO": "ipo",
    "Mergers & Acquisitions": "mergers_and_acquisitions",
    "Financial Markets": "financial_markets",
    "Economy - Fiscal": "economy_fiscal",
    "Economy - Monetary": "economy_monetary",
    "Economy - Macro": "economy_macro",
    "Energy & Transportation": "energy_transportation",
    "Finance": "finance",
    "Life Sciences": "life_sciences",
    "Manufacturing": "manufacturing",
    "Real Estate & Construction": "real_estate",
    "Retail & Wholesale": "retail_wholesale",
    "Technology": "technology",
}
TOPICS = tuple(SLUGS.values())

YEARS = range(1900, 2200)  # Beyond these, a change of time zone can overflow.
DAILY_SERIES = "Time Series (Daily)"
# For each kind of action: the fields of its own reply, then its column in the adjusted series and the value for none.
ACTION_FIELDS = {"split": ("effective_date", "split_factor"), "dividend": ("ex_dividend_date", "amount")}
ACTION_COLUMNS = {"split": ("split coefficient", 1.0), "dividend": ("dividend amount", 0.0)}


def parse_news(feed: list[Any], clock: Clock) -> pa.Table:
    """One row for each item of a `NEWS_SENTIMENT` feed, of either era. Tickers stay as they were written."""
    items = _Records.of(feed)
    urls = items.texts("url")
    columns = {
        "key": urls,
        "stamp": items.texts("time_published"),
        "published_at": _published_at(items.read("time_published", _moment), clock),
        "title": items.texts("title"),
        "summary": items.texts("summary"),
        "url": urls,
        "source": items.texts("source"),
        "vendor_sentiment": items.numbers("overall_sentiment_score"),
        "mentions": _mentions(items),
        "topics": _topics(items),
    }
    return items.table(NEWS, columns)


def is_price_reply(reply: object) -> bool:
    """Whether this is a series of prices, splits or dividends, even one that `parse_prices` refuses."""
    return isinstance(reply, dict) and ("Meta Data" in reply or {"symbol", "data"} <= reply.keys())


def parse_prices(reply: dict[str, Any], ticker: str | None = None) -> Prices:
    """Raw bars, splits and dividends, filed under `ticker` or else under the reply's own symbol."""
    if isinstance(series := reply.get(DAILY_SERIES), dict):
        return _daily_prices(series, ticker or _symbol(reply))
    if isinstance(events := reply.get("data"), list) and (kind := _kind_of(events)):
        return Prices(actions=_actions(_Records.of(events), ticker or _symbol(reply), kind, *ACTION_FIELDS[kind]))
    raise NewsvaneError(
        f"This Alpha Vantage reply holds {reprlib.repr(list(reply))}, but no daily prices, splits or dividends. "
        "Use a reply of TIME_SERIES_DAILY, TIME_SERIES_DAILY_ADJUSTED, SPLITS or DIVIDENDS."
    )


@dataclass(frozen=True)
class _Records:
    """JSON objects, read a field at a time. Each belongs to a row, which keeps the first complaint about it."""

    objects: list[dict[str, Any]]
    rows: np.ndarray
    complaints: list[str | None]

    @classmethod
    def of(cls, values: list[Any]) -> Self:
        return cls([], np.arange(len(values)), [None] * len(values))._holding(values, "item")

    def read(self, field: str, convert: Callable[[Any], Any]) -> list[Any]:
        """The field of each object; None where it is absent, or where `convert` refuses it."""
        values = [entry.get(field) for entry in self.objects]
        for place, value in enumerate(values):
            try:
                values[place] = None if value is None else convert(value)
            except (TypeError, ValueError, OverflowError):
                values[place] = None
                self._complain(place, field, value)
        return values

    def texts(self, field: str) -> pa.Array:
        return pa.array(self.read(field, _text), pa.string())

    def numbers(self, field: str) -> pa.Array:
        return pa.array(self.read(field, _number), pa.float64())

    def nested(self, field: str) -> tuple[pa.Array, Self]:
        """The objects of a list field, end to end, and the offset at which each list starts."""
        lists = [entries or [] for entries in self.read(field, _list)]
        lengths = np.fromiter(map(len, lists), np.int32, len(lists))
        inner = type(self)([], np.repeat(self.rows, lengths), self.complaints)
        return pa.array(np.append(0, lengths.cumsum()), pa.int32()), inner._holding(list(chain(*lists)), field)

    def table(self, schema: pa.Schema, columns: dict[str, Any]) -> pa.Table:
        """The columns given, numbered and with their complaints. The schema's other columns are null."""
        columns = columns | {"row": self.rows + 1, "unreadable": self.complaints}
        return pa.table([columns.get(f.name, pa.nulls(len(self.rows), f.type)) for f in schema], schema=schema)

    def _holding(self, values: list[Any], name: str) -> Self:
        objects = [value if type(value) is dict else self._complain(i, name, value) for i, value in enumerate(values)]
        return type(self)(objects, self.rows, self.complaints)

    def _complain(self, place: int, name: str, value: object) -> dict[str, Any]:
        """Notes the value against its row, and gives an empty object to stand for it."""
        row = self.rows[place]
        self.complaints[row] = self.complaints[row] or f"{name}: {reprlib.repr(value)}"
        return {}


def _text(value: Any) -> str | None:
    if not str.isascii(value):
        value.encode()  # Half of a surrogate pair is valid in JSON but not in Arrow.
    return value or None


def _number(value: Any) -> float | None:
    if value == "":
        return None
    if math.isfinite(number := float(value)) and type(value) is not bool:
        return number
    raise ValueError(value)


def _list(value: Any) -> list[Any]:
    if type(value) is not list:
        raise TypeError(value)
    return value


def _moment(stamp: Any) -> datetime | None:
    moment = None if stamp == "" else datetime.fromisoformat(stamp)
    if moment and moment.year not in YEARS:
        raise ValueError(stamp)
    return moment


def _slug(topic: Any) -> str | None:
    return SLUGS.get(topic) or _text(topic)


def _published_at(moments: list[datetime | None], clock: Clock) -> pa.Array:
    """A stamp with no zone is in UTC, unless it is at midnight: that is how the feed writes a date with no time."""
    stamps = pa.array(moments, MOMENT)
    bare = pa.array([moment is not None and moment.timetz() == time.min for moment in moments], pa.bool_())
    ends = clock.ends_of(stamps.filter(bare).cast(pa.timestamp("us")).to_pandas())
    return pc.replace_with_mask(stamps, bare, pa.array(ends, MOMENT))


def _mentions(items: _Records) -> pa.Array:
    offsets, entries = items.nested("ticker_sentiment")
    fields = [entries.texts("ticker"), entries.numbers("relevance_score"), entries.numbers("ticker_sentiment_score")]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, type=MENTION))


def _topics(items: _Records) -> pa.Array:
    offsets, entries = items.nested("topics")
    fields = [pa.array(entries.read("topic", _slug), pa.string()), entries.numbers("relevance_score")]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, type=TOPIC))


def _symbol(reply: dict[str, Any]) -> str:
    header = reply.get("Meta Data")
    symbol = header.get("2. Symbol") if isinstance(header, dict) else reply.get("symbol")
    if not isinstance(symbol, str) or not symbol.strip():
        raise NewsvaneError("This Alpha Vantage reply does not name its symbol. Say which ticker it is for.")
    return symbol


def _kind_of(events: list[Any]) -> str | None:
    """Splits and dividends differ only in their fields, so an empty list may pass for either."""
    fields = {field for event in events if isinstance(event, dict) for field in event}
    return next((kind for kind, (day_field, _) in ACTION_FIELDS.items() if day_field in fields or not events), None)


def _daily_prices(series: dict[str, Any], ticker: str) -> Prices:
    days = _Records.of([_without_numbering(day, bar) for day, bar in series.items()])
    constants = {"ticker": ticker, "source": "alphavantage", "basis": "raw"}
    columns = {name: days.numbers(name) for name in ("open", "high", "low", "close", "volume")}
    columns |= {name: [value] * len(series) for name, value in constants.items()}
    bars = days.table(BARS, columns | {"day": days.read("day", date.fromisoformat)})
    return Prices(bars, pa.concat_tables(_actions_in(days, ticker, kind) for kind in ACTION_COLUMNS))


def _without_numbering(day: str, bar: Any) -> Any:
    """The volume is "5. volume" in one series and "6. volume" in the other."""
    if not isinstance(bar, dict):
        return day, bar  # No object, so its row quotes both.
    return {name.partition(". ")[2]: value for name, value in bar.items()} | {"day": day}


def _actions_in(days: _Records, ticker: str, kind: str) -> pa.Table:
    """The days of an adjusted series on which there was a split or a dividend, or may have been."""
    column, nothing = ACTION_COLUMNS[kind]
    actions = _actions(_Records.of(days.objects), ticker, kind, "day", column)
    stated = pa.array([column in bar for bar in days.objects], pa.bool_())
    return actions.filter(pc.and_(stated, pc.not_equal(actions["value"], nothing).fill_null(True)))


def _actions(events: _Records, ticker: str, kind: str, day_field: str, value_field: str) -> pa.Table:
    count = len(events.objects)
    columns = {"day": events.read(day_field, date.fromisoformat), "value": events.numbers(value_field)}
    return events.table(ACTIONS, columns | {"ticker": [ticker] * count, "kind": [kind] * count})
