"""Training in stages, each of which hands on the weights that validated best."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.curriculum.recipe import Recipe
from models.thanet.calibration import calibrate
from models.thanet.network import ThaNet
from models.thanet.packing import Feed
from models.thanet.samples import Indices
from models.thanet.training import train


@dataclass(frozen=True)
class Stage:
    """Up to `epochs` passes over the samples `indices`; fewer if `patience` in a row do not beat its best pass."""

    name: str
    indices: Indices
    epochs: int
    patience: float = math.inf


@dataclass(frozen=True)
class Epoch:
    """The losses of one pass, in nats a sample. That on validation data is the calibrated network's."""

    stage: str
    train_loss: float
    validation_loss: float


def curriculum(groups: list[Indices], everything: Indices, recipe: Recipe) -> list[Stage]:
    """The groups in turn, then all the data with early stopping."""
    stages = [Stage(f"group {number}", group, recipe.epochs_per_group) for number, group in enumerate(groups, 1)]
    return [*stages, Stage("all data", everything, recipe.max_epochs, recipe.patience)]


def run_stage(
    network: ThaNet, feed: Feed, stage: Stage, validation: Indices, recipe: Recipe, rng: np.random.Generator
) -> Iterator[Epoch]:
    """Train through `stage`, then put back the weights that validated best, which may be those it began with.

    The hardest groups are a few outliers. Ten passes learn them by heart, and later training does not undo that.
    """
    best_loss, best_weights = calibrate(network, feed, validation).loss, copy.deepcopy(network.state_dict())
    losses = []
    for train_loss in train(network, feed, [stage.indices] * stage.epochs, recipe, rng):
        losses.append(calibrate(network, feed, validation).loss)
        yield Epoch(stage.name, train_loss, losses[-1])
        if losses[-1] < best_loss:
            best_loss, best_weights = losses[-1], copy.deepcopy(network.state_dict())
        if len(losses) - 1 - np.argmin(losses) >= stage.patience:
            break
    network.load_state_dict(best_weights)
