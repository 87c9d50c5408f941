"""The choices that define one fine-tuning of the encoder."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    head_learning_rate: float
    batch_size: int
    epochs: int
    patience: int
    """Epochs without a better validation loss before training stops."""
    max_minutes: float
    frozen_layers: int
    """This many of the lowest layers, and with them the embeddings, stay as they are."""
    dropout: float
    window_tokens: int
    pooling: Literal["mean", "cls"]
    blend: bool
    """Soft labels, the linear model, calibration and chosen thresholds. Without it, the network alone decides."""
    seed: int
