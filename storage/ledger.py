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
    sentiment_revision: str
    lookback_days: int
    texts_per_day: int


@dataclass(frozen=True)
class TrainedModel:
    model_version: int
    base_version: int | None
    """The fully trained model that this one was warm-started from."""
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
        return Inputs(self.encoder_revision, self.sentiment_revision, self.lookback_days, self.texts_per_day)


@dataclass(frozen=True)
class Contest:
    """Two models' losses on the latest days that neither was fitted or stopped on. With no such days they are None."""

    challenger: int
    champion: int
    days: int
    challenger_loss: float | None
    champion_loss: float | None

    @property
    def is_won(self) -> bool:
        return (
            self.challenger_loss is not None
            and self.champion_loss is not None
            and self.challenger_loss <= self.champion_loss
        )


def record_model(connection: Connection, model: TrainedModel, heldout: pd.DataFrame | None) -> None:
    insert_row(connection, "trained_models", asdict(model) | {"metrics": json.dumps(model.metrics)})
    if heldout is not None:
        connection.register("heldout", heldout)
        connection.execute("INSERT INTO heldout_predictions BY NAME FROM heldout")


def trained_models(connection: Connection, **equal: object) -> list[TrainedModel]:
    """Those whose columns have the values given, oldest first."""
    conditions = " AND ".join(["true", *(f"{name}::VARCHAR = ${name}::VARCHAR" for name in equal)])
    query = f"FROM trained_models WHERE {conditions} ORDER BY model_version"
    return [_model(row) for row in rows(connection, query, equal)]


def record_contest(connection: Connection, contest: Contest) -> None:
    insert_row(connection, "contests", asdict(contest))


def contest_of(connection: Connection, challenger: int) -> Contest | None:
    found = rows(connection, "FROM contests WHERE challenger = ?", [challenger])
    return Contest(**found[0]) if found else None


def promote(connection: Connection, model_version: int, serves_from: date, reason: str, now: datetime) -> None:
    connection.execute("INSERT INTO promotions VALUES (?, ?, ?, ?)", [model_version, serves_from, reason, now])


def champions(connection: Connection, through: date = date.max) -> list[tuple[date, TrainedModel]]:
    """Each model that was promoted to serve from `through` or earlier, with that day, in order of service."""
    query = """
        SELECT serves_from, m.* FROM promotions p JOIN trained_models m USING (model_version)
        WHERE serves_from <= ? ORDER BY serves_from, p.rowid
    """
    return [(row.pop("serves_from"), _model(row)) for row in rows(connection, query, [through])]


def champion_on(connection: Connection, day: date) -> TrainedModel | None:
    promoted = champions(connection, day)
    return promoted[-1][1] if promoted else None


def predicted_tickers(connection: Connection, day: date) -> set[str]:
    return {row["ticker"] for row in rows(connection, "SELECT ticker FROM stored_predictions WHERE day = ?", [day])}


def append_predictions(connection: Connection, predictions: pd.DataFrame, attention: pd.DataFrame | None) -> int:
    """Adds the rows whose ticker and day have none yet, with the texts behind them, and counts them."""
    for table, frame in (("prediction_texts", attention), ("stored_predictions", predictions)):
        if frame is not None:
            connection.register("offered", frame)
            query = f"INSERT INTO {table} BY NAME FROM offered ANTI JOIN stored_predictions USING (ticker, day)"
            added = scalar(connection, query)
    return int(added)


def read_predictions(connection: Connection, heldout_of: int | None) -> pd.DataFrame:
    """The ledger, and one model's held-out days that it lacks. `kind` is live, replayed or held out."""
    query = """
        SELECT ticker, day, p_up, log_volatility, position, kind FROM stored_predictions
        UNION ALL
        SELECT ticker, day, p_up, log_volatility, position, 'held out' FROM heldout_predictions
        WHERE model_version = ? AND day NOT IN (SELECT day FROM stored_predictions)
    """
    return connection.execute(query, [heldout_of]).df()


def _model(row: Row) -> TrainedModel:
    return TrainedModel(**row | {"metrics": json.loads(row["metrics"])})
