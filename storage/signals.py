"""A day's predictions, as the user reads them."""

from datetime import date

from storage.warehouse import Connection, Row, rows, scalar


def read_signals(connection: Connection, day: date) -> list[Row]:
    """Positions first, then by confidence."""
    query = """
        SELECT ticker, day, p_up, log_volatility, position, model_version, kind FROM predictions WHERE day = ?
        ORDER BY position = 0, abs(p_up - 0.5) DESC, ticker
    """
    return rows(connection, query, [day])


def last_predicted_day(connection: Connection, before: date = date.max) -> date | None:
    day: date | None = scalar(connection, "SELECT max(day) FROM stored_predictions WHERE day < ?", [before])
    return day
