from datetime import date

import pandas as pd
import pytest

from storage.backtests import store_trades, with_outcomes
from storage.settings import Trading
from tasks.backtest.measures import measure
from tasks.backtest.presentation import summary_table, verdict
from tasks.backtest.trades import Record, costs_of, make_trades, trade_rows
from tests.builders import action, add_prices, bar

TRADING, AS_OF = Trading(commission_bps=4, spread_bps=12, borrow_bps=0), date(2024, 6, 14)


def record_of(workspace, *days):
    """Each of `days`, from 2024-06-11 on, is {ticker: position}."""
    rows = [
        {"ticker": ticker, "day": pd.Timestamp(2024, 6, 11 + number), "position": position, "p_up": 0.5 + position / 4}
        for number, positions in enumerate(days)
        for ticker, position in positions.items()
    ]
    with workspace.warehouse.read() as connection:
        return Record.of(with_outcomes(connection, pd.DataFrame(rows).assign(log_volatility=-4.0, kind="live"), AS_OF))


def trades_of(workspace, *days, strategy="gated"):
    record = record_of(workspace, *days)
    trades = trade_rows(record, make_trades(record, TRADING))
    return trades[trades.strategy == strategy].set_index("ticker")[["weight", "gross_return", "cost"]]


def test_the_overnight_gap_earns_nothing_and_costs_are_paid_both_ways(workspace):
    add_prices(workspace, [bar("2024-06-10", 100), bar("2024-06-11", 110, open=110)])
    assert list(trades_of(workspace, {"AAA": 1}).loc["AAA"]) == pytest.approx([1, 0, 0.002])
    assert list(trades_of(workspace, {"AAA": 0}, strategy="hold_all").loc["AAA"]) == pytest.approx([1, 0.1, 0])


def test_each_ticker_has_one_unit_and_a_halted_one_is_not_filled(workspace):
    add_prices(workspace, [bar("2024-06-11", 90, name, open=100) for name in ("LONG", "SHORT", "FLAT")])
    trades = trades_of(workspace, {"LONG": 1, "SHORT": -1, "FLAT": 0, "HALTED": 1})
    assert list(trades.index) == ["LONG", "SHORT"]
    assert list(trades.to_numpy().ravel()) == pytest.approx([0.25, -0.025, 0.000475, -0.25, 0.025, 0.000475])


def test_holding_is_scored_across_a_halt_and_a_split_and_ends_at_a_delisting(workspace):
    bars = [bar(f"2024-06-{day}", 100, "BBB") for day in (10, 11, 12)]
    add_prices(
        workspace,
        [*bars, bar("2024-06-10", 100), bar("2024-06-11", 100), bar("2024-06-13", 7)],
        [action("2024-06-13", "split", 10)],
    )
    trades = trades_of(workspace, {"AAA": 0, "BBB": 0}, {"BBB": 0}, {"BBB": 0}, strategy="hold_all")
    assert trades.gross_return.groupby("ticker").agg(list).to_dict() == {
        "AAA": [0, pytest.approx(-0.15)],
        "BBB": [0, 0],
    }


def test_a_held_position_is_scored_on_the_day_of_a_suspected_split(workspace):
    add_prices(workspace, [bar("2024-06-10", 100), bar("2024-06-11", 40, open=50)])
    assert trades_of(workspace, {"AAA": 1}).gross_return["AAA"] == pytest.approx(-0.2)


def test_no_trades_have_no_sharpe_ratio_and_a_few_lucky_days_prove_nothing(workspace):
    add_prices(workspace, [bar(f"2024-06-{day}", 100 + day / 10, open=100) for day in (11, 12, 13)])
    for position, sharpe in ((0, "undefined: no trades"), (1, " to ")):
        record = record_of(workspace, *[{"AAA": position}] * 3)
        metrics = measure(record, make_trades(record, TRADING), costs_of(TRADING), variants=3, seed=0)
        assert sharpe in summary_table(metrics, costs_of(TRADING)).rows[0]["annual Sharpe"]
        assert verdict(metrics) == "Trading: no evidence of an edge. Fewer than 20 days can't show one."


def test_only_new_or_corrected_days_are_written(workspace):
    def written(days):
        record = record_of(workspace, *[{"AAA": 1}] * days)
        with workspace.warehouse.write() as connection:
            return store_trades(connection, trade_rows(record, make_trades(record, TRADING)), AS_OF)

    add_prices(workspace, [bar(f"2024-06-{day}", 101, open=100) for day in (11, 12, 13)])
    assert [written(2), written(2), written(3)] == [2, 0, 1]
    add_prices(workspace, [bar("2024-06-12", 101, open=99)])
    assert written(3) == 1
