import gzip
import os
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
import tomlkit
from prefect import get_client

from deployments import demo
from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.server import Fault, StandIn
from storage.clock import Clock
from storage.locks import waiting_lock
from tests.builders import QUICK_TRAINING, add_market, contents, value
from tests.pipeline import logged_runs

LAST_DAY = date(2024, 6, 28)
SMALL_MARKET = MarketSpec(
    tickers=4, days=90, last_day=LAST_DAY, articles_per_day=1.5, signal=1, seed=0, splits=1, bad_share=0
)


@pytest.fixture
def configure(workspace, tiny_encoder):
    def write(**sections):
        settings = {"features": {"encoder": tiny_encoder, "sentiment": "vendor"}, "training": QUICK_TRAINING} | sections
        workspace.home.settings_file.write_text(tomlkit.dumps(settings))

    write()
    return write


@pytest.fixture
def server(configure, newsvane):
    market = simulate(SMALL_MARKET, Clock("XNYS"))
    with StandIn(market) as serving:
        os.environ["ALPHAVANTAGE_API_KEY"] = serving.key
        configure(market={"tickers": market.tickers}, alphavantage={"base_url": serving.url, "calls_per_minute": 6000})
        yield serving


def last_flow_state():
    with get_client(sync_client=True) as client:
        return max(client.read_flow_runs(), key=lambda run: run.created).state


def test_daily_runs_on_imported_files_and_a_second_run_adds_nothing(newsvane, workspace, configure):
    add_market(workspace, LAST_DAY)
    first = newsvane("run", "daily", "--as-of", "2024-06-27", "--json").json
    assert (first["status"], first["simulated"], last_flow_state().name) == ("completed", True, "Completed")
    runs = logged_runs(workspace)
    assert first["metrics"].items() <= {item for run in runs for item in run.data.metrics.items()}

    again = newsvane("run", "daily", "--as-of", "2024-06-27", "--json").json
    steps = again["steps"]
    assert (steps["features"]["encoded"], steps["train"]["trained"], steps["predict"]["added"]) == (0, 0, 0)
    assert again["metrics"] == first["metrics"]
    assert len(logged_runs(workspace)) == len(runs) == 3

    steps = newsvane("run", "daily", "--as-of", LAST_DAY, "--json").json["steps"]
    new_texts = f"SELECT count(DISTINCT article_id) FROM mentions WHERE day = '{LAST_DAY}' AND NOT is_copy"
    assert steps["features"]["encoded"] == value(workspace, new_texts)
    assert [row["day"] for row in newsvane("signals", "--json").json] == [str(LAST_DAY)] * 4
    assert "SIMULATED" in newsvane("signals", "--day", "2024-06-27").out
    assert newsvane("status", "--json").json["champions"][0]["model_version"] == 1 + steps["retrain"]["promoted"]
    assert newsvane("signals", "--csv").out.splitlines()[0].startswith("ticker,day,p_up,")

    why = newsvane("explain", "signal", "sima", "--json").json
    assert [sum(row["weight"] for row in why[part]) for part in ("days", "articles")] == pytest.approx([1, 1], abs=1e-5)
    assert (why["model"]["version"], why["complexity"]["total"] > 0) == (1, True)
    assert why["articles"][0]["title"] in newsvane("explain", "signal", "SIMA", "--day", LAST_DAY).out
    assert "was not predicted" in newsvane("explain", "signal", "O'NEIL").err

    held_out = newsvane("explain", "signal", "SIMA", "--day", "2024-06-25", "--json").json
    assert (held_out["kind"], "hold_all" in [trade["strategy"] for trade in held_out["trades"]]) == ("held out", True)
    assert sum(row["weight"] for row in held_out["articles"]) == pytest.approx(1, abs=1e-5)


def test_a_failed_retraining_leaves_the_day_predicted_and_says_what_failed(newsvane, workspace, configure, monkeypatch):
    add_market(workspace, LAST_DAY)
    newsvane("run", "daily", "--as-of", "2024-06-27")
    monkeypatch.setattr("tasks.training.fit.warm_start", lambda *_: 1 / 0)
    outcome = newsvane("run", "daily", "--as-of", LAST_DAY, "--json")

    assert (outcome.json["status"], outcome.json["steps"]["predict"]["added"]) == ("incomplete", 4)
    for text in (outcome.err, Path(outcome.json["steps"]["report"]["summary"]).read_text()):
        assert "The retrain step failed. ZeroDivisionError" in text


def test_the_single_flows_do_what_daily_does(newsvane, server):
    assert newsvane("run", "ingest", "--plan").status == 0
    assert server.calls == []
    for flow in ("ingest", "validate", "features", "train-thanet"):
        assert newsvane("run", flow, "--as-of", LAST_DAY, "--json").json["status"] == "completed"
    assert "hold everything" in newsvane("run", "backtest", "--as-of", LAST_DAY).out
    walked = newsvane("run", "backtest", "--start", "2024-06-26", "--as-of", LAST_DAY, "--json").json
    assert walked["metrics"]["backtest_days"] == 2
    advice = walked["steps"]["backtest"]["notes"][-1].replace("TICKER", "SIMA").replace("DATE", "2024-06-27")
    why = newsvane(*advice.split("newsvane ")[1].split(), "--json").json
    assert (why["kind"], sum(row["weight"] for row in why["days"])) == ("replayed", pytest.approx(1, abs=1e-5))
    assert newsvane("run", "repeat", "--json").json["steps"]["repeat"]["changed"] == 0
    assert "test_mcc" in newsvane("run", "reproduce", "--preset", "quick", "--seeds", 1, "--json").json["metrics"]
    assert len(newsvane("status", "--json").json["runs"]) == 7


def test_a_long_step_shows_its_progress_and_links_to_its_mlflow_run(newsvane, workspace, configure, monkeypatch):
    add_market(workspace, LAST_DAY)
    monkeypatch.setattr("tasks.prefect_tasks.SECONDS_BETWEEN_UPDATES", 0)
    assert newsvane("run", "train-thanet", "--as-of", LAST_DAY).status == 0
    (logged,) = logged_runs(workspace)
    with get_client(sync_client=True) as client:
        own = [one for one in client.read_artifacts() if str(one.flow_run_id) in logged.data.tags["prefect_run"]]
    assert {one.data for one in own if one.type == "progress"} == {100}
    assert any(logged.info.run_id in one.data for one in own if one.key == "mlflow-run")
    assert {one.dataset.name for one in logged.inputs.dataset_inputs} >= {"train samples", "test samples"}


def test_a_closed_day_is_a_clean_no_op(newsvane, server):
    outcome = newsvane("run", "daily", "--as-of", "2025-01-09")
    assert (outcome.status, "closed on 2025-01-09" in outcome.out, server.calls) == (0, True, [])


def test_a_failed_gate_stops_the_run_before_training_and_names_its_faults(newsvane, workspace, configure):
    add_market(workspace, LAST_DAY)
    stopped = newsvane("run", "daily", "--as-of", "2024-07-02")
    assert (stopped.status, last_flow_state().name) == (1, "Failed")
    assert any(
        all(word in line for word in ("SIMB", "2024-07-01", "stale_prices")) for line in stopped.out.splitlines()
    )
    assert value(workspace, "SELECT (SELECT count(*) FROM text_outputs) + (SELECT count(*) FROM trained_models)") == 0
    with get_client(sync_client=True) as client:
        assert any(
            "stale_prices" in a.data and "SIMB" in a.data for a in client.read_artifacts() if a.key == "validate-table"
        )

    assert "The run stopped. The gate failed." in (workspace.home.root / "reports" / "2024-07-02.html").read_text()

    advice = stopped.err.split("`newsvane ")[-1].split("`")[0]
    assert newsvane(*advice.split()).status == 0
    assert newsvane("run", "daily", "--as-of", "2024-07-02").status == 0


def test_a_model_that_cannot_be_loaded_stops_the_run_before_any_call(newsvane, server, tmp_path):
    os.environ["NEWSVANE_FEATURES__SENTIMENT"] = str(tmp_path / "absent")
    outcome = newsvane("run", "daily", "--as-of", LAST_DAY)
    assert (outcome.status, "features.sentiment" in outcome.err, server.calls) == (1, True, [])


def test_one_bad_symbol_leaves_the_others_predicted_and_the_run_incomplete(newsvane, server):
    server.unknown_symbols = {"SIMB"}
    outcome = newsvane("run", "daily", "--as-of", LAST_DAY, "--json")
    assert (outcome.status, outcome.json["status"], last_flow_state().name) == (1, "incomplete", "Failed")
    assert "SIMB lacks" in outcome.err
    assert {row["ticker"] for row in newsvane("signals", "--json").json} == {"SIMA", "SIMC", "SIMD"}


def test_a_run_waits_for_the_same_flow_only_and_then_names_the_holder(newsvane, workspace, configure):
    configure(compute={"queue_seconds": 0.5})
    turn = waiting_lock(workspace.home.folder("locks") / "ingest.lock", "ingest", 0, "")
    with turn:
        gave_up = newsvane("run", "ingest")
        assert (gave_up.status, f"held by newsvane (PID {os.getpid()})" in gave_up.err) == (1, True)
        assert newsvane("run", "scrape").status == 0


def test_a_run_takes_its_turn_when_the_earlier_one_ends(newsvane, workspace):
    held = threading.Event()

    def earlier_run():
        with waiting_lock(workspace.home.folder("locks") / "ingest.lock", "ingest", 0, ""):
            held.set()
            threading.Event().wait(4)

    threading.Thread(target=earlier_run).start()
    held.wait()
    assert newsvane("run", "ingest").status == 0


def test_the_demo_runs_in_a_home_of_its_own(newsvane, workspace, tiny_encoder, monkeypatch):
    monkeypatch.setattr(demo, "MARKET", replace(SMALL_MARKET, bad_share=0.01))
    os.environ.update(NEWSVANE_FEATURES__ENCODER=tiny_encoder, NEWSVANE_TRAINING__ALPHAS="[0.5]")
    os.environ.update(NEWSVANE_TEXT__ENCODER=tiny_encoder, NEWSVANE_TEXT__FROZEN_LAYERS="1")
    outcome = newsvane("demo")
    assert outcome.status == 0
    assert all(words in outcome.out for words in ("SIMULATED", "Signals for", "always up", "HAR", "Where to look next"))
    assert not any(contents(workspace))
    assert newsvane("demo", "--home", workspace.home.root).status == 2


def test_the_key_is_nowhere_in_the_home_after_every_kind_of_failure(server, workspace, tmp_path):
    """A real process, so that Prefect's own database and logs are in the home, started beside a rival `tasks.py`."""
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "__init__.py").write_text("raise SystemExit('the wrong models')")
    server.faults = {
        1: 503,
        2: Fault.CUT_OFF,
        3: Fault.REDIRECT,
        4: {"Error Message": "Invalid API call with <KEY>."},
        9: {"Information": "The key <KEY> is limited to 25 requests per day."},
    }
    environment = {name: text for name, text in os.environ.items() if not name.startswith("PREFECT_")}
    command = [Path(sys.executable).with_name("newsvane"), "run", "ingest"]
    environment["PREFECT_LOGGING_LEVEL"] = "DEBUG"
    ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert (ran.returncode, "calls for today are spent" in ran.stderr, "Traceback" in ran.stderr) == (1, True, False)
    assert (workspace.home.root / "prefect" / "prefect.db").exists()
    assert server.key not in ran.stdout + ran.stderr
    for path in filter(Path.is_file, workspace.home.root.rglob("*")):
        assert server.key.encode() not in (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()), path
