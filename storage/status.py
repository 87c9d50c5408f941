"""How the home stands: its runs, its freshness and its models."""

from datetime import date, datetime

from storage.warehouse import Connection, Row, rows


def record_run(connection: Connection, flow: str, as_of: date, now: datetime, status: str, message: str) -> None:
    connection.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?)", [flow, as_of, now, status, message])


def last_runs(connection: Connection) -> list[Row]:
    query = """
        SELECT * REPLACE (date_trunc('second', finished_at) AS finished_at) FROM runs
        QUALIFY row_number() OVER (PARTITION BY flow ORDER BY runs.finished_at DESC) = 1 ORDER BY runs.finished_at DESC
    """
    return rows(connection, query)


def freshness(connection: Connection) -> list[Row]:
    query = """
        SELECT * EXCLUDE (place) FROM (
            SELECT 1 AS place, 'articles' AS data, count(*) AS rows, max(published_at)::DATE AS latest
            FROM stored_articles
            UNION ALL SELECT 2, 'bars', count(*), max(day) FROM bar_versions WHERE is_current
            UNION ALL SELECT 3, 'quarantine', count(*), max(received_at)::DATE FROM quarantine
            UNION ALL SELECT 4, 'features', count(*), max(day) FROM complexity
            UNION ALL SELECT 5, 'predictions', count(*), max(day) FROM predictions
        ) ORDER BY place
    """
    return rows(connection, query)


def latest_champions(connection: Connection) -> list[Row]:
    query = """
        SELECT model, model_version, serves_from, fitted_through, encoder FROM (
            SELECT 'thanet' AS model, p.rowid AS turn, * FROM promotions p JOIN trained_models USING (model_version)
            UNION ALL BY NAME
            SELECT 'text' AS model, p.rowid AS turn, * FROM text_promotions p JOIN text_models USING (model_version)
        )
        QUALIFY row_number() OVER (PARTITION BY model ORDER BY serves_from DESC, turn DESC) = 1
        ORDER BY model DESC
    """
    return rows(connection, query)
