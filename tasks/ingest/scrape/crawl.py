"""Fetches many pages: several sites at once, one request at a time to each.

The URLs of a site form a lane, a generator of the steps in `visit`. The caller's thread runs the lanes and holds all
state; the pool's threads only download. A lane that waits for its turn holds no thread, so a slow site delays no other.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from time import monotonic, sleep

from storage.settings import Scrape
from tasks.ingest.scrape.fetch import Reply, Request, fetch
from tasks.ingest.scrape.guard import Line
from tasks.ingest.scrape.sites import Site, Sites
from tasks.ingest.scrape.status import NoBodyError, Status
from tasks.ingest.scrape.visit import Visit


@dataclass(frozen=True)
class Page:
    url: str
    """As it was asked for, before any redirect."""
    status: Status
    body: str | None = None
    """Only when the status is `ok`."""
    detail: str = ""


def crawl(urls: Sequence[str], settings: Scrape) -> Generator[Page, None, None]:
    """Yields pages as they finish. Of the sites that are due, the one whose URL comes first in `urls` goes first.

    URLs not reached within `max_minutes`, and those of a site that is being left alone, are not yielded.
    """
    with closing(_Crawl(urls, settings)) as running:
        for page in running.pages():
            yield page
            if running.is_over():
                return


@dataclass(order=True)
class _Lane:
    position: int
    """Of its current URL in the input."""
    home: Site = field(compare=False)
    site: Site = field(compare=False)
    """The one that it waits for or is asking."""
    steps: Generator[Site | Request | Page, Reply, None] = field(compare=False, init=False)


class _Crawl:
    def __init__(self, urls: Sequence[str], settings: Scrape) -> None:
        self._urls, self._settings, self._sites = urls, settings, Sites()
        self._ends_at = monotonic() + settings.max_minutes * 60
        self._pool = ThreadPoolExecutor(settings.sites_at_once, thread_name_prefix="scrape")
        self._waiting = self._lanes()
        self._downloads: dict[Future[Reply], tuple[_Lane, Line]] = {}

    def pages(self) -> Generator[Page, None, None]:
        while (self._waiting or self._downloads) and not self.is_over():
            if finished := next((download for download in self._downloads if download.done()), None):
                yield from self._advance(self._downloads.pop(finished)[0], finished)
            elif lane := self._take_due():
                if not lane.home.left_alone:  # Another lane's redirect may have met a 429 there during the wait.
                    yield from self._advance(lane, None)
            elif self._downloads:
                wait(self._downloads, self._idle_seconds(), FIRST_COMPLETED)
            elif self._next_due_at() < self._ends_at:
                sleep(self._idle_seconds())
            else:
                return

    def is_over(self) -> bool:
        return monotonic() >= self._ends_at

    def close(self) -> None:
        for _, line in self._downloads.values():
            line.cut()
        self._pool.shutdown(wait=False)  # A name look-up cannot be cut short.

    def _lanes(self) -> list[_Lane]:
        positions = defaultdict(list)
        for position, url in enumerate(self._urls):
            positions[self._sites.of(url)].append(position)
        lanes = [_Lane(own[0], site, site) for site, own in positions.items()]
        for lane in lanes:
            lane.steps = self._walk(lane, positions[lane.home])
        return lanes

    def _walk(self, lane: _Lane, positions: list[int]) -> Generator[Site | Request | Page, Reply, None]:
        for lane.position in positions:
            url, visit = self._urls[lane.position], Visit(self._sites, self._settings, lane.home)
            try:
                page = Page(url, Status.OK, (yield from visit.read(url)))
            except NoBodyError as error:
                page = Page(url, error.status, detail=str(error))
            except Exception as error:  # Several libraries parse what a stranger wrote, and any of them may trip.
                page = Page(url, Status.FAILED, detail=repr(error))
            for involved in {lane.home, visit.site}:
                involved.count(failed=page.status is Status.FAILED)
            yield page
            if lane.home.left_alone:
                return

    def _advance(self, lane: _Lane, download: Future[Reply] | None) -> Generator[Page, None, None]:
        """Runs a lane until it has to wait, for a turn or for a reply."""
        try:
            step = self._hand_over(lane, download) if download else next(lane.steps)
            while isinstance(step, Page):
                yield step
                step = next(lane.steps)
        except StopIteration:
            return
        if isinstance(step, Site):
            lane.site = step
            bisect.insort(self._waiting, lane)
        else:
            line = Line(self._settings.allow_loopback)
            lane.site.free_since = math.inf
            self._downloads[self._pool.submit(fetch, step, line)] = lane, line

    def _hand_over(self, lane: _Lane, download: Future[Reply]) -> Site | Request | Page:
        lane.site.free_since = monotonic()
        error = download.exception()
        return lane.steps.throw(error) if error else lane.steps.send(download.result())

    def _take_due(self) -> _Lane | None:
        if len(self._downloads) < self._settings.sites_at_once:
            now = monotonic()
            for index, lane in enumerate(self._waiting):
                if lane.site.due_at(self._settings.delay_seconds) <= now:
                    return self._waiting.pop(index)
        return None

    def _next_due_at(self) -> float:
        if len(self._downloads) == self._settings.sites_at_once:
            return math.inf
        return min((lane.site.due_at(self._settings.delay_seconds) for lane in self._waiting), default=math.inf)

    def _idle_seconds(self) -> float:
        return max(0, min(self._next_due_at(), self._ends_at) - monotonic())
