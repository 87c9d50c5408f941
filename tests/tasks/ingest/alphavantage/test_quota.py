import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.notices import DailyLimit
from tasks.ingest.alphavantage.quota import Quota

NOON = 20_000 * 86_400 + 43_200.0

SPEND_THEN_DIE = """
import os, pathlib, signal, sys, time
from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.notices import DailyLimit
from tasks.ingest.alphavantage.quota import Quota

settings = AlphaVantage(calls_per_minute=60_000, calls_per_day=200)
quota = Quota(pathlib.Path(sys.argv[1]), settings, lambda: time.monotonic() - float(sys.argv[2]))
try:
    while True:
        quota.take()
        print("call", flush=True)
except DailyLimit:
    os.kill(os.getpid(), signal.SIGKILL)
"""


class Watch:
    """Time that passes only when someone sleeps."""

    def __init__(self):
        self.moment = NOON

    def now(self):
        return self.moment

    def sleep(self, seconds):
        self.moment += seconds


@pytest.fixture
def watch():
    return Watch()


@pytest.fixture
def quota(tmp_path, watch):
    return lambda **limits: Quota(tmp_path, AlphaVantage(**limits), watch.now)


@pytest.mark.parametrize(
    ("per_minute", "per_day", "spacing"), [(75, 0, 0.8), (1200, 0, 0.05), (75, 25, 1), (5, 25, 12), (600, 500, 0.1)]
)
def test_calls_are_evenly_spread_even_across_restarts(quota, watch, per_minute, per_day, spacing):
    moments = []
    for _ in range(3):
        quota(calls_per_minute=per_minute, calls_per_day=per_day).take(watch.sleep)
        moments.append(watch.moment - NOON)
    assert moments == pytest.approx([0, spacing, 2 * spacing], abs=1e-5)


def test_the_budget_is_spent_until_midnight_utc(quota, watch):
    limited = quota(calls_per_day=2)
    limited.take(watch.sleep)
    limited.take(watch.sleep)
    watch.moment = NOON + 43_199
    with pytest.raises(DailyLimit, match=r"alphavantage\.calls_per_day"):
        limited.take(watch.sleep)
    assert limited.used_today() == 2
    watch.sleep(1)
    assert limited.used_today() == 0
    limited.take(watch.sleep)
    assert limited.used_today() == 1


def test_an_interrupted_wait_spends_nothing(quota):
    def interrupt(seconds):
        raise KeyboardInterrupt

    quota().take()
    with pytest.raises(KeyboardInterrupt):
        quota().take(interrupt)
    assert quota().used_today() == 1


def test_a_clock_set_back_does_not_stall_the_calls(quota, watch):
    quota().take()
    watch.moment -= 3600
    quota().take(watch.sleep)
    assert (watch.moment, quota().used_today()) == (NOON - 3600, 2)


def test_an_emptied_file_starts_the_count_afresh(quota, tmp_path):
    quota().take()
    next(tmp_path.glob("*.json")).write_bytes(b"")
    quota().take()
    assert quota().used_today() == 1


def test_threads_lose_no_count(quota, watch):
    shared = quota()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shared.take(watch.sleep), range(40)))
    assert shared.used_today() == 40


def test_processes_share_one_budget_that_survives_sigkill(tmp_path):
    started = time.monotonic()  # Their day starts now, so that no midnight falls within the test.
    command = [sys.executable, "-c", SPEND_THEN_DIE, tmp_path, str(started)]
    spenders = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert sum(spender.communicate()[0].count(b"call") for spender in spenders) == 200
    assert [spender.returncode for spender in spenders] == [-signal.SIGKILL] * 2
    assert Quota(tmp_path, AlphaVantage(), lambda: time.monotonic() - started).used_today() == 200
