"""Packed THA-Net against the padded, step-by-step version, on samples with StockNet's size and day lengths.

Both start from the same stored vectors and weights, and take the same shuffled batches and the same optimiser.
"""

import copy

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.timing import Comparison, race
from models.curriculum.recipe import Recipe
from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.predict import predict
from models.thanet.samples import Indices, Samples
from models.thanet.training import new_optimiser, shuffled_batches, train
from tests.models.thanet.padded import pad, padded_outputs
from tests.models.thanet.synthetic import make_samples, opinionated_network, stocknet_day_lengths

PEER = "padded, step by step"
RECIPE = Recipe()
BATCHES = 6  # of a full epoch, so that their samples share as many days as they would there
TOLERANCE = {"cpu": 2e-3, "cuda": 0.1}  # There, our input layer computes in bfloat16.
QUARTER = 4272  # the samples in StockNet's test period


def run(device: torch.device) -> list[Comparison]:
    rng = np.random.default_rng(0)
    lengths = stocknet_day_lengths(tickers=87, days=400, rng=rng)
    samples = make_samples(lengths.T.reshape(-1, 1), width=768, rng=rng)  # ticker by ticker, as in a snapshot
    network = opinionated_network(samples, RECIPE.hidden[0], rng).to(device)
    everything = np.arange(len(samples.windows))
    return [
        _training(network, samples, np.concatenate(shuffled_batches(everything, RECIPE.batch_size, rng)[:BATCHES])),
        _predicting(
            network, samples, np.concatenate([own[-QUARTER // 87 :] for own in np.array_split(everything, 87)])
        ),
    ]


def _training(network: ThaNet, samples: Samples, indices: Indices) -> Comparison:
    device = network.baseline.device
    feed = Feed(samples, np.arange(len(samples.windows)), device)
    ours, theirs = copy.deepcopy(network), copy.deepcopy(network)
    laps = race(
        lambda: list(train(ours, feed, [indices], RECIPE, np.random.default_rng(1))),
        lambda: _train_padded(theirs, samples, indices, np.random.default_rng(1)),
    )
    np.testing.assert_allclose(
        predict([ours], samples, indices, device),
        predict([theirs], samples, indices, device),
        atol=TOLERANCE[device.type],
    )
    return _comparison("training", samples, indices, *(lap.seconds for lap in laps))


def _predicting(network: ThaNet, samples: Samples, indices: Indices) -> Comparison:
    device = network.baseline.device
    ours, peer = race(
        lambda: predict([network], samples, indices, device), lambda: _predict_padded(network, samples, indices)
    )
    np.testing.assert_allclose(ours.result, peer.result, atol=TOLERANCE[device.type])
    return _comparison("predicting a quarter", samples, indices, ours.seconds, peer.seconds)


def _train_padded(network: ThaNet, samples: Samples, indices: Indices, rng: np.random.Generator) -> None:
    optimiser, device = new_optimiser(network, RECIPE), network.baseline.device
    for batch in shuffled_batches(indices, RECIPE.batch_size, rng):
        labels = torch.from_numpy(np.column_stack([samples.up[batch], samples.log_volatility[batch]]))
        optimiser.zero_grad()
        torch.autograd.backward(
            network.loss(padded_outputs(network, pad(samples, batch, device=device)), labels.to(device))
        )
        optimiser.step()


@torch.no_grad()
def _predict_padded(network: ThaNet, samples: Samples, indices: Indices) -> NDArray[np.float32]:
    batches = np.split(indices, range(RECIPE.batch_size, len(indices), RECIPE.batch_size))
    outputs = torch.cat(
        [padded_outputs(network, pad(samples, batch, device=network.baseline.device)) for batch in batches]
    ).cpu()
    return torch.stack([outputs[:, 0].sigmoid(), outputs[:, 1]]).numpy()


def _comparison(case: str, samples: Samples, indices: Indices, ours: float, peer: float) -> Comparison:
    windows = samples.windows[indices]
    details = {
        "samples_per_second": len(indices) / ours,
        "peer_samples_per_second": len(indices) / peer,
        "texts_per_sample": float(samples.day_lengths(windows[windows >= 0]).sum() / len(indices)),
        "batch_size": RECIPE.batch_size,
    }
    return Comparison(case, PEER, peer / ours, details)
