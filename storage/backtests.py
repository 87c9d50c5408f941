"""What a backtest scores, and what it leaves behind."""

import json
from collections.abc import Mapping
from datetime import date

import pandas as pd

from storage.warehouse import Connection, scalar


def scorable_predictions(connection: Connection, first_model: int, as_of: date) -> pd.DataFrame:
    """The ledger before `as_of`, after the first model's held-out days, with what each day returned.

    `kind` is live, replayed or held out. Both returns are null on a day with no bar.
    """
    query = """
        WITH predicted AS (
            SELECT ticker, day, position, kind FROM stored_predictions
            UNION ALL
            SELECT ticker, day, position, 'held out' FROM heldout_predictions
            WHERE model_version = $first_model AND day NOT IN (SELECT day FROM stored_predictions)
        )
        SELECT p.*, open_to_close, close_to_close, coalesce(bullish - bearish, 0) AS tone
        FROM predicted p LEFT JOIN adjusted_bars($as_of) USING (ticker, day)
        LEFT JOIN stored_sentiment USING (ticker, day)
        WHERE day < $as_of ORDER BY day, ticker
    """
    return connection.execute(query, {"first_model": first_model, "as_of": as_of}).df()


def logged_backtest(connection: Connection, fingerprint: str) -> str | None:
    """The MLflow run that already holds these results."""
    run_id: str | None = scalar(connection, "SELECT run_id FROM backtests WHERE fingerprint = ?", [fingerprint])
    return run_id


def record_backtest(
    connection: Connection, fingerprint: str, as_of: date, run_id: str, metrics: Mapping[str, float]
) -> None:
    connection.execute("INSERT INTO backtests VALUES (?, ?, ?, ?)", [fingerprint, as_of, run_id, json.dumps(metrics)])


def show_trades(connection: Connection, trades: pd.DataFrame, as_of: date) -> None:
    """The `trades` view follows the latest day that was backtested. A replay of an earlier one leaves it alone."""
    if not scalar(connection, "SELECT count(*) FROM backtests WHERE as_of > ?", [as_of]):
        connection.register("offered", trades)
        connection.execute("DELETE FROM stored_trades; INSERT INTO stored_trades BY NAME FROM offered")
