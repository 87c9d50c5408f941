"""What a backtest scores, and what it leaves behind."""

import json
from collections.abc import Mapping
from datetime import date

import pandas as pd

from storage.warehouse import Connection, insert_row, scalar


def with_outcomes(connection: Connection, predictions: pd.DataFrame, as_of: date) -> pd.DataFrame:
    """Every bar of the predicted tickers on the predicted days before `as_of`, with its prediction if it has one.

    `since_last_close` spans a halt, and leaves out the jump of a suspected split. With no bar, the returns are null.
    """
    connection.register("predicted", predictions)
    since = scalar(connection, "SELECT min(day) FROM predicted") or as_of
    query = """
        WITH bars AS (
            SELECT ticker, day, open_to_close,
                if(suspected_split, 1, coalesce(overnight_ratio, 1)) * (1 + open_to_close) - 1 AS since_last_close
            FROM adjusted_bars($as_of, since := $since::DATE)
            WHERE ticker IN (SELECT ticker FROM predicted) AND day IN (SELECT day::DATE FROM predicted)
        )
        SELECT *, if(p_up IS NULL, NULL, coalesce(bullish - bearish, 0)) AS tone
        FROM (SELECT * REPLACE (day::DATE AS day) FROM predicted) FULL JOIN bars USING (ticker, day)
        LEFT JOIN (SELECT ticker, day, bullish, bearish FROM stored_sentiment) USING (ticker, day)
        WHERE day < $as_of ORDER BY day, ticker
    """
    return connection.execute(query, {"as_of": as_of, "since": since}).df()


def variants_tried(connection: Connection, variant: str) -> int:
    """How many recipes have been trained, or backtested with this one, whichever is more."""
    query = """
        SELECT greatest(
            (SELECT count(DISTINCT variant) + 1 FROM backtests WHERE variant <> ?),
            (SELECT count(DISTINCT recipe::VARCHAR) FROM trained_models WHERE base_version IS NULL)
        )
    """
    return int(scalar(connection, query, [variant]))


def logged_backtest(connection: Connection, fingerprint: str) -> str | None:
    """The MLflow run that already holds these results."""
    run_id: str | None = scalar(connection, "SELECT run_id FROM backtests WHERE fingerprint = ?", [fingerprint])
    return run_id


def record_backtest(
    connection: Connection, fingerprint: str, variant: str, as_of: date, run_id: str, metrics: Mapping[str, float]
) -> None:
    facts = {"fingerprint": fingerprint, "variant": variant, "as_of": as_of, "run_id": run_id}
    insert_row(connection, "backtests", facts | {"metrics": json.dumps(metrics)})


def store_trades(connection: Connection, trades: pd.DataFrame, as_of: date) -> int:
    """Writes the days that are new, or that a corrected bar or other costs have changed, and counts them.

    A replay of an earlier day leaves the table alone.
    """
    if scalar(connection, "SELECT count(*) FROM stored_trades WHERE day >= ?", [as_of]):
        return 0
    connection.register("computed", trades)
    connection.execute("""
        CREATE TEMP VIEW offered AS SELECT ticker, day::DATE AS day, strategy, weight, gross_return, cost FROM computed;
        CREATE TEMP TABLE changed AS
        SELECT day FROM (SELECT day, sum(hash(offered)) AS digest FROM offered GROUP BY day) ours
        FULL JOIN (SELECT day, sum(hash(stored_trades)) AS digest FROM stored_trades GROUP BY day) theirs USING (day)
        WHERE ours.digest IS DISTINCT FROM theirs.digest;
        DELETE FROM stored_trades WHERE day IN (FROM changed);
        INSERT INTO stored_trades FROM offered SEMI JOIN changed USING (day);
    """)
    return int(scalar(connection, "SELECT count(*) FROM changed"))


def history_digest(connection: Connection, as_of: date) -> str:
    """Changes if any news or bar that was known at the cutoff of `as_of` does."""
    query = """
        SELECT concat_ws(' ',
            (SELECT sum(hash(article_id, ticker, day, vendor_sentiment)) FROM scored_mentions(false) WHERE day <= $1),
            (SELECT sum(hash(ticker, day, load_id)) FROM bar_versions WHERE is_current AND day < $1),
            (SELECT sum(hash(ticker, day, load_id)) FROM action_versions WHERE is_current AND day < $1))
    """
    return str(scalar(connection, query, [as_of]))
