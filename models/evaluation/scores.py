"""How well direction and volatility were predicted."""

import numpy as np

from models.evaluation.bootstrap import DayBootstrap, ratio


class Scorer:
    """Scores forecasts of the same samples on the same resampled days, so that any two can be compared in pairs.

    A forecast is (samples,), or (seeds, samples) for a mean over seeds. Each score is a row of bootstrap draws.
    """

    def __init__(self, day: np.ndarray, up: np.ndarray, log_volatility: np.ndarray, seed: int) -> None:
        days, self._day = np.unique(day, return_inverse=True)
        self._rose, self._volatility = up > 0.5, log_volatility
        self.bootstrap = DayBootstrap(len(days), seed)

    def accuracy(self, p_up: np.ndarray) -> np.ndarray:
        return self._mean(self._rose == (p_up > 0.5))

    def mcc(self, p_up: np.ndarray) -> np.ndarray:
        rose, said_up = self._rose, p_up > 0.5
        confusion = (rose & said_up, ~rose & ~said_up, ~rose & said_up, rose & ~said_up)
        return self.bootstrap.draws(matthews, *map(self._per_day, confusion))

    def mse(self, forecast: np.ndarray) -> np.ndarray:
        return self._mean((forecast - self._volatility) ** 2)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return self.bootstrap.draws(ratio, self._per_day(values), self._per_day(np.ones(values.shape)))

    def _per_day(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(self._day, weights=row) for row in np.atleast_2d(values)])


def matthews(tp: np.ndarray, tn: np.ndarray, fp: np.ndarray, fn: np.ndarray) -> np.ndarray:
    """Equation 7. It is 0 for a model that always gives the same answer."""
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
