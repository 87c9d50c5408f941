"""Bearish, neutral and bullish probabilities from any Hugging Face sentiment classifier."""

import json
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from models.errors import ModelError
from models.text.checkpoint import Checkpoint
from models.text.inference import Inference
from models.text.intents import INTENTS

SYNONYMS = {"negative": "bearish", "positive": "bullish"}

# For models whose head reads the first token only: the module of the last layer after which tokens no longer mix.
AFTER_LAST_ATTENTION = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), "encoder.layer.{last}.attention.output"),
    "distilbert": "transformer.layer.{last}.sa_layer_norm",
}


class SentimentModel:
    """Scores texts. `labels` maps the checkpoint's own label names to `INTENTS`, where they don't explain themselves.

    Several labels may share an intent, as the five stars of a review model would.
    """

    def __init__(self, checkpoint: Checkpoint, device: torch.device, labels: Mapping[str, str]) -> None:
        self._inference = Inference(checkpoint, device, AutoModelForSequenceClassification, _probabilities)
        own_names: Any = self._inference.model.config.id2label
        intents = _match_labels(checkpoint, [str(own_names[index]) for index in sorted(own_names)], labels)
        self._to_intents = np.equal.outer(intents, INTENTS).astype(np.float32)
        self._has_neutral = "neutral" in intents
        _finish_first_token_only(self._inference.model)

    def score(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(n, 3) probabilities of `INTENTS`, in input order. A text over the model's limit is cut to it."""
        shares = self._inference.run(texts) @ self._to_intents
        return shares if self._has_neutral else _doubt_as_neutral(shares)


def _probabilities(output: Any, _mask: torch.Tensor) -> torch.Tensor:
    return torch.softmax(output.logits.float(), dim=1)


def _doubt_as_neutral(shares: NDArray[np.float32]) -> NDArray[np.float32]:
    """For a model with no neutral label: neutral = 1 - |bullish - bearish|, and the rest is shared in proportion."""
    bearish, _, bullish = shares.T
    conviction = np.abs(bullish - bearish).clip(max=1)
    return np.stack([bearish * conviction, 1 - conviction, bullish * conviction], axis=1)


def _match_labels(checkpoint: Checkpoint, names: list[str], labels: Mapping[str, str]) -> list[str]:
    """The intent of each of the model's outputs. Case is ignored, as environment variables lose it."""
    given = {name.lower(): meaning.lower() for name, meaning in labels.items()}
    meanings = [given.get(name.lower(), name.lower()) for name in names]
    intents = [SYNONYMS.get(meaning, meaning) for meaning in meanings]
    if not {"bearish", "bullish"} <= set(intents) <= set(INTENTS):
        raise ModelError(_how_to_map(checkpoint, names))
    return intents


def _how_to_map(checkpoint: Checkpoint, names: list[str]) -> str:
    if len(names) < 2:
        return f'"{checkpoint.name}" has one output, but a sentiment model needs a bearish and a bullish label.'
    examples = cycle(INTENTS if len(names) > 2 else SYNONYMS.values())
    pairs = ", ".join(f'{json.dumps(name, ensure_ascii=False)} = "{next(examples)}"' for name in names)
    return (
        f'The labels of "{checkpoint.name}" don\'t say which is bearish, neutral or bullish, so look up what each '
        f"means and set it in this form: features.sentiment_labels = {{ {pairs} }}."
    )


def _finish_first_token_only(model: PreTrainedModel) -> None:
    """Drops the other tokens once nothing reads them, which saves two thirds or more of the last layer."""
    if path := AFTER_LAST_ATTENTION.get(model.config.model_type):
        module = model.base_model.get_submodule(path.format(last=model.config.num_hidden_layers - 1))
        module.register_forward_pre_hook(lambda _, inputs: tuple(states[:, :1] for states in inputs))
