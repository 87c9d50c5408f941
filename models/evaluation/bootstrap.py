"""Intervals from a bootstrap over days. Stocks move together, so rows are not independent, and days nearly are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from arch.bootstrap import StationaryBootstrap

RESAMPLES = 2000
MEAN_BLOCK_DAYS = 5
FEWEST_DAYS = 20
"""A bootstrap over fewer days than this understates the uncertainty so much that nothing is claimed."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class DayBootstrap:
    """One set of resampled days, shared by every statistic so that their differences are paired."""

    def __init__(self, days: int, seed: int) -> None:
        self.days = days
        sampler = StationaryBootstrap(MEAN_BLOCK_DAYS, np.arange(days), seed=seed)
        self._counts = np.stack([np.bincount(drawn, minlength=days) for (drawn,), _ in sampler.bootstrap(RESAMPLES)])

    def estimate(self, statistic: Callable[..., np.ndarray], *daily: np.ndarray) -> Estimate:
        """`statistic` takes the total of each of the (days,) arrays, and works elementwise."""
        value = statistic(*(np.array([column.sum()], float) for column in daily))[0]
        low, high = np.quantile(statistic(*(self._counts @ column.astype(float) for column in daily)), [0.025, 0.975])
        return Estimate(float(value), float(low), float(high))

    def shows_above_zero(self, estimate: Estimate) -> bool:
        return self.days >= FEWEST_DAYS and estimate.low > 0


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Elementwise, and 0 where the denominator is."""
    quotient: np.ndarray = np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
    return quotient
