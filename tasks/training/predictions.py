"""Adding to the ledger of predictions. Live days, missed days and those of a walk-forward take the same way."""

from datetime import date

import numpy as np

from models.thanet.predict import predict
from models.trading.strategies import strategy_weights
from storage.ledger import append_predictions, champion_on, predicted_tickers
from storage.signals import last_predicted_day, read_signals
from storage.workspace import Workspace
from tasks.features.text_models import TextModels
from tasks.progress import tracked
from tasks.results import StepResult, Table
from tasks.training.attention import weighed_texts
from tasks.training.fit import networks_of, prediction_rows
from tasks.training.snapshot import current_inputs, recent_panel, samples_of
from tasks.validation.gate import sound_tickers


def predict_through(workspace: Workspace, models: TextModels, as_of: date, unfetched: frozenset[str]) -> StepResult:
    """Predicts `as_of` and the days missed before it, except for tickers whose news could not be fetched."""
    with workspace.ledger.read() as connection:
        last_day = last_predicted_day(connection, before=as_of)
    days = workspace.clock.between(last_day, as_of)[1:] if last_day else [as_of]
    added = sum(predict_day(workspace, models, day, unfetched) for day in tracked(days, "Predicting"))
    with workspace.ledger.read() as connection:
        signals = read_signals(connection, as_of)
    held = sum(row["weight"] != 0 for row in signals)
    return StepResult(
        "predict",
        f"{added:,} predictions added. {as_of} has {len(signals):,}, of which {held:,} take a position.",
        {"added": added, "positions": held},
        tables=(Table(f"Signals for {as_of}", signals),) if signals else (),
        gaps=() if signals else (f"No ticker has both recent news and recent prices on {as_of}.",),
    )


def predict_day(workspace: Workspace, models: TextModels, day: date, unfetched: frozenset[str] = frozenset()) -> int:
    with workspace.ledger.read() as connection:
        model, done = champion_on(connection, day), predicted_tickers(connection, day)
    if model is None or model.inputs != current_inputs(workspace, models):
        return 0
    with workspace.warehouse.read():
        panel = recent_panel(workspace, day, days=0)  # Of all tickers, because they make up the market's state.
        is_sound = panel.samples.ticker.isin(set(sound_tickers(workspace, day)) - unfetched)
    if (is_sound & ~panel.samples.ticker.isin(done)).sum() == 0:
        return 0
    networks, samples = networks_of(workspace, model), samples_of(panel, models)
    outputs = predict(networks, samples, np.flatnonzero(is_sound), models.device)
    rows, trading = prediction_rows(workspace, model, panel.samples[is_sound], *outputs), workspace.settings.trading
    p_up, volatility, position = rows[["p_up", "log_volatility", "position"]].to_numpy(float).T[:, None]
    rows["weight"] = strategy_weights(trading.strategy, p_up, volatility, position, trading.long_only)[0]
    texts = None
    if workspace.is_live:
        texts = weighed_texts(panel, samples, networks, models)
        texts = texts[texts.ticker.isin(rows.ticker)]
    made_at = workspace.now()
    kind = "live" if workspace.is_live and made_at < workspace.clock.opens_at(day) else "replayed"
    with workspace.ledger.write() as connection:
        return append_predictions(connection, rows.assign(made_at=made_at, kind=kind), texts)
