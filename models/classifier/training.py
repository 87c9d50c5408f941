"""The fine-tuning loop: mixed precision, batches of like length, early stopping, a time budget and checkpoints."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.classifier.examples import Example
from models.classifier.losses import Objective
from models.classifier.network import Network, Passage
from models.classifier.recipe import Recipe
from models.classifier.state import Course, State
from models.device import fastest_dtype
from models.errors import ModelError

log = logging.getLogger("newsvane")

WARM_UP = 0.06  # Of the training.
BATCHES_SORTED_TOGETHER = 24  # More would save little padding, and make batches less random.
SECONDS_BETWEEN_SAVES = 120
STEPS_BEFORE_ESTIMATE = 8
SHARPNESSES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1.0, 1.2)

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Lessons:
    examples: Sequence[Example]
    passages: Sequence[Passage]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.array([len(passage.tokens.ids) for passage in self.passages])

    def take(self, rows: NDArray[np.intp]) -> "Lessons":
        return Lessons([self.examples[row] for row in rows], [self.passages[row] for row in rows])


def fine_tune(
    network: Network,
    objective: Objective,
    train: Lessons,
    validation: Lessons,
    recipe: Recipe,
    checkpoint: Path,
    progress: Progress,
) -> Course:
    """Trains `network` in place, and leaves it with the weights that validated best. Resumes from `checkpoint`."""
    _prepare(network, recipe)
    trainer = _Trainer(network, objective, recipe)
    state = State(network, trainer.optimiser, checkpoint)
    course, lengths = state.course, train.lengths
    if course.step and not course.ended_by:
        log.info("Resuming from step %s.", f"{course.step:,}")
    while not course.ended_by:
        batches = shuffled_batches(lengths, recipe, epoch=len(course.validation_losses))
        _run_epoch(trainer, state, train, batches, progress)
        course.validation_losses.append(trainer.validation_loss(validation))
        if not math.isfinite(course.validation_losses[-1]):
            checkpoint.unlink(missing_ok=True)
            raise ModelError("The training diverged. Lower text.learning_rate.")
        if course.best_epoch == len(course.validation_losses):
            state.keep_as_best()
        course.ended_by = _reason_to_end(course, recipe)
        state.save()
    state.return_to_best()
    network.eval()
    return course


def mixed_precision(device: torch.device) -> torch.autocast:
    dtype = _low_dtype(device)
    return torch.autocast(device.type, dtype or torch.bfloat16, enabled=dtype is not None)


def shuffled_batches(lengths: NDArray[np.int64], recipe: Recipe, epoch: int) -> list[NDArray[np.intp]]:
    rng = np.random.default_rng([recipe.seed, epoch])
    pools = _split(rng.permutation(len(lengths)), recipe.batch_size * BATCHES_SORTED_TOGETHER)
    batches = _split(
        np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]), recipe.batch_size
    )
    return [batches[number] for number in rng.permutation(len(batches))]


class _Trainer:
    def __init__(self, network: Network, objective: Objective, recipe: Recipe) -> None:
        self.recipe = recipe
        self._network, self._objective = network, objective
        self._peaks = (recipe.learning_rate, recipe.head_learning_rate)
        groups = [[w for w in part.parameters() if w.requires_grad] for part in (network.encoder, network.heads)]
        self._weights = [weight for group in groups for weight in group]
        self.optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=0.01, fused=True)
        self._scaler = torch.GradScaler(network.device.type, enabled=_low_dtype(network.device) == torch.float16)

    def step(self, lessons: Lessons, number: int, share_done: float) -> Tensor:
        torch.manual_seed(self.recipe.seed * 2**32 + number)  # So that a resumed run draws the same dropout.
        for group, peak in zip(self.optimiser.param_groups, self._peaks, strict=True):
            group["lr"] = peak * min(share_done / WARM_UP, max(1 - share_done, 0) / (1 - WARM_UP))
        self._network.train()
        self._clear_gradients()
        loss = self._losses(lessons, (1.0,)).sum()
        torch.autograd.backward(self._scaler.scale(loss))
        self._scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return loss.detach()

    def _clear_gradients(self) -> None:
        """On a CPU the word table, which is half of a small encoder, keeps one gradient that rows are added to."""
        table: Any = self._network.encoder.get_input_embeddings()
        kept = table.weight.grad
        self.optimiser.zero_grad()
        if kept is not None and kept.is_cpu:
            table.sparse, table.weight.grad = True, kept.zero_()

    @torch.no_grad()
    def validation_loss(self, lessons: Lessons) -> float:
        """A network that will be calibrated is not marked down for being overconfident."""
        self._network.eval()
        sharpnesses = SHARPNESSES if self.recipe.blend else (1.0,)
        batches = shuffled_batches(lessons.lengths, self.recipe, epoch=0)
        total = torch.stack([self._losses(lessons.take(rows), sharpnesses) * len(rows) for rows in batches]).sum(dim=0)
        return total.amin(dim=0).sum().item() / len(lessons.examples)

    def _losses(self, lessons: Lessons, sharpnesses: Sequence[float]) -> Tensor:
        """(sharpnesses, tasks)."""
        with mixed_precision(self._network.device):
            outputs = self._network(lessons.passages)
        return torch.stack([self._objective(self._network, outputs, lessons.examples, one) for one in sharpnesses])


def _run_epoch(
    trainer: _Trainer, state: State, train: Lessons, batches: list[NDArray[np.intp]], progress: Progress
) -> None:
    """The learning rate follows the steps or the time, whichever is running out faster."""
    course, recipe = state.course, trainer.recipe
    steps, budget, saved_at = recipe.epochs * len(batches), recipe.max_minutes * 60, course.seconds
    losses: list[Tensor] = []  # Read only now and then, because reading one waits for the device.
    for rows in batches[course.step - len(course.validation_losses) * len(batches) :]:
        if course.seconds >= budget:
            break
        started = time.monotonic()
        share_done = max((course.step + 0.5) / steps, (course.seconds / budget - WARM_UP) / (1 - WARM_UP))
        losses.append(trainer.step(train.take(rows), course.step, share_done))
        course.step += 1
        course.seconds += time.monotonic() - started
        progress("Fine-tuning", course.step, steps)
        if course.step == min(STEPS_BEFORE_ESTIMATE, len(batches)):
            _announce_cost(course.seconds / course.step * len(batches) / 60, recipe)
        if course.seconds - saved_at >= SECONDS_BETWEEN_SAVES:
            course.train_losses += map(float, losses)
            state.save()
            saved_at, losses = course.seconds, []
    course.train_losses += map(float, losses)


def _announce_cost(minutes_an_epoch: float, recipe: Recipe) -> None:
    whole = minutes_an_epoch * recipe.epochs
    advice = (
        f" text.max_minutes allows {recipe.max_minutes / minutes_an_epoch:.1f} of them;"
        " raise it, or choose a smaller text.encoder."
    )
    log.info(
        "An epoch takes about %.1f minutes on this device, so up to %d take %.0f.%s",
        *(minutes_an_epoch, recipe.epochs, math.ceil(whole), advice if whole > recipe.max_minutes else ""),
    )


def _reason_to_end(course: Course, recipe: Recipe) -> str:
    epochs = len(course.validation_losses)
    reasons = {
        "time budget": course.seconds >= recipe.max_minutes * 60,
        "last epoch": epochs == recipe.epochs,
        "early stopping": epochs - course.best_epoch >= recipe.patience,
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _prepare(network: Network, recipe: Recipe) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = recipe.dropout
    if recipe.frozen_layers:
        depth = network.encoder.config.num_hidden_layers
        stacks = [one for one in network.encoder.modules() if isinstance(one, nn.ModuleList) and len(one) == depth]
        if recipe.frozen_layers >= depth or not stacks:
            raise ModelError(
                f"{recipe.frozen_layers} of this encoder's layers can't be frozen. Lower text.frozen_layers."
            )
        for module in (getattr(network.encoder, "embeddings", nn.Identity()), *stacks[0][: recipe.frozen_layers]):
            module.requires_grad_(False)


def _low_dtype(device: torch.device) -> torch.dtype | None:
    if fastest_dtype(device) == torch.bfloat16:
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


def _split(rows: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
