"""What runs inside each process that `Part` starts: `python -m deployments.service.parts NAME [SOCKET]`."""

import asyncio
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING

from deployments.environment import PASSWORD, collect_garbage_rarely
from deployments.service.process import POOL, READY, SECONDS_TO_STOP
from storage.errors import NewsvaneError
from storage.home import Home, open_home

if TYPE_CHECKING:
    from starlette.types import ASGIApp

SECONDS_BETWEEN_SWEEPS = 5


def serve_prefect(listener: int, ephemeral: bool = False) -> None:
    """An ephemeral server has no UI and schedules nothing."""
    from prefect.server.api.server import create_app

    _serve(create_app(ephemeral=ephemeral, final=True), listener, asks_for_password=False)


def serve_mlflow(listener: int) -> None:
    from tasks.tracking.server import ui_app

    _serve(ui_app(open_home()), listener, asks_for_password=True)


def deploy() -> None:
    from prefect import get_client
    from prefect.cli import app
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    from deployments.service.catalogue import prepare_deployment

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
    prepare_deployment()  # Here, a wrong setting is a sentence. Prefect would wrap it in a traceback.
    sys.argv[1:] = ["--no-prompt", "deploy", "--all", "--prefect-file", str(files("deployments") / "prefect.yaml")]
    app()


def work() -> None:
    from prefect.workers.process import ProcessWorker

    from tasks.flow_runs import crash_pending_runs

    home = open_home()
    crash_pending_runs(POOL, home)
    threading.Thread(target=_sweep, args=(home,), daemon=True).start()
    worker = ProcessWorker(POOL, name=f"newsvane on {socket.gethostname()}")
    asyncio.run(worker.start(printer=lambda _: print(READY, flush=True)))


def _sweep(home: Home) -> None:
    from tasks.flow_runs import settle_killed_runs

    while True:
        try:
            settle_killed_runs(home)
        except Exception:  # The server may be restarting, or the disk full. The next sweep tries again.
            logging.getLogger("newsvane").exception("Killed runs could not be marked.")
        time.sleep(SECONDS_BETWEEN_SWEEPS)


def _serve(app: "ASGIApp", listener: int, asks_for_password: bool) -> None:
    import uvicorn

    from deployments.service.guard import Guard

    guarded = Guard(app, os.environ.get(PASSWORD, ""), asks_for_password)
    config = uvicorn.Config(guarded, log_level="warning", timeout_graceful_shutdown=3, interface="asgi3")
    uvicorn.Server(config).run([socket.socket(fileno=listener)])


def _end_with_the_parent() -> None:
    """The parent holds the other end of standard input, which closes however it dies."""
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(SECONDS_TO_STOP)
    os.killpg(0, signal.SIGKILL)


def main(name: str, *listener: str) -> None:
    collect_garbage_rarely()
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    parts: dict[str, Callable[..., None]] = {
        "prefect": serve_prefect,
        "temporary-prefect": partial(serve_prefect, ephemeral=True),
        "mlflow": serve_mlflow,
        "deploy": deploy,
        "worker": work,
    }
    try:
        parts[name](*map(int, listener))
    except NewsvaneError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
