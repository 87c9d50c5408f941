"""The paper's trading rule."""

import numpy as np


def gated_positions(
    p_up: np.ndarray, log_volatility: np.ndarray, confidence: float, volatility_mean: float, volatility_std: float
) -> np.ndarray:
    """+1 (long), -1 (short) or 0 for each prediction.

    It trades when the direction is more likely than `confidence`, and the predicted volatility is within one
    standard deviation of the mean. Both of those must come from the training labels alone.
    """
    is_confident = np.maximum(p_up, 1 - p_up) > confidence
    is_calm = np.abs(log_volatility - volatility_mean) <= volatility_std
    return np.where(is_confident & is_calm, np.sign(p_up - 0.5), 0).astype(np.int32)
