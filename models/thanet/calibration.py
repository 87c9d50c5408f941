"""Shrinks each head towards its baseline until validation data supports what it claims.

The heads share a body but not a signal. While one is still learning the other may be memorising noise, so the raw
loss would either stop training too soon or leave one head overconfident.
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
    trust: Tensor
    """(2,) the share to keep of each head's departure from its baseline."""
    loss: float
    """The validation loss with those shares, in nats a sample."""


def calibrate(network: ThaNet, feed: Feed, validation: Indices) -> Calibration:
    """For each head, the least trust that fits the samples `validation` within one standard error of the best."""
    factors = torch.arange(1, _FACTORS + 1, device=feed.device) / _FACTORS
    shrunk = torch.lerp(network.baseline, outputs(network, feed, validation), factors[:, None, None])
    losses = network.losses(shrunk, feed.labels(validation)).mean(dim=1)
    is_close = losses <= losses.amin(dim=0) + _ONE_STANDARD_ERROR / len(validation)
    least = is_close.int().argmax(dim=0)
    return Calibration(factors[least], float(losses.gather(0, least[None]).sum()))


@torch.no_grad()
def shrink_heads(network: ThaNet, trust: Tensor) -> None:
    network.heads.weight.mul_(trust[:, None])
    network.heads.bias.mul_(trust)
