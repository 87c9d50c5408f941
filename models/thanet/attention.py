"""The attention that sums up a day's texts, and a window's days."""

import torch
from torch import Tensor, nn

from models.thanet.packing import Layout


class Attention(nn.Module):
    """Equation 3: the sum of a sequence's states h_t, weighted by softmax_t(W1 tanh(W2 h_t + W3 h_K)).

    The paper prints no tanh, but without one the last state h_K cancels in the softmax.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.score = nn.Linear(hidden, 1, bias=False)
        self.key = nn.Linear(hidden, hidden, bias=False)
        self.query = nn.Linear(hidden, hidden, bias=False)

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        """From packed states (rows, H) to one vector a sequence (sequences, H)."""
        weighted = states * self.weights(states, layout)[:, None]
        return states.new_zeros(len(layout.last), states.shape[1]).index_add_(0, layout.owner, weighted)

    def weights(self, states: Tensor, layout: Layout) -> Tensor:
        """(rows,) summing to 1 within each sequence."""
        queries = self.query(states.index_select(0, layout.last)).index_select(0, layout.owner)
        scores = torch.addmm(queries, states, self.key.weight.T).tanh_() @ self.score.weight[0]
        return _softmax(scores, layout)


class LastState(nn.Module):
    """What sums up a sequence in a network without attention."""

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        return states.index_select(0, layout.last)

    def weights(self, states: Tensor, layout: Layout) -> Tensor:
        return states.new_zeros(len(states)).index_fill_(0, layout.last, 1)


def _softmax(scores: Tensor, layout: Layout) -> Tensor:
    """The softmax of `scores` (rows,) within each sequence."""
    zeros = scores.new_zeros(len(layout.last))
    highest = zeros.scatter_reduce(0, layout.owner, scores.detach(), "amax", include_self=False)
    odds = (scores - highest.index_select(0, layout.owner)).exp()
    return odds / zeros.index_add(0, layout.owner, odds).index_select(0, layout.owner)
