"""Scoring the days that the models never saw, with costs, beside the baselines."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date

import pandas as pd

from models.evaluation.bootstrap import FEWEST_DAYS, DayBootstrap
from models.trading.profit import TRADING_DAYS_A_YEAR, performance
from storage.backtests import logged_backtest, record_backtest, scorable_predictions, show_trades
from storage.errors import NewsvaneError
from storage.ledger import champions
from storage.news import holds_simulated_news
from storage.text_models import TextModel, text_model_behind
from storage.workspace import Workspace
from tasks.backtest.trades import STRATEGIES, make_trades
from tasks.results import StepResult, Table
from tasks.tracking.tracker import Tracker
from tasks.training.evaluation import interval_text, with_interval

SHANGHAI = "XSHG"  # Shenzhen has no calendar of its own, and uses this one.
SURVIVORSHIP = "The tickers were chosen with hindsight, which flatters any backtest."
HINDSIGHT = "Days that were not live rest on imported or backfilled news, which may have been scored with hindsight."


def run_backtest(workspace: Workspace, as_of: date) -> StepResult:
    with workspace.warehouse.read() as connection:
        if not (served := champions(connection, as_of)):
            raise NewsvaneError(f"No model served by {as_of}. Train one with `newsvane run daily --as-of {as_of}`.")
        predictions = scorable_predictions(connection, served[0][1].model_version, as_of)
        scorers = [text_model_behind(connection, model.sentiment_revision) for _, model in served]
    trades = make_trades(predictions, workspace.settings.trading.cost_bps)
    daily = _daily_returns(trades, predictions.day.unique())
    metrics = _metrics(trades, daily, workspace.settings.training.seed)
    _record(workspace, as_of, trades, daily, metrics)
    days_by_kind = predictions.groupby("kind").day.nunique()
    return StepResult(
        "backtest",
        f"{daily.index[0]:%Y-%m-%d} to {daily.index[-1]:%Y-%m-%d}: "
        f"{', '.join(f'{days} {kind}' for kind, days in days_by_kind.items())} days.",
        {"days": len(daily), "trades": int(metrics["backtest_gated_trades"])},
        metrics,
        (_table(metrics, workspace.settings.trading.cost_bps),),
        (
            _verdict(metrics),
            *_caveats(workspace, all_live=list(days_by_kind.index) == ["live"]),
            *_overlaps(scorers, daily.index),
        ),
    )


def _daily_returns(trades: pd.DataFrame, days: pd.DatetimeIndex) -> pd.DataFrame:
    """Days by strategies, net of costs. A day without a trade earns 0."""
    net = (trades.gross_return - trades.cost).groupby([trades.day, trades.strategy]).sum()
    return net.unstack().reindex(index=days, columns=list(STRATEGIES)).fillna(0.0)


def _metrics(trades: pd.DataFrame, daily: pd.DataFrame, seed: int) -> dict[str, float]:
    bootstrap = DayBootstrap(len(daily), seed)
    metrics = {"backtest_days": float(len(daily))}
    for strategy in STRATEGIES:
        name, result = f"backtest_{strategy}", performance(daily[strategy].to_numpy(), bootstrap)
        own = trades[trades.strategy == strategy]
        metrics |= {
            f"{name}_trades": float(len(own)),
            f"{name}_costs": float(own.cost.sum()),
            f"{name}_net_return": result.total_return,
            f"{name}_max_drawdown": result.max_drawdown,
            f"{name}_is_profitable": float(result.is_profitable),
        }
        if result.sharpe:
            metrics |= with_interval(f"{name}_sharpe", result.sharpe)
            metrics[f"{name}_daily_sharpe"] = result.sharpe.value / TRADING_DAYS_A_YEAR**0.5
    return metrics


def _record(
    workspace: Workspace, as_of: date, trades: pd.DataFrame, daily: pd.DataFrame, metrics: dict[str, float]
) -> None:
    """Logs to MLflow, unless an earlier run came to just the same results."""
    params = {"as_of": as_of, "protocol": "tradable", "cost_bps": workspace.settings.trading.cost_bps}
    fingerprint = hashlib.sha256(repr((params, metrics)).encode()).hexdigest()
    with workspace.warehouse.read() as connection:
        is_logged, simulated = logged_backtest(connection, fingerprint), holds_simulated_news(connection)
    if not is_logged:
        with Tracker(workspace.home).run("backtest", f"Backtest as of {as_of}", workspace.now(), simulated) as run:
            run.log_params(params | {"first_day": daily.index[0].date(), "last_day": daily.index[-1].date()})
            run.log_metrics(metrics)
            for strategy in STRATEGIES:
                run.log_curve(f"equity_{strategy}", list((1 + daily[strategy]).cumprod()))
    with workspace.warehouse.write() as connection:
        if not is_logged:
            record_backtest(connection, fingerprint, as_of, run.id, metrics)
        show_trades(connection, trades, as_of)


def _table(metrics: Mapping[str, float], cost_bps: float) -> Table:
    def row(name: str, label: str) -> dict[str, object]:
        undefined = "undefined: returns never varied" if metrics[f"{name}_trades"] else "undefined: no trades"
        return {
            "strategy": label,
            "trades": int(metrics[f"{name}_trades"]),
            "net return": f"{metrics[f'{name}_net_return']:.2%}",
            "max drawdown": f"{metrics[f'{name}_max_drawdown']:.2%}",
            "annual Sharpe": interval_text(metrics, f"{name}_sharpe", 2) if f"{name}_sharpe" in metrics else undefined,
        }

    rows = [row(f"backtest_{strategy}", label) for strategy, label in STRATEGIES.items()]
    return Table(f"Backtest at {cost_bps:g} basis points each way, with 95% intervals", rows)


def _verdict(metrics: Mapping[str, float]) -> str:
    if metrics["backtest_gated_is_profitable"]:
        return "Trading: the paper's rule made money after costs, by more than chance explains."
    if not metrics["backtest_gated_trades"]:
        return "Trading: no evidence of an edge. No prediction passed the paper's rule, so nothing was traded."
    too_few = f" Fewer than {FEWEST_DAYS} days can't show one." if metrics["backtest_days"] < FEWEST_DAYS else ""
    return f"Trading: no evidence of an edge.{too_few}"


def _caveats(workspace: Workspace, all_live: bool) -> list[str]:
    caveats = [] if all_live else [f"{HINDSIGHT} {SURVIVORSHIP}"]
    if workspace.clock.exchange == SHANGHAI:
        caveats.append("Untradable: this exchange forbids selling on the day of purchase.")
    return caveats


def _overlaps(scorers: Sequence[TextModel | None], days: pd.DatetimeIndex) -> list[str]:
    return [
        f"Version {model.model_version} of the text model, which scored the sentiment, was trained on news from "
        f"{model.first_day} to {model.fitted_through}. That overlaps {count} of these days, which flatters them."
        for model in {model.model_version: model for model in scorers if model}.values()
        if model.fitted_through and (count := (days <= pd.Timestamp(model.fitted_through)).sum())
    ]
