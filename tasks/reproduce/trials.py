"""Training each variant on each seed, once. What is finished is kept, and variants share their cross-reviews."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from importlib.metadata import version

import numpy as np

from models.curriculum.finclass import train_finclass
from models.curriculum.recipe import Recipe
from models.evaluation import baselines
from models.thanet.predict import predict
from storage.files import write_whole
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.features.panel import Protocol
from tasks.features.text_models import TextModels
from tasks.progress import progress_bar
from tasks.reproduce.variants import Variant
from tasks.training.fit import recipe_of
from tasks.training.snapshot import read_samples, read_split, take_snapshot

CERTAIN = {"always_up": baselines.always_up, "har": baselines.har, "mean_sentiment": baselines.mean_sentiment}


@dataclass(frozen=True)
class Outcome:
    """A variant's forecasts for the test samples of its snapshot, as (seeds, samples)."""

    snapshot: Snapshot
    p_up: np.ndarray
    log_volatility: np.ndarray
    validation_losses: np.ndarray
    """(seeds,); NaN for a baseline."""


class Trials:
    def __init__(self, workspace: Workspace, models: TextModels, as_of: date, protocol: Protocol, seeds: int) -> None:
        self._workspace, self._models, self._as_of, self.protocol = workspace, models, as_of, protocol
        self.seeds = range(workspace.settings.training.seed, workspace.settings.training.seed + seeds)
        self._snapshots: dict[int, Snapshot] = {}
        self.trained = 0

    def outcome(self, variant: Variant) -> Outcome:
        snapshot = self.snapshot(variant.lookback_days)
        recipe = recipe_of(self._workspace.settings.training.model_copy(update=variant.changes))
        seeds = self.seeds[:1] if variant.baseline in CERTAIN else self.seeds
        rows = np.stack(
            [
                self._kept(
                    snapshot, (variant.baseline, recipe, seed), partial(self._train, snapshot, variant, recipe, seed)
                )
                for seed in seeds
            ]
        )
        return Outcome(snapshot, rows[:, 0], rows[:, 1], rows[:, 2, 0])

    def snapshot(self, lookback_days: int | None = None) -> Snapshot:
        features = self._workspace.settings.features
        if (days := lookback_days or features.lookback_days) not in self._snapshots:
            changed = self._workspace.changed(features=features.model_copy(update={"lookback_days": days}))
            self._snapshots[days] = take_snapshot(changed, self._models, self._as_of, self.protocol)
        return self._snapshots[days]

    def _train(self, snapshot: Snapshot, variant: Variant, recipe: Recipe, seed: int) -> np.ndarray:
        """(3, test samples): p_up, log volatility, and the validation loss throughout."""
        samples, split, loss = read_samples(snapshot), read_split(snapshot), np.nan
        if rival := {**CERTAIN, "random_forest": partial(baselines.random_forest, seed=seed)}.get(
            variant.baseline or ""
        ):
            forecasts = rival(samples, split.train, split.test)  # type: ignore[operator]
        else:
            if variant.baseline == "price_lstm":
                samples = baselines.price_samples(samples, snapshot.array("prices"))
            with progress_bar() as report:
                fitted = train_finclass(
                    *(samples, split.train, split.validation, snapshot.array("complexity"), recipe, seed),
                    self._models.device,
                    lambda stage, done, total: report(
                        f"{self.protocol}, {variant.name}, seed {seed}: {stage}", done, total
                    ),
                    partial(self._kept, snapshot),
                )
            forecasts, loss = predict(fitted.networks, samples, split.test, self._models.device), fitted.validation_loss
            self.trained += 1
        return np.stack([*forecasts, np.full(len(split.test), loss)])

    def _kept(self, snapshot: Snapshot, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        name = hashlib.sha256(repr((version("newsvane"), snapshot.digest, key)).encode()).hexdigest()[:20]
        file = self._workspace.home.folder("trials") / f"{name}.npy"
        if not file.exists():
            np.save(content := io.BytesIO(), compute(), allow_pickle=False)
            write_whole(file, content.getvalue())
        return np.asarray(np.load(file))
