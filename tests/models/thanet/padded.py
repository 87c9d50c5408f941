"""THA-Net as one would first write it: every day padded to a fixed number of slots, and one step at a time.

It borrows a network's layers, and shares none of its code.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from models.thanet.attention import Attention
from models.thanet.network import DayEncoder, ThaNet, WindowEncoder
from models.thanet.samples import Indices, Samples


@dataclass(frozen=True)
class Padded:
    vectors: Tensor
    """(samples, T, slots, width)"""
    gaps: Tensor
    """(samples, T, slots)"""
    mask: Tensor
    """(samples, T, slots) true where there is a text."""
    context: Tensor


def pad(samples: Samples, indices: Indices, slots: int = 30, device: torch.device | str = "cpu") -> Padded:
    windows = samples.windows[indices][..., None]
    texts = samples.day_offsets[windows] + np.arange(slots)
    mask = (windows >= 0) & (texts < samples.day_offsets[windows + 1])
    texts = np.where(mask, texts, 0)
    vectors = torch.from_numpy(samples.vectors[samples.text_vector[texts]]).to(device).float()
    context = np.hstack([samples.context[indices], samples.market[indices]])
    return Padded(vectors, *(torch.from_numpy(one).to(device) for one in (samples.text_gap[texts], mask, context)))


def padded_outputs(network: ThaNet, batch: Padded) -> Tensor:
    """(samples, 2) the logit of a rise, and the log volatility."""
    vectors, gaps, mask = batch.vectors.flatten(0, 1), batch.gaps.flatten(0, 1), batch.mask.flatten(0, 1)
    days = _read_days(network, network.intraday, vectors, gaps, mask).unflatten(0, batch.mask.shape[:2])
    windows = _read_windows(network.interday, days, batch.mask.any(dim=2))
    features = ((batch.context - network.context_mean) / network.context_scale).clamp(-5, 5)
    if network.context:
        windows = windows + torch.tanh(network.context(features[:, : network.shape.context]))
    return network.baseline + features @ network.linear + network.output_scale * network.heads(windows)


def _read_days(network: ThaNet, layers: DayEncoder, vectors: Tensor, gaps: Tensor, mask: Tensor) -> Tensor:
    state = memory = vectors.new_zeros(len(vectors), network.shape.hidden)
    states = []
    for slot in range(vectors.shape[1]):
        short_term = torch.tanh(layers.short_term(memory)) if layers.short_term else 0
        long_term = memory - short_term
        kept = long_term + short_term / torch.log(math.e + gaps[:, slot, None])
        text = (vectors[:, slot] - network.vector_mean) / network.vector_scale
        new_state, new_memory = _cell(layers.input(text) + layers.recurrent(state), kept if slot else memory)
        state = torch.where(mask[:, slot, None], new_state, state)
        memory = torch.where(mask[:, slot, None], new_memory, memory)
        states.append(state)
    return _attend(layers.pool, torch.stack(states, dim=1), mask)


def _read_windows(layers: WindowEncoder, days: Tensor, mask: Tensor) -> Tensor:
    state = memory = torch.zeros_like(days[:, 0])
    states = []
    for day, age in enumerate(reversed(range(days.shape[1]))):
        recency = layers.recency(days.new_tensor([1 / (1 + age)]))
        new_state, new_memory = _cell(layers.input(days[:, day]) + recency + layers.recurrent(state), memory)
        state = torch.where(mask[:, day, None], new_state, state)
        memory = torch.where(mask[:, day, None], new_memory, memory)
        states.append(state)
    return _attend(layers.pool, torch.stack(states, dim=1), mask)


def _cell(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    i, f, o, g = gates.chunk(4, dim=1)
    memory = torch.sigmoid(f) * memory + torch.sigmoid(i) * torch.tanh(g)
    return torch.sigmoid(o) * torch.tanh(memory), memory


def _attend(layers: Attention, states: Tensor, mask: Tensor) -> Tensor:
    if not isinstance(layers, Attention):
        return states[:, -1]
    scores = layers.score(torch.tanh(layers.key(states) + layers.query(states[:, -1:])))
    weights = torch.softmax(scores.masked_fill(~mask[..., None], -1e9), dim=1)
    return (weights * states).sum(dim=1)
