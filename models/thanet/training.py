"""The one training loop. What to train on, and when to stop, is the caller's schedule."""

import math
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.samples import Indices

RUNS_IN_A_BATCH = 32


class Descent(Protocol):
    """The settings of Adam, and the most samples in one of its steps."""

    @property
    def learning_rate(self) -> float: ...
    @property
    def weight_decay(self) -> float: ...
    @property
    def batch_size(self) -> int: ...


def train(
    network: ThaNet, feed: Feed, schedule: Iterable[Indices], descent: Descent, rng: np.random.Generator
) -> Iterator[float]:
    """Make one shuffled pass over each entry of `schedule`, yielding its mean loss. Stop iterating to stop early."""
    optimiser = new_optimiser(network, descent)
    for indices in schedule:
        batches = shuffled_batches(indices, descent.batch_size, rng)
        losses = [_step(network, feed, batch, optimiser) * len(batch) for batch in batches]
        yield float(torch.stack(losses).sum()) / len(indices)  # the only wait for the device


def new_optimiser(network: ThaNet, descent: Descent) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), descent.learning_rate, weight_decay=descent.weight_decay, fused=True)


def shuffled_batches(indices: Indices, batch_size: int, rng: np.random.Generator) -> list[Indices]:
    """Batches of nearly equal size: a last batch of a few samples would take a full step on noise.

    Short runs of neighbours stay together. They are a ticker's successive days, so they share most of their texts,
    which a batch reads only once. Their labels are as good as independent.
    """
    runs, run_of = np.unique(indices // max(batch_size // RUNS_IN_A_BATCH, 1), return_inverse=True)
    order = np.argsort(rng.permutation(len(runs))[run_of], kind="stable")
    return np.array_split(indices[order], math.ceil(len(indices) / batch_size))


def batch_loss(network: ThaNet, feed: Feed, batch: Indices) -> Tensor:
    days, windows = feed.windows(batch)
    return network.loss(network(feed.days(days), windows), feed.labels(batch))


def _step(network: ThaNet, feed: Feed, batch: Indices, optimiser: torch.optim.Optimizer) -> Tensor:
    optimiser.zero_grad()
    loss = batch_loss(network, feed, batch)
    torch.autograd.backward(loss)
    optimiser.step()
    return loss.detach()
