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
from functools import partial
from itertools import product

import numpy as np

from models.curriculum.difficulty import groups_of, uses_alpha, uses_reviews
from models.curriculum.review import cross_review
from models.curriculum.stages import Epoch, Stage, curriculum, run_stage
from models.curriculum.study import Spread, Study, one_by_one
from models.errors import ModelError
from models.thanet.calibration import calibrate, shrink_heads, shrink_linear
from models.thanet.initial import new_network
from models.thanet.network import ThaNet
from models.thanet.predict import ensemble_outputs
from models.thanet.shape import Focus

__all__ = ["Epoch", "Fitted", "train_finclass", "warm_start"]

_SMALLEST_SHARD = 2  # one sample has no spread to scale by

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


def train_finclass(study: Study, spread: Spread = one_by_one, memory: Memory = lambda _, compute: compute()) -> Fitted:
    """`memory` lets trainings on the same samples share their cross-reviews."""
    _check(study)
    recipe = study.recipe

    def reviews(hidden: int) -> np.ndarray | None:
        key = replace(recipe, curriculum="all", alphas=(), hidden=(hidden,), ensemble=1), study.seed
        return memory(key, partial(cross_review, study, hidden, spread)) if uses_reviews(recipe.curriculum) else None

    reviewed = {hidden: reviews(hidden) for hidden in recipe.hidden}
    choices = list(product(recipe.hidden, recipe.alphas if uses_alpha(recipe.curriculum) else [None]))
    members = []
    for focus in recipe.focuses:
        tried = spread(study, [partial(_fit, focus, hidden, alpha, reviewed[hidden], 0) for hidden, alpha in choices])
        best = min(tried, key=lambda fitted: fitted.validation_loss)
        hidden = best.networks[0].shape.hidden
        others = [partial(_fit, focus, hidden, best.alpha, reviewed[hidden], one) for one in range(1, recipe.ensemble)]
        members += [best, *spread(study, others)]
    return _together(members, study)


def warm_start(networks: Sequence[ThaNet], study: Study, epochs: int) -> Fitted:
    """Copies of `networks` after a few more passes. Their scalers and their linear parts stay as they were."""
    stages, rng = [Stage("recent data", study.train, epochs, study.recipe.patience)], np.random.default_rng(study.seed)
    copies = (copy.deepcopy(network).to(study.device) for network in networks)
    return _together([_follow(one, study, stages, rng, "warm start") for one in copies], study)


def _fit(
    focus: Focus, hidden: int, alpha: float | None, reviewed: np.ndarray | None, member: int, study: Study
) -> Fitted:
    recipe, train = study.recipe, study.train
    rng = np.random.default_rng([study.seed, 1 + member])  # every curriculum starts from the same weights
    network = new_network(study.feed.samples, train, hidden, rng, recipe.network, focus).to(study.device)
    shrink_linear(network, study.feed, study.validation)
    groups = groups_of(reviewed, study.entropies[train], alpha, recipe, np.random.default_rng([study.seed, 0, 1]))
    stages = curriculum([train[group] for group in groups], train, recipe)
    name = "training" if alpha is None else f"alpha {alpha:g}"
    return replace(_follow(network, study, stages, rng, name), alpha=alpha)


def _follow(network: ThaNet, study: Study, stages: list[Stage], rng: np.random.Generator, name: str) -> Fitted:
    most = sum(stage.epochs for stage in stages)
    curve: list[Epoch] = []
    for stage in stages:
        for epoch in run_stage(network, study.feed, stage, study.validation, study.recipe, rng):
            study.progress(name, len(curve), most)
            curve.append(epoch)
    study.progress(name, most, most)
    calibration = calibrate(network, study.feed, study.validation)
    shrink_heads(network, calibration)
    return Fitted([network.cpu()], None, calibration.loss, curve)


def _together(members: list[Fitted], study: Study) -> Fitted:
    networks = [network.to(study.device) for member in members for network in member.networks]
    labels = study.feed.labels(study.validation)
    losses = networks[0].losses(ensemble_outputs(networks, study.feed, study.validation), labels)
    return replace(members[0], networks=[one.cpu() for one in networks], validation_loss=float(losses.mean(0).sum()))


def _check(study: Study) -> None:
    samples, train, validation, recipe = study.samples, study.train, study.validation, study.recipe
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
    rows = samples.vectors_of(used)
    if not all(np.isfinite(samples.vectors[part]).all() for part in np.array_split(rows, len(rows) // 10_000 + 1)):
        raise ModelError("Some text vectors are not finite in float16. Encode the texts with another encoder.")
    if not np.isfinite(samples.up[used] + samples.log_volatility[used]).all():
        raise ModelError("Some training or validation samples have no label. Leave out days with no known return.")
