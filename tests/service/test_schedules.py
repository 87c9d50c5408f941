import asyncio
import shutil
import subprocess
from datetime import UTC, date, datetime
from importlib.resources import files

import pytest
from prefect.server.schemas.schedules import RRuleSchedule

from deployments.service.catalogue import cutoff_rule, prepare_deployment
from storage.clock import Clock
from storage.errors import UsageError


@pytest.mark.parametrize("exchange", ["XNYS", "XETR", "XSHG", "XTAE", "XASX", "XKRX", "XBOM"])
def test_daily_is_due_at_every_cutoff_of_the_year_and_at_no_other_time(exchange):
    """Holidays, summer time, Sunday trading and late openings included."""
    clock, start, end = Clock(exchange), datetime(2024, 1, 10, tzinfo=UTC), datetime(2024, 12, 31, tzinfo=UTC)
    schedule = RRuleSchedule(rrule=cutoff_rule(clock, start), timezone=clock.zone)
    due = asyncio.run(schedule.get_dates(n=400, start=start, end=end))
    cutoffs = map(clock.cutoff, clock.between(date(2024, 1, 1), date(2025, 1, 5)))
    assert [moment.astimezone(UTC) for moment in due] == [cutoff for cutoff in cutoffs if start <= cutoff <= end]


def test_a_wrong_cron_expression_is_named(prefect_server, monkeypatch):
    monkeypatch.setenv("NEWSVANE_SCHEDULE__SCRAPE", "nightly")
    with pytest.raises(UsageError, match=r'schedule\.scrape is "nightly"'):
        prepare_deployment()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    verify = ["systemd-analyze", "verify", str(files("deployments") / "newsvane.service")]
    checked = subprocess.run(verify, capture_output=True, text=True)
    assert (checked.returncode, "newsvane" in checked.stderr) == (0, False)
