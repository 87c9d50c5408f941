"""From evidence to calibrated probabilities and decisions. All of it is fitted on validation data.

That data is the most recent, so fitting on it also corrects for the way that the mix of labels shifts over time.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from models.classifier.evidence import Evidence
from models.evaluation.bootstrap import ratio
from models.text.intents import INTENTS

ABSENT = -1e4  # The logit of a class that a row lacks.
OFFSETS = np.linspace(-2, 2, 41)
SMOOTHING = 2  # Steps of OFFSETS. The best offset on a few hundred texts is otherwise mostly noise.


@dataclass(frozen=True)
class Blend:
    weights: NDArray[np.float32]
    """(labels, features)."""
    offsets: NDArray[np.float32]
    """(labels, classes), or (labels, 1) of zeros: added to the log probabilities before a class is chosen."""

    def probabilities(self, evidence: Evidence) -> NDArray[np.float32]:
        """(rows, labels, classes)."""
        logits = np.einsum("rlcf,lf->rlc", evidence, self.weights)
        return np.asarray(softmax(np.nan_to_num(logits, nan=ABSENT), axis=-1))

    def decide(self, probabilities: NDArray[np.float32]) -> NDArray[np.intp]:
        """(rows, labels)."""
        return _choose(probabilities, self.offsets)


def network_alone(evidence: Evidence) -> Blend:
    _, labels, _, features = evidence.shape
    return Blend(np.eye(1, features, dtype=np.float32).repeat(labels, axis=0), np.zeros((labels, 1), np.float32))


def fit_blend(question: str, evidence: Evidence, answers: NDArray[np.bool_]) -> Blend:
    known = answers.any(axis=(1, 2))
    evidence, answers = evidence[known], answers[known]
    blend = Blend(_fit_weights(evidence, answers), np.zeros((answers.shape[1], 1), np.float32))
    if question in ("relevance", "subject"):
        return blend
    choose = _topic_offsets if question.startswith("topics") else _class_offsets
    return Blend(blend.weights, choose(blend.probabilities(evidence), answers).astype(np.float32))


def _choose(probabilities: np.ndarray, offsets: np.ndarray) -> NDArray[np.intp]:
    """Offsets may turn neutral into bearish or bullish, but never into the less likely of the two."""
    scores = probabilities * np.exp(offsets)
    if offsets.shape[-1] == len(INTENTS):
        scores *= probabilities >= probabilities[..., ::-1]
    return np.asarray(scores.argmax(axis=-1))


def _fit_weights(evidence: Evidence, answers: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A multinomial logit. Each label's weights are drawn towards the common ones, so a rare label borrows them."""
    features, is_absent = torch.from_numpy(np.nan_to_num(evidence)), torch.from_numpy(np.isnan(evidence[..., 0]))
    is_wrong = torch.from_numpy(~answers)
    _, labels, _, count = evidence.shape
    common, own = torch.zeros(count, requires_grad=True), torch.zeros(labels, count, requires_grad=True)
    optimiser = torch.optim.LBFGS([common, own], max_iter=200, tolerance_change=1e-6, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = torch.einsum("rlcf,lf->rlc", features, common + own).masked_fill(is_absent, ABSENT)
        surprise = logits.logsumexp(dim=-1) - logits.masked_fill(is_wrong, ABSENT).logsumexp(dim=-1)
        total = (surprise.sum() + 0.1 * common.square().sum() + 5 * own.square().sum()) / len(features)
        torch.autograd.backward(total)
        return total.detach()

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return (common + own).detach().numpy()


def _topic_offsets(probabilities: NDArray[np.float32], answers: NDArray[np.bool_]) -> np.ndarray:
    """Each topic's threshold in turn is set for micro F1, macro F1 and the share of errors saved, taken together."""
    says = probabilities[..., 1, None] * np.exp(OFFSETS) > probabilities[..., 0, None]
    truth = answers[..., 1, None]
    hits, errors = (
        gaussian_filter(count.sum(axis=0, dtype=float), (0, SMOOTHING), mode="nearest")
        for count in (says & truth, says != truth)
    )
    topics, positives = np.arange(len(hits)), max(truth.sum(), 1)
    chosen = np.full(len(hits), len(OFFSETS) // 2)
    for topic in np.tile(topics, 3):
        all_hits, all_errors = (
            one[topics, chosen].sum() - one[topic, chosen[topic]] + one[topic] for one in (hits, errors)
        )
        macro = _f1(hits[topic], errors[topic]) / len(topics)
        chosen[topic] = _best(_f1(all_hits, all_errors) + macro - all_errors / positives, np.abs(OFFSETS))
    return np.stack([np.zeros(len(chosen)), OFFSETS[chosen]], axis=1)


def _class_offsets(probabilities: NDArray[np.float32], answers: NDArray[np.bool_]) -> np.ndarray:
    """The offsets of bearish and bullish that give the best macro F1."""
    grid = np.array([(bearish, 0, bullish) for bearish in OFFSETS for bullish in OFFSETS])
    truth = answers[:, 0].argmax(axis=1)

    def macro_f1(offsets: np.ndarray) -> float:
        said = _choose(probabilities[:, 0], offsets)
        confusion = np.bincount(3 * truth + said, minlength=9).reshape(3, 3).astype(float)
        hits = confusion.diagonal()
        return float(_f1(hits, confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * hits).mean())

    scores = gaussian_filter(np.reshape(list(map(macro_f1, grid)), (len(OFFSETS), -1)), SMOOTHING, mode="nearest")
    return np.asarray(grid[None, _best(scores.ravel(), np.abs(grid).sum(axis=1))])


def _f1(hits: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return ratio(2 * hits, 2 * hits + errors)


def _best(scores: np.ndarray, distances: np.ndarray) -> int:
    """Of equal scores, the one nearest to no offset."""
    return int(np.argmax(scores - 1e-6 * distances))
