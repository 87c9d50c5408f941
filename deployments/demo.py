"""The demo: a text model and the daily flow, on a simulated market that the real client fetches from a stand-in."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path

import tomlkit

from deployments.service.servers import reach_prefect
from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.server import StandIn
from storage.clock import Clock
from storage.errors import UsageError
from storage.home import Home, open_home
from tasks.results import RunResult

MARKET = MarketSpec(
    tickers=12, days=400, last_day=date(2025, 6, 30), articles_per_day=1.5, signal=1, seed=7, splits=2, bad_share=0.005
)
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
USERS_OWN = ("NEWSVANE_MARKET", "NEWSVANE_ALPHAVANTAGE", "NEWSVANE_SCHEDULE", "MLFLOW_TRACKING", "PREFECT_API_URL")
HEADER = "# The demo's settings. All the data in this home is simulated.\n"


def demo_home(given: Path | None) -> Home:
    """The folder given, or `demo` within the usual home. Simulated rows must never join real ones."""
    home = open_home(given or open_home().root / "demo")
    is_ours = home.settings_file.exists() and home.settings_file.read_bytes().startswith(HEADER.encode())
    if not is_ours and (home.settings_file.exists() or home.warehouse_file.exists()):
        raise UsageError(f"{home.root} is in use, and the demo needs a home of its own. Name a new folder with --home.")
    for name in list(os.environ):  # Nor may simulated models and runs reach the user's own servers.
        if name.startswith(USERS_OWN):
            del os.environ[name]
    return home


def run_demo(home: Home) -> RunResult:
    wait_for_prefect = reach_prefect(home)
    from flows.daily import daily
    from flows.ingest import ingest
    from flows.train_text import train_text

    market = simulate(MARKET, Clock("XNYS"))
    settings = {
        "market": {"tickers": list(market.tickers)},
        # Once the stand-in is gone, later runs in this home must not ask the real service for these tickers.
        "alphavantage": {"news": False, "prices": "none"},
        "features": {"encoder": ENCODER, "sentiment": "vendor"},
        "text": {"encoder": ENCODER, "max_texts": 600, "epochs": 1, "frozen_layers": 4, "batch_size": 16},
        "schedule": {"daily": False, "scrape": "", "train_text": "", "train_thanet": ""},
        "service": {"as_of": MARKET.last_day},
    }
    home.settings_file.write_text(HEADER + tomlkit.dumps(settings), "utf-8")
    wait_for_prefect()
    with StandIn(market) as server:
        os.environ.update(
            ALPHAVANTAGE_API_KEY=server.key,
            NEWSVANE_ALPHAVANTAGE__BASE_URL=server.url,
            NEWSVANE_ALPHAVANTAGE__CALLS_PER_MINUTE="1200",
            NEWSVANE_ALPHAVANTAGE__NEWS="true",
            NEWSVANE_ALPHAVANTAGE__PRICES="adjusted",
        )
        first = [step for flow in (ingest, train_text) for step in flow(home.root, MARKET.last_day).steps]
        last = daily(home.root, MARKET.last_day)
    return replace(last, steps=(*first, *(step for step in last.steps if step.step != "ingest")))
