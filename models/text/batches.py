"""Groups tokenised texts so that almost no arithmetic is spent on padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

MOST_PADDING = 1 / 16  # Of the token budget. Beyond that, starting another batch is cheaper.


@dataclass(frozen=True)
class Batch:
    """Texts of about one length. `rows` are their places in the input; `mask` is true on real tokens."""

    rows: list[int]
    token_ids: torch.Tensor
    mask: torch.Tensor


def batches_by_length(texts: Sequence[list[int]], budget: int, pad_id: int) -> Iterator[Batch]:
    """Batches of at most `budget` slots (or one longer text), longest first, so that later ones reuse memory."""
    lengths = np.array([len(text) for text in texts])
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        longest = lengths[waiting[0]]
        fitting = waiting[: max(1, budget // longest)]
        rows = fitting[np.cumsum(longest - lengths[fitting]) <= budget * MOST_PADDING].tolist()
        token_ids = torch.tensor([texts[row] + [pad_id] * (longest - lengths[row]) for row in rows])
        yield Batch(rows, token_ids, torch.from_numpy(np.arange(longest) < lengths[rows, None]))
        waiting = waiting[len(rows) :]
