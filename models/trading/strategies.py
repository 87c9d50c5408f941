"""From predictions to weights: the signed share of the day's capital that each ticker gets.

Arrays are (days, tickers), with NaN where there is no prediction. The weights of a day never add up to more than 1.
"""

from typing import Literal

import numpy as np
from scipy.stats import rankdata

from models.evaluation.bootstrap import ratio

Strategy = Literal["gated", "rank", "scaled"]
EXTREMES = 0.2


def gated_positions(
    p_up: np.ndarray, log_volatility: np.ndarray, confidence: float, volatility_mean: float, volatility_std: float
) -> np.ndarray:
    """The paper's rule: +1 (long), -1 (short) or 0 for each prediction.

    It trades when the direction is more likely than `confidence`, and the predicted volatility is within one
    standard deviation of the mean. Both of those must come from the training labels alone.
    """
    is_confident = np.maximum(p_up, 1 - p_up) > confidence
    is_calm = np.abs(log_volatility - volatility_mean) <= volatility_std
    return np.where(is_confident & is_calm, np.sign(p_up - 0.5), 0).astype(np.int32)


def strategy_weights(
    strategy: Strategy, p_up: np.ndarray, log_volatility: np.ndarray, position: np.ndarray, long_only: bool
) -> np.ndarray:
    """`position` is the paper's rule. With `long_only`, what would be sold short stays in cash."""
    if strategy == "gated":
        weights = one_unit_each(position)
    elif strategy == "rank":
        weights = _fully_invested(_extremes(p_up))
    else:
        weights = _fully_invested((2 * p_up - 1) / np.exp(log_volatility))
    return weights.clip(min=0) if long_only else weights


def one_unit_each(direction: np.ndarray) -> np.ndarray:
    """Each predicted ticker has an equal share of the capital, whether or not it is traded."""
    return ratio(np.nan_to_num(direction), np.isfinite(direction).sum(axis=1, keepdims=True))


def _extremes(p_up: np.ndarray) -> np.ndarray:
    """Long the likeliest fifth and short the least likely, with the same capital on each side."""
    ranks, count = rankdata(p_up, axis=1, nan_policy="omit"), np.isfinite(p_up).sum(axis=1, keepdims=True)
    size = np.maximum(np.floor(EXTREMES * count), 1)
    long, short = _fully_invested(1.0 * (ranks > count - size)), _fully_invested(1.0 * (ranks <= size))
    return np.asarray((long - short) * (long.any(axis=1, keepdims=True) & short.any(axis=1, keepdims=True)))


def _fully_invested(sizes: np.ndarray) -> np.ndarray:
    sizes = np.nan_to_num(sizes)
    return ratio(sizes, np.abs(sizes).sum(axis=1, keepdims=True))
