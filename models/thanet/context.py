"""What THA-Net may know besides the texts. Every input is (tickers, days), and a day's features use only its past.

`own_features` describe one stock, and reach both heads. `market_features` are the same for all stocks on a day, so
there are only as many examples of them as there are days: they reach only the linear part of the volatility forecast.
"""

from dataclasses import dataclass

import numpy as np

from models.evaluation.volatility import RANGE_SPANS, har_features, log_volatility, trailing_mean

HISTORY_DAYS = 251
NEWS_HISTORY_DAYS = 22
SPIKE = 0.7  # About twice the usual news.


@dataclass(frozen=True)
class History:
    """NaN where a day has no bar."""

    ranges: np.ndarray
    """ln(high / low)."""
    close_to_close: np.ndarray
    open_to_close: np.ndarray
    outcomes: np.ndarray
    """The returns that the labels are made from."""
    volume: np.ndarray
    articles: np.ndarray
    """Counts. Unlike a bar, a day's own news is known by its cutoff."""
    overnight_articles: np.ndarray


def own_features(history: History) -> np.ndarray:
    """(tickers, days, 24). The first 7 are HAR's."""
    har, labels = har_features(history.ranges, history.close_to_close), log_volatility(history.outcomes)
    gaps = np.abs((1 + history.close_to_close) / (1 + history.open_to_close) - 1)
    surprises = [_above_usual(counts, counts) for counts in (history.articles, history.overnight_articles)]
    features = [
        *(trailing_mean(labels, span) for span in (22, 66, 250)),
        log_volatility(trailing_mean(history.ranges, 250)),
        *(log_volatility(trailing_mean(gaps, span)) for span in (5, 66)),
        *(_momentum(history, span) for span in (1, 5, 22)),
        _above_usual(trailing_mean(history.volume, 1), history.volume),
        *surprises,
        *(np.maximum(surprise - SPIKE, 0) for surprise in surprises),
        _above_usual(trailing_mean(history.articles, 4), history.articles),
        np.log1p(history.articles),
        np.log1p(history.overnight_articles),
    ]
    return np.dstack([har, *features])


def market_features(history: History, weekdays: np.ndarray) -> np.ndarray:
    """(days, 6): how much wider ranges are than usual, how prices have moved, and whether it is Monday or Friday."""
    *recent, usual = (log_volatility(trailing_mean(history.ranges, span)) for span in RANGE_SPANS)
    by_stock = [*(level - usual for level in recent[:2]), *(_momentum(history, span) for span in (1, 5))]
    means = [np.ma.masked_invalid(feature).mean(axis=0).filled(np.nan) for feature in by_stock]
    return np.column_stack([*means, weekdays == 0, weekdays == 4])


def tone_features(intents: np.ndarray, day_offsets: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """(samples, 3): bullish less bearish on the newest day and over the lookback, and the lookback's neutral share."""
    totals = np.diff(np.pad(intents.astype(float).cumsum(axis=0), ((1, 0), (0, 0)))[day_offsets], axis=0)
    bearish, neutral, bullish = np.pad(totals / np.diff(day_offsets)[:, None], ((0, 1), (0, 0))).T[:, windows]
    tone, days = bullish - bearish, (windows >= 0).sum(axis=1)
    return np.column_stack([tone[:, -1], tone.sum(axis=1) / days, neutral.sum(axis=1) / days])


def _momentum(history: History, span: int) -> np.ndarray:
    """The return over the span, in units of its usual size."""
    usual = np.exp(log_volatility(trailing_mean(np.abs(history.close_to_close), 22)))
    return np.asarray(np.clip(trailing_mean(history.close_to_close, span) * span**0.5 / usual, -5, 5))


def _above_usual(now: np.ndarray, series: np.ndarray) -> np.ndarray:
    return np.asarray(np.log1p(now) - np.log1p(trailing_mean(series, 22)))
