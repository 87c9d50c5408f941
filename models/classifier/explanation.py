"""Which tokens made the network choose some topics: equations 2 and 3 of the paper's appendix, after Chefer et al."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from models.classifier.classifier import Classifier
from models.classifier.companies import Span
from models.classifier.examples import Text
from models.classifier.network import Network, Passage
from models.classifier.tokens import Tokens
from models.text.batches import Batch

DELETED_SHARE = 0.2
RANDOM_DELETIONS = 3


@dataclass(frozen=True)
class Explanation:
    text: Text
    labels: Sequence[str]
    spans: list[Span]
    """Each token's place in the whole text."""
    relevance: NDArray[np.float32]
    """Of each token. The highest is 1."""

    def pieces(self) -> list[tuple[str, float]]:
        """The whole text in order: its tokens with their relevance, and what lies between them with 0."""
        whole, done, pieces = self.text.whole, 0, []
        for (start, end), relevance in zip(self.spans, self.relevance.tolist(), strict=True):
            pieces += [(whole[done:start], 0.0), (whole[max(start, done) : end], relevance)]
            done = max(end, done)
        return [piece for piece in (*pieces, (whole[done:].rstrip(), 0.0)) if piece[0]]


def explain(
    classifier: Classifier, text: Text, head: str, outputs: Sequence[int], labels: Sequence[str]
) -> Explanation:
    """`head` is topics or sentiment, and `outputs` are the places of `labels` in it."""
    (tokens,) = classifier.reader.tokeniser([text])
    relevance = _relevance(classifier.reader.network, tokens, head, list(outputs))
    is_word = tokens.spans[:, 1] > tokens.spans[:, 0]
    relevance = relevance[is_word] / max(relevance[is_word].max(initial=0), 1e-30)
    return Explanation(text, labels, [(start, end) for start, end in tokens.spans[is_word].tolist()], relevance)


def deletion_drops(classifier: Classifier, explanations: Sequence[Explanation], seed: int) -> tuple[float, float]:
    """How far the explained topics' mean probability falls without the top fifth of the tokens, and a random fifth."""
    rng, texts = np.random.default_rng(seed), []
    for one in explanations:
        count = max(round(DELETED_SHARE * len(one.spans)), 1)
        orders = [np.argsort(-one.relevance), *(rng.permutation(len(one.spans)) for _ in range(RANDOM_DELETIONS))]
        texts += [one.text, *(_without(one.text, [one.spans[at] for at in order[:count]]) for order in orders)]
    scores = classifier.probabilities("topics", texts)[..., 1].reshape(len(explanations), 2 + RANDOM_DELETIONS, -1)
    means = np.array(
        [
            own[:, np.isin(classifier.topics, one.labels)].mean(axis=1)
            for own, one in zip(scores, explanations, strict=True)
        ]
    )
    drops = means[:, :1] - means[:, 1:]
    return float(drops[:, 0].mean()), float(drops[:, 1:].mean())


def _relevance(network: Network, tokens: Tokens, head: str, outputs: list[int]) -> NDArray[np.float32]:
    """R is the positive part of attention times its gradient, averaged over heads and layers.

    A token's relevance is half of its row of R plus half of its column.
    """
    attention: list[tuple[Batch, Any]] = []
    with _showing_attention(network):
        logits = getattr(network([Passage(tokens, [])], attention), head)[0]
    chosen = (logits.sigmoid() if head == "topics" else logits.softmax(dim=0))[outputs].sum()
    by_window: dict[int, torch.Tensor] = {}
    for batch, maps in attention:
        slopes = torch.autograd.grad(chosen, maps, retain_graph=True)
        matrix = (torch.stack(slopes) * torch.stack(maps).detach()).clamp(min=0).mean(dim=(0, 2))
        totals = ((matrix.sum(dim=1) + matrix.sum(dim=2)) / 2).cpu()
        by_window |= {row: total[mask] for row, total, mask in zip(batch.rows, totals, batch.mask, strict=True)}
    return torch.cat([by_window[row] for row in sorted(by_window)]).numpy()


@contextmanager
def _showing_attention(network: Network) -> Iterator[None]:
    """The fused kernels never form the attention maps."""
    usual = network.encoder.config._attn_implementation
    network.requires_grad_(True).encoder.set_attn_implementation("eager")
    try:
        yield
    finally:
        network.encoder.set_attn_implementation(str(usual))


def _without(text: Text, spans: Sequence[Span]) -> Text:
    characters = list(text.whole)
    for start, end in spans:
        characters[start:end] = [""] * (end - start)
    cut = len(text.title)
    return replace(text, title="".join(characters[:cut]), body="".join(characters[cut + 1 :]))
