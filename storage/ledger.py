"""Trained models, the log of which one served when, and their predictions."""

import json
from dataclasses import asdict, dataclass
from datetime import date, datetime

import pandas as pd

from storage.warehouse import Connection, Row, insert_row, rows, scalar


@dataclass(frozen=True)
class Inputs:
    """How a model's texts were prepared. It can only predict from texts that were prepared the same way."""

    encoder_revision: str
    lookback_days: int
    texts_per_day: int


@dataclass(frozen=True)
class TrainedModel:
    model_version: int
    run_id: str
    snapshot: str
    recipe: str
    as_of: date
    fitted_through: date
    encoder: str
    encoder_revision: str
    sentiment: str
    sentiment_revision: str
    lookback_days: int
    texts_per_day: int
    volatility_mean: float
    volatility_std: float
    metrics: dict[str, float]

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.encoder_revision, self.lookback_days, self.texts_per_day)


def record_model(connection: Connection, model: TrainedModel, heldout: pd.DataFrame) -> None:
    insert_row(connection, "trained_models", asdict(model) | {"metrics": json.dumps(model.metrics)})
    connection.register("heldout", heldout)
    connection.execute("INSERT INTO heldout_predictions BY NAME FROM heldout")


def promote(connection: Connection, model_version: int, serves_from: date, now: datetime) -> None:
    connection.execute("INSERT INTO promotions VALUES (?, ?, ?)", [model_version, serves_from, now])


def champions(connection: Connection, through: date = date.max) -> list[tuple[date, TrainedModel]]:
    """Each model that was promoted to serve from `through` or earlier, with that day, in order of service."""
    query = """
        SELECT serves_from, m.* FROM promotions JOIN trained_models m USING (model_version)
        WHERE serves_from <= ? ORDER BY serves_from, promoted_at, model_version
    """
    return [(row.pop("serves_from"), _model(row)) for row in rows(connection, query, [through])]


def model_trained_on(connection: Connection, snapshot: str, recipe: str) -> TrainedModel | None:
    found = rows(connection, "FROM trained_models WHERE snapshot = ? AND recipe::VARCHAR = ?", [snapshot, recipe])
    return _model(found[0]) if found else None


def champion_on(connection: Connection, day: date) -> TrainedModel | None:
    promoted = champions(connection, day)
    return promoted[-1][1] if promoted else None


def predicted_tickers(connection: Connection, day: date) -> set[str]:
    return {row["ticker"] for row in rows(connection, "SELECT ticker FROM stored_predictions WHERE day = ?", [day])}


def append_predictions(connection: Connection, predictions: pd.DataFrame) -> int:
    """Adds the rows whose ticker and day have none yet, and counts them."""
    connection.register("offered", predictions)
    query = "INSERT INTO stored_predictions BY NAME FROM offered ANTI JOIN stored_predictions USING (ticker, day)"
    return int(scalar(connection, query))


def _model(row: Row) -> TrainedModel:
    return TrainedModel(**row | {"metrics": json.loads(row["metrics"])})
