"""`run daily` for one new day, on a history and on one ten times as long.

The encoder has no layers, so that the first day's run is quick. A real one would add the same time to both.
"""

import tempfile
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

import tomlkit
from transformers import BertConfig, BertModel

from benchmarks.commands import Finished, newsvane
from benchmarks.timing import Comparison, race
from deployments.simulation.market import WORDS, MarketSpec, simulate
from storage.clock import Clock
from tests.tiny_models import build_tokenizer, save_random

TICKERS, DAYS, WIDTH = 50, 250, 384
LAST_DAY, NEW_DAYS = date(2025, 6, 30), 2


def run(_: object) -> list[Comparison]:
    clock = Clock("XNYS")
    first_day, *new_days = clock.between(clock.shift(LAST_DAY, -NEW_DAYS), LAST_DAY)
    with tempfile.TemporaryDirectory() as scratch:
        homes = [_home(Path(scratch) / str(days), days, clock, first_day) for days in (10 * DAYS, DAYS)]
        long, short = race(*(partial(_next_day, home, iter(new_days)) for home in homes), rounds=NEW_DAYS)
    details = {"seconds": long.seconds, "peer_seconds": short.seconds, "gigabytes": long.result.gigabytes}
    case = f"{TICKERS} tickers, {10 * DAYS:,} days"
    return [Comparison(case, f"itself on {DAYS} days", short.seconds / long.seconds, details)]


def _home(folder: Path, days: int, clock: Clock, first_day: date) -> Path:
    market = MarketSpec(TICKERS, days, LAST_DAY, articles_per_day=2, signal=0.5, seed=2, splits=5, bad_share=0)
    simulate(market, clock).write_replies(folder)
    tokenizer = build_tokenizer(WORDS)  # type: ignore[no-untyped-call]
    config = BertConfig(vocab_size=len(tokenizer), hidden_size=WIDTH, num_hidden_layers=0)
    save_random(folder / "encoder", BertModel, config, tokenizer)  # type: ignore[no-untyped-call]
    home = folder / "home"
    for kind in ("news", "prices"):
        newsvane(home, "import", kind, folder / kind)
    settings = {
        "features": {"encoder": str(folder / "encoder"), "sentiment": "vendor"},
        "training": {"curriculum": "none", "max_epochs": 1},
    }
    (home / "newsvane.toml").write_text(tomlkit.dumps(settings))
    newsvane(home, "run", "daily", "--as-of", first_day)
    return home


def _next_day(home: Path, days: Iterator[date]) -> Finished:
    finished = newsvane(home, "run", "daily", "--as-of", next(days))
    steps = finished.output["steps"]
    if (steps["predict"]["added"], steps["retrain"].get("trained")) != (TICKERS, 1):
        raise AssertionError(f"The run did not predict every ticker and retrain: {steps}")
    return finished
