"""What is misconfigured. Each check returns what it found, or raises what is wrong."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parsedate_to_datetime

import requests

from deployments.service.servers import open_ports, require_server
from models.errors import ModelError
from storage.addresses import running_service, usual_addresses
from storage.errors import NewsvaneError
from storage.home import Home
from storage.settings import load_settings
from storage.status import last_runs
from storage.workspace import Workspace
from tasks.features.text_models import load_text_models
from tasks.ingest.alphavantage.client import Client
from tasks.ingest.alphavantage.fetch import KEY_VARIABLE
from tasks.ingest.alphavantage.quota import Quota
from tasks.text.setup import starting_encoder

GIGABYTE = 10**9
MOST_DRIFT = timedelta(minutes=2)


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str


def examine(home: Home) -> list[Finding]:
    try:
        workspace = Workspace(home, load_settings(home))
    except (NewsvaneError, OSError) as error:
        return [Finding("home", False, str(error))]
    checks = {"key": _key, "models": _models, "disk": _disk, "clock": _clock, "gpu": _gpu, "ports": _ports}
    found = [_finding(name, check, workspace) for name, check in checks.items()]
    return [Finding("home", True, f"The settings and the warehouse in {home.root} can be read."), *found]


def _finding(name: str, check: Callable[[Workspace], str], workspace: Workspace) -> Finding:
    try:
        return Finding(name, True, check(workspace))
    except (NewsvaneError, ModelError, OSError) as error:
        return Finding(name, False, str(error))


def _fetches(workspace: Workspace) -> bool:
    vendor = workspace.settings.alphavantage
    return bool(workspace.settings.market.tickers) and (vendor.news or vendor.prices != "none")


def _key(workspace: Workspace) -> str:
    """Spends one call, of the kind that asks most of the plan."""
    if not _fetches(workspace):
        return "Nothing is fetched, so no key is needed."
    vendor, first = workspace.settings.alphavantage, workspace.settings.market.tickers[0]
    quota = Quota(workspace.home.folder("locks"), vendor)
    with closing(Client(vendor, os.environ.get(KEY_VARIABLE, ""), quota, sleep=lambda _: None)) as client:
        if vendor.news:
            client.get("NEWS_SENTIMENT", tickers=first.news_symbol, limit="1")
        else:
            function = "TIME_SERIES_DAILY_ADJUSTED" if vendor.prices == "adjusted" else "TIME_SERIES_DAILY"
            client.get(
                function, symbol=first.price_symbol, outputsize="compact" if vendor.prices == "recent" else "full"
            )
    return f"Alpha Vantage accepts it for {'news' if vendor.news else 'prices'}."


def _models(workspace: Workspace) -> str:
    """Downloads those that are missing."""
    settings = workspace.settings
    load_text_models(workspace, workspace.clock.resolve_as_of(None, workspace.now()))
    if settings.schedule.train_text:
        starting_encoder(settings.text)
    return f"{settings.features.encoder} and {settings.features.sentiment} work."


def _disk(workspace: Workspace) -> str:
    free = shutil.disk_usage(workspace.home.root).free
    wanted = GIGABYTE + 2 * workspace.home.warehouse_file.stat().st_size
    if free < wanted:
        raise NewsvaneError(f"Only {free / GIGABYTE:.1f} GB are free. A training may need {wanted / GIGABYTE:.1f}.")
    return f"{free / GIGABYTE:.0f} GB are free."


def _clock(workspace: Workspace) -> str:
    """A wrong clock moves the cutoff, and can pass a late prediction off as live."""
    now, clock = workspace.now(), workspace.clock
    latest = f"The latest cutoff on {clock.exchange} was that of {clock.resolve_as_of(None, now)}."
    with workspace.warehouse.read() as connection:
        last_run = max((run["finished_at"] for run in last_runs(connection)), default=now)
    if last_run > now + MOST_DRIFT:
        raise NewsvaneError(
            f"It is {now:%Y-%m-%d %H:%M} UTC here, but a run ended on {last_run:%Y-%m-%d %H:%M}. Set the clock."
        )
    if not _fetches(workspace):
        return f"{latest} No outside clock was asked."
    try:
        theirs = requests.head(workspace.settings.alphavantage.base_url, timeout=10).headers["Date"]
        drift = abs(workspace.now() - parsedate_to_datetime(theirs))
    except (requests.RequestException, KeyError, ValueError):
        return f"{latest} Alpha Vantage did not give its time."
    if drift > MOST_DRIFT:
        raise NewsvaneError(
            f"This clock is {drift.total_seconds():,.0f} s from Alpha Vantage's. Turn on time synchronisation."
        )
    return f"{latest} The time agrees with Alpha Vantage's."


def _gpu(workspace: Workspace) -> str:
    from models.device import choose_device, describe

    return describe(choose_device(workspace.settings.compute.device))


def _ports(workspace: Workspace) -> str:
    home, service = workspace.home, workspace.settings.service
    if running := running_service(home):
        return f"`newsvane up` is running, at {running.prefect_ui}."
    with ExitStack() as stack:
        if "prefect" not in open_ports(home, service, stack):
            require_server(usual_addresses(home, service).prefect_api)
    return f"`newsvane up` is not running, and can start on {service.host}."
