"""Text vectors: the mean of an encoder's last layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from models.text.checkpoint import Checkpoint
from models.text.inference import Inference


class Encoder:
    """Turns texts into vectors of `width` features. Raises `ModelError` if the checkpoint can't do that."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        # Checkpoints saved from a masked language model have no pooler, and the mean doesn't need one.
        self._inference = Inference(checkpoint, device, AutoModel, _mean_of_real_tokens, unused=("pooler.",))
        self.width = self._inference.width

    def encode(self, texts: Sequence[str]) -> NDArray[np.float16]:
        """(n, width), in input order. A text over the model's limit is cut to it."""
        return self._inference.run(texts).astype(np.float16)


def _mean_of_real_tokens(output: Any, mask: torch.Tensor) -> torch.Tensor:
    weights = mask / mask.sum(dim=1, keepdim=True)
    return torch.bmm(weights[:, None], output.last_hidden_state.float())[:, 0]
