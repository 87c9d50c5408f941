"""The network before training: scalers fitted, weights drawn, and heads that give the baseline's answers."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.thanet.network import ThaNet
from models.thanet.samples import Indices, Samples

_SCALER_TEXTS = 20_000  # enough to know each mean to 1% of a standard deviation


def new_network(samples: Samples, train: Indices, hidden: int, rng: np.random.Generator) -> ThaNet:
    """A network that predicts the base rate and the mean volatility of the samples `train`, and has seen no other."""
    network = ThaNet(samples.width, hidden)
    with torch.no_grad():
        _draw_weights(network, rng)
        _fit_scalers(network, samples, train)
    return network


def _draw_weights(network: ThaNet, rng: np.random.Generator) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            bound = 1 / math.sqrt(layer.in_features)
            layer.weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, layer.weight.shape)))
            if layer.bias is not None:
                layer.bias.zero_()
    network.heads.weight.zero_()


def _fit_scalers(network: ThaNet, samples: Samples, train: Indices) -> None:
    rows = samples.vectors_of(train)
    vectors = samples.vectors[rows[:: math.ceil(len(rows) / _SCALER_TEXTS)]].astype(np.float32)
    network.vector_mean.copy_(torch.from_numpy(vectors.mean(axis=0)))
    network.vector_std.copy_(_spread(vectors))
    network.volatility_mean.fill_(float(samples.log_volatility[train].mean()))
    network.volatility_std.copy_(_spread(samples.log_volatility[train]))
    rises = float(samples.up[train].sum())
    network.base_logit.fill_(math.log((rises + 1) / (len(train) - rises + 1)))  # finite even if every day rose


def _spread(values: NDArray[np.float32]) -> torch.Tensor:
    """The standard deviation of each column, or 1 where it is too near constant to divide by."""
    spread = values.std(axis=0, dtype=np.float64)
    return torch.from_numpy(np.where(spread > 1e-4, spread, 1.0))
