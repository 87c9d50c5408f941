"""The real command in processes of its own, with the servers that it starts."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests
import tomlkit
from requests.adapters import HTTPAdapter, Retry

from tests.builders import QUICK_RETRAINING, QUICK_TRAINING, add_market, workspace_in

LAST_DAY = date(2024, 6, 28)
BIN = Path(sys.executable).parent
NO_SCHEDULES = {"daily": False, "scrape": "", "train_text": "", "train_thanet": ""}


def small_home(folder, encoder, service=(), schedule=()):
    workspace = workspace_in(folder)
    add_market(workspace, LAST_DAY)
    settings = {
        "features": {"encoder": encoder, "sentiment": "vendor"},
        "training": QUICK_TRAINING,
        "retraining": QUICK_RETRAINING,
        "schedule": NO_SCHEDULES | dict(schedule),
        "service": {"prefect_port": 0, "mlflow_port": 0, "as_of": LAST_DAY} | dict(service),
    }
    workspace.home.settings_file.write_text(tomlkit.dumps(settings))
    return workspace


def environment(folder, **more):
    own = {name: text for name, text in os.environ.items() if not name.startswith("PREFECT_")}
    return own | {"NEWSVANE_HOME": str(folder)} | more


def command(folder, *arguments, program=BIN / "newsvane", cwd=None, **more):
    words = [program, *map(str, arguments)]
    return subprocess.run(words, env=environment(folder, **more), cwd=cwd, capture_output=True, text=True, timeout=900)


def eventually(find, seconds=200):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return found


def parts_of(folder):
    """Every live process that was started for this home."""

    def belongs(process):
        try:
            return process.environ().get("NEWSVANE_HOME") == str(folder) and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    return [process for process in psutil.process_iter() if belongs(process)]


@dataclass
class Up:
    process: subprocess.Popen
    prefect: str
    mlflow: str | None

    def api(self, path, **body):
        with requests.Session() as session:  # Like Prefect's own client, it asks again when the database is busy.
            busy = Retry(8, status_forcelist=[503], allowed_methods=None, backoff_factor=0.2)
            session.mount("http://", HTTPAdapter(max_retries=busy))
            reply = session.post(f"{self.prefect}/api/{path}", json=body, timeout=60)
        reply.raise_for_status()
        return reply.json()

    def deployment(self, flow):
        return requests.get(f"{self.prefect}/api/deployments/name/{flow}/{flow}", timeout=60).json()

    def runs(self, flow, *states):
        found = self.api("flow_runs/filter", flows={"name": {"any_": [flow]}}, sort="EXPECTED_START_TIME_ASC")
        return [run for run in found if run["state_type"] in states]

    def part(self, name):
        return next(one for one in psutil.Process(self.process.pid).children() if name in one.cmdline())


@contextmanager
def up(folder, *options, program=BIN / "newsvane", cwd=None, **more):
    words = [program, "up", "--json", *options]
    with subprocess.Popen(
        words, env=environment(folder, **more), cwd=cwd, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Up(process, **json.loads("".join(process.stdout.readline() for _ in range(4))))
        finally:
            process.send_signal(signal.SIGTERM)


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        self.posts = posts = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)
