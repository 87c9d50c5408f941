"""One training, from a snapshot to a recorded model. The warehouse stays closed while it runs."""

from dataclasses import asdict, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from models.curriculum.finclass import Fitted, train_finclass, warm_start
from models.thanet.files import load_networks
from models.thanet.network import ThaNet
from models.thanet.predict import predict
from models.trading.strategies import gated_positions
from storage.ledger import TrainedModel, record_model
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.device import announced_device
from tasks.features.text_models import TextModels
from tasks.progress import progress_bar
from tasks.results import Metrics
from tasks.training.evaluation import heldout_metrics
from tasks.training.publishing import publish
from tasks.training.snapshot import current_inputs, read_split
from tasks.training.studies import open_study, recipe_of, spread_over


def learn_in_full(workspace: Workspace, snapshot: Snapshot) -> tuple[Fitted, tuple[np.ndarray, np.ndarray], Metrics]:
    """The networks, their p_up and log volatility for the test samples, and their scores. Nothing is stored."""
    training = workspace.settings.training
    study = open_study(snapshot, recipe_of(training), training.seed, announced_device(workspace).type)
    with progress_bar() as report:
        fitted = train_finclass(replace(study, progress=report), spread_over(workspace.settings.compute, snapshot))
    forecasts = predict(fitted.networks, study.samples, read_split(snapshot).test, study.device)
    scores = heldout_metrics(snapshot, *forecasts, training.seed)
    return fitted, forecasts, {"validation_loss": fitted.validation_loss} | scores


def learn_warm(workspace: Workspace, base: TrainedModel, snapshot: Snapshot) -> Fitted:
    settings = workspace.settings
    # With all the context, of which each network reads as much as it was built for.
    recipe = replace(recipe_of(settings.training), learning_rate=settings.retraining.learning_rate, context=True)
    study = open_study(snapshot, recipe, settings.training.seed, announced_device(workspace).type)
    return warm_start(networks_of(workspace, base), study, settings.retraining.epochs)


def networks_of(workspace: Workspace, model: TrainedModel) -> list[ThaNet]:
    return load_networks(workspace.ledger_home.network_folder(model.run_id))


def fit_in_full(workspace: Workspace, models: TextModels, snapshot: Snapshot, as_of: date) -> TrainedModel:
    started_at, training, split = workspace.now(), workspace.settings.training, read_split(snapshot)
    fitted, (p_up, forecast), metrics = learn_in_full(workspace, snapshot)
    labels = snapshot.array("log_volatility")[split.train]
    draft = TrainedModel(
        model_version=0,
        base_version=None,
        run_id="",
        recipe=training.model_dump_json(),
        encoder=workspace.settings.features.encoder,
        sentiment=workspace.settings.features.sentiment,
        volatility_mean=float(labels.mean()),
        volatility_std=float(labels.std()),
        metrics=metrics,
        **_period(snapshot, as_of),
        **asdict(current_inputs(workspace, models)),
    )
    model = publish(workspace, draft, fitted, snapshot, training.model_dump() | {"device": models.device}, started_at)
    tickers = np.array(snapshot.facts["tickers"], object)[snapshot.array("ticker")[split.test]]
    test = pd.DataFrame({"ticker": tickers, "day": snapshot.array("day")[split.test]})
    with workspace.ledger.write() as connection:
        record_model(connection, model, prediction_rows(workspace, model, test, p_up, forecast))
    return model


def fit_warm(workspace: Workspace, base: TrainedModel, snapshot: Snapshot, as_of: date) -> TrainedModel:
    """Always from a fully trained model, so that many small steps on the same days can't add up to overfitting."""
    started_at, fitted = workspace.now(), learn_warm(workspace, base, snapshot)
    period = _period(snapshot, as_of)
    period["fitted_through"] = max(period["fitted_through"], base.fitted_through)
    draft = replace(
        base, base_version=base.model_version, metrics={"validation_loss": fitted.validation_loss}, **period
    )
    model = publish(workspace, draft, fitted, snapshot, workspace.settings.retraining.model_dump(), started_at)
    with workspace.ledger.write() as connection:
        record_model(connection, model, heldout=None)
    return model


def prediction_rows(
    workspace: Workspace, model: TrainedModel, samples: pd.DataFrame, p_up: np.ndarray, log_volatility: np.ndarray
) -> pd.DataFrame:
    confidence = workspace.settings.trading.confidence
    return samples[["ticker", "day"]].assign(
        p_up=p_up,
        log_volatility=log_volatility,
        position=gated_positions(p_up, log_volatility, confidence, model.volatility_mean, model.volatility_std),
        model_version=model.model_version,
    )


def _period(snapshot: Snapshot, as_of: date) -> dict[str, Any]:
    last_day = snapshot.array("day")[snapshot.array("validation")].max().item()
    return {"snapshot": snapshot.digest, "as_of": as_of, "fitted_through": last_day}
