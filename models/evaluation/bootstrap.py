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

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        """From what `DayBootstrap.draws` returns, or a difference of two such."""
        return cls(float(draws[0]), *map(float, np.quantile(draws[1:], [0.025, 0.975])))


class DayBootstrap:
    """One set of resampled days, shared by every statistic so that their differences are paired."""

    def __init__(self, days: int, seed: int) -> None:
        self.days = days
        sampler = StationaryBootstrap(MEAN_BLOCK_DAYS, np.arange(days), seed=seed)
        resampled = (np.bincount(drawn, minlength=days) for (drawn,), _ in sampler.bootstrap(RESAMPLES))
        self._counts = np.stack([np.ones(days), *resampled])

    def draws(self, statistic: Callable[..., np.ndarray], *daily: np.ndarray) -> np.ndarray:
        """The statistic of the days as they are, then of each resample.

        It takes the total of each of the arrays, and works elementwise. They are (days,), or (days, seeds) for a
        mean over seeds.
        """
        totals = (self._counts @ column.reshape(self.days, -1).astype(float) for column in daily)
        return np.asarray(statistic(*totals).mean(axis=1))

    def estimate(self, statistic: Callable[..., np.ndarray], *daily: np.ndarray) -> Estimate:
        return Estimate.of(self.draws(statistic, *daily))

    def shows_above_zero(self, estimate: Estimate) -> bool:
        return self.days >= FEWEST_DAYS and estimate.low > 0


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Elementwise, and 0 where the denominator is."""
    quotient: np.ndarray = np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
    return quotient
