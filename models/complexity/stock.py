"""Algorithm 1: how irregular a sample's prices and sentiment are.

Overlapping windows share their days, so each day's entropy (step 2) and each pair of days' distance (step 3)
is computed once and then looked up.
"""

import numpy as np
from numpy.typing import NDArray

from models.complexity.entropy import segment_entropies
from models.complexity.warping import segment_distances

NEUTRAL = (0.0, 1.0, 0.0)


def stock_complexity(
    intents: NDArray[np.floating],
    day_offsets: NDArray[np.int64],
    windows: NDArray[np.int32],
    prices: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The price, intraday and interday entropies (S, 3), each in [0, 1]. Their sum is the paper's S_d.

    Args:
        intents: (N, 3) bearish, neutral and bullish probabilities of every text, by day and in time order.
        day_offsets: (days + 1,) day `d` holds the texts `day_offsets[d]:day_offsets[d + 1]`.
        windows: (S, T) each sample's days, oldest first; -1 is an empty day, which counts as one neutral text.
        prices: (S, T, 4) adjusted open, high, low and close of the T bars *before* each sample's day.
            A row of NaN is a missing bar, and is skipped.
    """
    points = np.concatenate([intents, [NEUTRAL]], dtype=np.float64)
    offsets = np.append(day_offsets, len(points))
    days = np.where(windows < 0, len(day_offsets) - 1, windows).astype(np.int64)
    intraday = _day_entropies(points, offsets, days)[..., None]
    interday = _day_distances(points, offsets, days)[..., None]
    return np.column_stack([_window_entropies(series) for series in (prices, intraday, interday)])


def _day_entropies(
    points: NDArray[np.float64], offsets: NDArray[np.int64], days: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Step 2: the entropy of the intents within each of `days` (S, T)."""
    distinct, places = np.unique(days, return_inverse=True)
    return segment_entropies(points, offsets[distinct], offsets[distinct + 1])[places]


def _day_distances(
    points: NDArray[np.float64], offsets: NDArray[np.int64], days: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Step 3: the warping distance (S, T - 1) from each of `days` (S, T) to the next."""
    distinct, places = np.unique(days[:, :-1] * len(offsets) + days[:, 1:], return_inverse=True)
    pairs = np.column_stack(np.divmod(distinct, len(offsets)))
    return segment_distances(points, offsets[pairs], offsets[pairs + 1])[places]


def _window_entropies(series: NDArray[np.float64]) -> NDArray[np.float64]:
    """The entropy (S,) of each window of `series` (S, steps, channels), less its steps that hold a NaN."""
    present = ~np.isnan(series).any(axis=2)
    lengths = present.sum(axis=1)
    stops = lengths.cumsum()
    return segment_entropies(series[present], stops - lengths, stops)
