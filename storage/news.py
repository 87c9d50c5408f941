"""Storing checked news. The merge itself is `sql/merge_news.sql`."""

import glob
from pathlib import Path

from storage.loads import Tally
from storage.quarantine import release
from storage.warehouse import Connection, rows, scalar, script

SIMULATED_SOURCE = "Simulated"


def merge_news(connection: Connection, staged_file: Path) -> Tally:
    """Adds a Parquet file of NEWS rows that also have `serial`, `origin`, `known_at` and `day`."""
    connection.register("staged", connection.read_parquet(glob.escape(str(staged_file)), hive_partitioning=False))
    (counts,) = rows(connection, script("merge_news.sql"))
    release(connection, "news", "staged")
    total = scalar(connection, "SELECT count(*) FROM staged")
    return Tally(counts["added"], counts["revised"], total - counts["added"] - counts["revised"])


def holds_simulated_news(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT 1 FROM stored_articles WHERE source = ? LIMIT 1", [SIMULATED_SOURCE]))


def is_stocknet(connection: Connection) -> bool:
    """Whether all the news is tweets from StockNet's two years."""
    query = "SELECT bool_and(source = 'Twitter' AND year(published_at) BETWEEN 2013 AND 2016) FROM stored_articles"
    return bool(scalar(connection, query))
