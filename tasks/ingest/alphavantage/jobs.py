"""What is left to fetch. Backfill and daily top-up are the same question: what does the coverage lack?"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from storage.coverage import Coverage, Span, articles_per_day, read_coverage, recent_vendor_bars
from storage.settings import Listing
from storage.signals import last_predicted_day
from storage.workspace import Workspace

NEWS = "news"
COMPACT_BARS = 100
CHECKED_BARS = 20
LAPSE = timedelta(weeks=4)  # A symbol that was off the watchlist for longer than this is backfilled, not topped up.
NEVER = datetime.min.replace(tzinfo=UTC)

ARTICLES_PER_PAGE = 700
GUESSED_ARTICLES_PER_DAY = 10


@dataclass(frozen=True)
class NewsJob:
    listing: Listing
    spans: tuple[tuple[datetime, datetime | None], ...]
    """The last one is open-ended."""
    is_top_up: bool
    calls: int
    """An estimate."""
    last_finished: datetime

    @property
    def description(self) -> str:
        return f"news since {self.spans[0][0]:%Y-%m-%d}"


@dataclass(frozen=True)
class PriceJob:
    listing: Listing
    requests: tuple[dict[str, str], ...]
    last_finished: datetime

    @property
    def calls(self) -> int:
        return len(self.requests)

    @property
    def description(self) -> str:
        return "price history" if self.requests[-1]["outputsize"] == "full" else "latest prices"


Job = NewsJob | PriceJob


def missing_jobs(workspace: Workspace) -> list[Job]:
    """Those that have waited longest come first, so that a small daily budget reaches every ticker in turn."""
    with workspace.warehouse.read() as connection:
        coverage = read_coverage(connection)
    jobs: list[Job] = [*_price_jobs(workspace, coverage), *_news_jobs(workspace, coverage)]
    return sorted(jobs, key=lambda job: job.last_finished)


def _news_jobs(workspace: Workspace, coverage: Coverage) -> list[NewsJob]:
    settings = workspace.settings.alphavantage
    if not settings.news:
        return []
    with workspace.warehouse.read() as connection:
        rates, predicted = articles_per_day(connection), last_predicted_day(connection)
    since, now = datetime.combine(settings.news_since, time.min, UTC), workspace.now()

    def job(listing: Listing) -> NewsJob:
        spans = _uncovered(coverage.spans.get(listing.news_symbol, []), since)
        finished = coverage.finished.get((NEWS, listing.news_symbol), NEVER)
        is_top_up = predicted is not None and finished > workspace.clock.cutoff(predicted) - LAPSE
        rate = rates.get(listing.ticker, GUESSED_ARTICLES_PER_DAY)
        days = [max(((end or now) - start) / timedelta(days=1), 0) for start, end in spans]
        calls = sum(math.ceil(length * rate / ARTICLES_PER_PAGE) + 1 for length in days)
        return NewsJob(listing, spans, is_top_up, calls, finished)

    return [job(listing) for listing in workspace.settings.market.tickers]


def _uncovered(covered: list[Span], since: datetime) -> tuple[tuple[datetime, datetime | None], ...]:
    gaps: list[tuple[datetime, datetime | None]] = []
    for span in covered:
        if span.starts_at > since:
            gaps.append((since, span.starts_at))
        since = max(since, span.ends_at)
    return (*gaps, (since, None))


def _price_jobs(workspace: Workspace, coverage: Coverage) -> list[PriceJob]:
    mode, clock = workspace.settings.alphavantage.prices, workspace.clock
    if mode == "none":
        return []
    last_day = clock.last_closed_day(workspace.now())
    with workspace.warehouse.read() as connection:
        recent = recent_vendor_bars(connection, clock.shift(last_day, 1 - CHECKED_BARS))
    within_compact = clock.cutoff(clock.shift(last_day, CHECKED_BARS - COMPACT_BARS))
    jobs = []
    for listing in workspace.traded:
        finished = coverage.finished.get((mode, listing.price_symbol), NEVER)
        if finished < clock.opens_at(last_day) or recent.get(listing.ticker, 0) < CHECKED_BARS:
            is_full = mode != "recent" and finished < within_compact
            jobs.append(PriceJob(listing, _requests(mode, listing.price_symbol, is_full), finished))
    return jobs


def _requests(mode: str, symbol: str, is_full: bool) -> tuple[dict[str, str], ...]:
    bars = {"symbol": symbol, "outputsize": "full" if is_full else "compact"}
    if mode == "adjusted":
        return ({"function": "TIME_SERIES_DAILY_ADJUSTED", **bars},)
    actions = ({"function": function, "symbol": symbol} for function in ("SPLITS", "DIVIDENDS"))
    return (*actions, {"function": "TIME_SERIES_DAILY", **bars})
