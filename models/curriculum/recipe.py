"""The choices that define one FinCLASS training. The settings of the same names describe them."""

from dataclasses import dataclass
from typing import Literal

from models.thanet.shape import Focus, Variant

Curriculum = Literal["none", "model", "price", "text", "price_text", "all", "random", "hardest_first"]


@dataclass(frozen=True)
class Recipe:
    curriculum: Curriculum = "all"
    network: Variant = "whole"
    heads: Literal["joint", "separate"] = "joint"
    context: bool = True
    ensemble: int = 1
    hidden: tuple[int, ...] = (128,)
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5
    batch_size: int = 256
    groups: int = 10
    equal_counts: bool = False
    epochs_per_group: int = 10
    review_epochs: int = 3
    max_epochs: int = 20
    patience: int = 3
    alphas: tuple[float, ...] = (0.25, 0.5, 0.75)

    @property
    def focuses(self) -> tuple[Focus, ...]:
        """One for each network that a prediction needs."""
        return ("both",) if self.heads == "joint" else ("direction", "volatility")
