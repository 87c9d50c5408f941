"""What the validation gate looks at, and the faults that the user has accepted."""

from datetime import date, datetime

import pandas as pd

from storage.warehouse import Connection

NEWS_HISTORY_DAYS = 60


def daily_news(connection: Connection, as_of: date) -> pd.DataFrame:
    """For the latest days that have news: articles, those with vendor scores, and the sums of their mean scores."""
    query = """
        WITH per_article AS (
            SELECT day, avg(relevance) AS relevance, avg(vendor_sentiment) AS sentiment FROM stored_mentions
            WHERE day <= $as_of AND day >= (
                SELECT min(day)
                FROM (SELECT DISTINCT day FROM stored_mentions WHERE day <= $as_of ORDER BY day DESC LIMIT $days)
            )
            GROUP BY day, article_id
        )
        SELECT day, count(*) AS articles, count(relevance) AS relevance_count, sum(relevance) AS relevance_sum,
            count(sentiment) AS sentiment_count, sum(sentiment) AS sentiment_sum
        FROM per_article GROUP BY day ORDER BY day
    """
    return connection.execute(query, {"as_of": as_of, "days": NEWS_HISTORY_DAYS}).df().set_index("day")


def newest_articles(connection: Connection, since: datetime, now: datetime) -> tuple[int, datetime]:
    """How many articles were published between two moments, and when the last one was."""
    query = "SELECT count(*), coalesce(max(published_at), $1) FROM stored_articles WHERE published_at BETWEEN $1 AND $2"
    ((count, newest),) = connection.execute(query, [since, now]).fetchall()
    return count, newest


def bar_spans(connection: Connection, as_of: date) -> pd.DataFrame:
    """Each ticker's first and last bar from any source."""
    query = "SELECT ticker, min(day) AS first_day, max(day) AS last_day FROM bar_versions WHERE day < ? GROUP BY ticker"
    return connection.execute(query, [as_of]).df().set_index("ticker")


def quarantined_counts(connection: Connection, first_day: date, as_of: date) -> dict[str, int]:
    query = (
        "SELECT kind, count(*) FROM quarantine WHERE day BETWEEN ? AND ? AND (kind = 'news' OR day < $2) GROUP BY kind"
    )
    return dict(connection.execute(query, [first_day, as_of]).fetchall())


def accept(connection: Connection, rule: str, as_of: date, through: date, now: datetime) -> None:
    connection.execute("INSERT INTO acceptances VALUES (?, ?, ?, ?)", [rule, as_of, through, now])


def accepted_spans(connection: Connection) -> list[tuple[str, date, date]]:
    """Each acceptance: its rule, the day whose faults the user saw, and the last day that it covers."""
    return connection.execute("SELECT rule, as_of, through FROM acceptances").fetchall()
