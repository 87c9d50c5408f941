"""Doing one job: calling the service, keeping each reply, and handing over its rows with the coverage they add."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from storage.coverage import Progress, Span
from storage.raw import keep_reply
from storage.rows import Prices
from storage.workspace import Workspace
from tasks.ingest.alphavantage.client import Client
from tasks.ingest.alphavantage.jobs import NEWS, Job, NewsJob, PriceJob
from tasks.ingest.alphavantage.paging import walk
from tasks.ingest.alphavantage.replies import parse_news, parse_prices
from tasks.ingest.loading import labelled_news, labelled_prices

OVERFLOW = "{} has more articles at {:%Y-%m-%d %H:%M} UTC than the service will list, so some may be missing."


@dataclass(frozen=True)
class Download:
    progress: Progress
    news: pa.Table | None = None
    prices: Prices | None = None
    gap: str | None = None


def downloads_of(workspace: Workspace, client: Client, job: Job) -> Iterator[Download]:
    return _news(workspace, client, job) if isinstance(job, NewsJob) else _prices(workspace, client, job)


def _news(workspace: Workspace, client: Client, job: NewsJob) -> Iterator[Download]:
    symbol, started_at = job.listing.news_symbol, workspace.now()
    # The service adds some articles late, so the most recent hours never count as covered.
    settled = started_at - timedelta(hours=workspace.settings.alphavantage.overlap_hours)
    for starts_at, ends_at in job.spans:
        for page in walk(client, symbol, starts_at, ends_at):
            news = None
            if page.items:
                origin = keep_reply(workspace.home, NEWS, symbol, page.reply.body)
                news = labelled_news(parse_news(page.items, workspace.clock), origin, job.is_top_up and not ends_at)
            gap = OVERFLOW.format(symbol, page.overflow) if page.overflow else None
            yield Download(Progress(NEWS, symbol, _span(starts_at, min(page.reached, settled))), news, gap=gap)
        yield Download(Progress(NEWS, symbol, _span(starts_at, ends_at or settled), None if ends_at else started_at))


def _prices(workspace: Workspace, client: Client, job: PriceJob) -> Iterator[Download]:
    """Bars and their splits are handed over together, or a split would be stored as a crash."""
    symbol, started_at = job.listing.price_symbol, workspace.now()
    parts = []
    for request in job.requests:
        reply = client.get(**request)
        origin = keep_reply(workspace.home, "prices", symbol, reply.body)
        parts.append(labelled_prices(parse_prices(reply.data, job.listing.ticker), origin, started_at))
    bars, actions = pa.concat_tables(part.bars for part in parts), pa.concat_tables(part.actions for part in parts)
    # While the market is open the service includes the day's unfinished bar, which is no fault.
    last_day = workspace.clock.last_closed_day(started_at)
    finished = bars.filter(pc.not_equal(bars["day"], workspace.clock.shift(last_day, 1)).fill_null(True))
    progress = Progress(workspace.settings.alphavantage.prices, symbol, finished=started_at)
    yield Download(progress, prices=Prices(finished, actions))


def _span(starts_at: datetime, ends_at: datetime) -> Span | None:
    return Span(starts_at, ends_at) if ends_at > starts_at else None
