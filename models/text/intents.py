"""The three intents, and how a vendor's single score maps to them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

INTENTS = ("bearish", "neutral", "bullish")
NEUTRAL_BAND = 0.15  # The vendor calls scores within this distance of zero neutral.
SOFTNESS = 0.1  # A score of 0.35, where the vendor's "somewhat bullish" becomes "bullish", is then 88% bullish.


def vendor_intents(scores: NDArray[np.floating]) -> NDArray[np.float32]:
    """(n,) scores in [-1, 1] to (n, 3) shares of `INTENTS`. Neutral ties with its neighbour at the band's edges."""
    logits = np.stack([-scores, np.full_like(scores, NEUTRAL_BAND), scores], axis=-1) / SOFTNESS
    return np.asarray(softmax(logits, axis=-1), dtype=np.float32)
