"""Alpha Vantage's JSON replies as rows. Nothing is dropped: what can't be read is quoted in `unreadable`."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import partial
from itertools import chain, compress, repeat
from operator import itemgetter
from types import NoneType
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
BLANK, NO_TEXT = pa.scalar(""), pa.scalar(None, pa.string())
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
        "published_at": items.read("time_published", partial(_moments, clock=clock)),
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

    def read(self, field: str, convert: Callable[[list[Any]], pa.Array]) -> pa.Array:
        """The field of each object; null where it is absent, or where `convert` refuses it."""
        values = list(map(dict.get, self.objects, repeat(field)))

        def converted(start: int, stop: int) -> pa.Array:
            """All at once, which is quick. Halving finds the values that stand in the way."""
            try:
                return convert(values[start:stop])
            except (TypeError, ValueError, OverflowError):
                if (middle := (start + stop) // 2) > start:
                    return pa.concat_arrays([converted(start, middle), converted(middle, stop)])
                self._complain(start, field, values[start])
                return convert([None])

        return converted(0, len(values))

    def texts(self, field: str) -> pa.Array:
        return self.read(field, _texts)

    def numbers(self, field: str) -> pa.Array:
        return self.read(field, _numbers)

    def nested(self, field: str) -> tuple[pa.Array, Self]:
        """The objects of a list field, end to end, and the offset at which each list starts."""
        lengths = self.read(field, _lengths).to_numpy()
        entries = chain.from_iterable(map(itemgetter(field), compress(self.objects, lengths.tolist())))
        inner = type(self)([], np.repeat(self.rows, lengths), self.complaints)
        return pa.array(np.append(0, lengths.cumsum()), pa.int32()), inner._holding(list(entries), field)

    def table(self, schema: pa.Schema, columns: dict[str, Any]) -> pa.Table:
        """The columns given, numbered and with their complaints. The schema's other columns are null."""
        columns = columns | {"row": self.rows + 1, "unreadable": self.complaints}
        return pa.table([columns.get(f.name, pa.nulls(len(self.rows), f.type)) for f in schema], schema=schema)

    def _holding(self, values: list[Any], name: str) -> Self:
        if set(map(type, values)) != {dict}:
            values = [one if type(one) is dict else self._complain(at, name, one) for at, one in enumerate(values)]
        return type(self)(values, self.rows, self.complaints)

    def _complain(self, place: int, name: str, value: object) -> dict[str, Any]:
        """Notes the value against its row, and gives an empty object to stand for it."""
        row = self.rows[place]
        self.complaints[row] = self.complaints[row] or f"{name}: {reprlib.repr(value)}"
        return {}


def _texts(values: list[Any]) -> pa.Array:
    texts = pa.array(values, pa.string())
    return pc.if_else(pc.equal(texts, BLANK), NO_TEXT, texts)


def _numbers(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values))
    is_whole = NoneType not in kinds and "" not in values
    floats = map(float, values) if is_whole else (None if value in (None, "") else float(value) for value in values)
    numbers = pa.array(floats, pa.float64(), size=len(values))
    if bool in kinds or pc.is_finite(numbers).false_count:
        raise ValueError(values)
    return numbers


def _days(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else date.fromisoformat(value) for value in values], pa.date32())


def _lengths(lists: list[Any]) -> pa.Array:
    return pa.array([0 if one is None else list.__len__(one) for one in lists], pa.int32())


def _slugs(topics: list[Any]) -> pa.Array:
    return _texts(list(map(SLUGS.get, topics, topics)))


def _moments(stamps: list[Any], clock: Clock) -> pa.Array:
    """A stamp with no zone is in UTC, unless it is at midnight: that is how the feed writes a date with no time."""
    moments = [None if stamp is None or stamp == "" else datetime.fromisoformat(stamp) for stamp in stamps]
    if any(moment.year not in YEARS for moment in moments if moment):
        raise ValueError(stamps)
    utc, is_bare = pa.array(moments, MOMENT), [bool(moment and moment.timetz() == time.min) for moment in moments]
    if not any(is_bare):
        return utc
    ends = clock.ends_of(utc.filter(is_bare).cast(pa.timestamp("us")).to_pandas())
    return pc.replace_with_mask(utc, is_bare, pa.array(ends, MOMENT))


def _mentions(items: _Records) -> pa.Array:
    offsets, entries = items.nested("ticker_sentiment")
    fields = [entries.texts("ticker"), entries.numbers("relevance_score"), entries.numbers("ticker_sentiment_score")]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, type=MENTION))


def _topics(items: _Records) -> pa.Array:
    offsets, entries = items.nested("topics")
    fields = [entries.read("topic", _slugs), entries.numbers("relevance_score")]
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
    bars = days.table(BARS, columns | {"day": days.read("day", _days)})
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
    columns = {"day": events.read(day_field, _days), "value": events.numbers(value_field)}
    return events.table(ACTIONS, columns | {"ticker": [ticker] * count, "kind": [kind] * count})
