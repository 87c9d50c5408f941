"""A day's predictions and what lay behind them, as the user reads them."""

from datetime import date

from storage.warehouse import Connection, Row, rows, scalar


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
    """The prediction, the sample's complexity, and the model behind it."""
    query = """
        SELECT ticker, day, p_up, log_volatility, position, weight, kind,
            {price: price, intraday: intraday, interday: interday, total: total} AS complexity,
            {version: model_version, warm_started_from: base_version, fitted_through: fitted_through, encoder: encoder,
                sentiment: sentiment, snapshot: snapshot, mlflow_run: run_id} AS model
        FROM predictions JOIN trained_models USING (model_version) LEFT JOIN complexity USING (ticker, day)
        WHERE ticker = ? AND day = ?
    """
    return next(iter(rows(connection, query, [ticker, day])), None)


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
