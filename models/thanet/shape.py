"""Which THA-Net a network is."""

from dataclasses import dataclass
from typing import Literal

Variant = Literal["whole", "no_attention", "plain"]
"""The networks of Table 2: THA-Net, THA-Net -A, and THA-Net -t-A, whose LSTM also knows nothing of time."""
Focus = Literal["both", "direction", "volatility"]


@dataclass(frozen=True)
class Shape:
    width: int
    hidden: int
    variant: Variant
    context: int
    """How many features of its own stock a sample has; 0 in the paper's network."""
    market: int
