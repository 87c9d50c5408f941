"""Where a home's servers are, and whether `up` is running them."""

import ipaddress
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from storage.errors import NewsvaneError
from storage.files import write_whole
from storage.home import Home
from storage.locks import is_held

if TYPE_CHECKING:
    from storage.settings import Service


@dataclass(frozen=True)
class Addresses:
    prefect_api: str
    prefect_ui: str
    mlflow_ui: str
    """Empty for a tracking store of the user's that is no server."""
    password: str = field(default="", repr=False)


def mlflow_page(ui: str, path: str) -> str:
    """In the view that is made for runs and models. MLflow would open the one for language-model traces."""
    return f"{ui}/#/{path}?workflowType=machine_learning"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address_of(host: str, port: int) -> str:
    """How this machine reaches a server that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def usual_addresses(home: Home, service: "Service") -> Addresses:
    """The user's own servers, or else where `up` puts them."""
    api = os.environ.get("PREFECT_API_URL", f"{address_of(service.host, service.prefect_port)}/api").rstrip("/")
    mlflow_ui = address_of(service.host, service.mlflow_port)
    if home.tracking_uri != home.own_tracking_uri:
        parts = urlsplit(home.tracking_uri.rstrip("/"))
        without_password = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        mlflow_ui = without_password if parts.scheme in ("http", "https") else ""
    return Addresses(api, os.environ.get("PREFECT_UI_URL", api.removesuffix("/api")), mlflow_ui)


@contextmanager
def only_service(home: Home) -> Iterator[None]:
    """Held for as long as `up` runs."""
    lock = FileLock(_file(home).with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)  # Those who only ask hold it for a moment.
    except Timeout:
        where = f", at {running.prefect_ui}" if (running := running_service(home)) else ""
        raise NewsvaneError(f"`newsvane up` is already running for {home.root}{where}.") from None
    try:
        _file(home).unlink(missing_ok=True)
        yield
    finally:
        _file(home).unlink(missing_ok=True)
        lock.release()


def announce(home: Home, addresses: Addresses) -> None:
    write_whole(_file(home), json.dumps(asdict(addresses)).encode(), mode=0o600)


def running_service(home: Home) -> Addresses | None:
    with suppress(FileNotFoundError):
        if is_held(_file(home).with_suffix(".lock")):
            return Addresses(**json.loads(_file(home).read_bytes()))
    return None


def _file(home: Home) -> Path:
    return home.folder("locks") / "service.json"
