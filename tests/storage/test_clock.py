import time
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.clock import Clock
from storage.errors import UsageError
from tests.builders import add_news, article, query

NEW_YORK = Clock("XNYS")


def day_of(clock, moment):
    return clock.days_of(pd.Series([pd.Timestamp(moment)]).dt.as_unit("us")).iloc[0].date()


@pytest.fixture(params=["UTC", "Asia/Tokyo"])
def host_zone(request, monkeypatch):
    monkeypatch.setenv("TZ", request.param)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_stored_articles_get_their_day_whatever_the_hosts_zone(host_zone, workspace):
    days = {
        "20240308T123000": date(2024, 3, 8),  # Winter: the cutoff is 13:00 UTC.
        "20240311T123000": date(2024, 3, 12),  # Summer: it is 12:00 UTC.
        "20240309T150000": date(2024, 3, 11),  # A Saturday.
        "20240305T125959": date(2024, 3, 5),
        "20240305T130000": date(2024, 3, 6),  # Exactly at the cutoff.
        "20240306T000000": date(2024, 3, 7),  # A date with no time.
        "20250108T220000": date(2025, 1, 10),  # The eve of an unscheduled closure.
    }
    add_news(workspace, [*map(article, days), article("", title="No date")])

    assert dict(query(workspace, "SELECT stamp, day FROM articles JOIN mentions USING (article_id)")) == days
    assert query(workspace, "SELECT rule, payload ->> 'title' FROM quarantine") == [("missing_value", "No date")]


@pytest.mark.parametrize(
    ("exchange", "moment", "day"),
    [
        ("XSHG", "2021-06-01T23:59:59Z", "2021-06-02"),
        ("XSHG", "2021-06-02T00:00:00Z", "2021-06-03"),
        ("XSHG", "2021-09-30T08:00:00Z", "2021-10-08"),
        ("XLON", "2024-03-28T06:30:00Z", "2024-04-02"),
    ],
)
def test_other_exchanges_keep_their_own_hours_and_holidays(exchange, moment, day):
    assert day_of(Clock(exchange), moment) == date.fromisoformat(day)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.datetimes(datetime(2000, 1, 1), datetime(2026, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_a_moment_belongs_to_the_first_day_whose_cutoff_is_later(moment):
    day = day_of(NEW_YORK, moment)
    assert NEW_YORK.cutoff(NEW_YORK.shift(day, -1)) <= moment < NEW_YORK.cutoff(day)


def test_the_default_day_turns_at_the_cutoff():
    cutoff = datetime(2024, 3, 11, 12, tzinfo=UTC)
    assert NEW_YORK.resolve_as_of(None, cutoff - timedelta(seconds=1)) == date(2024, 3, 8)
    assert NEW_YORK.resolve_as_of(None, cutoff) == date(2024, 3, 11)


def test_a_day_whose_cutoff_has_not_passed_is_refused():
    with pytest.raises(UsageError, match="The latest day is 2024-03-08"):
        NEW_YORK.resolve_as_of(date(2024, 3, 11), datetime(2024, 3, 11, 11, tzinfo=UTC))


def test_a_calendar_that_has_run_out_says_so():
    with pytest.raises(UsageError, match="Upgrade the exchange_calendars"):
        NEW_YORK.resolve_as_of(None, datetime(2200, 1, 1, tzinfo=UTC))


def test_an_unknown_exchange_names_the_setting():
    with pytest.raises(UsageError, match=r"market\.exchange"):
        Clock("NOPE")
