"""Which article bodies are still to be fetched, and what came of each try."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from storage.warehouse import Connection

MOST_ATTEMPTS = 3


def unscraped_urls(connection: Connection, tickers: Sequence[str], retried: str) -> list[str]:
    """Newest first, those never tried before those whose status is `retried`. No tickers means all articles."""
    query = """
        SELECT url FROM stored_articles a LEFT JOIN stored_scrapes s USING (article_id)
        WHERE url IS NOT NULL AND a.body IS NULL AND (status IS NULL OR (status = $retried AND attempts < $most))
            AND (len($tickers::VARCHAR[]) = 0 OR article_id IN (
                SELECT article_id FROM stored_mentions WHERE ticker IN (SELECT unnest($tickers::VARCHAR[]))
            ))
        GROUP BY url ORDER BY max(coalesce(attempts, 0)), max(published_at) DESC, url
    """
    found = connection.execute(query, {"tickers": list(tickers), "retried": retried, "most": MOST_ATTEMPTS})
    return [url for (url,) in found.fetchall()]


def record_scrapes(connection: Connection, pages: pd.DataFrame, now: datetime) -> None:
    """`pages` has url, status, detail and body."""
    connection.register("pages", pages)
    connection.execute(
        """
        CREATE TEMP TABLE tried AS
        SELECT article_id, p.status, p.detail, p.body, coalesce(attempts, 0) + 1 AS attempts,
            ?::TIMESTAMPTZ AS fetched_at
        FROM pages p JOIN stored_articles USING (url) LEFT JOIN stored_scrapes s USING (article_id) WHERE s.body IS NULL
        """,
        [now],
    )
    connection.execute("""
        DELETE FROM stored_scrapes WHERE article_id IN (SELECT article_id FROM tried);
        INSERT INTO stored_scrapes FROM tried;
    """)
