"""Freezing a panel into a snapshot: the arrays that a training reads, with its split by time."""

from dataclasses import asdict, dataclass, fields
from datetime import date

import numpy as np
import pandas as pd

from models.evaluation.volatility import log_volatility
from models.thanet.context import tone_features
from models.thanet.samples import Samples
from storage.errors import NewsvaneError
from storage.ledger import Inputs, TrainedModel
from storage.settings import Settings
from storage.snapshots import Snapshot, save_snapshot
from storage.text_models import text_model_behind
from storage.workspace import Workspace
from tasks.features.panel import Panel, Protocol, build_panel, universe
from tasks.features.step import entropies
from tasks.features.text_models import TextModels

FEWEST_DAYS_PER_PART = 5


@dataclass(frozen=True)
class Split:
    """Indices of samples. `test` also holds those with no label, because a held position is always scored."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def current_inputs(workspace: Workspace, models: TextModels) -> Inputs:
    features = workspace.settings.features
    return Inputs(models.encoder.revision, models.sentiment_revision, features.lookback_days, features.texts_per_day)


def as_for(workspace: Workspace, model: TrainedModel) -> tuple[Workspace, TextModels]:
    """With the settings under [features] and the text models that `model` was trained with."""
    own = {name: getattr(model, name) for name in ("encoder", "sentiment", "lookback_days", "texts_per_day")}
    workspace = workspace.changed(features=workspace.settings.features.model_copy(update=own))
    with workspace.warehouse.read() as connection:
        scorer = text_model_behind(connection, model.sentiment_revision)
    if current_inputs(workspace, models := TextModels(workspace, scorer)) != model.inputs:
        raise NewsvaneError(
            f"Version {model.model_version} read its texts through {model.encoder} and {model.sentiment}, and one of "
            "them, or features.sentiment_labels, has changed since."
        )
    return workspace, models


def recent_panel(workspace: Workspace, as_of: date, days: int | None, protocol: Protocol = "tradable") -> Panel:
    """Every ticker's samples from so many trading days before `as_of`, or from the start."""
    first_day = workspace.clock.first_day if days is None else workspace.clock.shift(as_of, -days)
    return build_panel(workspace, dict.fromkeys(universe(workspace, as_of), first_day), as_of, protocol)


def samples_of(panel: Panel, models: TextModels) -> Samples:
    vectors, text_vector = models.vectors(panel.texts)
    tone = tone_features(models.intents(panel.texts), panel.day_offsets, panel.windows)
    outcome = panel.samples.outcome.to_numpy()
    return Samples(
        vectors=vectors,
        text_vector=text_vector,
        text_gap=panel.text_gaps,
        day_offsets=panel.day_offsets,
        windows=panel.windows,
        context=np.hstack([panel.context, tone]).astype(np.float32),
        market=panel.market.astype(np.float32),
        up=np.where(np.isnan(outcome), np.nan, outcome >= 0).astype(np.float32),
        log_volatility=log_volatility(outcome).astype(np.float32),
    )


def take_snapshot(workspace: Workspace, models: TextModels, as_of: date, protocol: Protocol = "tradable") -> Snapshot:
    """For a full training."""
    panel = recent_panel(workspace, as_of, workspace.settings.training.window_days or None, protocol)
    return _freeze(workspace, models, panel, split_by_time(panel.samples, workspace.settings, as_of), as_of, protocol)


def take_recent_snapshot(workspace: Workspace, models: TextModels, as_of: date) -> Snapshot | None:
    """For a warm start. Its size doesn't grow with the history. None if there are too few days."""
    settings, gap = workspace.settings.retraining, _gap(workspace.settings)
    panel = recent_panel(workspace, as_of, settings.train_days + settings.validation_days + settings.contest_days + gap)
    days = _labelled_days(panel.samples)
    test_start = len(days) - settings.contest_days
    split = _cut(panel.samples, days, test_start - settings.validation_days, test_start, (gap, 0), as_of)
    return _freeze(workspace, models, panel, split, as_of, "tradable") if split else None


def read_samples(snapshot: Snapshot) -> Samples:
    return Samples(**{field.name: np.asarray(snapshot.array(field.name)) for field in fields(Samples)})


def read_split(snapshot: Snapshot) -> Split:
    return Split(**{field.name: np.array(snapshot.array(field.name)) for field in fields(Split)})


def split_by_time(samples: pd.DataFrame, settings: Settings, as_of: date) -> Split:
    """Train, validation and test days in that order, by default a lookback apart so that no two parts share a text."""
    days, training, gap = _labelled_days(samples), settings.training, _gap(settings)
    usable = len(days) - 2 * gap

    def start(first_day: date | None, by_share: int) -> int:
        return int(days.searchsorted(np.datetime64(first_day))) if first_day else by_share

    test_start = start(training.test_from, len(days) - round(usable * training.test_share))
    validation_start = start(training.validation_from, test_start - gap - round(usable * training.validation_share))
    if split := _cut(samples, days, validation_start, test_start, (gap, gap), as_of):
        return split
    if training.test_from or training.validation_from:
        raise NewsvaneError(
            f"training.validation_from and training.test_from leave a part with fewer than {FEWEST_DAYS_PER_PART} "
            f"days that have news and prices before {as_of}. Move them, or choose a later --as-of."
        )
    smallest = min(training.test_share, training.validation_share, 1 - training.test_share - training.validation_share)
    raise NewsvaneError(
        f"Training needs about {2 * gap + FEWEST_DAYS_PER_PART / smallest:.0f} trading days with news and prices "
        f"before {as_of}, and there are {len(days)}. Import or fetch a longer history, or choose a later --as-of."
    )


def _cut(
    samples: pd.DataFrame, days: np.ndarray, validation_start: int, test_start: int, gaps: tuple[int, int], as_of: date
) -> Split | None:
    train_end, validation_end = validation_start - gaps[0], test_start - gaps[1]
    if min(train_end, validation_end - validation_start, len(days) - test_start) < FEWEST_DAYS_PER_PART:
        return None
    is_labelled = samples.outcome.notna()
    return Split(
        train=np.flatnonzero(is_labelled & (samples.day < days[train_end])),
        validation=np.flatnonzero(is_labelled & samples.day.isin(days[validation_start:validation_end])),
        test=np.flatnonzero((samples.day >= days[test_start]) & (samples.day < pd.Timestamp(as_of))),
    )


def _freeze(
    workspace: Workspace, models: TextModels, panel: Panel, split: Split, as_of: date, protocol: Protocol
) -> Snapshot:
    tickers, ticker_numbers = np.unique(panel.samples.ticker.to_numpy(), return_inverse=True)
    arrays = {
        **vars(samples_of(panel, models)),
        **vars(split),
        "ticker": ticker_numbers.astype(np.int32),
        "day": panel.samples.day.to_numpy("datetime64[D]"),
        "outcome": panel.samples.outcome.to_numpy(),
        "complexity": entropies(panel, models.intents(panel.texts)),
        "prices": panel.prices.astype(np.float32),
    }
    facts = {
        "as_of": as_of,
        "protocol": protocol,
        "tickers": list(tickers),
        **asdict(current_inputs(workspace, models)),
    }
    return save_snapshot(workspace.ledger_home, arrays, facts)


def _labelled_days(samples: pd.DataFrame) -> np.ndarray:
    return np.unique(samples.day[samples.outcome.notna()])


def _gap(settings: Settings) -> int:
    return settings.features.lookback_days if settings.training.gap_days is None else settings.training.gap_days
