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
        queries = self.query(states.index_select(0, layout.last)).index_select(0, layout.owner)
        scores = torch.addmm(queries, states, self.key.weight.T).tanh_() @ self.score.weight[0]
        weighted = states * _softmax(scores, layout)[:, None]
        return states.new_zeros(len(layout.last), states.shape[1]).index_add_(0, layout.owner, weighted)


def _softmax(scores: Tensor, layout: Layout) -> Tensor:
    """The softmax of `scores` (rows,) within each sequence."""
    zeros = scores.new_zeros(len(layout.last))
    highest = zeros.scatter_reduce(0, layout.owner, scores.detach(), "amax", include_self=False)
    odds = (scores - highest.index_select(0, layout.owner)).exp()
    return odds / zeros.index_add(0, layout.owner, odds).index_select(0, layout.owner)
