"""Storing and reading bars. A changed value becomes a new version; nothing is overwritten."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
import pyarrow as pa

from storage.loads import Tally
from storage.quarantine import release
from storage.warehouse import Connection, Row, arrow_table, rows

BAR_KEY = ("ticker", "source", "basis", "day")
BAR_VALUES = ("open", "high", "low", "close", "adj_close", "volume")
ACTION_KEY = ("ticker", "kind", "day")


def merge_bars(connection: Connection, bars: pa.Table) -> Tally:
    return _merge(connection, "bars", "bar_versions", bars, BAR_KEY, BAR_VALUES)


def merge_actions(connection: Connection, actions: pa.Table) -> Tally:
    return _merge(connection, "actions", "action_versions", actions, ACTION_KEY, ("value",))


def _merge(
    connection: Connection, kind: str, table: str, offered: pa.Table, key: Sequence[str], values: Sequence[str]
) -> Tally:
    connection.register("offered", offered)
    columns = ", ".join([*key, *values])
    # Programs that save a file again round it in the last digits, which is no revision.
    differs = " OR ".join(
        f"coalesce(abs(o.{name} - s.{name}) > 1e-9 * abs(s.{name}), o.{name} IS NOT NULL)" for name in values
    )
    (counts,) = rows(
        connection,
        f"""
        CREATE OR REPLACE TEMP TABLE changed AS
        SELECT o.*, s.load_id IS NULL AS is_new
        FROM (SELECT DISTINCT {columns} FROM offered) o
        LEFT JOIN (FROM {table} WHERE is_current) s USING ({", ".join(key)})
        WHERE s.load_id IS NULL OR {differs};

        UPDATE {table} s SET is_current = false FROM changed c
        WHERE s.is_current AND {" AND ".join(f"s.{name} = c.{name}" for name in key)};
        INSERT INTO {table} BY NAME SELECT {columns}, load_id, true AS is_current FROM changed, this_load;

        -- With two sources, any new bar can change which of them the whole series comes from.
        INSERT INTO stale_features
        SELECT ticker, if(ticker IN (
            SELECT ticker FROM bar_versions GROUP BY ticker HAVING count(DISTINCT (source, basis)) > 1
        ), DATE '0001-01-02', min(day))
        FROM changed GROUP BY ticker;

        SELECT count(*) FILTER (is_new) AS added, count(*) FILTER (NOT is_new) AS revised FROM changed
        """,
    )
    release(connection, kind, "offered")
    return Tally(counts["added"], counts["revised"], len(offered) - counts["added"] - counts["revised"])


def stored_adjusted_series(connection: Connection, tickers: Sequence[str]) -> pd.DataFrame:
    """The current split-adjusted bars of these tickers, from every source."""
    query = f"""
        SELECT {", ".join(BAR_KEY + BAR_VALUES)} FROM bar_versions
        WHERE is_current AND basis = 'split_adjusted' AND ticker IN (SELECT unnest(?::VARCHAR[])) ORDER BY day
    """
    return arrow_table(connection, query, [list(tickers)]).to_pandas()


def read_bars(connection: Connection, tickers: Sequence[str], since: date, as_of: date) -> pd.DataFrame:
    """Bars from `since` that were known at the cutoff of `as_of`, with their adjustment factors and returns."""
    query = """
        SELECT * EXCLUDE (source, basis, closes_at) FROM adjusted_bars($as_of, since := $since::DATE)
        WHERE ticker IN (SELECT unnest($tickers::VARCHAR[])) ORDER BY ticker, day
    """
    return connection.execute(query, {"tickers": list(tickers), "since": since, "as_of": as_of}).df()


def contested_series(connection: Connection) -> list[Row]:
    """Tickers that have bars from several sources, and the source that their series comes from."""
    query = """
        SELECT ticker, source, basis, min(day) AS first_day, max(day) AS last_day FROM chosen_bars('infinity'::DATE)
        WHERE ticker IN (SELECT ticker FROM bar_versions GROUP BY ticker HAVING count(DISTINCT (source, basis)) > 1)
        GROUP BY ALL ORDER BY ticker
    """
    return rows(connection, query)
