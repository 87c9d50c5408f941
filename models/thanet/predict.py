"""Predictions for many samples at once. Each distinct day goes through the time-aware LSTM once."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.errors import ModelError
from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.samples import Indices, Samples

# Chunks large enough for full-speed products, and small enough to stay in a CPU's cache.
_TEXTS_AT_ONCE = 8192
_SAMPLES_AT_ONCE = 1024


def predict(
    networks: Sequence[ThaNet], samples: Samples, indices: Indices, device: torch.device
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The probability of a rise and the log volatility of the samples `indices`. Moves `networks` to `device`."""
    if samples.width != (width := networks[0].shape.width):
        raise ModelError(
            f"The network reads text vectors of width {width}, but these have width {samples.width}. "
            "Use the encoder that it was trained with, or train a new network."
        )
    if len(indices) == 0:
        return np.empty(0, np.float32), np.empty(0, np.float32)
    return forecast([network.to(device) for network in networks], Feed(samples, indices, device), indices)


def forecast(
    networks: Sequence[ThaNet], feed: Feed, indices: Indices
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """What `predict` returns, for networks and samples that are already on the device."""
    logit, log_volatility = ensemble_outputs(networks, feed, indices).cpu().unbind(dim=1)
    return logit.sigmoid().numpy(), log_volatility.contiguous().numpy()


def ensemble_outputs(networks: Sequence[ThaNet], feed: Feed, indices: Indices) -> Tensor:
    """(samples, 2) the mean of each output, over the networks that were trained for it."""
    focus = torch.stack([network.focus for network in networks])[:, None]
    each = torch.stack([outputs(network, feed, indices) for network in networks])
    return (each * focus).sum(dim=0) / focus.sum(dim=0)


@torch.no_grad()
def outputs(network: ThaNet, feed: Feed, indices: Indices) -> Tensor:
    """(samples, 2) what the network's `forward` gives for the samples `indices`, left on the device."""
    days = feed.samples.days_of(indices)
    day_vectors = _read_days(network, feed, days)
    chunks = []
    for start in range(0, len(indices), _SAMPLES_AT_ONCE):
        needed, windows = feed.windows(indices[start : start + _SAMPLES_AT_ONCE])
        chunks.append(network.read_windows(day_vectors[feed.tensor(np.searchsorted(days, needed))], windows))
    return torch.cat(chunks)


def _read_days(network: ThaNet, feed: Feed, days: Indices) -> Tensor:
    """(days, H). Days of like length are read together, so that no step is left with only a few rows."""
    lengths = feed.samples.day_lengths(days)
    order = np.argsort(lengths, kind="stable")
    cuts = np.flatnonzero(np.diff(lengths[order].cumsum() // _TEXTS_AT_ONCE)) + 1
    day_vectors = torch.cat([network.read_days(feed.days(chunk)) for chunk in np.split(days[order], cuts)])
    return day_vectors[feed.tensor(np.argsort(order))]
