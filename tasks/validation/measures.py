"""The numbers that the gate judges: one row for each ticker and day, and one for each day of the feed as a whole."""

from datetime import date

import numpy as np
import pandas as pd

from storage.health import bar_spans, daily_news, quarantined_counts
from storage.prices import read_bars
from storage.workspace import Workspace

WINDOW_DAYS = 20
WHOLE_FEED = "(whole feed)"

VOLUME_DAYS = 3
FEWEST_EXPECTED_ARTICLES = 30  # Below this, chance alone can cut the volume to a quarter.
DRIFT_SPANS = (1, 3, 10)
FEWEST_SCORES = {"relevance": 20, "sentiment": 100}  # One big story moves the sentiment of a few articles together.


def measure(workspace: Workspace, tickers: list[str], as_of: date) -> pd.DataFrame:
    """A measure that doesn't apply to a row, or that has too little data behind it, is null."""
    clock = workspace.clock
    days = pd.DatetimeIndex(clock.between(clock.shift(as_of, -WINDOW_DAYS), as_of)).as_unit("us")
    with workspace.warehouse.read() as connection:
        bars = read_bars(connection, tickers, days[0].date(), as_of)
        spans = bar_spans(connection, as_of).reindex(tickers)
        news = daily_news(connection, as_of)
        quarantined = quarantined_counts(connection, days[0].date(), as_of)
    first_news_day = news.index[0].date() if len(news) else as_of
    articles = news.articles.reindex(pd.DatetimeIndex(clock.between(first_news_day, as_of)), fill_value=0)
    feed = pd.DataFrame({"ticker": WHOLE_FEED, "volume_ratio": _volume_ratio(articles)}, index=days)
    for score in FEWEST_SCORES:
        feed[f"{score}_shift"] = _score_shift(news, score)
    on_the_day = {
        **_silence(articles),
        "news_quarantined": _share(quarantined.get("news", 0), articles[days[0] :].sum()),
        "bars_quarantined": _share(quarantined.get("bars", 0), len(bars)),
    }
    feed = feed.join(pd.DataFrame(on_the_day, index=days[-1:])).rename_axis("day").reset_index()
    frame = pd.concat([_ticker_days(bars, spans, days[:-1]), feed], ignore_index=True)
    return frame.assign(day=frame.day.dt.date)


def _ticker_days(bars: pd.DataFrame, spans: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    cells = pd.MultiIndex.from_product([spans.index, days], names=["ticker", "day"]).to_frame(index=False)
    cells = cells.join(spans, on="ticker").merge(bars, on=["ticker", "day"], how="left")
    cells = cells[~(cells.day < cells.first_day)]  # A new listing lacks nothing.
    is_stale = ~(cells.day <= cells.last_day)
    # Tickers that ended long ago say nothing about today's feed.
    is_active = cells.last_day >= spans.last_day.max() - pd.Timedelta(weeks=4)
    return pd.DataFrame(
        {
            "ticker": cells.ticker,
            "day": cells.day,
            "is_active": is_active | spans.last_day.isna().all(),
            "last_bar": cells.last_day.dt.strftime("%Y-%m-%d").fillna("none"),
            "missing_bars": (cells.close.isna() & ~is_stale).astype(float),
            "stale_bars": (is_stale & (cells.day == days[-1])).astype(float),
            "suspected_splits": cells.suspected_split.astype(float),
            "overnight_ratio": cells.overnight_ratio,
        }
    )


def _silence(articles: pd.Series) -> dict[str, float]:
    """How many days have had no news, and how many articles the days before them would lead one to expect."""
    heard = np.flatnonzero(articles)
    silent_days = len(articles) - 1 - heard[-1] if len(heard) else WINDOW_DAYS
    usual = articles.iloc[: len(articles) - silent_days].tail(WINDOW_DAYS).mean() if len(heard) else 0
    overdue = np.inf if silent_days >= WINDOW_DAYS else silent_days * usual
    return {"silent_days": float(silent_days), "overdue_articles": float(min(overdue, 1e9))}


def _volume_ratio(articles: pd.Series) -> pd.Series:
    expected = VOLUME_DAYS * articles.shift(VOLUME_DAYS).rolling(WINDOW_DAYS, min_periods=5).median()
    return (articles.rolling(VOLUME_DAYS).sum() / expected).where(expected >= FEWEST_EXPECTED_ARTICLES)


def _score_shift(news: pd.DataFrame, score: str) -> pd.Series:
    """The largest move of the mean score, over the last 1, 3 or 10 days with scores, from the 20 such days before."""
    scored = news[news[f"{score}_count"] > 0]

    def mean(days: int) -> pd.Series:
        totals = scored.rolling(days, min_periods=1).sum()
        counts = totals[f"{score}_count"]
        return (totals[f"{score}_sum"] / counts).where(counts >= FEWEST_SCORES[score])

    return pd.concat([(mean(span) - mean(WINDOW_DAYS).shift(span)).abs() for span in DRIFT_SPANS], axis=1).max(axis=1)


def _share(rejected: int, accepted: int) -> float:
    return rejected / (rejected + accepted) if rejected else 0.0
