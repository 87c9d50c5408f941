"""Loading the models that turn texts into numbers. A loader holds only paths, so it can be sent to another machine.

torch is imported on first use, so that a run with nothing to encode stays quick.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from models.text.checkpoint import Checkpoint

if TYPE_CHECKING:
    import torch

TextFunction = Callable[[pa.Table], np.ndarray]
"""From a table of `title`, `summary` and the two joined as `text`, to a row for each."""
Loader = Callable[["torch.device"], TextFunction]


def load_encoder(checkpoint: Checkpoint, device: "torch.device") -> TextFunction:
    from models.text.encoder import Encoder

    encoder = Encoder(checkpoint, device)
    return lambda texts: encoder.encode(texts["text"].to_pylist())


def load_scorer(checkpoint: Checkpoint, labels: Mapping[str, str], device: "torch.device") -> TextFunction:
    from models.text.sentiment import SentimentModel

    model = SentimentModel(checkpoint, device, labels)
    return lambda texts: model.score(texts["text"].to_pylist())


def load_own_scorer(folder: Path, device: "torch.device") -> TextFunction:
    from models.classifier.examples import Text
    from models.classifier.files import load_classifier

    classifier = load_classifier(folder, device)

    def score(texts: pa.Table) -> np.ndarray:
        parts = [Text.of(row["title"], row["summary"]) for row in texts.to_pylist()]
        return classifier.probabilities("sentiment", parts)[:, 0]

    return score


def load_and_apply(load: Loader, device: str, texts: pa.Table) -> np.ndarray:
    from models.device import choose_device

    return load(choose_device(device))(texts)
