"""The ingest step. Jobs run on threads, up to the plan's rate, while this thread stores what they bring."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from queue import Empty, Queue

import pyarrow as pa

from storage.coverage import record_progress
from storage.errors import NewsvaneError
from storage.health import newest_articles
from storage.loads import Tally
from storage.workspace import Workspace
from tasks.ingest.alphavantage.client import Client, Closed
from tasks.ingest.alphavantage.downloads import Download, downloads_of
from tasks.ingest.alphavantage.jobs import Job, NewsJob, missing_jobs
from tasks.ingest.alphavantage.notices import BadKey, DailyLimit, PaidPlanNeeded, Unavailable, UnknownNotice
from tasks.ingest.alphavantage.quota import Quota, seconds_between_calls
from tasks.ingest.loading import load_news, load_prices
from tasks.progress import progress_bar
from tasks.results import StepResult, Table

KEY_VARIABLE = "ALPHAVANTAGE_API_KEY"
NO_WATCHLIST = "The watchlist is empty, so nothing was fetched."
FATAL = (BadKey, DailyLimit, PaidPlanNeeded, UnknownNotice)
MOST_UNANSWERED = 3  # When this many jobs get no answer, the service is down and the rest need not try.
REPLY_SECONDS = 2  # Enough threads are started to keep up the plan's rate when a reply takes this long.
MOST_THREADS = 32
SECONDS_BETWEEN_SAVES = 5  # A killed run repeats at most this much of its calls.
DOWNLOADS_PER_SAVE = 64
BUSY_FEED, LONGEST_LULL = 300, timedelta(hours=3)


@dataclass(frozen=True)
class _Ended:
    job: Job
    error: BaseException | None


@dataclass
class _Outcome:
    news: Tally = field(default_factory=Tally)
    bars: Tally = field(default_factory=Tally)
    gaps: list[str] = field(default_factory=list)
    unfetched: set[str] = field(default_factory=set)
    unanswered: int = 0
    failure: BaseException | None = None


def fetch_missing(workspace: Workspace, sleep: Callable[[float], None] | None = None) -> StepResult:
    """`sleep` stands in for the client's waits between attempts."""
    if not (jobs := missing_jobs(workspace)):
        summary = "Nothing is missing." if workspace.settings.market.tickers else NO_WATCHLIST
        return StepResult("ingest", summary)
    settings = workspace.settings.alphavantage
    quota = Quota(workspace.home.folder("locks"), settings)
    used_before = quota.used_today()
    outcome = _run(workspace, Client(settings, os.environ.get(KEY_VARIABLE, ""), quota, sleep), jobs)
    if outcome.failure and not isinstance(outcome.failure, NewsvaneError):
        raise outcome.failure
    counts = {"calls": max(quota.used_today() - used_before, 0)}
    for kind, tally in (("news", outcome.news), ("bars", outcome.bars)):
        counts |= {f"{kind}_{name}": count for name, count in asdict(tally).items()}
    return StepResult(
        "ingest",
        f"{counts['calls']:,} calls. News: {outcome.news}. Bars: {outcome.bars}.",
        counts,
        notes=_notes_on_lag(workspace) if settings.news else (),
        gaps=tuple(sorted(outcome.gaps)),
        unfetched=frozenset(outcome.unfetched),
        failure=str(outcome.failure) if outcome.failure else None,
    )


def plan_fetch(workspace: Workspace) -> StepResult:
    """What `fetch_missing` would spend. It makes no call and needs no key."""
    settings, jobs = workspace.settings.alphavantage, missing_jobs(workspace)
    calls = sum(job.calls for job in jobs)
    seconds = round(calls * seconds_between_calls(settings))
    summary = f"About {calls:,} calls, which take {timedelta(seconds=seconds)} at the plan's rate. None was made."
    used = Quota(workspace.home.folder("locks"), settings).used_today()
    days = (
        math.ceil((min(used, settings.calls_per_day) + calls) / settings.calls_per_day) if settings.calls_per_day else 1
    )
    notes = (f"At {settings.calls_per_day} calls a day, {used} of them spent today, that takes {days} days.",) * (
        days > 1
    )
    rows = [{"ticker": job.listing.ticker, "needs": job.description, "calls": job.calls} for job in jobs]
    tables = (Table("Plan", rows),) if rows else ()
    counts = {"calls": calls, "seconds": seconds, "days": days}
    return StepResult(
        "plan", summary if workspace.settings.market.tickers else NO_WATCHLIST, counts, tables=tables, notes=notes
    )


def _run(workspace: Workspace, client: Client, jobs: Sequence[Job]) -> _Outcome:
    outcome, arrivals = _Outcome(), Queue[Download | _Ended](2 * DOWNLOADS_PER_SAVE)
    threads = min(MOST_THREADS, math.ceil(REPLY_SECONDS / seconds_between_calls(workspace.settings.alphavantage)))
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(_do, workspace, client, job, arrivals) for job in jobs]
        try:
            for downloads in _batches(arrivals, len(jobs), lambda ended: _judge(ended, outcome, client)):
                _save(workspace, downloads, outcome)
        finally:
            client.close()
            while not all(future.cancel() or future.done() for future in running):
                _take(arrivals, 0.05)  # Frees the threads that wait on a full queue.
    return outcome


def _do(workspace: Workspace, client: Client, job: Job, arrivals: Queue[Download | _Ended]) -> None:
    try:
        for download in downloads_of(workspace, client, job):
            arrivals.put(download)
    except BaseException as error:
        if isinstance(error, FATAL):
            client.close()
        arrivals.put(_Ended(job, error))
    else:
        arrivals.put(_Ended(job, None))


def _batches(
    arrivals: Queue[Download | _Ended], jobs: int, on_end: Callable[[_Ended], None]
) -> Iterator[list[Download]]:
    batch: list[Download] = []
    ended, due = 0, time.monotonic() + SECONDS_BETWEEN_SAVES
    with progress_bar() as report:
        while ended < jobs:
            report("Fetching", ended, jobs)
            match _take(arrivals, 0.5):
                case _Ended() as end:
                    ended += 1
                    on_end(end)
                case Download() as download:
                    batch.append(download)
            if batch and (ended == jobs or len(batch) >= DOWNLOADS_PER_SAVE or time.monotonic() > due):
                yield batch
                batch, due = [], time.monotonic() + SECONDS_BETWEEN_SAVES


def _take(arrivals: Queue[Download | _Ended], seconds: float) -> Download | _Ended | None:
    try:
        return arrivals.get(timeout=seconds)
    except Empty:
        return None


def _judge(ended: _Ended, outcome: _Outcome, client: Client) -> None:
    """One symbol's trouble is a gap. Trouble that every other job would meet too stops them all."""
    if (error := ended.error) is None:
        return
    if isinstance(ended.job, NewsJob):
        outcome.unfetched.add(ended.job.listing.ticker)
    if isinstance(error, Closed):
        return
    outcome.unanswered += isinstance(error, Unavailable)
    if isinstance(error, FATAL) or not isinstance(error, NewsvaneError) or outcome.unanswered >= MOST_UNANSWERED:
        outcome.failure = outcome.failure or error
        client.close()
    else:
        outcome.gaps.append(f"{ended.job.listing.ticker} lacks its {ended.job.description}. {error}")


def _save(workspace: Workspace, downloads: Sequence[Download], outcome: _Outcome) -> None:
    """Coverage is stored with the rows that it covers, so a killed run never skips any."""
    outcome.gaps += [download.gap for download in downloads if download.gap]
    if priced := [download for download in downloads if download.prices]:
        prices = [download.prices for download in priced if download.prices]
        outcome.bars += load_prices(workspace, prices, [download.progress for download in priced])[0]
    progress = [download.progress for download in downloads if not download.prices]
    if news := [download.news for download in downloads if download.news is not None]:
        outcome.news += load_news(workspace, [pa.concat_tables(news)], progress)
    elif progress:
        with workspace.warehouse.write() as connection:
            record_progress(connection, progress)


def _notes_on_lag(workspace: Workspace) -> tuple[str, ...]:
    """The stamps carry no zone. If they stopped being UTC, a busy feed would always seem hours behind."""
    now = workspace.now()
    with workspace.warehouse.read() as connection:
        count, newest = newest_articles(connection, now - timedelta(days=1), now)
    if count < BUSY_FEED or now - newest < LONGEST_LULL:
        return ()
    return (
        f"The newest article is from {newest:%H:%M} UTC, hours ago. The feed is late, or its times are not in UTC.",
    )
