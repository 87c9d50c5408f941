"""THA-Net (section 4 of the paper): texts to days, days to a window, a window to direction and volatility."""

import math
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.device import fastest_dtype
from models.thanet.attention import Attention, LastState
from models.thanet.packing import PackedDays, PackedWindows
from models.thanet.recurrence import Decay, recur
from models.thanet.shape import Shape

CONTEXT_LIMIT = 5  # Standard deviations. One wild feature must not make a wild forecast.


class DayEncoder(nn.Module):
    """Equations 2 and 3: a time-aware LSTM over a day's texts, then attention."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.input = nn.Linear(shape.width, 4 * shape.hidden)
        self.recurrent = nn.Linear(shape.hidden, 4 * shape.hidden, bias=False)
        self.short_term = None if shape.variant == "plain" else nn.Linear(shape.hidden, shape.hidden)
        self.pool = _pool(shape)

    def states(self, vectors: Tensor, days: PackedDays) -> Tensor:
        """From standardised text vectors (rows, width) to states (rows, H)."""
        discount = 1 / torch.log(math.e + days.gaps[:, None])
        decay = Decay(discount - 1, self.short_term.weight, self.short_term.bias) if self.short_term else None
        # The one large product. The recurrence stays in float32: in bfloat16, rounding would build up in its memory.
        with (
            torch.autocast("cuda", torch.bfloat16)
            if vectors.is_cuda and fastest_dtype(vectors.device) == torch.bfloat16
            else nullcontext()
        ):
            gates = self.input(vectors)
        return recur(gates.to(vectors.dtype), days.layout.sizes, self.recurrent.weight, decay)


class WindowEncoder(nn.Module):
    """Equation 4: an LSTM over a window's days, then attention. Both skip the empty days.

    Skipping would make last week's news look like last night's, so the LSTM also reads 1 / (1 + the day's age).
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.input = nn.Linear(shape.hidden, 4 * shape.hidden)
        self.recency = nn.Linear(1, 4 * shape.hidden, bias=False)
        self.recurrent = nn.Linear(shape.hidden, 4 * shape.hidden, bias=False)
        self.pool = _pool(shape)

    def states(self, day_vectors: Tensor, windows: PackedWindows) -> Tensor:
        """From the vectors of the distinct days (days, H) to the states (rows, H) of each sample's days."""
        gates = self.input(day_vectors).index_select(0, windows.days)
        gates.addmm_(1 / (1 + windows.ages[:, None]), self.recency.weight.T)
        return recur(gates, windows.layout.sizes, self.recurrent.weight)


def _pool(shape: Shape) -> Attention | LastState:
    return Attention(shape.hidden) if shape.variant == "whole" else LastState()


class ThaNet(nn.Module):
    """One network with both heads. Its weights start undefined: `new_network` and `load_networks` fill them.

    The buffers are fitted to the training samples. With them the heads need only learn departures from a linear
    forecast, while callers pass and receive real units.
    """

    vector_mean: Tensor
    vector_scale: Tensor
    context_mean: Tensor
    context_scale: Tensor
    baseline: Tensor
    """(2,) the logit of the base rate, and the mean log volatility."""
    linear: Tensor
    """(context + market, 2) what each standardised feature adds to the baseline."""
    output_scale: Tensor
    """(2,) 1, and the standard deviation of log volatility."""
    focus: Tensor
    """(2,) 1 for a head that is trained and used, else 0."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        with torch.device("meta"):  # or each layer would draw its weights from the global generator
            self.intraday = DayEncoder(shape)
            self.interday = WindowEncoder(shape)
            self.heads = nn.Linear(shape.hidden, 2)
            self.context = nn.Linear(shape.context, shape.hidden) if shape.context else None
        features = shape.context + shape.market
        sizes = {
            **dict.fromkeys(("vector_mean", "vector_scale"), (shape.width,)),
            **dict.fromkeys(("context_mean", "context_scale"), (features,)),
            **dict.fromkeys(("baseline", "output_scale", "focus"), (2,)),
        }
        for name, size in {**sizes, "linear": (features, 2)}.items():
            self.register_buffer(name, torch.empty(size))
        self.to_empty(device="cpu")

    def forward(self, days: PackedDays, windows: PackedWindows) -> Tensor:
        """(samples, 2) the logit of a rise, and the log volatility."""
        return self.read_windows(self.read_days(days), windows)

    def read_days(self, days: PackedDays) -> Tensor:
        """(days, H) one vector a day, whichever windows it lies in."""
        day_vectors: Tensor = self.intraday.pool(self.intraday.states(self.standardised(days), days), days.layout)
        return day_vectors

    def read_windows(self, day_vectors: Tensor, windows: PackedWindows) -> Tensor:
        """What `forward` returns, from days that are already read."""
        vectors = self.interday.pool(self.interday.states(day_vectors, windows), windows.layout)
        if self.context:
            vectors = vectors + self.context(self.features(windows.context)[:, : self.shape.context]).tanh()
        return torch.addcmul(self.linear_forecast(windows.context), self.output_scale, self.heads(vectors))

    def standardised(self, days: PackedDays) -> Tensor:
        vectors = days.vectors.to(self.vector_mean.dtype, copy=True)
        return torch.addcmul(-self.vector_mean / self.vector_scale, vectors, 1 / self.vector_scale, out=vectors)

    def features(self, context: Tensor) -> Tensor:
        """Those that this network reads, standardised. An unknown one takes its mean."""
        standardised = (context[:, : len(self.linear)] - self.context_mean) / self.context_scale
        return standardised.nan_to_num().clamp(-CONTEXT_LIMIT, CONTEXT_LIMIT)

    def linear_forecast(self, context: Tensor) -> Tensor:
        """(samples, 2). With no context, it is the baseline."""
        return self.baseline + self.features(context) @ self.linear

    def losses(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """(..., samples, 2) cross-entropy, and half the squared error of standardised volatility. Both are nats."""
        (logit, volatility), (up, true_volatility) = outputs.unbind(dim=-1), labels.unbind(dim=-1)
        error = (volatility - true_volatility) / self.output_scale[1]
        return torch.stack([functional.softplus(logit) - up * logit, error**2 / 2], dim=-1)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """What training minimises: the losses of its focus, in nats a sample."""
        return self.losses(outputs, labels).mean(dim=0) @ self.focus
