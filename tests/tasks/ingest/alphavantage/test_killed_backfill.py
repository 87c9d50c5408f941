import multiprocessing
import random
import signal
import time
from datetime import date

from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.server import StandIn
from storage.clock import Clock
from tasks.ingest.alphavantage.fetch import fetch_missing
from tests.backfill import backfill
from tests.builders import contents, workspace_in


def test_a_backfill_killed_at_20_random_points_ends_like_an_undisturbed_one(tmp_path, monkeypatch):
    spec = MarketSpec(
        tickers=6, days=150, last_day=date(2026, 6, 30), articles_per_day=3, signal=0, seed=1, splits=2, bad_share=0.01
    )
    market = simulate(spec, Clock("XNYS"))
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.backfill"])
    rng = random.Random(0)
    with StandIn(market, page_size=20) as server:
        settings = {
            "market": {"tickers": market.tickers},
            "alphavantage": {"base_url": server.url, "calls_per_minute": 6000},
        }
        monkeypatch.setenv("ALPHAVANTAGE_API_KEY", server.key)
        exits = []
        for _ in range(20):
            stages = processes.Semaphore(0)
            process = processes.Process(target=backfill, args=(tmp_path / "killed", settings, server.key, stages))
            process.start()
            assert all(stages.acquire(timeout=120) for _ in range(rng.randint(1, 3)))
            time.sleep(rng.uniform(0, 0.4))
            process.kill()
            process.join()
            exits.append(process.exitcode)
        killed, undisturbed = (workspace_in(tmp_path / name, **settings) for name in ("killed", "undisturbed"))
        remaining, whole = fetch_missing(killed).counts["news_added"], fetch_missing(undisturbed).counts["news_added"]

    assert exits == [-signal.SIGKILL] * 20
    assert remaining < whole
    assert contents(killed) == contents(undisturbed)
    assert all(contents(killed))
