"""Starts the servers and the worker, keeps them running, and stops them all at the end."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from deployments.environment import PASSWORD
from deployments.service.process import READY, SECONDS_TO_START, Part
from deployments.service.servers import answers, open_ports, point_at, prefect_environment, require_server
from storage.addresses import Addresses, announce, only_service, usual_addresses
from storage.home import Home
from storage.locks import waiting_lock
from storage.settings import Service

log = logging.getLogger("newsvane")

SECONDS_BETWEEN_CHECKS = 15
SILENT_SECONDS = 180  # A server that is alive but has not answered for this long is restarted.
LEAST_SECONDS_BETWEEN_STARTS = 5
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class _Watched:
    part: Part
    is_well: Callable[[], bool] = lambda: True
    started_at: float = 0
    well_at: float = 0


def run_service(home: Home, service: Service, on_ready: Callable[[Addresses], None]) -> None:
    """Returns after Ctrl-C, SIGTERM or SIGHUP. A server of the user's own is used instead of being started."""
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(only_service(home))
        addresses, watched = _start(home, service, stack)
        stack.callback(log.info, "Stopping.")
        on_ready(addresses)
        _watch(watched)


def _start(home: Home, service: Service, stack: ExitStack) -> tuple[Addresses, list[_Watched]]:
    def started(name: str, listener: socket.socket | None = None, environment: dict[str, str] | None = None) -> Part:
        part = Part(name, home, listener, environment)
        stack.callback(part.stop)
        return part

    password, listeners = os.environ.get(PASSWORD, ""), open_ports(home, service, stack)
    ports = {f"{name}_port": listener.getsockname()[1] for name, listener in listeners.items()}
    addresses = usual_addresses(home, service.model_copy(update=ports))
    if "prefect" in listeners:
        point_at(addresses := replace(addresses, password=password), password)
    log.info("Starting. The logs are in %s", home.folder("logs"))
    checks = {
        "prefect": partial(answers, f"{addresses.prefect_api}/health"),
        "mlflow": partial(answers, f"{addresses.mlflow_ui}/health", password),
    }
    with waiting_lock(home.folder("locks") / "prefect.lock", "Prefect's database", SECONDS_TO_START, ""):
        watched = [
            _Watched(started(name, listeners[name], prefect_environment(password)), checks[name]) for name in listeners
        ]
        for server in watched:
            server.part.wait_until(server.is_well)
    require_server(addresses.prefect_api)
    announce(home, addresses)
    deploying = started("deploy")
    deploying.wait_until(lambda: deploying.process.poll() == 0)
    worker = started("worker", environment={"PREFECT_WORKER_QUERY_SECONDS": "3"})
    worker.wait_until(lambda: READY in worker.log_file.read_text())
    return addresses, [*watched, _Watched(worker)]


def _watch(watched: list[_Watched]) -> NoReturn:
    for one in watched:
        one.well_at = time.monotonic()
    while True:
        time.sleep(0.5)
        for one in watched:
            if (trouble := _trouble(one)) and time.monotonic() - one.started_at > LEAST_SECONDS_BETWEEN_STARTS:
                log.warning("%s %s, and is being restarted. See %s", one.part.name, trouble, one.part.log_file)
                one.part.stop()
                one.part.start()
                one.started_at = one.well_at = time.monotonic()


def _trouble(one: _Watched) -> str:
    if (status := one.part.process.poll()) is not None:
        return f"ended with status {status}"
    if time.monotonic() - one.well_at > SECONDS_BETWEEN_CHECKS and one.is_well():
        one.well_at = time.monotonic()
    return "stopped answering" if time.monotonic() - one.well_at > SILENT_SECONDS else ""


def _interrupt(*_: object) -> NoReturn:
    """Only once: a second Ctrl-C must not cut the stopping short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
