"""FinCLASS from end to end.

1. Cross-review gives each training sample its model complexity (`review.py`).
2. For each alpha, that is mixed with stock complexity and the samples are grouped (`difficulty.py`).
3. A network learns the groups from easy to hard, then all the data (`stages.py`).
4. Its heads are calibrated. The alpha and the hidden size that validate best are kept: a sort has no gradient to
   learn alpha by. Further members of an ensemble take that choice, and other seeds.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray

from models.curriculum.difficulty import groups_of, uses_alpha, uses_reviews
from models.curriculum.recipe import Recipe
from models.curriculum.review import cross_review
from models.curriculum.stages import Epoch, Stage, curriculum, run_stage
from models.errors import ModelError
from models.thanet.calibration import calibrate, shrink_heads, shrink_linear
from models.thanet.initial import new_network
from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.predict import ensemble_outputs
from models.thanet.samples import Indices, Samples
from models.thanet.shape import Focus

__all__ = ["Epoch", "Fitted", "train_finclass", "warm_start"]

_SMALLEST_SHARD = 2  # one sample has no spread to scale by

Progress = Callable[[str, int, int], None]
"""Is told a stage's name, the steps done and the steps in all."""
Memory = Callable[[object, Callable[[], np.ndarray]], np.ndarray]
"""Is given a key and a way to compute an array, and may return the one that it kept under that key."""


@dataclass(frozen=True)
class Fitted:
    """Trained networks, and how the first came about."""

    networks: list[ThaNet]
    """The weights that validated best, calibrated, on the CPU."""
    alpha: float | None
    validation_loss: float
    curve: list[Epoch]


def train_finclass(
    samples: Samples,
    train: Indices,
    validation: Indices,
    entropies: NDArray[np.floating],
    recipe: Recipe,
    seed: int,
    device: torch.device,
    progress: Progress,
    memory: Memory = lambda _, compute: compute(),
) -> Fitted:
    """Train THA-Net on the samples `train`. Those of `validation` make every choice; no others are read.

    Args:
        entropies: (S, 3) the price, intraday and interday entropies of every sample.
        memory: lets trainings on the same samples share their cross-reviews.
    """
    _check(samples, train, validation, recipe)
    feed = Feed(samples if recipe.context else samples.texts_alone(), np.concatenate([train, validation]), device)

    @cache
    def reviews(hidden: int) -> np.ndarray:
        rng, report = np.random.default_rng([seed, 0]), partial(progress, "cross-review")
        shared = replace(recipe, curriculum="all", alphas=(), hidden=(hidden,), ensemble=1)
        return memory((shared, seed), partial(cross_review, feed, train, recipe, hidden, rng, report))

    def fit(focus: Focus, hidden: int, alpha: float | None, member: int = 0) -> Fitted:
        rng = np.random.default_rng([seed, 1 + member])  # every curriculum starts from the same weights
        network = new_network(feed.samples, train, hidden, rng, recipe.network, focus).to(device)
        shrink_linear(network, feed, validation)
        reviewed = reviews(hidden) if uses_reviews(recipe.curriculum) else None
        groups = groups_of(reviewed, entropies[train], alpha, recipe, np.random.default_rng([seed, 0, 1]))
        stages = curriculum([train[group] for group in groups], train, recipe)
        name = "training" if alpha is None else f"alpha {alpha:g}"
        return replace(_follow(network, feed, stages, validation, recipe, rng, partial(progress, name)), alpha=alpha)

    members = []
    for focus in recipe.focuses:
        candidates = product(recipe.hidden, recipe.alphas if uses_alpha(recipe.curriculum) else [None])
        best = min((fit(focus, *one) for one in candidates), key=lambda fitted: fitted.validation_loss)
        hidden = best.networks[0].shape.hidden
        members += [best, *(fit(focus, hidden, best.alpha, member) for member in range(1, recipe.ensemble))]
    return _together(members, feed, validation)


def warm_start(
    networks: Sequence[ThaNet],
    samples: Samples,
    train: Indices,
    validation: Indices,
    recipe: Recipe,
    epochs: int,
    seed: int,
    device: torch.device,
) -> Fitted:
    """Copies of `networks` after a few passes over `train`. Their scalers and their linear parts stay as they were."""
    feed, rng = Feed(samples, np.concatenate([train, validation]), device), np.random.default_rng(seed)
    stages = [Stage("recent data", train, epochs, recipe.patience)]
    copies = (copy.deepcopy(network).to(device) for network in networks)
    return _together([_follow(one, feed, stages, validation, recipe, rng) for one in copies], feed, validation)


def _follow(
    network: ThaNet,
    feed: Feed,
    stages: list[Stage],
    validation: Indices,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Fitted:
    most = sum(stage.epochs for stage in stages)
    curve: list[Epoch] = []
    for stage in stages:
        for epoch in run_stage(network, feed, stage, validation, recipe, rng):
            progress(len(curve), most)
            curve.append(epoch)
    progress(most, most)
    calibration = calibrate(network, feed, validation)
    shrink_heads(network, calibration.trust)
    return Fitted([network], None, calibration.loss, curve)


def _together(members: list[Fitted], feed: Feed, validation: Indices) -> Fitted:
    networks = [network for member in members for network in member.networks]
    losses = networks[0].losses(ensemble_outputs(networks, feed, validation), feed.labels(validation))
    return replace(members[0], networks=[one.cpu() for one in networks], validation_loss=float(losses.mean(0).sum()))


def _check(samples: Samples, train: Indices, validation: Indices, recipe: Recipe) -> None:
    if recipe.groups < 2 or not recipe.alphas:
        raise ModelError("FinCLASS needs at least 2 groups and one alpha. Correct the training settings.")
    if len(train) < _SMALLEST_SHARD * recipe.groups:
        raise ModelError(
            f"Cross-review in {recipe.groups} shards needs at least {_SMALLEST_SHARD * recipe.groups} training "
            f"samples, and there are {len(train)}. Import more news and prices, or set fewer groups."
        )
    if len(validation) == 0:
        raise ModelError("There are no validation samples to stop the training by. Import more news and prices.")
    used = np.concatenate([train, validation])
    if not np.isfinite(samples.vectors[samples.vectors_of(used)]).all():
        raise ModelError("Some text vectors are not finite in float16. Encode the texts with another encoder.")
    if not np.isfinite(samples.up[used] + samples.log_volatility[used]).all():
        raise ModelError("Some training or validation samples have no label. Leave out days with no known return.")
