"""FinCLASS from end to end.

1. Cross-review gives each training sample its model complexity (`review.py`).
2. For each alpha, that is mixed with stock complexity and the samples are grouped (`difficulty.py`).
3. A network learns the groups from easy to hard, then all the data (`stages.py`).
4. Its heads are calibrated. The alpha that validates best is kept: a sort has no gradient to learn alpha by.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from models.curriculum.difficulty import difficulty, easy_to_hard
from models.curriculum.recipe import Recipe
from models.curriculum.review import cross_review
from models.curriculum.stages import Epoch, Stage, curriculum, run_stage
from models.errors import ModelError
from models.thanet.calibration import calibrate, shrink_heads
from models.thanet.initial import new_network
from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.samples import Indices, Samples

__all__ = ["Epoch", "Fitted", "train_finclass"]

_SMALLEST_SHARD = 2  # one sample has no spread to scale by


@dataclass(frozen=True)
class Fitted:
    """A trained network, and how it came about."""

    network: ThaNet
    """The weights that validated best, calibrated, on the CPU."""
    alpha: float
    validation_loss: float
    curve: list[Epoch]
    """Every epoch of the chosen alpha."""
    model_complexity: NDArray[np.float64]
    """(len(train),) M_d, unscaled."""
    difficulty: NDArray[np.float64]
    """(len(train),) equation 1 under the chosen alpha, in [0, 1]."""


def train_finclass(
    samples: Samples,
    train: Indices,
    validation: Indices,
    stock_complexity: NDArray[np.floating],
    recipe: Recipe,
    seed: int,
    device: torch.device,
    progress: Callable[[str, int, int], None],
) -> Fitted:
    """Train THA-Net on the samples `train`. Those of `validation` choose the weights and alpha; no others are read.

    Args:
        stock_complexity: (S,) S_d of every sample.
        progress: is told a stage's name, the steps done and the steps in all.
    """
    _check(samples, train, validation, recipe)
    feed = Feed(samples, np.concatenate([train, validation]), device)
    reviewed = cross_review(feed, train, recipe, np.random.default_rng([seed, 0]), partial(progress, "cross-review"))

    def fit(alpha: float) -> Fitted:
        rng = np.random.default_rng([seed, 1])  # every alpha starts from the same weights, so only the order differs
        network = new_network(samples, train, recipe.hidden, rng).to(device)
        scores = difficulty(reviewed, stock_complexity[train], alpha)
        groups = [train[group] for group in easy_to_hard(scores, recipe.groups, recipe.equal_counts)]
        stages = curriculum(groups, train, recipe)
        curve = _follow(network, feed, stages, validation, recipe, rng, partial(progress, f"alpha {alpha:g}"))
        calibration = calibrate(network, feed, validation)
        shrink_heads(network, calibration.trust)
        return Fitted(network.cpu(), alpha, calibration.loss, curve, reviewed, scores)

    return min(map(fit, recipe.alphas), key=lambda fitted: fitted.validation_loss)


def _follow(
    network: ThaNet,
    feed: Feed,
    stages: list[Stage],
    validation: Indices,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[int, int], None],
) -> list[Epoch]:
    most = sum(stage.epochs for stage in stages)
    curve: list[Epoch] = []
    for stage in stages:
        for epoch in run_stage(network, feed, stage, validation, recipe, rng):
            progress(len(curve), most)
            curve.append(epoch)
    progress(most, most)
    return curve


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
