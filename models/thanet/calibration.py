"""Shrinks each head towards its linear forecast until validation data supports what it claims.

The heads share a body but not a signal. While one is still learning the other may be memorising noise, so the raw
loss would either stop training too soon or leave one head overconfident.

A head gets no credit for its average. Stocks move together, so a few weeks that were wild, or that rose, are a few
observations and not thousands: weights chosen for matching their level carry it into the calm weeks that follow.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.predict import outputs
from models.thanet.samples import Indices

_FACTORS = 20  # 0.05, 0.10, ... 1. Never 0, so that samples can still be ranked.
_ONE_STANDARD_ERROR = 0.5  # a parameter that far from its best fit costs half a nat, over all samples together


@dataclass(frozen=True)
class Calibration:
    level: Tensor
    """(2,) each head's mean departure from its linear forecast, which is taken off."""
    trust: Tensor
    """(2,) the share to keep of the rest."""
    loss: float
    """The validation loss with those shares, in nats a sample."""


def calibrate(network: ThaNet, feed: Feed, validation: Indices) -> Calibration:
    """For each head, the least trust that fits the samples `validation` within one standard error of the best."""
    linear = network.linear_forecast(feed.context(validation))
    whole = outputs(network, feed, validation)
    level = (whole - linear).mean(dim=0)
    trust, losses = _least_trust(network, linear, whole - level, feed.labels(validation))
    return Calibration(level, trust, float(losses @ network.focus))


def shrink_linear(network: ThaNet, feed: Feed, validation: Indices) -> None:
    """Only for direction: that prices foretell volatility is not in doubt, and a few weeks can't refute it."""
    linear = network.linear_forecast(feed.context(validation))
    network.linear[:, 0] *= _least_trust(network, network.baseline, linear, feed.labels(validation))[0][0]


@torch.no_grad()
def shrink_heads(network: ThaNet, calibration: Calibration) -> None:
    network.heads.weight.mul_(calibration.trust[:, None])
    network.heads.bias.sub_(calibration.level / network.output_scale).mul_(calibration.trust)


def _least_trust(network: ThaNet, modest: Tensor, bold: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """(2,) how far to go from one forecast to the other, and (2,) the losses there."""
    factors = torch.arange(1, _FACTORS + 1, device=labels.device) / _FACTORS
    losses = network.losses(torch.lerp(modest, bold, factors[:, None, None]), labels).mean(dim=1)
    least = (losses <= losses.amin(dim=0) + _ONE_STANDARD_ERROR / len(labels)).int().argmax(dim=0)
    return factors[least], losses.gather(0, least[None])[0]
