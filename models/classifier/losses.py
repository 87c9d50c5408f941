"""What fine-tuning minimises. Each task's loss counts only the examples that have its label."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from models.classifier.examples import Example, company_sentiment_labels, is_labelled, sentiment_labels, topic_labels
from models.classifier.network import Network, Outputs
from models.device import sent

# Topics are summed over their labels. These make the four losses about equally large at the end of a training.
WEIGHTS = {"topics": 0.3, "sentiment": 1.0, "company_sentiment": 0.5, "relevance": 0.25}


class Objective:
    """Holds what the losses take from the training set as a whole."""

    def __init__(
        self, train: Sequence[Example], topics: Sequence[str], descriptions: Mapping[str, list[int]], soft: bool
    ) -> None:
        self._topics, self._descriptions, self._soft = topics, descriptions, soft
        self._sentiment_weights = _inverse_frequencies(sentiment_labels(train))
        self._company_weights = _inverse_frequencies(company_sentiment_labels(train))

    def __call__(
        self, network: Network, outputs: Outputs[Tensor], examples: Sequence[Example], sharpness: float = 1
    ) -> Tensor:
        """(tasks,) weighted losses, with every logit multiplied by `sharpness`."""
        losses = {
            "topics": _binary(sharpness * outputs.topics, topic_labels(examples, self._topics)),
            "sentiment": self._three_way(
                sharpness * outputs.sentiment, sentiment_labels(examples), self._sentiment_weights
            ),
            "company_sentiment": self._three_way(
                sharpness * outputs.company_sentiment, company_sentiment_labels(examples), self._company_weights
            ),
            "relevance": self._relevance(network, sharpness * outputs.subject, examples),
        }
        return torch.stack([WEIGHTS[task] * loss for task, loss in losses.items()])

    def _three_way(self, logits: Tensor, shares: NDArray[np.float32], weights: NDArray[np.float32]) -> Tensor:
        """Equation 1 of the paper: cross-entropy, weighted by the inverse frequency of each class."""
        known = is_labelled(shares)
        targets = shares[known] if self._soft else np.eye(3, dtype=np.float32)[shares[known].argmax(axis=1)]
        return _cross_entropy(_rows(logits, known), targets * weights)

    def _relevance(self, network: Network, subjects: Tensor, examples: Sequence[Example]) -> Tensor:
        """Each text picks its own companies, by their relevance, from those of the whole batch."""
        symbols = sorted({symbol for one in examples for symbol in one.relevance})
        relevance = np.array([[one.relevance.get(symbol, 0) for symbol in symbols] for one in examples], np.float32)
        known = relevance.sum(axis=1) > 0
        vectors = network.company_vectors([self._descriptions[symbol] for symbol in symbols])
        targets = relevance[known] / relevance[known].sum(axis=1, keepdims=True)
        return _cross_entropy(_rows(subjects, known) @ vectors.T, targets)


def _binary(logits: Tensor, labels: NDArray[np.float32]) -> Tensor:
    known = is_labelled(labels)
    total = functional.binary_cross_entropy_with_logits(
        _rows(logits, known), sent(labels[known], logits.device), reduction="sum"
    )
    return total / max(int(known.sum()), 1)


def _cross_entropy(logits: Tensor, targets: NDArray[np.floating]) -> Tensor:
    return -(logits.log_softmax(dim=1) * sent(targets.astype(np.float32), logits.device)).sum() / max(len(targets), 1)


def _inverse_frequencies(shares: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scaled so that the mean example weighs 1."""
    counts = np.bincount(shares[is_labelled(shares)].argmax(axis=1), minlength=3).clip(min=1)
    return np.asarray(counts.mean() / counts, np.float32)


def _rows(logits: Tensor, known: NDArray[np.bool_]) -> Tensor:
    """By position. With a mask, a GPU would have to report how many there are."""
    return logits.index_select(0, sent(np.flatnonzero(known), logits.device))
