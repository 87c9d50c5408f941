"""What `prefect.yaml` needs to know about a home: its folder, its schedules and how to start a run."""

import shlex
import statistics
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

from prefect import get_client
from prefect.client.schemas.schedules import CronSchedule

from deployments.environment import FOR_EVERY_RUN
from deployments.service.process import POOL
from storage.clock import Clock
from storage.errors import UsageError
from storage.home import open_home
from storage.settings import Schedule, load_settings

QUEUE_LIMITS = {"cpu": None, "gpu": 1}
WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
CRON_SETTINGS = ("scrape", "train_text", "train_thanet")


def prepare_deployment() -> dict[str, Any]:
    """The build step of `prefect.yaml`. It also makes the queues, which that file can't describe."""
    home = open_home()
    settings = load_settings(home)
    clock = Clock(settings.market.exchange)
    crons = {name: _cron(settings.schedule, name) for name in CRON_SETTINGS}
    _make_queues()
    return {
        "root": str(home.root),
        "as_of": settings.service.as_of and str(settings.service.as_of),
        "version": version("newsvane"),
        "command": shlex.join([sys.executable, "-P", "-m", "prefect.engine"]),
        "environment": FOR_EVERY_RUN,
        "timezone": clock.zone,
        "daily": {"rule": cutoff_rule(clock, datetime.now(UTC)), "active": settings.schedule.daily},
        **crons,
    }


def cutoff_rule(clock: Clock, now: datetime) -> str:
    """An iCalendar rule, in exchange time, for the cutoff of each trading day.

    Beyond the calendar's last day it knows no holidays. A run on one finds nothing to predict.
    """
    today = now.astimezone(ZoneInfo(clock.zone)).date()
    days = clock.between(today - timedelta(days=14), today + timedelta(days=366))
    if not days:
        raise UsageError(f"The {clock.exchange} calendar has ended. Upgrade the exchange_calendars package.")
    cutoffs = {clock.cutoff(day).astimezone(ZoneInfo(clock.zone)).replace(tzinfo=None) for day in days}
    usual_time = statistics.mode(cutoff.time() for cutoff in sorted(cutoffs))
    weekdays = {weekday for weekday, count in Counter(day.weekday() for day in days).items() if count > len(days) / 10}
    span = (days[0] + timedelta(days=count) for count in range((days[-1] - days[0]).days + 1))
    usual = {datetime.combine(day, usual_time) for day in span if day.weekday() in weekdays}
    lines = [
        f"DTSTART:{_stamp(min(usual))}",
        f"RRULE:FREQ=WEEKLY;BYDAY={','.join(WEEKDAYS[weekday] for weekday in sorted(weekdays))}",
        *(f"EXDATE:{_stamp(moment)}" for moment in sorted(usual - cutoffs)),
        *(f"RDATE:{_stamp(moment)}" for moment in sorted(cutoffs - usual)),
    ]
    return "\n".join(lines)


def _stamp(moment: datetime) -> str:
    return f"{moment:%Y%m%dT%H%M%S}"


def _cron(schedule: Schedule, name: str) -> dict[str, object]:
    """A schedule that is turned off keeps its usual times, and is inactive."""
    rule = getattr(schedule, name)
    try:
        checked = CronSchedule(cron=rule or getattr(Schedule(), name))
    except ValueError:
        raise UsageError(f'schedule.{name} is "{rule}", which is no cron expression such as "0 9 * * 6".') from None
    return {"rule": checked.cron, "active": bool(rule)}


def _make_queues() -> None:
    """A limit that the user has changed is left alone."""
    with get_client(sync_client=True) as client:
        present = {
            queue["name"]
            for queue in client.request(
                "POST", "/work_pools/{work_pool_name}/queues/filter", path_params={"work_pool_name": POOL}, json={}
            ).json()
        }
        for name in QUEUE_LIMITS.keys() - present:
            client.request(
                "POST",
                "/work_pools/{work_pool_name}/queues",
                path_params={"work_pool_name": POOL},
                json={"name": name, "concurrency_limit": QUEUE_LIMITS[name]},
            )
