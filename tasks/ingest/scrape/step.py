"""Fetching the bodies that the warehouse lacks, and saving them as they come."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import pandas as pd

from storage.scrapes import record_scrapes, unscraped_urls
from storage.workspace import Workspace
from tasks.ingest.scrape.crawl import Page, crawl
from tasks.ingest.scrape.status import Status
from tasks.progress import progress_bar
from tasks.results import StepResult

SECONDS_BETWEEN_SAVES = 10


def scrape_bodies(workspace: Workspace) -> StepResult:
    tickers = [entry.ticker for entry in workspace.settings.market.tickers]
    with workspace.warehouse.read() as connection:
        urls = unscraped_urls(connection, tickers, Status.FAILED.value)
    statuses = Counter[str]()
    unsaved: list[Page] = []
    saved_at = time.monotonic()
    try:
        with progress_bar() as report, closing(crawl(urls, workspace.settings.scrape)) as pages:
            for page in pages:
                unsaved.append(page)
                statuses[page.status.value] += 1
                report("Scraping", statuses.total(), len(urls))
                if time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                    batch, unsaved, saved_at = unsaved, [], time.monotonic()
                    _save(workspace, batch)
    finally:
        _save(workspace, unsaved)
    left = len(urls) - statuses.total()
    outcomes = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common()) or "none"
    return StepResult("scrape", f"Pages: {outcomes}. {left:,} are left for the next run.", {**statuses, "left": left})


def _save(workspace: Workspace, pages: Sequence[Page]) -> None:
    if pages:
        rows = [(page.url, page.status.value, page.detail, page.body) for page in pages]
        with workspace.warehouse.write() as connection:
            frame = pd.DataFrame(rows, columns=["url", "status", "detail", "body"], dtype="str")
            record_scrapes(connection, frame, workspace.now())
