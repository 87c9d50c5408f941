"""SIGKILL and a full disk lose nothing that was stored, and the next run finishes the job."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
import tomlkit

from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.server import StandIn
from storage.clock import Clock
from tests.builders import QUICK_RETRAINING, QUICK_TRAINING, contents, query, value, workspace_in
from tests.pipeline import LEDGER, aliases
from tests.service.running import LAST_DAY, command, eventually, parts_of

pytestmark = pytest.mark.longest

# The command, with SIGKILL at the end of one function: often inside a transaction, or between a file and its record.
KILLED_AFTER = """
import importlib, os, sys
from deployments.cli.app import main
module, name = sys.argv.pop(1).rsplit(".", 1)
real = getattr(module := importlib.import_module(module), name)
setattr(module, name, lambda *given, **named: (real(*given, **named), os.kill(os.getpid(), 9)))
main()
"""
KILLS = {
    "2024-06-27": [
        "tasks.ingest.alphavantage.fetch.load_prices",
        "tasks.validation.gate.failing_rows_with_docs",
        "tasks.features.step.store_daily_features",
        "tasks.training.fit.record_model",
        "tasks.training.predictions.append_predictions",
        "tasks.backtest.step.store_trades",
    ],
    "2024-06-28": [
        "tasks.training.promotion.record_contest",
        "tasks.text.labelling.text_champion",
        "tasks.pruning._needed_snapshots",
        "tasks.report.morning.write_whole",
    ],
}
TRADES = "FROM trades ORDER BY ALL"


@pytest.fixture
def fetching_home(tiny_encoder):
    spec = MarketSpec(
        tickers=4, days=90, last_day=LAST_DAY, articles_per_day=1.5, signal=1, seed=0, splits=1, bad_share=0
    )
    with StandIn(market := simulate(spec, Clock("XNYS"))) as server:

        def make(folder, **settings):
            workspace = workspace_in(folder)
            settings |= {
                "market": {"tickers": market.tickers},
                "alphavantage": {"base_url": server.url, "calls_per_minute": 6000},
                "features": {"encoder": tiny_encoder, "sentiment": "vendor"},
                "training": QUICK_TRAINING,
                "retraining": QUICK_RETRAINING,
            }
            workspace.home.settings_file.write_text(tomlkit.dumps(settings))
            return workspace

        make.key = server.key
        yield make


def daily(workspace, day, key, *before, **more):
    """On the tests' own Prefect server, which saves starting one each time."""
    shared = {name: text for name, text in os.environ.items() if name.startswith("PREFECT_")}
    options = {"program": sys.executable} if before else {}
    return command(
        workspace.home.root,
        *before,
        "run",
        "daily",
        "--as-of",
        day,
        ALPHAVANTAGE_API_KEY=key,
        **options,
        **shared,
        **more,
    )


def test_a_kill_during_each_step_of_daily_is_made_good_by_the_next_run(
    fetching_home, tmp_path, prefect_server, webhook
):
    calm, killed = (
        fetching_home(tmp_path / "calm"),
        fetching_home(tmp_path / "killed", service={"webhook": webhook.url}),
    )
    for day, places in KILLS.items():
        for place in places:
            ran = daily(killed, day, fetching_home.key, "-P", "-c", KILLED_AFTER, place)
            assert ran.returncode == -signal.SIGKILL, (place, ran.stderr)
        for workspace in (calm, killed):
            assert (ran := daily(workspace, day, fetching_home.key)).returncode == 0, ran.stderr

    assert (contents(killed), query(killed, LEDGER), query(killed, TRADES)) == (
        contents(calm),
        query(calm, LEDGER),
        query(calm, TRADES),
    )
    assert aliases(killed)["champion"] == value(killed, "SELECT last(model_version ORDER BY rowid) FROM promotions")
    assert [post["status"] for post in webhook.posts] == ["crashed"] * sum(map(len, KILLS.values()))


def test_a_killed_command_takes_its_temporary_server_with_it(home):
    ran = command(
        home.home.root, "-P", "-c", KILLED_AFTER, "storage.status.record_run", "run", "ingest", program=sys.executable
    )
    assert ran.returncode == -signal.SIGKILL
    assert eventually(lambda: not parts_of(home.home.root), seconds=60)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_stops_the_run_with_a_sentence_and_loses_nothing(
    fetching_home, small_disk, tmp_path, prefect_server
):
    workspace, ballast = fetching_home(small_disk / "home"), small_disk / "ballast"
    assert daily(workspace, "2024-06-26", fetching_home.key).returncode == 0
    stored = contents(workspace), query(workspace, LEDGER)
    for room in (0, 400_000):
        ballast.unlink(missing_ok=True)
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        full = daily(workspace, LAST_DAY, fetching_home.key)
        assert (full.returncode, "Traceback" in full.stderr) == (1, False), full.stderr
        assert "No space left" in full.stderr or "disk is full" in full.stderr
        assert command(workspace.home.root, "signals").returncode == 0
    ballast.unlink()
    assert (ran := daily(workspace, LAST_DAY, fetching_home.key)).returncode == 0, ran.stderr
    assert (contents(workspace), query(workspace, LEDGER)[:4]) == stored
    assert value(workspace, "SELECT count(*) FROM predictions") == 12
