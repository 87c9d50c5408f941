"""Freezing a panel into a snapshot: the arrays that a training reads, with its split by time."""

from dataclasses import asdict, dataclass, fields
from datetime import date

import numpy as np
import pandas as pd

from models.evaluation.volatility import log_volatility
from models.thanet.samples import Samples
from storage.errors import NewsvaneError
from storage.ledger import Inputs
from storage.settings import Settings
from storage.snapshots import Snapshot, save_snapshot
from storage.workspace import Workspace
from tasks.features.panel import Panel, build_panel, universe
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
    return Inputs(models.encoder.revision, features.lookback_days, features.texts_per_day)


def samples_of(panel: Panel, models: TextModels) -> Samples:
    vectors, text_vector = models.vectors(panel.texts)
    outcome = panel.samples.outcome.to_numpy()
    return Samples(
        vectors=vectors,
        text_vector=text_vector,
        text_gap=panel.text_gaps,
        day_offsets=panel.day_offsets,
        windows=panel.windows,
        up=np.where(np.isnan(outcome), np.nan, outcome >= 0).astype(np.float32),
        log_volatility=log_volatility(outcome).astype(np.float32),
    )


def take_snapshot(workspace: Workspace, models: TextModels, as_of: date) -> Snapshot:
    since = dict.fromkeys(universe(workspace, as_of), workspace.clock.first_day)
    panel = build_panel(workspace, since, as_of)
    split = split_by_time(panel.samples, workspace.settings, as_of)
    tickers, ticker_numbers = np.unique(panel.samples.ticker.to_numpy(), return_inverse=True)
    arrays = {
        **vars(samples_of(panel, models)),
        **vars(split),
        "ticker": ticker_numbers.astype(np.int32),
        "day": panel.samples.day.to_numpy("datetime64[D]"),
        "complexity": entropies(panel, models.intents(panel.texts)),
        "har": panel.har,
    }
    facts = {
        "as_of": as_of,
        "protocol": "tradable",
        "tickers": list(tickers),
        "sentiment_revision": models.sentiment_revision,
        **asdict(current_inputs(workspace, models)),
    }
    return save_snapshot(workspace.home, arrays, facts)


def read_samples(snapshot: Snapshot) -> Samples:
    """Only the vectors stay on disk; torch wants the small arrays writable."""
    small = {field.name: np.array(snapshot.array(field.name)) for field in fields(Samples) if field.name != "vectors"}
    return Samples(vectors=snapshot.array("vectors"), **small)


def read_split(snapshot: Snapshot) -> Split:
    return Split(**{field.name: np.array(snapshot.array(field.name)) for field in fields(Split)})


def split_by_time(samples: pd.DataFrame, settings: Settings, as_of: date) -> Split:
    """Train, validation and test days in that order, a lookback apart so that no two parts share a text."""
    is_labelled = samples.outcome.notna()
    days = np.unique(samples.day[is_labelled])
    training, gap = settings.training, settings.features.lookback_days
    usable = len(days) - 2 * gap
    test_days, validation_days = round(usable * training.test_share), round(usable * training.validation_share)
    train_days = usable - test_days - validation_days
    if min(train_days, validation_days, test_days) < FEWEST_DAYS_PER_PART:
        smallest = min(
            training.test_share, training.validation_share, 1 - training.test_share - training.validation_share
        )
        raise NewsvaneError(
            f"Training needs about {2 * gap + FEWEST_DAYS_PER_PART / smallest:.0f} trading days with news and prices "
            f"before {as_of}, and there are {len(days)}. Import or fetch a longer history, or choose a later --as-of."
        )
    return Split(
        train=np.flatnonzero(is_labelled & (samples.day < days[train_days])),
        validation=np.flatnonzero(is_labelled & samples.day.isin(days[train_days + gap :][:validation_days])),
        test=np.flatnonzero((samples.day >= days[-test_days]) & (samples.day < pd.Timestamp(as_of))),
    )
