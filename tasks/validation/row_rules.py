"""The rules that each row must pass. A row is quarantined under the first one that it breaks."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from great_expectations.expectations.core import (
    ExpectColumnPairValuesAToBeGreaterThanB,
    ExpectColumnValuesToBeBetween,
    ExpectColumnValuesToBeInSet,
    ExpectColumnValuesToBeNull,
    ExpectColumnValuesToNotBeNull,
)

from models.text.intents import INTENTS
from storage.clock import Clock
from storage.prices import ACTION_KEY, BAR_KEY, BAR_VALUES
from storage.rows import OHLC
from tasks.ingest.alphavantage.replies import TOPICS
from tasks.validation.checker import Rule, failing_rows

CLOCK_SKEW = timedelta(minutes=5)
ROUNDING = 1e-6  # Vendors adjust prices in single precision, which can lift a close a hair above the high.
LARGEST = 1e15


def _present(column: str, reason: str) -> Rule:
    return Rule("missing_value", ExpectColumnValuesToNotBeNull(column=column), reason)


def _within(column: str, low: float, high: float, of: str = "") -> Rule:
    expectation = ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)
    return Rule("range", expectation, f"The {column}{of} is {{{column}}}, outside {low:g} to {high:g}.")


def _positive(column: str) -> Rule:
    expectation = ExpectColumnValuesToBeBetween(column=column, min_value=0, strict_min=True, max_value=LARGEST)
    return Rule("range", expectation, f"The {column} is {{{column}}}, which is not a positive amount.")


def _never(name: str, column: str, reason: str) -> Rule:
    return Rule(name, ExpectColumnValuesToBeInSet(column=column, value_set=[False]), reason)


def _ordered(upper: str, lower: str) -> Rule:
    expectation = ExpectColumnPairValuesAToBeGreaterThanB(
        column_A=upper, column_B=lower, or_equal=True, ignore_row_if="either_value_is_missing"
    )
    return Rule("ohlc_order", expectation, "Open {open}, high {high}, low {low} and close {close} are out of order.")


READABLE = Rule("type", ExpectColumnValuesToBeNull(column="unreadable"), "A value can't be read ({unreadable}).")
HAS_TICKER = _present("ticker", "The ticker is missing.")
HAS_DAY = _present("day", "The date is missing.")
AGREES = _never("conflict", "conflicts", "Another row has other values for {ticker} on {day}.")

ARTICLE_RULES = [
    READABLE,
    _present("published_at", "The time of publication is missing."),
    _never("missing_value", "is_blank", "The title and the summary are both empty."),
    _never("future", "is_future", "It is dated {published_at}, which is in the future."),
    Rule("calendar", ExpectColumnValuesToNotBeNull(column="day"), "{published_at} is outside the trading calendar."),
    _within("vendor_sentiment", -1, 1),
]
MENTION_RULES = [
    HAS_TICKER,
    _within("relevance", 0, 1, " of {ticker}"),
    _within("vendor_sentiment", -1, 1, " of {ticker}"),
]
TOPIC_RULES = [
    _present("topic", "A topic has no name."),
    Rule(
        "unknown_topic",
        ExpectColumnValuesToBeInSet(column="topic", value_set=list(TOPICS)),
        '"{topic}" is no known topic.',
    ),
    _within("score", 0, 1, " of {topic}"),
]
BAR_RULES = [
    READABLE,
    HAS_TICKER,
    HAS_DAY,
    *(_present(column, f"The {column} is missing.") for column in OHLC),
    *(_positive(column) for column in [*OHLC, "adj_close"]),
    _within("volume", 0, LARGEST),
    _ordered("ceiling", "highest"),
    _ordered("lowest", "floor"),
    Rule("calendar", ExpectColumnValuesToNotBeNull(column="closes_at"), "{day} is not a trading day of {exchange}."),
    _never("future", "is_future", "The market had not closed on {day} when this bar was received."),
    AGREES,
]
ACTION_RULES = [
    READABLE,
    HAS_TICKER,
    HAS_DAY,
    _present("value", "The amount is missing."),
    _within("value", 0, LARGEST),
    _never("range", "is_zero_split", "A split of {ticker} has a factor of 0."),
    AGREES,
]

LABEL_RULES = [
    READABLE,
    _present("text", "The text is missing."),
    _present("label", "The label is missing."),
    Rule(
        "unknown_label",
        ExpectColumnValuesToBeInSet(column="label", value_set=[*INTENTS, *TOPICS]),
        '"{label}" is no known label. Say what it means with --label.',
    ),
]


def judge_news(news: pa.Table, clock: Clock, now: datetime) -> pd.DataFrame:
    """The `rule` and `reason` of each bad row, indexed by its position."""
    articles = news.select(["unreadable", "published_at", "vendor_sentiment"]).to_pandas()
    # A bare date stands for the end of its day, which for today's news is still to come.
    end_of_today = clock.ends_of(pd.Series([now.date()])).iloc[0]
    ahead = articles.published_at[articles.published_at > now + CLOCK_SKEW]
    articles = articles.assign(
        is_blank=_is_blank(news["title"]) & _is_blank(news["summary"]),
        is_future=articles.index.isin(ahead.index[~_is_recent_bare_date(ahead, clock, end_of_today)]),
        day=clock.days_of(articles.published_at),
    )
    return _first_failures(
        failing_rows(articles, ARTICLE_RULES),
        failing_rows(_flatten(news["mentions"]), MENTION_RULES),
        failing_rows(_flatten(news["topics"]), TOPIC_RULES),
    )


def judge_bars(table: pa.Table, clock: Clock) -> pd.DataFrame:
    """`table` has the BARS columns and `received_at`."""
    bars = table.to_pandas()
    closes_at = clock.closes_of(bars.day)
    bars = bars.assign(
        highest=bars[OHLC].max(axis=1),
        lowest=bars[OHLC].min(axis=1),
        ceiling=bars.high * (1 + ROUNDING),
        floor=bars.low * (1 - ROUNDING),
        closes_at=closes_at,
        is_future=closes_at > bars.received_at,
        conflicts=_conflicts(bars, BAR_KEY, BAR_VALUES),
        exchange=clock.exchange,
    )
    return _first_failures(failing_rows(bars, BAR_RULES))


def judge_actions(table: pa.Table) -> pd.DataFrame:
    actions = table.to_pandas()
    actions = actions.assign(
        is_zero_split=(actions.kind == "split") & (actions.value == 0),
        conflicts=_conflicts(actions, ACTION_KEY, ["value"]),
    )
    return _first_failures(failing_rows(actions, ACTION_RULES))


def judge_labels(table: pa.Table) -> pd.DataFrame:
    return _first_failures(failing_rows(table.to_pandas(), LABEL_RULES))


def _is_recent_bare_date(moments: pd.Series, clock: Clock, end_of_today: datetime) -> pd.Series:
    local_times = moments.dt.tz_convert(clock.zone)
    last_second = (local_times.dt.hour == 23) & (local_times.dt.minute == 59) & (local_times.dt.second == 59)
    return last_second & (moments <= end_of_today)


def _is_blank(texts: pa.ChunkedArray) -> pd.Series:
    return pc.invert(pc.match_substring_regex(texts, r"\S")).fill_null(True).to_pandas()


def _flatten(lists: pa.ChunkedArray) -> pd.DataFrame:
    """One row for each entry, indexed by the position of its article."""
    entries = pa.Table.from_struct_array(pc.list_flatten(lists.combine_chunks())).to_pandas()
    return entries.set_axis(pc.list_parent_indices(lists).to_numpy())


def _conflicts(frame: pd.DataFrame, key: Sequence[str], values: Sequence[str]) -> pd.Series:
    """Whether a row's key comes with more than one set of values. Rows with no prices at all contradict nothing."""
    filled = frame[frame[values[0]].notna()]
    repeated = filled[filled.duplicated(list(key), keep=False)]
    versions = repeated.drop_duplicates([*key, *values])
    contested = versions[versions.duplicated(list(key))].set_index(list(key)).index
    return pd.Series(frame.index.isin(repeated.index[repeated.set_index(list(key)).index.isin(contested)]))


def _first_failures(*failures: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat(failures)
    return joined[~joined.index.duplicated()].sort_index()
