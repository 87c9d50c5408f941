"""Adding to the ledger of predictions. Live days and missed ones take the same way."""

from datetime import date

import numpy as np

from models.thanet.files import load_network
from models.thanet.predict import predict
from storage.ledger import append_predictions, champion_on, predicted_tickers
from storage.signals import last_predicted_day, read_signals
from storage.workspace import Workspace
from tasks.features.panel import build_panel
from tasks.features.text_models import TextModels
from tasks.progress import tracked
from tasks.results import StepResult, Table
from tasks.training.fit import prediction_rows
from tasks.training.snapshot import current_inputs, samples_of
from tasks.validation.gate import sound_tickers


def predict_through(workspace: Workspace, models: TextModels, as_of: date, unfetched: frozenset[str]) -> StepResult:
    """Predicts `as_of` and the days missed before it, except for tickers whose news could not be fetched."""
    with workspace.warehouse.read() as connection:
        last_day = last_predicted_day(connection, before=as_of)
    days = workspace.clock.between(last_day, as_of)[1:] if last_day else [as_of]
    added = sum(_predict_day(workspace, models, day, unfetched) for day in tracked(days, "Predicting"))
    with workspace.warehouse.read() as connection:
        signals = read_signals(connection, as_of)
    held = sum(row["position"] != 0 for row in signals)
    return StepResult(
        "predict",
        f"{added:,} predictions added. {as_of} has {len(signals):,}, of which {held:,} take a position.",
        {"added": added, "positions": held},
        tables=(Table(f"Signals for {as_of}", signals),) if signals else (),
        gaps=() if signals else (f"No ticker has both recent news and recent prices on {as_of}.",),
    )


def _predict_day(workspace: Workspace, models: TextModels, day: date, unfetched: frozenset[str]) -> int:
    with workspace.warehouse.read() as connection:
        model, done = champion_on(connection, day), predicted_tickers(connection, day)
    if model is None or model.inputs != current_inputs(workspace, models):
        return 0
    tickers = set(sound_tickers(workspace, day)) - done - unfetched
    panel = build_panel(workspace, dict.fromkeys(tickers, day), day)
    if panel.samples.empty:
        return 0
    network = load_network(workspace.home.network_folder(model.run_id))
    outputs = predict(network, samples_of(panel, models), np.arange(len(panel.samples)), models.device)
    made_at = workspace.now()
    kind = "live" if made_at < workspace.clock.opens_at(day) else "replayed"
    rows = prediction_rows(workspace, model, panel.samples, *outputs).assign(made_at=made_at, kind=kind)
    with workspace.warehouse.write() as connection:
        return append_predictions(connection, rows)
