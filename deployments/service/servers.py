"""Starting a server on a port, and asking whether it is well."""

import atexit
import errno
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import requests

from deployments.environment import PASSWORD
from deployments.service.process import SECONDS_TO_START, Part
from storage.addresses import Addresses, address_of, is_loopback, running_service, usual_addresses
from storage.errors import NewsvaneError, UsageError
from storage.home import Home
from storage.locks import waiting_lock
from storage.settings import Service, load_settings


def open_ports(home: Home, service: Service, stack: ExitStack) -> dict[str, socket.socket]:
    """A listening socket for each server that the user does not bring. `stack` closes them."""
    if not os.environ.get(PASSWORD) and not is_loopback(service.host):
        raise UsageError(f"Others could reach {service.host}, and run code through it. Set {PASSWORD} first.")
    if not os.environ.get(PASSWORD, "").isascii():
        raise UsageError(f"Prefect takes only ASCII characters in a password. Change {PASSWORD}.")
    wanted = {"prefect": "PREFECT_API_URL" not in os.environ, "mlflow": home.tracking_uri == home.own_tracking_uri}
    return {
        name: stack.enter_context(_listen(service.host, getattr(service, f"{name}_port"), f"--{name}-port"))
        for name in wanted
        if wanted[name]
    }


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise NewsvaneError(
                f"Port {port} is in use by another program. Stop that, or choose another port with {option}."
            ) from error
        raise UsageError(f"newsvane can't listen on {host}, port {port}: {error.strerror}.") from error


def answers(url: str, password: str = "", seconds: float = 1) -> bool:
    try:
        return requests.get(url, auth=("newsvane", password) if password else None, timeout=seconds).ok
    except requests.RequestException:
        return False


def point_at(addresses: Addresses, password: str) -> None:
    """Makes this process, and those that it starts, clients of the servers at these addresses."""
    os.environ.update(PREFECT_API_URL=addresses.prefect_api, PREFECT_UI_URL=addresses.prefect_ui)
    os.environ.update({"PREFECT_API_AUTH_STRING": password} if password else {})
    direct = [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), urlsplit(addresses.prefect_api).hostname]
    os.environ["no_proxy"] = ",".join(filter(None, direct))


def prefect_environment(password: str) -> dict[str, str]:
    locked = {PASSWORD: password, "PREFECT_SERVER_API_AUTH_STRING": password} if password else {}
    return locked | {"PREFECT_UI_API_URL": "/api"}


def reach_prefect(home: Home) -> Callable[[], None]:
    """Chooses the user's server, else that of `up`, else a temporary one. Call this before Prefect is imported.

    The function that it returns waits for the server, which can start while the flows are being imported.
    """
    # A wrong setting is reported here, before the wait for Prefect.
    usual = usual_addresses(home, load_settings(home).service)
    if "PREFECT_API_URL" not in os.environ and (service := running_service(home)):
        point_at(service, service.password)
    if url := os.environ.get("PREFECT_API_URL"):
        return partial(require_server, url)
    # It shares its database with `up`, whose UI will show this run. Any local user could find its port.
    listener, password = _listen("127.0.0.1", 0, ""), secrets.token_urlsafe()
    url = f"{address_of(*listener.getsockname())}/api"
    point_at(replace(usual, prefect_api=url), password)
    turn = ExitStack()  # Two servers must not build that database at once.
    turn.enter_context(waiting_lock(home.folder("locks") / "prefect.lock", "Prefect's database", SECONDS_TO_START, ""))
    quick = {"PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
    part = Part("temporary-prefect", home, listener, prefect_environment(password) | quick)
    atexit.register(listener.close)
    atexit.register(part.stop)  # Registered before Prefect's own handlers, so it runs after they have sent their logs.

    def wait() -> None:
        with turn:
            part.wait_until(partial(answers, f"{url}/health"))

    return wait


def require_server(url: str) -> None:
    """Any reply will do: Prefect itself explains a wrong password."""
    try:
        requests.get(f"{url.rstrip('/')}/health", timeout=60)
    except requests.exceptions.SSLError:
        return  # Prefect may have been told to trust that certificate.
    except requests.RequestException as error:
        raise NewsvaneError(
            f"No Prefect server answers at {urlsplit(url).hostname}. Start it, or unset PREFECT_API_URL."
        ) from error
