from datetime import date

import pytest

from storage.backtests import scorable_predictions
from tasks.backtest.trades import make_trades
from tests.builders import add_prices, bar


def trades_of(workspace, positions, strategy="gated"):
    """Trades `positions` ({ticker: position}) on 2024-06-11, at 10 basis points."""
    with workspace.warehouse.write() as connection:
        rows = [[ticker, position] for ticker, position in positions.items()]
        connection.executemany(
            "INSERT INTO stored_predictions (ticker, day, position) VALUES (?, '2024-06-11', ?)", rows
        )
        predictions = scorable_predictions(connection, 1, date(2024, 6, 12))
    trades = make_trades(predictions, cost_bps=10)
    return trades[trades.strategy == strategy].set_index("ticker")[["weight", "gross_return", "cost"]]


def test_the_overnight_gap_earns_nothing_and_costs_are_paid_both_ways(workspace):
    add_prices(workspace, [bar("2024-06-10", 100), bar("2024-06-11", 110, open=110)])
    assert list(trades_of(workspace, {"AAA": 1}).loc["AAA"]) == pytest.approx([1, 0, 0.002])


def test_holding_keeps_the_gap_and_pays_nothing(workspace):
    add_prices(workspace, [bar("2024-06-10", 100), bar("2024-06-11", 110, open=110)])
    assert list(trades_of(workspace, {"AAA": 0}, "hold_all").loc["AAA"]) == pytest.approx([1, 0.1, 0])


def test_each_ticker_has_one_unit_and_a_halted_one_is_not_filled(workspace):
    add_prices(workspace, [bar("2024-06-11", 90, name, open=100) for name in ("LONG", "SHORT", "FLAT")])
    trades = trades_of(workspace, {"LONG": 1, "SHORT": -1, "FLAT": 0, "HALTED": 1})
    assert list(trades.index) == ["LONG", "SHORT"]
    assert list(trades.to_numpy().ravel()) == pytest.approx([0.25, -0.025, 0.000475, -0.25, 0.025, 0.000475])


def test_a_held_position_is_scored_on_the_day_of_a_suspected_split(workspace):
    add_prices(workspace, [bar("2024-06-10", 100), bar("2024-06-11", 40, open=50)])
    assert trades_of(workspace, {"AAA": 1}).gross_return["AAA"] == pytest.approx(-0.2)
