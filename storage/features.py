"""Reading the texts that features are made from, and keeping what was computed from them."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from storage.warehouse import Connection, arrow_table


def covered_tickers(connection: Connection, as_of: date) -> list[str]:
    """The tickers that had both news and prices at the cutoff of `as_of`."""
    query = """
        SELECT ticker FROM bar_versions WHERE is_current AND day < $as_of
        INTERSECT SELECT ticker FROM stored_mentions WHERE day <= $as_of ORDER BY ticker
    """
    return [ticker for (ticker,) in connection.execute(query, {"as_of": as_of}).fetchall()]


def featured_days(connection: Connection, before: date) -> list[date]:
    """The days on which some ticker has a sample."""
    query = "SELECT DISTINCT day FROM stored_complexity WHERE day < ? ORDER BY day"
    return [day for (day,) in connection.execute(query, [before]).fetchall()]


def read_texts(
    connection: Connection, since: Mapping[str, date], as_of: date, per_day: int, cutoffs: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each ticker's `per_day` latest texts of each day, copies left out, by ticker, day and time.

    Scores are those that counted on the text's own day. `articles` is the day's count before the cut. `cutoffs`
    gives each `day` another `cutoff` than the clock's.
    """
    query = f"""
        SELECT ticker, day, article_id, epoch(m.known_at) / 60 AS minute, text_hash,
            coalesce(m.vendor_sentiment, a.vendor_sentiment) AS vendor_sentiment,
            count(*) OVER (PARTITION BY ticker, day) AS articles
        FROM {_counted_mentions(connection, since, as_of, cutoffs)} m JOIN stored_articles a USING (article_id)
        QUALIFY row_number() OVER (PARTITION BY ticker, day ORDER BY m.known_at DESC, article_id DESC) <= {per_day:d}
        ORDER BY ticker, day, m.known_at, article_id
    """
    return connection.execute(query).df()


def count_texts(
    connection: Connection, since: Mapping[str, date], as_of: date, cutoffs: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each ticker's `articles` of each day, and those of them that came `overnight`, after the last close."""
    query = f"""
        SELECT ticker, m.day, count(*) AS articles, count(*) FILTER (known_at >= before.closes_at) AS overnight
        FROM {_counted_mentions(connection, since, as_of, cutoffs)} m
        JOIN trading_days own USING (day) JOIN trading_days before ON before.number = own.number - 1 GROUP BY ALL
    """
    return connection.execute(query).df()


def _counted_mentions(
    connection: Connection, since: Mapping[str, date], as_of: date, cutoffs: pd.DataFrame | None
) -> str:
    connection.register("wanted", pa.table([list(since), list(since.values())], schema=_SINCE))
    mentions = "scored_mentions(false)"
    if cutoffs is not None:
        connection.register("cutoffs", cutoffs)
        mentions = (
            f"(SELECT m.* REPLACE (c.day::DATE AS day) FROM {mentions} m ASOF JOIN cutoffs c ON known_at < cutoff)"
        )
    return f"""(
        FROM {mentions} JOIN wanted USING (ticker)
        WHERE day >= since AND day BETWEEN '{min(since.values(), default=as_of)}' AND '{as_of}' AND NOT is_copy
    )"""


def unprocessed_texts(connection: Connection, model: str, text_hashes: NDArray[np.int64]) -> pa.Table:
    """The `text_hash`, `title`, `summary` and joined `text` of those that `model` has no stored output for.

    Oldest first, so that the outputs of recent texts lie together and are read without the rest.
    """
    connection.register("wanted", pa.table({"text_hash": text_hashes}))
    query = """
        WITH missing AS (FROM wanted ANTI JOIN (SELECT text_hash FROM text_outputs WHERE model = ?) USING (text_hash))
        SELECT text_hash, title, summary, model_text(title, summary) AS text
        FROM stored_articles SEMI JOIN missing USING (text_hash)
        QUALIFY row_number() OVER (PARTITION BY text_hash ORDER BY known_at, article_id) = 1
        ORDER BY known_at, text_hash
    """
    return arrow_table(connection, query, [model])


def store_outputs(connection: Connection, model: str, text_hashes: pa.ChunkedArray, outputs: np.ndarray) -> None:
    blobs = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(outputs[0].nbytes), len(outputs), [None, pa.py_buffer(np.ascontiguousarray(outputs))]
    )
    connection.register("computed", pa.table({"text_hash": text_hashes, "output": blobs}))
    connection.execute(
        """
        INSERT INTO text_outputs SELECT $model, text_hash, output
        FROM computed ANTI JOIN (FROM text_outputs WHERE model = $model) USING (text_hash)
        """,
        {"model": model},
    )


def read_outputs(connection: Connection, model: str, text_hashes: NDArray[np.int64], dtype: DTypeLike) -> np.ndarray:
    """One row for each of the distinct, sorted `text_hashes`, all of which must have been stored."""
    connection.register("wanted", pa.table({"text_hash": text_hashes}))
    query = "SELECT text_hash, output FROM text_outputs SEMI JOIN wanted USING (text_hash) WHERE model = ?"
    outputs, filled = np.empty((0, 0), dtype), 0
    for batch in connection.sql(query, params=[model]).to_arrow_reader(20_000):
        blobs = batch["output"].cast(pa.binary(size := len(batch["output"][0].as_py())))
        block = np.frombuffer(blobs.buffers()[1][: len(blobs) * size], dtype).reshape(len(blobs), -1)
        if not filled:
            outputs = np.empty((len(text_hashes), block.shape[1]), dtype)
        outputs[text_hashes.searchsorted(batch["text_hash"].to_numpy())] = block
        filled += len(batch)
    if filled != len(text_hashes):
        raise RuntimeError(f"{model} has {filled} stored outputs for {len(text_hashes)} texts.")
    return outputs


def claim_missing_days(connection: Connection, tickers: Sequence[str], recipe: str, first_day: date) -> dict[str, date]:
    """The day from which each ticker's daily features are missing or outdated.

    Changes that arrive while they are being computed stay in `stale_features` for the next run.
    """
    connection.execute("DELETE FROM feature_progress WHERE recipe <> ?", [recipe])
    connection.execute("""
        UPDATE feature_progress p SET through = s.since - 1
        FROM (SELECT ticker, min(since) AS since FROM stale_features GROUP BY ticker) s
        WHERE p.ticker = s.ticker AND s.since <= p.through;
        DELETE FROM stale_features;
    """)
    for table in ("stored_sentiment", "stored_complexity"):
        connection.execute(f"""
            DELETE FROM {table} f
            WHERE NOT EXISTS (FROM feature_progress p WHERE p.ticker = f.ticker AND f.day <= p.through)
        """)
    done = dict(connection.execute("SELECT ticker, through + 1 FROM feature_progress").fetchall())
    return {ticker: max(done.get(ticker, first_day), first_day) for ticker in tickers}


def store_daily_features(
    connection: Connection,
    tickers: Sequence[str],
    recipe: str,
    as_of: date,
    series: pd.DataFrame,
    complexity: pd.DataFrame,
) -> None:
    for table, frame in (("stored_sentiment", series), ("stored_complexity", complexity)):
        connection.register("computed", frame)
        connection.execute(
            f"INSERT INTO {table} BY NAME SELECT c.* FROM computed c ANTI JOIN {table} USING (ticker, day)"
        )
    query = "INSERT OR REPLACE INTO feature_progress SELECT unnest(?::VARCHAR[]), ?, ?"
    connection.execute(query, [list(tickers), recipe, as_of])


_SINCE = pa.schema([("ticker", pa.string()), ("since", pa.date32())])
