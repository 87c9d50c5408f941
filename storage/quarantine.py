"""Rows that broke a rule. They are kept for good; a corrected row only releases them from the `quarantine` view."""

import glob
from pathlib import Path

import pyarrow as pa

from storage.rows import ACTIONS, BARS, LABELS, MOMENT, NEWS
from storage.warehouse import Connection, arrow_table, scalar

SCHEMAS = {"news": NEWS, "bars": BARS, "actions": ACTIONS, "labels": LABELS}

# `judged_on` is the trading day under which the gate counts the row.
VERDICT = [("origin", pa.string()), ("rule", pa.string()), ("reason", pa.string()), ("judged_on", pa.date32())]

_IDENTITIES = {
    "news": "coalesce(key, concat_ws(' ', title, summary))",
    "bars": "concat_ws(' ', ticker, day)",
    "actions": "concat_ws(' ', ticker, day, kind)",
    "labels": "concat_ws(' ', label_set, text)",
}


def rejected_schema(kind: str) -> pa.Schema:
    return pa.schema([*SCHEMAS[kind], *VERDICT])


def hold(connection: Connection, kind: str, rejected: pa.Table | Path) -> int:
    """Quarantines rows of `rejected_schema`, and counts them. A row that comes again is stored once."""
    source = connection.read_parquet(glob.escape(str(rejected))) if isinstance(rejected, Path) else rejected
    connection.register("rejected", source)
    payload = ", ".join(f'"{name}": "{name}"' for name in SCHEMAS[kind].names if name != "row")
    ticker = {"news": "mentions[1].ticker", "labels": "company"}.get(kind, "ticker")
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE held AS
        SELECT digest(to_json({{{payload}}})::VARCHAR) AS fingerprint, '{kind}' AS kind,
            {_IDENTITIES[kind]} AS identity, origin AS source, row, {ticker} AS ticker, judged_on AS day, rule, reason,
            to_json({{{payload}}}) AS payload, (SELECT received_at FROM this_load) AS received_at
        FROM rejected;

        UPDATE rejected_rows SET released_at = NULL WHERE fingerprint IN (SELECT fingerprint FROM held);
        INSERT INTO rejected_rows BY NAME
        SELECT DISTINCT ON (fingerprint) * FROM held ANTI JOIN rejected_rows USING (fingerprint) ORDER BY source, row;
    """)
    return int(scalar(connection, "SELECT count(*) FROM held"))


def release(connection: Connection, kind: str, accepted: str) -> None:
    """Releases the rows for which the table named `accepted` has a good version."""
    connection.execute(f"""
        UPDATE rejected_rows SET released_at = (SELECT received_at FROM this_load)
        WHERE kind = '{kind}' AND released_at IS NULL AND identity IN (SELECT {_IDENTITIES[kind]} FROM {accepted})
    """)


def held_rows(connection: Connection, kind: str) -> pa.Table:
    """The quarantined rows of a kind as they were read, with their `origin` and `received_at`."""
    connection.register("template", SCHEMAS[kind].empty_table().drop_columns("row"))
    row_type = connection.sql("SELECT template FROM template").types[0]
    query = f"""
        SELECT row, unnest(payload::{row_type}), source AS origin, received_at FROM quarantine WHERE kind = '{kind}'
    """
    schema = pa.schema([*SCHEMAS[kind], ("origin", pa.string()), ("received_at", MOMENT)])
    return arrow_table(connection, query).cast(schema)
