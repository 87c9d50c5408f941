"""THA-Net (section 4 of the paper): texts to days, days to a window, a window to direction and volatility."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.thanet.attention import Attention
from models.thanet.packing import PackedDays, PackedWindows
from models.thanet.recurrence import Decay, recur


class DayEncoder(nn.Module):
    """Equations 2 and 3: a time-aware LSTM over a day's texts, then attention."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.input = nn.Linear(width, 4 * hidden)
        self.recurrent = nn.Linear(hidden, 4 * hidden, bias=False)
        self.short_term = nn.Linear(hidden, hidden)
        self.attention = Attention(hidden)

    def forward(self, vectors: Tensor, days: PackedDays) -> Tensor:
        """From standardised text vectors (rows, width) to day vectors (days, H)."""
        discount = 1 / torch.log(math.e + days.gaps[:, None])
        decay = Decay(discount - 1, self.short_term.weight, self.short_term.bias)
        states = recur(self.input(vectors), days.layout.sizes, self.recurrent.weight, decay)
        day_vectors: Tensor = self.attention(states, days.layout)
        return day_vectors


class WindowEncoder(nn.Module):
    """Equation 4: an LSTM over a window's days, then attention. Both skip the empty days.

    Skipping would make last week's news look like last night's, so the LSTM also reads 1 / (1 + the day's age).
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.input = nn.Linear(hidden, 4 * hidden)
        self.recency = nn.Linear(1, 4 * hidden, bias=False)
        self.recurrent = nn.Linear(hidden, 4 * hidden, bias=False)
        self.attention = Attention(hidden)

    def forward(self, day_vectors: Tensor, windows: PackedWindows) -> Tensor:
        """From the vectors of the distinct days (days, H) to one vector a sample (samples, H)."""
        gates = self.input(day_vectors).index_select(0, windows.days)
        gates.addmm_(1 / (1 + windows.ages[:, None]), self.recency.weight.T)
        states = recur(gates, windows.layout.sizes, self.recurrent.weight)
        window_vectors: Tensor = self.attention(states, windows.layout)
        return window_vectors


class ThaNet(nn.Module):
    """One network with both heads. Its weights start undefined: `new_network` and `load_network` fill them.

    The buffers are statistics of the training samples. With them the heads need only learn departures from the base
    rate and from the mean volatility, while callers pass and receive real units.
    """

    vector_mean: Tensor
    vector_scale: Tensor
    baseline: Tensor
    """(2,) the logit of the base rate, and the mean log volatility."""
    output_scale: Tensor
    """(2,) 1, and the standard deviation of log volatility."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.width, self.hidden = width, hidden
        with torch.device("meta"):  # or each layer would draw its weights from the global generator
            self.intraday = DayEncoder(width, hidden)
            self.interday = WindowEncoder(hidden)
            self.heads = nn.Linear(hidden, 2)
        for name, size in (("vector_mean", width), ("vector_scale", width), ("baseline", 2), ("output_scale", 2)):
            self.register_buffer(name, torch.empty(size))
        self.to_empty(device="cpu")

    def forward(self, days: PackedDays, windows: PackedWindows) -> Tensor:
        """(samples, 2) the logit of a rise, and the log volatility."""
        return self.read_windows(self.read_days(days), windows)

    def read_days(self, days: PackedDays) -> Tensor:
        """(days, H) one vector a day, whichever windows it lies in."""
        vectors = days.vectors.to(self.vector_mean.dtype, copy=True).sub_(self.vector_mean).div_(self.vector_scale)
        day_vectors: Tensor = self.intraday(vectors, days)
        return day_vectors

    def read_windows(self, day_vectors: Tensor, windows: PackedWindows) -> Tensor:
        """What `forward` returns, from days that are already read."""
        return torch.addcmul(self.baseline, self.output_scale, self.heads(self.interday(day_vectors, windows)))

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(..., samples, 2) cross-entropy, and half the squared error of standardised volatility. Both are nats."""
        (logit, volatility), (up, true_volatility) = outputs.unbind(dim=-1), labels.unbind(dim=-1)
        error = (volatility - true_volatility) / self.output_scale[1]
        return torch.stack([functional.softplus(logit) - up * logit, error**2 / 2], dim=-1)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """What training minimises: both losses, in nats a sample."""
        return self.losses(outputs, labels).mean(dim=0).sum()
