"""The panel: every sample (a ticker on a day) with the texts and bars that were known at that day's cutoff.

Daily features, training snapshots and predictions are all cut from it, so they can't disagree about the past.
A sample for day D reads the texts of the `lookback_days` trading days up to and including D, whose texts all came
before D's cutoff, and the bars of as many days before D.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from models.thanet.context import HISTORY_DAYS, NEWS_HISTORY_DAYS, History, market_features, own_features
from storage.clock import Clock
from storage.features import count_texts, covered_tickers, read_texts
from storage.prices import read_bars
from storage.rows import OHLC
from storage.workspace import Workspace

Protocol = Literal["tradable", "paper"]
"""`paper` reads texts up to midnight and labels by the close-to-close return, less small moves. It is untradable."""

SMALL_MOVES = (-0.005, 0.0055)
PRICE_DECIMALS = 5  # Vendors' adjustment factors are noisy beyond this, which would turn equal prices into patterns.


@dataclass(frozen=True)
class Panel:
    texts: pd.DataFrame
    """ticker, day, article_id, minute, text_hash, vendor_sentiment and articles, by ticker, day and time."""
    day_offsets: np.ndarray
    """(days + 1,): where each of the tickers' days starts in `texts`. No day is empty."""
    samples: pd.DataFrame
    """ticker, day and outcome: the protocol's return, or NaN where it is unknown or the bars are unsound."""
    windows: np.ndarray
    """(samples, lookback): each sample's days, oldest first, as indices into `day_offsets`; -1 for an empty day."""
    prices: np.ndarray
    """(samples, lookback, 4): adjusted OHLC relative to the window's highest price; NaN for a day with no bar."""
    context: np.ndarray
    """(samples, features) of each one's own prices and news volume."""
    market: np.ndarray
    """(samples, features) of all the panel's tickers together."""

    @property
    def text_gaps(self) -> np.ndarray:
        """Minutes since the previous text of the same day."""
        gaps = self.texts.minute.diff().to_numpy(np.float32, copy=True)
        gaps[self.day_offsets[:-1]] = 0
        return np.asarray(gaps)


def universe(workspace: Workspace, as_of: date) -> list[str]:
    """The watchlist's tickers on the home's exchange or, with no watchlist, all that have both news and prices."""
    if workspace.settings.market.tickers:
        return sorted(entry.ticker for entry in workspace.traded)
    with workspace.warehouse.read() as connection:
        return covered_tickers(connection, as_of)


def build_panel(workspace: Workspace, since: Mapping[str, date], as_of: date, protocol: Protocol = "tradable") -> Panel:
    """The samples of each ticker from its trading day in `since` to `as_of`, as known at the cutoff of `as_of`."""
    clock, features = workspace.clock, workspace.settings.features
    lookback = features.lookback_days
    with workspace.warehouse.read() as connection:
        cutoffs = clock.midnights() if protocol == "paper" else None
        texts = read_texts(connection, _earlier(clock, since, lookback - 1), as_of, features.texts_per_day, cutoffs)
        counts = count_texts(connection, _earlier(clock, since, NEWS_HISTORY_DAYS), as_of, cutoffs)
        first_day = clock.shift(texts.day.min().date() if len(texts) else as_of, -HISTORY_DAYS - lookback)
        bars = read_bars(connection, list(since), first_day, as_of)
    grid = _Grid(pd.Index(sorted(since), dtype="str"), pd.DatetimeIndex(clock.between(first_day, as_of)), lookback)

    day_starts = np.flatnonzero(~texts.duplicated(["ticker", "day"]))
    windows = grid.windows(grid.spread(texts.iloc[day_starts], np.arange(len(day_starts)), -1), ending=0, fill=-1)
    prices = np.stack([grid.windows(grid.spread(bars, bars[name] * bars.factor), ending=-1) for name in OHLC], axis=-1)
    is_wanted = grid.days.to_numpy() >= pd.to_datetime([since[ticker] for ticker in grid.tickers]).to_numpy()[:, None]
    cells = np.nonzero(is_wanted & (windows >= 0).any(axis=-1) & np.isfinite(prices[..., 0]).any(axis=-1))

    history = _history(grid, bars, counts[counts.day >= grid.days[0]], protocol)
    samples = {"ticker": grid.tickers[cells[0]], "day": grid.days[cells[1]], "outcome": history.outcomes[cells]}
    return Panel(
        texts=texts,
        day_offsets=np.append(day_starts, len(texts)),
        samples=pd.DataFrame(samples),
        windows=windows[cells].astype(np.int32),
        prices=_relative(prices[cells]),
        context=own_features(history)[cells],
        market=market_features(history, grid.days.day_of_week.to_numpy())[cells[1]],
    )


@dataclass(frozen=True)
class _Grid:
    """Tickers by consecutive trading days."""

    tickers: pd.Index
    days: pd.DatetimeIndex
    lookback: int

    def spread(self, rows: pd.DataFrame, values: object, fill: float = np.nan) -> np.ndarray:
        cells = np.full((len(self.tickers), len(self.days)), fill)
        cells[self.tickers.get_indexer(rows.ticker), self.days.get_indexer(rows.day)] = values
        return cells

    def windows(self, cells: np.ndarray, ending: int, fill: float = np.nan) -> np.ndarray:
        """(tickers, days, lookback): the cells up to each day (`ending` 0) or up to the day before it (-1)."""
        padded = np.pad(cells, ((0, 0), (self.lookback - 1 - ending, 0)), constant_values=fill)
        return sliding_window_view(padded, self.lookback, axis=1)[:, : len(self.days)]


def _earlier(clock: Clock, since: Mapping[str, date], trading_days: int) -> dict[str, date]:
    shifted = {day: clock.shift(day, -trading_days) for day in set(since.values())}
    return {ticker: shifted[day] for ticker, day in since.items()}


def _history(grid: _Grid, bars: pd.DataFrame, counts: pd.DataFrame, protocol: Protocol) -> History:
    return History(
        ranges=grid.spread(bars, np.log(bars.high / bars.low)),
        close_to_close=grid.spread(bars, bars.close_to_close),
        open_to_close=grid.spread(bars, bars.open_to_close),
        outcomes=_outcomes(grid, bars, protocol),
        volume=grid.spread(bars, bars.volume),
        articles=grid.spread(counts, counts.articles, fill=0.0),
        overnight_articles=grid.spread(counts, counts.overnight, fill=0.0),
    )


def _outcomes(grid: _Grid, bars: pd.DataFrame, protocol: Protocol) -> np.ndarray:
    """A missing bar or a suspected split, on the day or in its window, leaves no label. Nor does a day of no trade."""
    is_sound = grid.spread(bars, ~bars.suspected_split, fill=0) > 0
    was_traded = (bars.volume != 0) | (bars.high > bars.low)
    large_moves = bars.close_to_close.mask(bars.close_to_close.between(*SMALL_MOVES, inclusive="right"))
    outcomes = grid.spread(bars, (large_moves if protocol == "paper" else bars.open_to_close).where(was_traded))
    return np.where(is_sound & grid.windows(is_sound, ending=-1, fill=0).all(axis=-1), outcomes, np.nan)


def _relative(prices: np.ndarray) -> np.ndarray:
    relative: np.ndarray = np.round(prices / np.nanmax(prices, axis=(1, 2), keepdims=True), PRICE_DECIMALS)
    return relative
