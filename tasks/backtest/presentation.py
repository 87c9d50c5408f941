"""A backtest in words, tables and charts."""

from collections.abc import Mapping

from models.evaluation.bootstrap import FEWEST_DAYS
from models.trading import performance
from models.trading.profit import Costs, Trades
from models.trading.skill import calibration, returns_by_quantile
from tasks.backtest.measures import COST_LEVELS, KINDS
from tasks.backtest.trades import BASELINES, NAMES, STRATEGIES, Record
from tasks.results import Chart, Metrics, Table
from tasks.training.evaluation import interval_text


def verdict(metrics: Metrics) -> str:
    variants = f"{metrics['backtest_variants_tried']:.0f} variants"
    if winners := [label for name, label in STRATEGIES.items() if metrics[f"backtest_{name}_has_edge"]]:
        listed = " and ".join(filter(None, [", ".join(winners[:-1]), winners[-1]]))
        return f"Trading: {listed} made money after costs, by more than luck among {variants} explains."
    if metrics["backtest_days"] < FEWEST_DAYS:
        return f"Trading: no evidence of an edge. Fewer than {FEWEST_DAYS} days can't show one."
    return f"Trading: no evidence of an edge. No strategy did better after costs than luck would among {variants}."


def summary_table(metrics: Metrics, costs: Costs) -> Table:
    def sharpe(name: str) -> str:
        if f"backtest_{name}_sharpe" in metrics:
            return interval_text(metrics, f"backtest_{name}_sharpe", 2)
        return "undefined: returns never varied" if metrics[f"backtest_{name}_trades"] else "undefined: no trades"

    columns = {
        "trades": ("trades", ",.0f"),
        "net return": ("net_return", ".2%"),
        "max drawdown": ("max_drawdown", ".2%"),
    }
    rows = [
        {"strategy": label, **_cells(metrics, name, columns), "annual Sharpe": sharpe(name)}
        for name, label in NAMES.items()
    ]
    return Table(f"Backtest at {costs.each_way_bps:g} basis points each way, with 95% intervals", rows)


def costs_table(metrics: Metrics) -> Table:
    columns = {f"{bps} bps": (f"net_return_at_{bps}_bps", ".2%") for bps in COST_LEVELS}
    columns["a day late"] = ("net_return_a_day_late", ".2%")
    rows = [
        {"strategy": label, **_cells(metrics, name, columns)} for name, label in NAMES.items() if name != "hold_all"
    ]
    return Table("Net return at other costs", rows)


def detail_tables(metrics: Metrics, record: Record) -> tuple[Table, ...]:
    risk = {
        "gross return": ("gross_return", ".2%"),
        "gross Sharpe": ("gross_sharpe", ".2f"),
        "daily Sharpe": ("daily_sharpe", ".3f"),
        "deflated Sharpe": ("deflated_sharpe", ".2f"),
        "Sortino": ("sortino", ".2f"),
        "hit rate": ("hit_rate", ".1%"),
        "exposure": ("exposure", ".0%"),
        "turnover a day": ("turnover", ".2f"),
    }
    by_kind = {"days": ("days", ",.0f"), "predictions": ("predictions", ",.0f"), "accuracy": ("accuracy", ".1%")}
    by_kind |= {label: (f"{name}_net_return", ".2%") for name, label in STRATEGIES.items()}
    kinds = {kind: kind.replace(" ", "_") for kind in KINDS if (record.kinds == kind).any()}
    return (
        Table(
            "Live against replayed: net returns",
            [{"kind": kind, **_cells(metrics, key, by_kind)} for kind, key in kinds.items()],
        ),
        Table(
            "Risk and activity", [{"strategy": label, **_cells(metrics, name, risk)} for name, label in NAMES.items()]
        ),
        Table(
            f"Returns by fifth of the ranking. Rank correlation: {interval_text(metrics, 'backtest_rank_correlation')}",
            [
                {
                    "fifth (5 is likeliest to rise)": number,
                    "predictions": count,
                    "mean return, bps": f"{mean * 1e4:.1f}",
                }
                for number, count, mean in returns_by_quantile(record.p_up, record.open_to_close)
            ],
        ),
        Table(
            "Calibration",
            [
                {
                    "p_up": f"{low:g} to {high:g}",
                    "predictions": count,
                    "mean p_up": f"{said:.1%}",
                    "rose": f"{rose:.1%}",
                }
                for low, high, count, said, rose in calibration(record.p_up, record.open_to_close)
            ],
        ),
    )


def charts(record: Record, trades: Mapping[str, Trades]) -> tuple[Chart, ...]:
    nets, days = {NAMES[name]: own.daily_net for name, own in trades.items()}, list(record.days.date)
    curves = {
        "Return after costs": {label: (performance.equity(net) - 1).tolist() for label, net in nets.items()},
        "Drawdown": {label: performance.drawdowns(net).tolist() for label, net in nets.items()},
    }
    return tuple(Chart(title, days, lines, True, tuple(BASELINES.values())) for title, lines in curves.items())


def _cells(metrics: Metrics, subject: str, columns: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    values = {header: (metrics.get(f"backtest_{subject}_{name}"), form) for header, (name, form) in columns.items()}
    return {header: "undefined" if value is None else format(value, form) for header, (value, form) in values.items()}
