"""Simulated raw bars. Arrays are (tickers, days), and returns are logarithmic."""

import math
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.optimize import brentq
from scipy.signal import lfilter
from scipy.special import ndtr

from deployments.simulation.wire import Bar, History

CLEAR_ACCURACY = 0.75
MARKET_SHARE = 0.25  # Of the variance of every shock.
VOLATILITY_MEMORY = 0.95
GAP_SIZE = 0.4  # Overnight, as a share of the day's volatility.
SPLIT_RATIOS = (2.0, 3.0, 4.0, 10.0)
DIVIDEND_YIELD, DIVIDEND_DAYS = 0.005, 63
SOUND_DAYS = 60  # No bad bar is this recent, so none falls in the days that the gate judges.


@dataclass(frozen=True)
class Quotes:
    bars: np.ndarray  # (tickers, days, 5), in the order of `Bar`.
    splits: np.ndarray  # 1 on a day with none.
    dividends: np.ndarray  # 0 on a day with none.

    def history(self, ticker: int, days: list[date]) -> History:
        rows = zip(days, self.bars[ticker].tolist(), strict=True)
        return History(
            {day: Bar._make((*prices, int(volume))) for day, (*prices, volume) in rows},
            {day: ratio for day, ratio in zip(days, self.splits[ticker].tolist(), strict=True) if ratio != 1},
            {day: cash for day, cash in zip(days, self.dividends[ticker].tolist(), strict=True) if cash},
        )


def draw_quotes(tone: np.ndarray, signal: float, splits: int, bad_share: float, rng: np.random.Generator) -> Quotes:
    """Bars whose open-to-close return leans towards that day's `tone`. The overnight gap owes nothing to it."""
    volatility = _draw_volatility(tone.shape, rng)
    intraday = volatility * (signal * _clear_strength(tone) * tone + _draw_shocks(tone.shape, rng))
    gap = volatility * GAP_SIZE * _draw_shocks(tone.shape, rng)
    ratios, yields = _draw_splits(tone.shape, splits, rng), _draw_yields(tone.shape, rng)
    # A stock that will split starts that much higher, so that it never ends in pennies.
    start = rng.uniform(30, 300, (len(tone), 1)) * ratios.prod(axis=1, keepdims=True)
    closes = start * np.exp(np.cumsum(gap + intraday + np.log((1 - yields) / ratios), axis=1))
    dividends = yields * np.hstack([start, closes[:, :-1]]) / ratios
    bars = _draw_bars(closes / np.exp(intraday), closes, volatility, ratios, rng)
    return Quotes(_spoil(bars, bad_share, rng).round(4), ratios, dividends.round(4))


def _clear_strength(tone: np.ndarray) -> float:
    """The k at which the sign of k * tone + N(0, 1) is the sign of the tone on `CLEAR_ACCURACY` of days with one."""
    sizes = np.abs(tone[tone != 0])
    return float(brentq(lambda k: ndtr(k * sizes).mean() - CLEAR_ACCURACY, 0, 1 / sizes.min())) if sizes.size else 0.0


def _draw_shocks(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Standard normal, with one factor common to the whole market."""
    market, own = rng.standard_normal(shape[1]), rng.standard_normal(shape)
    return math.sqrt(MARKET_SHARE) * market + math.sqrt(1 - MARKET_SHARE) * own


def _draw_volatility(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Its logarithm is an AR(1) process, so calm and wild days come in runs."""
    swings: np.ndarray = lfilter([0.11], [1, -VOLATILITY_MEMORY], _draw_shocks(shape, rng), axis=1)
    volatility: np.ndarray = rng.uniform(0.008, 0.016, (shape[0], 1)) * np.exp(swings)
    return volatility


def _draw_splits(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    ratios = np.ones(shape)
    later = ratios[:, 1:]
    later.flat[rng.choice(later.size, count, replace=False)] = rng.choice(SPLIT_RATIOS, count)
    return ratios


def _draw_yields(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Every other ticker pays each quarter."""
    due = np.arange(shape[1]) % DIVIDEND_DAYS == rng.integers(1, DIVIDEND_DAYS, (shape[0], 1))
    due[1::2] = False
    return np.where(due, DIVIDEND_YIELD, 0.0)


def _draw_bars(
    opens: np.ndarray, closes: np.ndarray, volatility: np.ndarray, ratios: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    above, below = np.exp(volatility * rng.uniform(0.05, 0.8, (2, *opens.shape)))
    volume = 1e8 * volatility * ratios.cumprod(axis=1) * rng.lognormal(0, 0.25, opens.shape)
    return np.stack([opens, np.maximum(opens, closes) * above, np.minimum(opens, closes) / below, closes, volume], -1)


def _spoil(bars: np.ndarray, bad_share: float, rng: np.random.Generator) -> np.ndarray:
    """A few early bars get their high and low swapped, or lose their open. Bad bars are rarer than bad articles."""
    early = (len(bars), max(bars.shape[1] - SOUND_DAYS, 0))
    ticker, day = np.divmod(rng.permutation(math.prod(early))[: math.ceil(math.prod(early) * bad_share / 20)], early[1])
    spoiled = bars.copy()
    spoiled[ticker[::2], day[::2], 1:3] = bars[ticker[::2], day[::2], 2:0:-1]
    spoiled[ticker[1::2], day[1::2], 0] = np.nan
    return spoiled
