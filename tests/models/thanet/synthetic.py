"""Seeded samples shaped like StockNet's, with a signal of known strength."""

import dataclasses

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.stats import norm

from models.thanet.initial import new_network
from models.thanet.network import ThaNet
from models.thanet.samples import Samples
from models.thanet.shape import Variant

LOOKBACK = 5
MOST_TEXTS = 30
BASE_RATE = 0.53


def stocknet_day_lengths(tickers: int, days: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """(days, tickers) texts a day: Poisson, at a rate that is log-normal across tickers and across days.

    Fitted to StockNet's windows: 13.9 texts on average (median 6); 38% of days empty, 23% with one text, 1.5% full.
    """
    popularity = norm.ppf((np.arange(tickers) + 0.5) / tickers)
    rates = np.exp(-0.5 + 1.6 * popularity + 0.7 * rng.normal(size=(days, tickers)))
    return np.minimum(rng.poisson(rates), MOST_TEXTS)


def make_samples(lengths: NDArray[np.int64], width: int, rng: np.random.Generator, context: int = 0) -> Samples:
    """One sample, in time order, for each window of `lengths` (days, tickers) with a text. The labels are noise."""
    offsets = np.append(0, lengths[lengths > 0].cumsum())
    days = np.where(lengths > 0, (lengths > 0).cumsum().reshape(lengths.shape) - 1, -1)
    windows = sliding_window_view(days, LOOKBACK, axis=0).reshape(-1, LOOKBACK)
    windows = windows[(windows >= 0).any(axis=1)]
    gaps = rng.exponential(90, offsets[-1]).astype(np.float32)
    gaps[offsets[:-1]] = 0
    return Samples(
        vectors=_sentence_vectors(offsets[-1], width, rng),
        text_vector=rng.permutation(offsets[-1]).astype(np.int32),
        text_gap=gaps,
        day_offsets=offsets,
        windows=windows.astype(np.int32),
        context=rng.standard_normal((len(windows), context), np.float32),
        market=rng.standard_normal((len(windows), context // 2), np.float32),
        up=(rng.random(len(windows)) < BASE_RATE).astype(np.float32),
        log_volatility=np.log(np.maximum(np.abs(rng.normal(0, 0.015, len(windows))), 1e-4)).astype(np.float32),
    )


def plant_signal(samples: Samples, agreement: float, rng: np.random.Generator) -> Samples:
    """Give each day a tone, along one direction of its vectors. A share `agreement` of next days follow it."""
    tone = rng.choice([-1.0, 1.0], len(samples.day_offsets) - 1)
    direction = rng.normal(size=samples.width)
    vectors = samples.vectors.astype(np.float32)
    spread = np.sqrt(vectors.var(axis=0).sum())
    shift = 0.2 * spread * direction / np.linalg.norm(direction)  # 4% of the variance
    vectors[samples.text_vector] += np.repeat(tone, np.diff(samples.day_offsets))[:, None] * shift
    newest = samples.windows[:, -1]
    follows = rng.random(len(newest)) < agreement
    up = np.where(newest >= 0, (tone[newest] > 0) == follows, samples.up)
    return dataclasses.replace(samples, vectors=vectors.astype(np.float16), up=up.astype(np.float32))


def opinionated_network(samples: Samples, hidden: int, rng: np.random.Generator, variant: Variant = "whole") -> ThaNet:
    """A network with no weight left at zero, so that its outputs and gradients depend on every layer."""
    network = new_network(samples, np.arange(len(samples.windows)), hidden, rng, variant)
    with torch.no_grad():
        for weight in network.parameters():
            weight += torch.from_numpy(rng.normal(0, weight.shape[-1] ** -0.5, weight.shape))
    return network


def _sentence_vectors(count: int, width: int, rng: np.random.Generator) -> NDArray[np.float16]:
    """Like an encoder's: far from the origin, with a variance that falls off as 1 / rank over oblique axes."""
    axes = np.linalg.qr(rng.normal(size=(width, width)))[0] / np.sqrt(np.arange(1, width + 1))[:, None]
    vectors = rng.standard_normal((count, width), dtype=np.float32) @ axes.astype(np.float32)
    return (vectors + rng.normal(0, 4 / np.sqrt(width), width).astype(np.float32)).astype(np.float16)
