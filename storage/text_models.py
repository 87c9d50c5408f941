"""Trained text models, the log of which one served when, and the labels that they gave to articles."""

import json
from dataclasses import asdict, dataclass
from datetime import date, datetime

import pandas as pd

from storage.warehouse import Connection, Row, insert_row, rows, scalar


@dataclass(frozen=True)
class TextModel:
    model_version: int
    run_id: str
    fingerprint: str
    as_of: date
    encoder: str
    questions: list[str]
    first_day: date | None
    fitted_through: date | None
    metrics: dict[str, float]


def record_text_model(connection: Connection, model: TextModel) -> None:
    insert_row(connection, "text_models", asdict(model) | {"metrics": json.dumps(model.metrics)})


def promote_text_model(connection: Connection, model_version: int, serves_from: date, now: datetime) -> None:
    connection.execute("INSERT INTO text_promotions VALUES (?, ?, ?)", [model_version, serves_from, now])


def last_text_promotion(connection: Connection) -> date:
    """The day from which the latest champion serves."""
    return scalar(connection, "SELECT max(serves_from) FROM text_promotions") or date.min


def text_champion(connection: Connection, day: date = date.max) -> TextModel | None:
    """The model in force on a day. If there was none yet, one that never saw dated news may serve, as a hub's would."""
    query = """
        SELECT m.* FROM text_promotions p JOIN text_models m USING (model_version)
        WHERE serves_from <= $day OR fitted_through IS NULL
        ORDER BY serves_from <= $day DESC, serves_from DESC, p.rowid DESC LIMIT 1
    """
    return _first(rows(connection, query, {"day": day}))


def champion_revision(model_version: int | str) -> str:
    """How features and THA-Net's records name the text model that scored their sentiment."""
    return f"champion-{model_version}"


def text_model_behind(connection: Connection, sentiment_revision: str) -> TextModel | None:
    query = "FROM text_models WHERE ? || model_version = ?"
    return _first(rows(connection, query, [champion_revision(""), sentiment_revision]))


def text_model_of_run(connection: Connection, run_id: str) -> TextModel | None:
    return _first(rows(connection, "FROM text_models WHERE run_id = ?", [run_id]))


def text_models(connection: Connection) -> list[TextModel]:
    """Oldest first."""
    return [_model(row) for row in rows(connection, "FROM text_models ORDER BY model_version")]


def text_model_trained_as(connection: Connection, fingerprint: str, as_of: date) -> TextModel | None:
    return _first(rows(connection, "FROM text_models WHERE fingerprint = ? AND as_of <= ?", [fingerprint, as_of]))


def unlabelled_articles(connection: Connection, model: TextModel, cutoff: datetime) -> list[int]:
    """Those that no model has labelled, newest first. What the vendor labelled in the model's own period is left."""
    query = """
        SELECT article_id FROM stored_articles ANTI JOIN article_sentiment USING (article_id)
        WHERE known_at < $cutoff AND (vendor_sentiment IS NULL OR published_at::DATE > $through)
        ORDER BY known_at DESC, article_id
    """
    through = model.fitted_through or model.as_of
    return [row["article_id"] for row in rows(connection, query, {"cutoff": cutoff, "through": through})]


def read_articles(connection: Connection, article_ids: list[int]) -> list[Row]:
    query = """
        SELECT article_id, title, coalesce(body, summary) AS body,
            ARRAY(SELECT ticker FROM stored_mentions m WHERE m.article_id = a.article_id ORDER BY ticker) AS companies
        FROM articles a WHERE article_id IN (SELECT unnest(?::BIGINT[])) ORDER BY article_id
    """
    return rows(connection, query, [article_ids])


def store_judgements(
    connection: Connection, sentiment: pd.DataFrame, topics: pd.DataFrame, companies: pd.DataFrame
) -> None:
    """`sentiment` has a row for every article, and goes in last, as the mark that the article is done."""
    for table, frame in (("stored_topics", topics), ("article_companies", companies), ("article_sentiment", sentiment)):
        if len(frame):
            connection.register("judged", frame)
            connection.execute(
                f"INSERT INTO {table} BY NAME FROM judged ANTI JOIN article_sentiment USING (article_id)"
            )


def _first(found: list[Row]) -> TextModel | None:
    return _model(found[0]) if found else None


def _model(row: Row) -> TextModel:
    return TextModel(**row | {"metrics": json.loads(row["metrics"])})
