"""Exact dynamic time warping (Müller 2007, chapter 4)."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True)
def warping_distance(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The least sum of Euclidean distances over alignments of two series, (n, channels) and (m, channels)."""
    costs = np.full(len(second) + 1, np.inf)  # one row of the cost table, overwritten in place
    for i in range(len(first)):
        diagonal = 0.0 if i == 0 else np.inf
        for j in range(len(second)):
            squares = 0.0
            for channel in range(first.shape[1]):
                squares += (first[i, channel] - second[j, channel]) ** 2
            cheapest = min(diagonal, costs[j], costs[j + 1])
            diagonal = costs[j + 1]
            costs[j + 1] = cheapest + math.sqrt(squares)
    return float(costs[-1])


@njit(cache=True)
def segment_distances(
    points: NDArray[np.float64], starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> NDArray[np.float64]:
    """The warping distance within each pair of segments of `points`. `starts` and `stops` are (pairs, 2)."""
    distances = np.empty(len(starts))
    for pair in range(len(starts)):
        first, second = points[starts[pair, 0] : stops[pair, 0]], points[starts[pair, 1] : stops[pair, 1]]
        distances[pair] = warping_distance(first, second)
    return distances
