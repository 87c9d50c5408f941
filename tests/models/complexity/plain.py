"""Algorithm 1 one sample at a time, on other people's entropy and warping."""

import math
from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import ordpy
from dtaidistance import dtw_ndim
from numpy.typing import NDArray

Series = NDArray[np.float64]


def pooled_entropy(series: Series) -> float:
    """Permutation entropy of `series` (steps, channels), from ordpy's patterns; antropy can't pool channels."""
    if len(series) < 3:
        return 0.0
    patterns = Counter(map(tuple, ordpy.ordinal_sequence(series.T, dx=3).reshape(-1, 3).tolist()))
    total = patterns.total()
    return round(sum(count / total * math.log(total / count, 6) for count in patterns.values()), 12)


def library_warping(first: Series, second: Series) -> float:
    return float(dtw_ndim.distance_fast(first, second, inner_dist="euclidean"))


def plain_complexity(
    intents: Series,
    day_offsets: NDArray[np.int64],
    windows: NDArray[np.int32],
    prices: Series,
    entropy: Callable[[list[float]], float] = ordpy.permutation_entropy,
) -> Series:
    """(S, 3) as `stock_complexity` gives, and like it with no day or pair of days computed twice."""

    def texts(day: int) -> Series:
        return intents[day_offsets[day] : day_offsets[day + 1]] if day >= 0 else np.array([[0.0, 1.0, 0.0]])

    day_entropy = cache(lambda day: pooled_entropy(texts(day)))
    distance = cache(lambda first, second: library_warping(texts(first), texts(second)))
    return np.array(
        [
            [
                pooled_entropy(bars[~np.isnan(bars).any(axis=1)]),
                entropy([day_entropy(day) for day in window]),
                entropy([distance(*pair) for pair in pairwise(window)]),
            ]
            for window, bars in zip(windows.tolist(), prices, strict=True)
        ]
    )
