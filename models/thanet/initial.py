"""The network before training: scalers fitted and weights drawn."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from torch import nn

from models.thanet.network import ThaNet
from models.thanet.samples import Indices, Samples
from models.thanet.shape import Focus, Shape, Variant

_SCALER_TEXTS = 20_000  # enough to know each mean to 1% of a standard deviation
_VECTOR_SPREADS = 3  # at unit variance, hundreds of inputs let Adam memorise texts before it finds what they share
_CONTEXT_GAIN = 0.1  # the linear forecast has the context already, so the texts should be heard first
_RIDGE = 100  # in samples
_DAY_GAIN = 8  # day vectors start near 0.05; left so small, training idles for epochs and is stopped early


def new_network(
    samples: Samples,
    train: Indices,
    hidden: int,
    rng: np.random.Generator,
    variant: Variant = "whole",
    focus: Focus = "both",
) -> ThaNet:
    """An untrained network, with the scalers and the linear forecast of the samples `train` and of no others."""
    network = ThaNet(Shape(samples.width, hidden, variant, samples.context.shape[1], samples.market.shape[1]))
    with torch.no_grad():
        network.focus.copy_(torch.tensor([focus != "volatility", focus != "direction"]))
        _draw_weights(network, rng)
        _favour_fresh_news(network)
        _fit_scalers(network, samples, train)
        _fit_linear(network, samples, train)
    return network


def _draw_weights(network: ThaNet, rng: np.random.Generator) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            bound = 1 / math.sqrt(layer.in_features)
            layer.weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, layer.weight.shape)))
            if layer.bias is not None:
                layer.bias.zero_()
    network.interday.input.weight *= _DAY_GAIN
    if network.context:
        network.context.weight *= _CONTEXT_GAIN


def _favour_fresh_news(network: ThaNet) -> None:
    """Start the inter-day input and output gates at 0.73 for the newest day, 0.38 for the one before, and so down.

    With all days weighed alike, a signal in last night's news is diluted by the lookback, and noise is learned first.
    """
    is_opened = torch.tensor([1.0, 0.0, 1.0, 0.0]).repeat_interleave(network.shape.hidden)  # the gates i, f, o and g
    network.interday.recency.weight.copy_(3 * is_opened[:, None])
    network.interday.input.bias.copy_(-2 * is_opened)


def _fit_scalers(network: ThaNet, samples: Samples, train: Indices) -> None:
    rows = samples.vectors_of(train)
    vectors = samples.vectors[rows[:: math.ceil(len(rows) / _SCALER_TEXTS)]].astype(np.float32)
    network.vector_mean.copy_(torch.from_numpy(vectors.mean(axis=0)))
    network.vector_scale.copy_(torch.from_numpy(_VECTOR_SPREADS * _spread(vectors)))
    rises, volatility = float(samples.up[train].sum()), samples.log_volatility[train]
    base_logit = math.log((rises + 1) / (len(train) - rises + 1))  # finite even if every day rose
    network.baseline.copy_(torch.tensor([base_logit, float(volatility.mean())]))
    network.output_scale.copy_(torch.tensor([1, float(_spread(volatility))]))


def _fit_linear(network: ThaNet, samples: Samples, train: Indices) -> None:
    network.linear.zero_()
    context = np.ma.masked_invalid(np.hstack([samples.context[train], samples.market[train]]))
    if not context.size:
        return
    network.context_mean.copy_(torch.from_numpy(context.mean(axis=0).filled(0)))
    spread = context.std(axis=0).filled(0)
    network.context_scale.copy_(torch.from_numpy(np.where(spread > 1e-4, spread, np.inf)))  # a constant is ignored
    features, own = network.features(torch.from_numpy(context.data)).double().numpy(), network.shape.context
    network.linear[:, 1] = torch.from_numpy(Ridge(_RIDGE).fit(features, samples.log_volatility[train]).coef_)
    if own and np.ptp(samples.up[train]):
        direction = LogisticRegression(C=4 / _RIDGE, solver="newton-cholesky").fit(features[:, :own], samples.up[train])
        network.linear[:own, 0] = torch.from_numpy(direction.coef_[0])


def _spread(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """The standard deviation of each column, or 1 where it is too near constant to divide by."""
    spread = values.std(axis=0, dtype=np.float64)
    return np.where(spread > 1e-4, spread, 1.0)
