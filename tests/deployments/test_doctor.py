import os
import socket
from collections import namedtuple

import pytest
import tomlkit
import torch

from deployments.simulation.market import MarketSpec, simulate
from deployments.simulation.server import StandIn
from tests.service.running import LAST_DAY, Webhook


@pytest.fixture
def server(newsvane, workspace, tiny_encoder):
    spec = MarketSpec(tickers=1, days=9, last_day=LAST_DAY, articles_per_day=1, signal=0, seed=0, splits=0, bad_share=0)
    with StandIn(simulate(spec, workspace.clock)) as serving:
        os.environ["ALPHAVANTAGE_API_KEY"] = serving.key
        settings = {
            "market": {"tickers": ["SIMA"]},
            "alphavantage": {"base_url": serving.url},
            "features": {"encoder": tiny_encoder, "sentiment": "vendor"},
            "text": {"encoder": tiny_encoder},
            "service": {"mlflow_port": 0},
        }
        workspace.home.settings_file.write_text(tomlkit.dumps(settings))
        yield serving


def test_a_sound_home_passes_at_the_cost_of_one_call(newsvane, server):
    outcome = newsvane("doctor")
    assert (outcome.status, "agrees with Alpha Vantage" in outcome.out, len(server.calls)) == (0, True, 1)


def test_every_fault_is_named_in_one_go(newsvane, server, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: namedtuple("Usage", "free")(10**6))
    monkeypatch.setattr(
        "deployments.simulation.server._Handler.date_time_string", lambda _: "Mon, 01 Jan 2024 00:00:00 GMT"
    )
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        os.environ.update(
            ALPHAVANTAGE_API_KEY="WRONGKEY12345",
            NEWSVANE_COMPUTE__DEVICE="cuda",
            NEWSVANE_SERVICE__MLFLOW_PORT=str(taken.getsockname()[1]),
        )
        outcome = newsvane("doctor", "--json")
    assert [one["check"] for one in outcome.json if not one["ok"]] == ["key", "models", "disk", "clock", "gpu", "ports"]
    assert (outcome.status, "WRONGKEY" in outcome.out + outcome.err) == (1, False)


def test_another_address_needs_a_password(newsvane):
    outcome = newsvane("up", "--host", "0.0.0.0")
    assert (outcome.status, "Set NEWSVANE_PASSWORD" in outcome.err) == (2, True)


def test_a_failed_run_is_posted_to_the_webhook_and_a_broken_webhook_is_not_named(newsvane, server):
    os.environ["ALPHAVANTAGE_API_KEY"] = "WRONGKEY12345"
    with Webhook() as webhook:
        os.environ["NEWSVANE_SERVICE__WEBHOOK"] = webhook.url
        assert [newsvane("run", flow, "--as-of", LAST_DAY).status for flow in ("scrape", "ingest")] == [0, 1]
    (post,) = webhook.posts
    assert (post["flow"], post["as_of"], post["status"], "WRONGKEY" in str(post)) == (
        "ingest",
        str(LAST_DAY),
        "failed",
        False,
    )
    assert "/runs/flow-run/" in post["url"]
    complaint = newsvane("run", "ingest").err
    assert ("could not be notified" in complaint, "/hook" in complaint) == (True, False)


def test_a_cluster_that_does_not_answer_is_named(newsvane, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        os.environ["NEWSVANE_COMPUTE__RAY_ADDRESS"] = f"127.0.0.1:{closed.getsockname()[1]}"
        assert newsvane("run", "ingest").status == 0
        assert "No Ray cluster answers" in newsvane("run", "features", "--as-of", LAST_DAY).err
