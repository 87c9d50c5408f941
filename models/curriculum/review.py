"""Cross-review: a copy of the network learns each shard of the training samples, and scores the other shards."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from models.curriculum.difficulty import model_complexity
from models.curriculum.study import Spread, Study
from models.thanet.initial import new_network
from models.thanet.predict import forecast
from models.thanet.training import train

LONGEST_RUN = 8
FEWEST_RUNS = 32  # In a shard.


def cross_review(study: Study, hidden: int, spread: Spread) -> NDArray[np.float64]:
    """M_d of the training samples, each scored only by the copies that never saw it."""
    shards, reviews = study.recipe.groups, []
    study.progress("cross-review", 0, shards)
    for review in spread(study, [partial(_review, hidden, shard) for shard in range(shards)]):
        reviews.append(review)
        study.progress("cross-review", len(reviews), shards)
    p_up, log_volatility = np.stack(reviews, axis=1)
    return model_complexity(p_up, log_volatility - study.samples.log_volatility[study.train])


def _review(hidden: int, shard: int, study: Study) -> NDArray[np.float64]:
    """(2, training samples): the forecasts of networks that were fitted on one shard alone. NaN on that shard."""
    recipe, feed, rng = study.recipe, study.feed, np.random.default_rng([study.seed, 0, 2, shard])
    is_seen = _shards(len(study.train), recipe.groups, study.seed) == shard
    seen = study.train[is_seen]
    networks = [new_network(feed.samples, seen, hidden, rng, recipe.network, focus) for focus in recipe.focuses]
    for network in networks:
        for _ in train(network.to(feed.device), feed, [seen] * recipe.review_epochs, recipe, rng):
            pass
    forecasts = np.full((2, len(study.train)), np.nan)
    forecasts[:, ~is_seen] = forecast(networks, feed, study.train[~is_seen])
    return forecasts


def _shards(samples: int, count: int, seed: int) -> NDArray[np.int64]:
    """Each sample's shard. Neighbours share texts, so short runs of them stay together, unseen by the other copies."""
    runs = np.arange(samples) // np.clip(samples // (count * FEWEST_RUNS), 1, LONGEST_RUN)
    return np.asarray(np.random.default_rng([seed, 0]).permutation(int(runs[-1]) + 1)[runs] % count)
