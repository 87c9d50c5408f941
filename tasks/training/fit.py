"""One FinCLASS training, from a snapshot to a registered model. The warehouse stays closed while it runs."""

import json
from dataclasses import asdict, fields
from datetime import date

import numpy as np
import pandas as pd

from models.curriculum.finclass import Fitted, train_finclass
from models.curriculum.recipe import Recipe
from models.thanet.files import save_network
from models.thanet.predict import predict
from models.trading.rule import gated_positions
from storage.ledger import TrainedModel, record_model
from storage.news import holds_simulated_news
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.features.step import ENTROPIES
from tasks.features.text_models import TextModels
from tasks.progress import progress_bar
from tasks.tracking.tracker import THANET, Run, Tracker
from tasks.training.evaluation import heldout_metrics
from tasks.training.snapshot import Split, current_inputs, read_samples, read_split


def fit_and_register(workspace: Workspace, models: TextModels, snapshot: Snapshot, as_of: date) -> TrainedModel:
    started_at, training = workspace.now(), workspace.settings.training
    samples, split = read_samples(snapshot), read_split(snapshot)
    recipe = Recipe(**{field.name: getattr(training, field.name) for field in fields(Recipe)})
    complexity = snapshot.array("complexity").sum(axis=1)
    with progress_bar() as report:
        fitted = train_finclass(
            samples, split.train, split.validation, complexity, recipe, training.seed, models.device, report
        )
    p_up, forecast = predict(fitted.network, samples, split.test, models.device)
    metrics = {"validation_loss": fitted.validation_loss} | heldout_metrics(
        snapshot, split, p_up, forecast, training.seed
    )
    labels = samples.log_volatility[split.train]
    facts = {
        "snapshot": snapshot.digest,
        "as_of": as_of,
        "fitted_through": snapshot.array("day")[split.validation].max().item(),
        "encoder": workspace.settings.features.encoder,
        "sentiment": workspace.settings.features.sentiment,
        "sentiment_revision": models.sentiment_revision,
        "volatility_mean": float(labels.mean()),
        "volatility_std": float(labels.std()),
        **asdict(current_inputs(workspace, models)),
    }
    with workspace.warehouse.read() as connection:
        simulated = holds_simulated_news(connection)
    with Tracker(workspace.home).run(THANET, f"THA-Net as of {as_of}", started_at, simulated) as run:
        run.log_params(
            facts | training.model_dump() | {"alpha": fitted.alpha, "device": models.device, "protocol": "tradable"}
        )
        run.log_metrics(metrics)
        _log_training(run, snapshot, split, fitted)
        folder = workspace.home.network_folder(run.id)
        save_network(fitted.network, folder)
        (folder / "facts.json").write_text(json.dumps(facts, indent=2, default=str))
        version = run.register(THANET, folder)
    model = TrainedModel(
        model_version=version, run_id=run.id, recipe=training.model_dump_json(), metrics=metrics, **facts
    )
    heldout = prediction_rows(workspace, model, _test_samples(snapshot, split), p_up, forecast)
    with workspace.warehouse.write() as connection:
        record_model(connection, model, heldout)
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


def _test_samples(snapshot: Snapshot, split: Split) -> pd.DataFrame:
    tickers = np.array(snapshot.facts["tickers"], object)[snapshot.array("ticker")[split.test]]
    return pd.DataFrame({"ticker": tickers, "day": snapshot.array("day")[split.test]})


def _log_training(run: Run, snapshot: Snapshot, split: Split, fitted: Fitted) -> None:
    days = snapshot.array("day")
    for part, indices in vars(split).items():
        run.log_params(
            {f"{part}_period": f"{days[indices].min()} to {days[indices].max()}", f"{part}_size": len(indices)}
        )
    for loss in ("train_loss", "validation_loss"):
        run.log_curve(f"epoch_{loss}", [getattr(epoch, loss) for epoch in fitted.curve])
    run.log_json("epochs.json", [asdict(epoch) for epoch in fitted.curve])
    # With a short lookback the text entropies take only a few values, which a reader of the curriculum should see.
    entropies = pd.DataFrame(snapshot.array("complexity")[split.train], columns=ENTROPIES).round(2)
    run.log_json("complexity.json", {name: entropies[name].value_counts().sort_index().to_dict() for name in ENTROPIES})
