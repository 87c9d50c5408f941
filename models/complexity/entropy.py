"""Permutation entropy of order 3 and delay 1 (Bandt and Pompe 2002), pooled over channels (Morabito et al. 2012)."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

_MOST = math.log(6)  # the entropy of 3! equally common patterns


@njit(cache=True)
def permutation_entropy(series: NDArray[np.float64]) -> float:
    """The entropy, in [0, 1], of the patterns in `series` (steps, channels). Fewer than three steps give 0."""
    counts = np.zeros(8)
    for step in range(len(series) - 2):
        for channel in range(series.shape[1]):
            first, second, third = series[step, channel], series[step + 1, channel], series[step + 2, channel]
            # Three comparisons name the pattern. They are strict, so that ties keep time order.
            counts[(second < first) + 2 * (third < second) + 4 * (third < first)] += 1
    total, entropy = counts.sum(), 0.0
    for count in counts:
        if count > 0:
            entropy += count / total * math.log(total / count)
    # Entropies are ranked in their turn, so equal ones must not differ by the order of this sum.
    return round(entropy / _MOST, 12)


@njit(cache=True)
def segment_entropies(
    points: NDArray[np.float64], starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The permutation entropy of each `points[start:stop]`, where `points` is (N, channels)."""
    entropies = np.empty(len(starts))
    for segment in range(len(starts)):
        entropies[segment] = permutation_entropy(points[starts[segment] : stops[segment]])
    return entropies
