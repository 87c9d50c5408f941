"""Rows as every reader hands them over: typed, but not yet checked.

A reader never drops a row. A value that it can't read stays null, and `unreadable` quotes it, so that the row goes
to quarantine with its reason. `row` is the place in the file or reply, counted from 1.
"""

from dataclasses import dataclass, field

import pyarrow as pa

MOMENT = pa.timestamp("us", tz="UTC")

MENTION = pa.struct([("ticker", pa.string()), ("relevance", pa.float64()), ("vendor_sentiment", pa.float64())])
TOPIC = pa.struct([("topic", pa.string()), ("score", pa.float64())])

NEWS = pa.schema(
    [
        ("row", pa.int64()),
        ("unreadable", pa.string()),
        ("key", pa.string()),  # What makes two rows one article: a URL or a tweet's id. Null: the text and the time.
        ("stamp", pa.string()),  # The time of publication as it was written.
        ("published_at", MOMENT),
        ("title", pa.string()),
        ("summary", pa.string()),
        ("body", pa.string()),
        ("url", pa.string()),
        ("source", pa.string()),
        ("vendor_sentiment", pa.float64()),
        ("mentions", pa.list_(MENTION)),
        ("topics", pa.list_(TOPIC)),
    ]
)

OHLC = ["open", "high", "low", "close"]
BARS = pa.schema(
    [
        ("row", pa.int64()),
        ("unreadable", pa.string()),
        ("ticker", pa.string()),
        ("day", pa.date32()),
        ("open", pa.float64()),
        ("high", pa.float64()),
        ("low", pa.float64()),
        ("close", pa.float64()),
        ("adj_close", pa.float64()),  # Null unless the source gives it and `basis` is split_adjusted.
        ("volume", pa.float64()),
        ("source", pa.string()),  # alphavantage, yahoo, stooq, nasdaq or file. A series never mixes two.
        ("basis", pa.string()),  # raw, or split_adjusted.
    ]
)

ACTIONS = pa.schema(
    [
        ("row", pa.int64()),
        ("unreadable", pa.string()),
        ("ticker", pa.string()),
        ("day", pa.date32()),
        ("kind", pa.string()),  # split or dividend.
        ("value", pa.float64()),  # New shares for one old share, or cash per share.
    ]
)

LABELS = pa.schema(
    [
        ("row", pa.int64()),
        ("unreadable", pa.string()),
        ("label_set", pa.string()),
        ("part", pa.string()),  # train, validation or test, if the file's name says so.
        ("text", pa.string()),
        ("body", pa.string()),
        ("company", pa.string()),
        ("label", pa.string()),  # An intent or a topic's slug, if it was understood.
    ]
)


@dataclass(frozen=True)
class Prices:
    """The bars of a file or reply, and the splits and dividends that adjust raw bars."""

    bars: pa.Table = field(default_factory=BARS.empty_table)
    actions: pa.Table = field(default_factory=ACTIONS.empty_table)
