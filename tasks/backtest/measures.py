"""A backtest's numbers, under the names that they have in MLflow. One that is undefined is left out."""

from dataclasses import replace

import numpy as np

from models.evaluation.bootstrap import DayBootstrap
from models.trading import performance
from models.trading.profit import Costs, Trades, delayed, round_trips
from models.trading.skill import rank_correlation
from tasks.backtest.trades import STRATEGIES, Record
from tasks.training.evaluation import with_interval

COST_LEVELS = (0, 5, 10, 20)
KINDS = ("live", "replayed", "held out")
SURE = 0.95

Numbers = dict[str, float | None]


def measure(record: Record, trades: dict[str, Trades], costs: Costs, variants: int, seed: int) -> dict[str, float]:
    bootstrap = DayBootstrap(len(record.days), seed)
    numbers: Numbers = {"days": len(record.days), "variants_tried": variants}
    numbers |= with_interval("rank_correlation", rank_correlation(record.p_up, record.open_to_close, bootstrap))
    for name, own in trades.items():
        scores = _scores(own, bootstrap, variants)
        if name != "hold_all":
            scores |= _under_stress(own, record, costs)
        numbers |= {f"{name}_{measure}": value for measure, value in scores.items()}
    for kind in (kind for kind in KINDS if (record.kinds == kind).any()):
        numbers |= {f"{kind.replace(' ', '_')}_{name}": value for name, value in _of_kind(record, trades, kind).items()}
    numbers["has_edge"] = any(numbers[f"{name}_has_edge"] for name in STRATEGIES)
    return {f"backtest_{name}": float(value) for name, value in numbers.items() if value is not None}


def _scores(trades: Trades, bootstrap: DayBootstrap, variants: int) -> Numbers:
    net, gross = trades.daily_net, trades.daily_gross
    sharpe, deflated = performance.annual_sharpe(net, bootstrap), performance.deflated_sharpe(net, variants)
    return {
        **performance.activity(trades),
        **(with_interval("sharpe", sharpe) if sharpe else {}),
        "net_return": _total(net),
        "gross_return": _total(gross),
        "gross_sharpe": _annual_sharpe(gross),
        "daily_sharpe": performance.sharpe(net),
        "sortino": performance.annual_sortino(net),
        "max_drawdown": performance.drawdowns(net).min(),
        "deflated_sharpe": deflated,
        "has_edge": bool(sharpe and bootstrap.shows_above_zero(sharpe) and deflated and deflated >= SURE),
    }


def _under_stress(trades: Trades, record: Record, costs: Costs) -> Numbers:
    cases = {f"at_{bps}_bps": (trades.weight, replace(costs, each_way_bps=bps)) for bps in COST_LEVELS}
    cases["a_day_late"] = delayed(trades.weight), costs
    nets = {case: round_trips(weight, record.open_to_close, own).daily_net for case, (weight, own) in cases.items()}
    return {f"net_return_{case}": _total(net) for case, net in nets.items()} | {
        f"sharpe_{case}": _annual_sharpe(net) for case, net in nets.items()
    }


def _of_kind(record: Record, trades: dict[str, Trades], kind: str) -> Numbers:
    is_kind = record.kinds == kind
    days, is_known = is_kind.any(axis=1), is_kind & np.isfinite(record.open_to_close)
    is_right = (record.p_up > 0.5) == (record.open_to_close >= 0)
    nets = {name: ((trades[name].gross - trades[name].cost) * is_kind).sum(axis=1)[days] for name in STRATEGIES}
    return {
        "days": days.sum(),
        "predictions": is_kind.sum(),
        "accuracy": is_right[is_known].mean() if is_known.any() else None,
        **{f"{name}_net_return": _total(net) for name, net in nets.items()},
    }


def _total(returns: np.ndarray) -> float:
    return float(performance.equity(returns)[-1] - 1)


def _annual_sharpe(returns: np.ndarray) -> float | None:
    daily = performance.sharpe(returns)
    return None if daily is None else daily * performance.ANNUAL
