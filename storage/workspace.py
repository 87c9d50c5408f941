"""What every step is handed: one home with its settings, clock and warehouse."""

import copy
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from storage.clock import Clock, calendar_code
from storage.errors import UsageError
from storage.home import Home, open_home
from storage.news import holds_simulated_news
from storage.settings import Listing, Section, Settings
from storage.warehouse import Connection, Warehouse, scalar


class Workspace:
    def __init__(self, home: Home, settings: Settings, now: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self.home = home
        self.settings = settings
        self.now = now
        self.clock = Clock(settings.market.exchange)
        # Tickers of another exchange are news-only.
        self.traded = tuple(entry for entry in settings.market.tickers if _is_traded(entry, self.clock))
        self.warehouse = Warehouse(home, settings.compute.wait_seconds)
        # Where models and predictions are kept. An experiment has a folder and a warehouse of its own for them.
        self.ledger_home, self.ledger = home, self.warehouse
        with self.warehouse.read() as connection:
            outdated = _calendar_differs(connection, self.clock)
        if outdated:
            with self.warehouse.write() as connection:
                _store_calendar(connection, self.clock)

    @property
    def is_live(self) -> bool:
        return self.ledger is self.warehouse

    @property
    def is_simulated(self) -> bool:
        with self.warehouse.read() as connection:
            return holds_simulated_news(connection)

    def experiment(self, folder: Path) -> "Workspace":
        """The same data, with the models and predictions in `folder`."""
        apart = copy.copy(self)
        apart.ledger_home = open_home(folder)
        apart.ledger = Warehouse(apart.ledger_home, self.settings.compute.wait_seconds)
        return apart

    def changed(self, **sections: Section) -> "Workspace":
        """With other settings for this run."""
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update=sections)
        return other


def _is_traded(entry: Listing, clock: Clock) -> bool:
    return entry.exchange is None or calendar_code(entry.exchange, f"The exchange of {entry.ticker}") == clock.exchange


def _calendar_differs(connection: Connection, clock: Clock) -> bool:
    exchange = scalar(connection, "SELECT exchange FROM home")
    if exchange != clock.exchange and scalar(connection, "SELECT EXISTS (FROM articles) OR EXISTS (FROM bar_versions)"):
        raise UsageError(
            f"This home holds data on the {exchange} calendar, but market.exchange is {clock.exchange}. "
            "Set it back, or use another --home."
        )
    connection.register("schedule", clock.schedule())
    new_days = scalar(connection, "SELECT count(*) FROM schedule ANTI JOIN trading_days USING (cutoff, closes_at)")
    lost_days = scalar(connection, "SELECT count(*) FROM trading_days ANTI JOIN schedule USING (cutoff, closes_at)")
    return bool(exchange != clock.exchange or new_days or lost_days)


def _store_calendar(connection: Connection, clock: Clock) -> None:
    """A newer calendar may know of a closure, whose news then belongs to the next day."""
    connection.register("schedule", clock.schedule())
    connection.execute("UPDATE home SET exchange = ?", [clock.exchange])
    connection.execute("""
        DELETE FROM trading_days;
        INSERT INTO trading_days SELECT day, row_number() OVER (ORDER BY day), cutoff, closes_at FROM schedule;

        CREATE TEMP TABLE moved AS
        SELECT m.article_id, m.ticker, m.day AS old_day, d.day
        FROM stored_mentions m ASOF JOIN trading_days d ON m.known_at < d.cutoff
        WHERE m.day <> d.day;

        INSERT INTO stale_features SELECT ticker, min(least(old_day, day)) FROM moved GROUP BY ticker;
        UPDATE stored_mentions m SET day = moved.day FROM moved
        WHERE m.article_id = moved.article_id AND m.ticker = moved.ticker;
    """)
