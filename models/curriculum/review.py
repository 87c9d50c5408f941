"""Cross-review: a copy of the network learns each shard of the training samples, and scores the other shards."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from models.curriculum.difficulty import model_complexity
from models.curriculum.recipe import Recipe
from models.thanet.initial import new_network
from models.thanet.packing import Feed
from models.thanet.predict import forecast
from models.thanet.samples import Indices
from models.thanet.training import train


def cross_review(
    feed: Feed,
    indices: Indices,
    recipe: Recipe,
    hidden: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], None],
) -> NDArray[np.float64]:
    """M_d of the samples `indices`, each scored only by the copies that never saw it."""
    shard_of = rng.permutation(len(indices)) % recipe.groups
    p_up, log_volatility = np.full((2, recipe.groups, len(indices)), np.nan)
    progress(0, recipe.groups)
    for shard in range(recipe.groups):
        unseen = shard_of != shard
        p_up[shard, unseen], log_volatility[shard, unseen] = _review(
            feed, indices[~unseen], indices[unseen], recipe, hidden, rng
        )
        progress(shard + 1, recipe.groups)
    return model_complexity(p_up, log_volatility - feed.samples.log_volatility[indices])


def _review(
    feed: Feed, seen: Indices, unseen: Indices, recipe: Recipe, hidden: int, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Predictions for `unseen` by new networks, whose scalers and weights are fitted on `seen` alone."""
    networks = [new_network(feed.samples, seen, hidden, rng, recipe.network, focus) for focus in recipe.focuses]
    for network in networks:
        for _ in train(network.to(feed.device), feed, [seen] * recipe.review_epochs, recipe, rng):
            pass
    return forecast(networks, feed, unseen)
