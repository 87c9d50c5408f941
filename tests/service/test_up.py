"""One `up`, put through a working week."""

import re
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from storage.locks import waiting_lock
from tests.builders import query, value
from tests.service.running import Webhook, command, eventually, parts_of, small_home, up

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("up")]
PATIENCE, KEY = 90_000, "NOTTOBESTORED123"


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as listening:
        yield listening


@pytest.fixture(scope="module")
def home(tmp_path_factory, tiny_encoder, webhook):
    folder = tmp_path_factory.mktemp("up") / "my home"
    return small_home(folder, tiny_encoder, {"webhook": webhook.url}, {"scrape": "* * * * *"})


@pytest.fixture(scope="module")
def service(home):
    # No article is left to scrape, so the schedule reaches no site.
    with home.warehouse.write() as connection:
        connection.execute("UPDATE stored_articles SET url = NULL")
    with up(home.home.root, ALPHAVANTAGE_API_KEY=KEY) as running:
        yield running


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        only_loopback = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=only_loopback)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(PATIENCE)
        yield page


def test_every_flow_is_a_deployment_whose_form_describes_each_field(service, home):
    deployments = service.api("deployments/filter")
    assert len(deployments) == 10
    for deployment in deployments:
        schema = deployment["parameter_openapi_schema"]
        assert all(field["description"] and "default" in field for field in schema["properties"].values())
        assert deployment["parameters"]["home"] == str(home.home.root)
    queues = {queue["name"]: queue["concurrency_limit"] for queue in service.api("work_pools/newsvane/queues/filter")}
    assert (queues["cpu"], queues["gpu"]) == (None, 1)
    assert [service.deployment(flow)["work_queue_name"] for flow in ("daily", "train-thanet")] == ["cpu", "gpu"]


def test_it_idles_in_little_memory(service):
    parts = [psutil.Process(service.process.pid), *map(service.part, ("prefect", "mlflow", "worker"))]
    assert sum(part.memory_info().rss for part in parts) < 1.2e9


def test_a_schedule_fires_by_itself(service):
    assert eventually(lambda: service.runs("scrape", "COMPLETED"))[0]["auto_scheduled"]
    deployment = service.deployment("scrape")
    assert deployment["schedules"][0]["schedule"]["timezone"] == "America/New_York"
    service.api(f"deployments/{deployment['id']}/pause_deployment")


def test_daily_is_triggered_in_prefect_and_found_in_mlflow(service, home, page):
    page.goto(f"{service.prefect}/deployments")
    page.get_by_role("link", name="daily", exact=True).first.click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_text("Custom run").click()
    page.get_by_role("button", name="June 28th, 2024").click()
    page.get_by_role("dialog").get_by_role("button", name=re.compile("June 27th")).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Submit").click()

    (run,) = eventually(lambda: service.runs("daily", "COMPLETED", "FAILED", "CRASHED"))
    assert (run["state_type"], run["name"]) == ("COMPLETED", "daily as of 2024-06-27")
    assert str(value(home, "SELECT max(day) FROM predictions")) == "2024-06-27"
    page.goto(f"{service.prefect}/runs/flow-run/{run['id']}")
    expect(page.get_by_text("Completed").first).to_be_visible()
    page.get_by_role("tab", name="Artifacts").click()
    expect(page.get_by_text("report-summary").first).to_be_visible()

    links = service.api("artifacts/filter", artifacts={"key": {"any_": ["mlflow-run"]}})
    (link,) = (re.search(r"\((http.*)\)", one["data"])[1] for one in links if "THA-Net" in one["data"])
    page.goto(link)
    expect(page.get_by_text("THA-Net as of 2024-06-27 (simulated)").first).to_be_visible()
    expect(page.get_by_text("train samples").first).to_be_visible()
    assert run["id"] in page.get_by_role("link", name="this Prefect run").get_attribute("href")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("plots", exact=True).first.click()
    with page.expect_response(lambda reply: "loss_by_epoch.png" in reply.url) as plot:
        page.get_by_text("loss_by_epoch.png").first.click()
    assert plot.value.ok
    page.goto(f"{service.mlflow}/#/models/thanet")
    expect(page.get_by_role("link", name="Version 1")).to_be_visible()
    expect(page.get_by_text("champion").first).to_be_visible()


def test_a_page_from_another_origin_drives_neither_server(service, page, tmp_path):
    attempts = {
        f"{service.prefect}/api/variables/": '{"name": "planted", "value": 1}',
        f"{service.mlflow}/api/2.0/mlflow/experiments/create": '{"name": "planted"}',
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        for url, body in attempts.items():
            for mode in ("cors", "no-cors"):
                options = {
                    "method": "POST",
                    "body": body,
                    "mode": mode,
                    "headers": {"Content-Type": "application/json"},
                }
                page.evaluate("([url, options]) => fetch(url, options).then(() => 0, () => 0)", [url, options])
        other.shutdown()
    assert service.api("variables/filter") == []
    assert "planted" not in requests.get(f"{service.mlflow}/api/2.0/mlflow/experiments/search?max_results=99").text


def test_the_command_runs_on_the_service_and_a_second_up_says_where_the_first_is(service, home):
    assert command(home.home.root, "run", "ingest").returncode == 0
    assert service.runs("ingest", "COMPLETED")
    again = command(home.home.root, "up")
    assert (again.returncode, service.prefect in again.stderr) == (1, True)


def test_a_port_in_use_is_explained(service, tmp_path):
    port = service.mlflow.rpartition(":")[2]
    refused = command(tmp_path, "up", "--prefect-port", 0, "--mlflow-port", port)
    assert (refused.returncode, f"Port {port} is in use" in refused.stderr) == (1, True)


def test_of_several_missed_runs_only_the_last_does_the_work(service, home):
    worker, deployment = service.part("worker"), service.deployment("validate")
    worker.suspend()
    for days in (3, 2, 1):
        due = {"scheduled_time": (datetime.now(UTC) - timedelta(days=days)).isoformat()}
        service.api(
            f"deployments/{deployment['id']}/create_flow_run", state={"type": "SCHEDULED", "state_details": due}
        )
    # Only Prefect's scheduler can set this mark.
    with closing(sqlite3.connect(home.home.root / "prefect" / "prefect.db", timeout=60)) as database, database:
        database.execute("UPDATE flow_run SET auto_scheduled = 1 WHERE deployment_id = ?", [deployment["id"]])
    worker.resume()
    eventually(lambda: len(service.runs("validate", "COMPLETED")) == 3)
    assert value(home, "SELECT count(*) FROM runs WHERE flow = 'validate'") == 1


def test_a_long_run_holds_up_only_its_own_queue_and_frees_it_when_killed(service, home, webhook):
    start = partial(service.api, f"deployments/{service.deployment('features')['id']}/create_flow_run")
    with waiting_lock(home.home.folder("locks") / "features.lock", "features", 0, ""):
        start()
        eventually(lambda: list((home.home.root / "locks" / "runs").glob("*.json")))
        start()
        service.api(f"deployments/{service.deployment('ingest')['id']}/create_flow_run")
        eventually(lambda: len(service.runs("ingest", "COMPLETED")) == 2)
        assert [len(service.runs("features", state)) for state in ("RUNNING", "SCHEDULED")] == [1, 1]
        for process in (*(worker := service.part("worker")).children(recursive=True), worker):
            process.kill()
        eventually(lambda: service.runs("features", "CRASHED"))
    eventually(lambda: service.runs("features", "COMPLETED"))
    assert [(post["flow"], post["status"]) for post in webhook.posts] == [("features", "crashed")]
    assert query(home, "SELECT status FROM runs WHERE flow = 'features' ORDER BY finished_at") == [
        ("crashed",),
        ("completed",),
    ]


def test_a_server_that_dies_is_restarted_on_its_port(service):
    for server in [service.part("prefect"), service.part("mlflow")]:
        server.kill()
    assert requests.get(f"{service.prefect}/api/health", timeout=200).ok
    assert requests.get(f"{service.mlflow}/health", timeout=200).ok


def test_ctrl_c_leaves_nothing_running_and_the_key_nowhere(service, home):
    service.process.send_signal(signal.SIGINT)
    assert (service.process.wait(60), parts_of(home.home.root)) == (0, [])
    assert not [path for path in home.home.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
