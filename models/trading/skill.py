"""Whether the probabilities order the stocks, and mean what they say. Arrays are (days, tickers), NaN where unknown."""

from itertools import pairwise

import numpy as np
from scipy.stats import rankdata

from models.evaluation.bootstrap import DayBootstrap, Estimate, ratio

QUANTILES = 5
CALIBRATION_EDGES = (0, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 1)


def rank_correlation(p_up: np.ndarray, returns: np.ndarray, bootstrap: DayBootstrap) -> Estimate:
    """Spearman's within each day, averaged over the days on which both vary."""
    ours, theirs = (np.nan_to_num(_shares_of_rank(one, p_up + returns) - 0.5) for one in (p_up, returns))
    spread = np.sqrt((ours**2).sum(axis=1) * (theirs**2).sum(axis=1))
    return bootstrap.estimate(ratio, ratio((ours * theirs).sum(axis=1), spread), spread > 0)


def returns_by_quantile(p_up: np.ndarray, returns: np.ndarray) -> list[tuple[int, int, float]]:
    """Each fifth of the day's ranking, from 1 for the least likely to rise, with its count and its mean return."""
    quantile = np.floor(_shares_of_rank(p_up, p_up + returns) * QUANTILES) + 1
    groups = ((number, returns[quantile == number]) for number in range(1, QUANTILES + 1))
    return [(number, len(own), float(own.mean())) for number, own in groups if len(own)]


def calibration(p_up: np.ndarray, returns: np.ndarray) -> list[tuple[float, float, int, float, float]]:
    """Each range of probabilities, with its count, its mean and the share that rose."""
    known = np.isfinite(p_up + returns)
    said, rose = p_up[known], returns[known] >= 0
    place = np.digitize(said, CALIBRATION_EDGES[1:-1])
    ranges = ((low, high, place == at) for at, (low, high) in enumerate(pairwise(CALIBRATION_EDGES)))
    return [
        (low, high, int(own.sum()), float(said[own].mean()), float(rose[own].mean()))
        for low, high, own in ranges
        if own.any()
    ]


def _shares_of_rank(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Between 0 and 1 within each day, among the cells where `known` is finite."""
    ranks = rankdata(np.where(np.isfinite(known), values, np.nan), axis=1, nan_policy="omit")
    return np.asarray((ranks - 0.5) / np.isfinite(known).sum(axis=1, keepdims=True).clip(min=1))
