"""The trading clock: the one answer to "what was known when".

A trading day's cutoff is 90 minutes before its open. Whatever is known at some moment belongs to the first trading
day whose cutoff is strictly later. Moments are in UTC; days are plain dates of the exchange.
"""

from datetime import date, datetime, timedelta
from functools import cache

import exchange_calendars
import pandas as pd

from storage.errors import UsageError

CUTOFF_BEFORE_OPEN = timedelta(minutes=90)
EARLIEST_DAY = pd.Timestamp("1960-01-01")


class Clock:
    def __init__(self, exchange: str) -> None:
        self.exchange = calendar_code(exchange, "market.exchange")
        calendar = _calendar(self.exchange)
        self.zone = str(calendar.tz)
        self._days = calendar.sessions.as_unit("us")
        self._opens = pd.DatetimeIndex(calendar.opens).as_unit("us")
        self._closes = pd.DatetimeIndex(calendar.closes).as_unit("us")
        self._cutoffs = self._opens - CUTOFF_BEFORE_OPEN

    def schedule(self) -> pd.DataFrame:
        """Every trading day with its cutoff and close."""
        return pd.DataFrame({"day": self._days, "cutoff": self._cutoffs, "closes_at": self._closes})

    def midnights(self) -> pd.DataFrame:
        """Every trading day with the `cutoff` of the paper's protocol: midnight, exchange time, at its start."""
        starts = self._days.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
        return pd.DataFrame({"day": self._days, "cutoff": starts.tz_convert("UTC")})

    def days_of(self, known_at: pd.Series) -> pd.Series:
        """The trading day that each moment belongs to; missing where the moment is, or lies outside the calendar."""
        positions = self._cutoffs.searchsorted(known_at, side="right")
        inside = (positions > 0) & (positions < len(self._days)) & known_at.notna().to_numpy()
        return pd.Series(self._days[positions * inside], index=known_at.index).where(inside)

    def closes_of(self, days: pd.Series) -> pd.Series:
        """When each day's bar became known; missing for a day without trading."""
        positions = self._days.get_indexer(pd.to_datetime(days))
        return pd.Series(self._closes[positions], index=days.index).where(positions >= 0)

    def ends_of(self, dates: pd.Series) -> pd.Series:
        """The moment that a bare date stands for: 23:59:59, exchange time."""
        last_second = pd.to_datetime(dates).dt.normalize() + timedelta(hours=23, minutes=59, seconds=59)
        return last_second.dt.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward").dt.tz_convert("UTC")

    @property
    def first_day(self) -> date:
        return self._day_at(0)

    def on_or_after(self, day: date) -> date:
        """The day itself if it is a trading day, else the next one."""
        return self._day_at(self._days.searchsorted(pd.Timestamp(day)))

    def is_trading_day(self, day: date) -> bool:
        return pd.Timestamp(day) in self._days

    def cutoff(self, day: date) -> datetime:
        moment: datetime = self._cutoffs[self._position(day)].to_pydatetime()
        return moment

    def opens_at(self, day: date) -> datetime:
        return self.cutoff(day) + CUTOFF_BEFORE_OPEN

    def shift(self, day: date, trading_days: int) -> date:
        """The trading day that many after (or, if negative, before) a trading day, within the calendar."""
        return self._day_at(min(max(self._position(day) + trading_days, 0), len(self._days) - 1))

    def between(self, first: date, last: date) -> list[date]:
        """The trading days from `first` to `last`, both included."""
        return list(self._days[self._days.slice_indexer(pd.Timestamp(first), pd.Timestamp(last))].date)

    def last_closed_day(self, now: datetime) -> date:
        """The latest day whose bar is complete."""
        return self._day_at(self._closes.searchsorted(now, side="right") - 1)

    def resolve_as_of(self, as_of: date | None, now: datetime) -> date:
        """The day asked for, or else the latest trading day whose cutoff has passed. A later day is refused."""
        passed = self._cutoffs.searchsorted(now, side="right")
        first, latest = self.first_day, self._day_at(passed - 1)
        if passed == len(self._days) and (as_of is None or as_of > latest):
            raise UsageError(f"The {self.exchange} calendar ends on {latest}. Upgrade the exchange_calendars package.")
        if as_of is None:
            return latest
        if as_of < first:
            raise UsageError(f"The {self.exchange} calendar starts on {first}, after {as_of}.")
        if as_of >= self._day_at(passed):
            raise UsageError(f"{as_of} can't be run yet: its cutoff has not passed. The latest day is {latest}.")
        return as_of

    def _position(self, day: date) -> int:
        return int(self._days.get_loc(pd.Timestamp(day)))

    def _day_at(self, position: int) -> date:
        day: date = self._days[position].date()
        return day


def calendar_code(exchange: str, setting: str) -> str:
    """One code for all the exchanges that share a calendar: XNAS is XNYS."""
    if exchange not in exchange_calendars.get_calendar_names():
        raise UsageError(f'{setting} is "{exchange}", which exchange_calendars does not know. Try XNYS, XETR or XSHG.')
    return str(exchange_calendars.resolve_alias(exchange))


@cache
def _calendar(exchange: str) -> exchange_calendars.ExchangeCalendar:
    first_known = exchange_calendars.get_calendar(exchange).bound_min()
    return exchange_calendars.get_calendar(exchange, start=max(first_known or EARLIEST_DAY, EARLIEST_DAY))
