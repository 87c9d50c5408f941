"""Articles and prices in the shapes that Alpha Vantage sends them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tasks.ingest.alphavantage.replies import ACTION_FIELDS, DAILY_SERIES

Json = dict[str, Any]
MOST_ITEMS = 1000  # In one reply of news.


class Bar(NamedTuple):
    """Raw prices. Each is sent as `str` writes it, so text makes an unreadable bar."""

    open: float | str
    high: float | str
    low: float | str
    close: float | str
    volume: float | str


@dataclass(frozen=True)
class History:
    bars: dict[date, Bar] = field(default_factory=dict)
    splits: dict[date, float] = field(default_factory=dict)
    dividends: dict[date, float] = field(default_factory=dict)

    def through(self, last_day: date) -> "History":
        parts: list[dict[date, Any]] = [self.bars, self.splits, self.dividends]
        return History(*({day: value for day, value in part.items() if day <= last_day} for part in parts))


def news_item(
    stamp: str,
    url: str,
    title: str,
    mentions: Mapping[str, tuple[float, float]],
    summary: str = "",
    sentiment: float = 0.0,
    topics: Iterable[tuple[str, float]] = (),
) -> Json:
    """An item of the feed. `stamp` is YYYYMMDDTHHMMSS, and `mentions` gives each ticker's relevance and sentiment."""
    return {
        "title": title,
        "url": url,
        "time_published": stamp,
        "summary": summary,
        "source": "Simulated",
        "topics": [{"topic": topic, "relevance_score": f"{score:.6f}"} for topic, score in topics],
        "overall_sentiment_score": round(sentiment, 6),
        "ticker_sentiment": [
            {"ticker": ticker, "relevance_score": f"{relevance:.6f}", "ticker_sentiment_score": f"{score:.6f}"}
            for ticker, (relevance, score) in mentions.items()
        ],
    }


def news_reply(feed: list[Json]) -> Json:
    return {"items": str(len(feed)), "feed": feed}


def daily_reply(symbol: str, history: History, *, adjusted: bool, most: int | None = None) -> Json:
    """The latest `most` bars, or all of them, newest first."""
    days = sorted(history.bars, reverse=True)[:most]
    bars = _adjusted_bars(history, days) if adjusted else [history.bars[day]._asdict() for day in days]
    return {
        "Meta Data": {"1. Information": "Daily prices from a stand-in", "2. Symbol": symbol},
        DAILY_SERIES: {str(day): _numbered(bar) for day, bar in zip(days, bars, strict=True)},
    }


def actions_reply(symbol: str, kind: str, values: dict[date, float]) -> Json:
    day_field, value_field = ACTION_FIELDS[kind]
    events = [{day_field: str(day), value_field: str(values[day])} for day in sorted(values, reverse=True)]
    return {"symbol": symbol, "data": events}


def _numbered(bar: Json) -> Json:
    return {f"{number}. {name}": str(value) for number, (name, value) in enumerate(bar.items(), 1)}


def _adjusted_bars(history: History, days: list[date]) -> list[Json]:
    """Only the close is adjusted, by every later split and dividend. `days` run from the newest."""
    bars = [history.bars[day] for day in days]
    closes = pd.to_numeric([bar.close for bar in bars], errors="coerce")
    splits = np.array([history.splits.get(day, 1.0) for day in days])
    dividends = np.array([history.dividends.get(day, 0.0) for day in days])
    steps = splits * (1 + np.divide(dividends, closes, out=np.zeros(len(days)), where=closes > 0))
    adjusted = closes / np.append(1, steps.cumprod())[:-1]
    names = (*Bar._fields[:4], "adjusted close", "volume", "dividend amount", "split coefficient")
    rows = zip(bars, adjusted.round(6), dividends, splits, strict=True)
    return [dict(zip(names, (*bar[:4], close, bar.volume, *actions), strict=True)) for bar, close, *actions in rows]
