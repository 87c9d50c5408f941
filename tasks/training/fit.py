"""One training, from a snapshot to a recorded model. The warehouse stays closed while it runs."""

import json
from dataclasses import asdict, replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from models.curriculum.finclass import Fitted, train_finclass, warm_start
from models.thanet.files import load_networks, save_networks
from models.thanet.predict import predict
from models.trading.strategies import gated_positions
from storage.ledger import TrainedModel, record_model, trained_models
from storage.news import holds_simulated_news
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.features.step import ENTROPIES
from tasks.features.text_models import TextModels
from tasks.progress import progress_bar
from tasks.results import Chart
from tasks.tracking.tracker import THANET, Run, Tracker
from tasks.training.evaluation import heldout_metrics
from tasks.training.snapshot import Split, current_inputs, read_split
from tasks.training.studies import open_study, recipe_of, spread_over

RETRAINING = "retraining"


def fit_in_full(workspace: Workspace, models: TextModels, snapshot: Snapshot, as_of: date) -> TrainedModel:
    started_at, training = workspace.now(), workspace.settings.training
    study = open_study(snapshot, recipe_of(training), training.seed, models.device.type)
    samples, split = study.samples, read_split(snapshot)
    with progress_bar() as report:
        fitted = train_finclass(replace(study, progress=report), spread_over(workspace.settings.compute, snapshot))
    p_up, forecast = predict(fitted.networks, samples, split.test, models.device)
    labels = samples.log_volatility[split.train]
    draft = TrainedModel(
        model_version=0,
        base_version=None,
        run_id="",
        recipe=training.model_dump_json(),
        encoder=workspace.settings.features.encoder,
        sentiment=workspace.settings.features.sentiment,
        volatility_mean=float(labels.mean()),
        volatility_std=float(labels.std()),
        metrics={"validation_loss": fitted.validation_loss} | heldout_metrics(snapshot, p_up, forecast, training.seed),
        **_period(snapshot, as_of),
        **asdict(current_inputs(workspace, models)),
    )
    model = _publish(workspace, draft, fitted, snapshot, training.model_dump() | {"device": models.device}, started_at)
    tickers = np.array(snapshot.facts["tickers"], object)[snapshot.array("ticker")[split.test]]
    test = pd.DataFrame({"ticker": tickers, "day": snapshot.array("day")[split.test]})
    with workspace.ledger.write() as connection:
        record_model(connection, model, prediction_rows(workspace, model, test, p_up, forecast))
    return model


def fit_warm(
    workspace: Workspace, models: TextModels, base: TrainedModel, snapshot: Snapshot, as_of: date
) -> TrainedModel:
    """Always from a fully trained model, so that many small steps on the same days can't add up to overfitting."""
    started_at, settings = workspace.now(), workspace.settings
    # With all the context, of which each network reads as much as it was built for.
    recipe = replace(recipe_of(settings.training), learning_rate=settings.retraining.learning_rate, context=True)
    fitted = warm_start(
        load_networks(workspace.ledger_home.network_folder(base.run_id)),
        open_study(snapshot, recipe, settings.training.seed, models.device.type),
        settings.retraining.epochs,
    )
    period = _period(snapshot, as_of)
    period["fitted_through"] = max(period["fitted_through"], base.fitted_through)
    draft = replace(
        base, base_version=base.model_version, metrics={"validation_loss": fitted.validation_loss}, **period
    )
    model = _publish(workspace, draft, fitted, snapshot, settings.retraining.model_dump(), started_at)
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


def _publish(
    workspace: Workspace,
    draft: TrainedModel,
    fitted: Fitted,
    snapshot: Snapshot,
    settings: dict[str, object],
    started_at: datetime,
) -> TrainedModel:
    """Saves the networks and numbers the model. An experiment's models stay out of MLflow."""
    with workspace.ledger.read() as connection:
        highest = max((one.model_version for one in trained_models(connection)), default=0)
    if not workspace.is_live:
        version = highest + 1
        save_networks(fitted.networks, workspace.ledger_home.network_folder(str(version)))
        return replace(draft, model_version=version, run_id=str(version))
    with workspace.warehouse.read() as connection:
        simulated = holds_simulated_news(connection)
    facts = {
        name: value
        for name, value in asdict(draft).items()
        if name not in ("model_version", "run_id", "recipe", "metrics")
    }
    experiment, name = (RETRAINING, "Warm start") if draft.base_version else (THANET, "THA-Net")
    with Tracker(workspace).run(experiment, f"{name} as of {draft.as_of}", started_at, simulated) as run:
        chosen = {"alpha": fitted.alpha, "chosen_hidden": fitted.networks[0].shape.hidden}
        run.log_params(facts | settings | chosen | {"protocol": "tradable"})
        run.log_metrics(draft.metrics)
        _log_training(run, snapshot, read_split(snapshot), fitted)
        folder = workspace.home.network_folder(run.id)
        save_networks(fitted.networks, folder)
        (folder / "facts.json").write_text(json.dumps(facts, indent=2, default=str))
        return replace(draft, model_version=run.register(THANET, folder, after=highest), run_id=run.id)


def complexity_counts(snapshot: Snapshot) -> dict[str, dict[float, int]]:
    """With a short lookback the text entropies take only a few values, which a reader of the curriculum should see."""
    entropies = pd.DataFrame(snapshot.array("complexity")[snapshot.array("train")], columns=ENTROPIES).round(2)
    return {name: entropies[name].value_counts().sort_index().to_dict() for name in ENTROPIES}


def _log_training(run: Run, snapshot: Snapshot, split: Split, fitted: Fitted) -> None:
    days = snapshot.array("day")
    for part, indices in vars(split).items():
        facts = {f"{part}_period": f"{days[indices].min()} to {days[indices].max()}", f"{part}_size": len(indices)}
        run.log_params(facts)
        run.log_dataset(f"{part} samples", snapshot.digest, snapshot.folder, facts, part)
    curves = {loss: [getattr(epoch, f"{loss}_loss") for epoch in fitted.curve] for loss in ("train", "validation")}
    for loss, values in curves.items():
        run.log_curve(f"epoch_{loss}_loss", values)
    run.log_charts([Chart("Loss by epoch", list(range(1, len(fitted.curve) + 1)), curves)])
    run.log_json("epochs.json", [asdict(epoch) for epoch in fitted.curve])
    run.log_json("complexity.json", complexity_counts(snapshot))
