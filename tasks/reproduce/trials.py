"""Training each variant on each seed, once. What is finished is kept, and variants share their cross-reviews."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from models.curriculum.finclass import train_finclass
from models.curriculum.recipe import Recipe
from models.evaluation import baselines
from models.thanet.predict import predict
from storage.digests import digest_of
from storage.files import write_whole
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.cluster import run_jobs
from tasks.features.panel import Protocol
from tasks.features.text_models import TextModels
from tasks.progress import progress_bar
from tasks.reproduce.variants import Variant
from tasks.training.snapshot import read_split, take_snapshot
from tasks.training.studies import open_study, recipe_of

PRICE_LSTM = "price_lstm"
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
        snapshot, settings = self.snapshot(variant.lookback_days), self._workspace.settings
        recipe = recipe_of(settings.training.model_copy(update=variant.changes))
        shelf = _Shelf(self._workspace.home.folder("trials"), snapshot)
        files = {
            seed: shelf.file((variant.baseline, recipe, seed))
            for seed in (self.seeds[:1] if variant.baseline in CERTAIN else self.seeds)
        }
        missing = [seed for seed, file in files.items() if not file.exists()]
        name = f"{self.protocol}, {variant.name}"
        jobs = [partial(_try, shelf, variant.baseline, recipe, seed, settings.compute.device, name) for seed in missing]
        for seed, forecasts in zip(missing, run_jobs(settings.compute, "trial", jobs), strict=True):
            _save(files[seed], forecasts)
            self.trained += variant.baseline in (None, PRICE_LSTM)
        rows = np.stack([np.load(file) for file in files.values()])
        return Outcome(snapshot, rows[:, 0], rows[:, 1], rows[:, 2, 0])

    def snapshot(self, lookback_days: int | None = None) -> Snapshot:
        features = self._workspace.settings.features
        if (days := lookback_days or features.lookback_days) not in self._snapshots:
            changed = self._workspace.changed(features=features.model_copy(update={"lookback_days": days}))
            self._snapshots[days] = take_snapshot(changed, self._models, self._as_of, self.protocol)
        return self._snapshots[days]


@dataclass(frozen=True)
class _Shelf:
    """Arrays that were computed from one snapshot, kept under keys."""

    folder: Path
    snapshot: Snapshot

    def file(self, key: object) -> Path:
        return self.folder / f"{digest_of(version('newsvane'), self.snapshot.digest, key)[:20]}.npy"

    def kept(self, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if not (file := self.file(key)).exists():
            _save(file, compute())
        return np.asarray(np.load(file))


def _try(shelf: _Shelf, baseline: str | None, recipe: Recipe, seed: int, device: str, name: str) -> np.ndarray:
    """(3, test samples): p_up, log volatility, and the validation loss throughout."""
    study, test = open_study(shelf.snapshot, recipe, seed, device), read_split(shelf.snapshot).test
    if rival := {**CERTAIN, "random_forest": partial(baselines.random_forest, seed=seed)}.get(baseline or ""):
        return np.stack([*rival(study.samples, study.train, test), np.full(len(test), np.nan)])  # type: ignore[operator]
    if baseline == PRICE_LSTM:
        study = replace(study, samples=baselines.price_samples(study.samples, shelf.snapshot.array("prices")))
    with progress_bar() as report:
        study = replace(study, progress=lambda stage, done, total: report(f"{name}, seed {seed}: {stage}", done, total))
        fitted = train_finclass(study, memory=shelf.kept)
    forecasts = predict(fitted.networks, study.samples, test, study.device)
    return np.stack([*forecasts, np.full(len(test), fitted.validation_loss)])


def _save(file: Path, array: np.ndarray) -> None:
    np.save(content := io.BytesIO(), array, allow_pickle=False)
    write_whole(file, content.getvalue())
