"""A day's predictions and what lay behind them, as the user reads them."""

from datetime import date
from typing import TYPE_CHECKING

from storage.warehouse import Connection, Row, rows, scalar

if TYPE_CHECKING:
    import pandas as pd


def read_signals(connection: Connection, day: date) -> list[Row]:
    """Holdings first, then by confidence."""
    query = """
        SELECT ticker, day, p_up, log_volatility, position, weight, model_version, kind FROM predictions WHERE day = ?
        ORDER BY abs(weight) DESC, abs(p_up - 0.5) DESC, ticker
    """
    return rows(connection, query, [day])


def last_predicted_day(connection: Connection, before: date = date.max) -> date | None:
    day: date | None = scalar(connection, "SELECT max(day) FROM stored_predictions WHERE day < ?", [before])
    return day


def texts_behind(connection: Connection, day: date, tickers: list[str], most: int) -> list[Row]:
    """The `most` texts that the attention weighed most in each ticker's prediction."""
    query = """
        SELECT ticker, text_day, day_weight * text_weight AS weight, bullish - bearish AS sentiment,
            published_at, coalesce(nullif(title, ''), summary) AS title, url, article_id
        FROM prediction_texts JOIN stored_articles USING (article_id)
        WHERE day = ? AND ticker IN (SELECT unnest(?::VARCHAR[]))
        QUALIFY row_number() OVER (PARTITION BY ticker ORDER BY weight DESC, article_id) <= ?
        ORDER BY ticker, weight DESC, article_id
    """
    return rows(connection, query, [day, tickers, most])


def days_behind(connection: Connection, day: date, ticker: str) -> list[Row]:
    query = """
        SELECT text_day AS day, any_value(day_weight) AS weight, count(*) AS articles,
            avg(bullish - bearish) AS sentiment
        FROM prediction_texts t WHERE t.day = ? AND ticker = ? GROUP BY text_day ORDER BY text_day
    """
    return rows(connection, query, [day, ticker])


def prediction_record(connection: Connection, ticker: str, day: date) -> Row | None:
    """A prediction of the ledger, or of its first model's held-out days, with that model and the trades made on it."""
    query = """
        WITH made AS (
            FROM stored_predictions
            UNION ALL BY NAME
            SELECT *, 'held out' AS kind FROM heldout_predictions
            WHERE model_version = (SELECT model_version FROM promotions ORDER BY serves_from, rowid LIMIT 1)
                AND day NOT IN (SELECT day FROM stored_predictions)
        )
        SELECT ticker, day, p_up, log_volatility, position, weight, kind,
            {version: model_version, warm_started_from: base_version, fitted_through: fitted_through, encoder: encoder,
                sentiment: sentiment, snapshot: snapshot, mlflow_run: run_id} AS model
        FROM made JOIN trained_models USING (model_version) WHERE ticker = ? AND day = ?
    """
    trades = "SELECT * EXCLUDE (ticker, day) FROM trades WHERE ticker = ? AND day = ? ORDER BY strategy"
    found = rows(connection, query, [ticker, day])
    return found[0] | {"trades": rows(connection, trades, [ticker, day])} if found else None


def sample_complexity(connection: Connection, ticker: str, day: date) -> Row:
    query = "SELECT * EXCLUDE (ticker, day) FROM (SELECT ? AS ticker, ? AS day) NATURAL LEFT JOIN complexity"
    return rows(connection, query, [ticker, day])[0]


def use_weights(connection: Connection, weights: "pd.DataFrame") -> None:
    """On this connection, they stand in for those of `prediction_texts`."""
    connection.register("weights", weights)
    connection.execute("""
        CREATE TEMP TABLE prediction_texts AS
        SELECT * REPLACE (day::DATE AS day, text_day::DATE AS text_day) FROM weights
    """)


def ticker_summaries(connection: Connection, first_day: date, day: date) -> list[Row]:
    """For each ticker with news between two days: its volume, mean sentiment, commonest topics and complexity."""
    query = """
        WITH tone AS (
            SELECT ticker, sum(articles)::INTEGER AS articles, avg(bullish - bearish) AS sentiment,
                any_value(bullish - bearish) FILTER (day = $day) AS newest_sentiment
            FROM stored_sentiment WHERE day BETWEEN $first AND $day GROUP BY ticker
        ),
        counted AS (
            SELECT ticker, topic, count(DISTINCT article_id) AS articles
            FROM stored_mentions JOIN stored_topics USING (article_id) WHERE day BETWEEN $first AND $day GROUP BY ALL
        ),
        topics AS (SELECT ticker, list(topic ORDER BY articles DESC, topic)[:3] AS topics FROM counted GROUP BY ticker)
        SELECT ticker, articles, sentiment, newest_sentiment, coalesce(topics, []) AS topics, total AS complexity, p_up
        FROM tone LEFT JOIN topics USING (ticker) LEFT JOIN (FROM complexity WHERE day = $day) USING (ticker)
        LEFT JOIN (FROM predictions WHERE day = $day) USING (ticker) ORDER BY ticker
    """
    return rows(connection, query, {"first": first_day, "day": day})
