"""Scoring the days that the models never saw, with costs, beside the baselines."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from models.trading.profit import Trades
from storage.backtests import logged_backtest, record_backtest, store_trades, variants_tried, with_outcomes
from storage.digests import digest_of
from storage.errors import NewsvaneError
from storage.ledger import TrainedModel, champions, read_predictions
from storage.text_models import text_model_behind
from storage.workspace import Workspace
from tasks.backtest.measures import KINDS, measure
from tasks.backtest.presentation import charts, costs_table, detail_tables, summary_table, verdict
from tasks.backtest.trades import NAMES, STRATEGIES, Record, costs_of, make_trades, trade_rows
from tasks.report.pages import render
from tasks.results import Metrics, StepResult
from tasks.tracking.tracker import BACKTEST, Tracker

SHANGHAI = "XSHG"  # Shenzhen has no calendar of its own, and uses this one.
UNTRADABLE = "Untradable: this exchange forbids selling on the day of purchase."
SURVIVORSHIP = "Today's watchlist was chosen with hindsight, and that survivorship bias flatters any backtest."
HINDSIGHT = "Days that were not live rest on imported or backfilled news, which may have been scored with hindsight."


def run_backtest(workspace: Workspace, as_of: date) -> StepResult:
    served, trading = _served(workspace, as_of), workspace.settings.trading
    folder = "" if workspace.is_live else workspace.ledger_home.root.name
    variant = digest_of(served[-1].recipe, served[-1].encoder, trading.confidence, trading.long_only, folder)
    with workspace.warehouse.read() as connection:
        variants = len(STRATEGIES) * variants_tried(connection, variant)
    record, trades, metrics = score_ledger(workspace, as_of, variants)
    with workspace.ledger.write() as connection:
        written = store_trades(connection, trade_rows(record, trades), as_of)
    days = {kind: (record.kinds == kind).any(axis=1).sum() for kind in KINDS}
    result = StepResult(
        "backtest",
        f"{record.days[0]:%Y-%m-%d} to {record.days[-1]:%Y-%m-%d}: "
        f"{', '.join(f'{count} {kind}' for kind, count in days.items() if count)} days.",
        {
            "days": len(record.days),
            "days_written": written,
            "trades": int(metrics[f"backtest_{trading.strategy}_trades"]),
        },
        metrics,
        (summary_table(metrics, costs_of(trading)), costs_table(metrics)),
        (
            verdict(metrics),
            *_caveats(workspace, all_live=days["live"] == sum(days.values())),
            *_overlaps(workspace, served, record.days),
        ),
        details=detail_tables(metrics, record),
        charts=charts(record, trades),
    )
    _log(workspace, as_of, variant, result)
    return result


def score_ledger(workspace: Workspace, as_of: date, variants: int) -> tuple[Record, dict[str, Trades], Metrics]:
    """Unless the ledger is a walk-forward's, its first model's held-out days come before it. Nothing is stored."""
    first_version = _served(workspace, as_of)[0].model_version
    with workspace.ledger.read() as connection:
        predictions = read_predictions(connection, first_version if workspace.is_live else None)
    with workspace.warehouse.read() as connection:
        record = Record.of(with_outcomes(connection, predictions, as_of))
    if not len(record.days):
        raise NewsvaneError(f"No predicted day had closed by the cutoff of {as_of}, so there is nothing to score.")
    trades = make_trades(record, trading := workspace.settings.trading)
    return record, trades, measure(record, trades, costs_of(trading), variants, workspace.settings.training.seed)


def _served(workspace: Workspace, as_of: date) -> list[TrainedModel]:
    with workspace.ledger.read() as connection:
        if served := [model for _, model in champions(connection, as_of)]:
            return served
    raise NewsvaneError(
        f"No model served by {as_of}. Train one with `newsvane run daily --as-of {as_of}`, or add --walk-forward."
    )


def _log(workspace: Workspace, as_of: date, variant: str, result: StepResult) -> None:
    """To MLflow, unless an earlier run came to just the same results."""
    settings, (returns, _) = workspace.settings, result.charts
    params = {"as_of": as_of, "protocol": "tradable", "first_day": returns.x[0], "last_day": returns.x[-1]}
    params |= settings.trading.model_dump() | (
        {} if workspace.is_live else settings.training.model_dump() | {"folder": workspace.ledger_home.root}
    )
    fingerprint = digest_of(params, result.metrics)
    with workspace.warehouse.read() as connection:
        if logged_backtest(connection, fingerprint):
            return
    name = f"{'Backtest' if workspace.is_live else 'Walk-forward'} as of {as_of}"
    with Tracker(workspace).run(BACKTEST, name) as run:
        run.log_params(params)
        run.log_metrics(result.metrics)
        for strategy, label in NAMES.items():
            run.log_curve(f"equity_{strategy}", [1 + gain for gain in returns.lines[label]])
        run.log_charts(result.charts)
        tables, notes = result.tables + result.details, (result.summary, *result.notes)
        run.log_page(
            "backtest.html",
            render("tables.html", workspace, title=name, notes=notes, charts=result.charts, tables=tables),
        )
    with workspace.warehouse.write() as connection:
        record_backtest(connection, fingerprint, variant, as_of, run.id, result.metrics)


def _caveats(workspace: Workspace, all_live: bool) -> list[str]:
    return [f"{HINDSIGHT} {SURVIVORSHIP}"] * (not all_live) + [UNTRADABLE] * (workspace.clock.exchange == SHANGHAI)


def _overlaps(workspace: Workspace, served: Sequence[TrainedModel], days: pd.DatetimeIndex) -> list[str]:
    with workspace.warehouse.read() as connection:
        scorers = [text_model_behind(connection, one) for one in sorted({model.sentiment_revision for model in served})]
    return [
        f"Version {model.model_version} of the text model, which scored the sentiment, was trained on news from "
        f"{model.first_day} to {model.fitted_through}. That overlaps {count} of these days, which flatters them."
        for model in scorers
        if model and model.fitted_through and (count := (days <= pd.Timestamp(model.fitted_through)).sum())
    ]
