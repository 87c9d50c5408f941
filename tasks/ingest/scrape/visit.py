"""The way from a URL to its article: robots.txt, redirects, the page.

Nothing here waits or touches the network. Each step yields to `crawl`, which knows whose turn it is.
"""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from protego import Protego
from w3lib.encoding import html_to_unicode

from storage.settings import Scrape
from tasks.ingest.scrape.extract import extract_body
from tasks.ingest.scrape.fetch import USER_AGENT, Reply, Request
from tasks.ingest.scrape.sites import Site, Sites
from tasks.ingest.scrape.status import NoBodyError, Status

MAX_REDIRECTS = 10
MAX_ROBOTS_BYTES = 512_000  # RFC 9309 lets a crawler ignore the rest.

T = TypeVar("T")
# Yielding a site waits for its turn. Only then may a request to it be yielded, which is answered with the reply.
Steps = Generator[Site | Request, Reply, T]


@dataclass
class Visit:
    sites: Sites
    settings: Scrape
    site: Site
    """The site that is being asked, which changes with redirects."""

    def read(self, url: str) -> Steps[str]:
        max_bytes = int(self.settings.max_page_megabytes * 1e6)
        request = Request(_web_url(url), self.settings.timeout_seconds, max_bytes, html_only=True)
        for _ in range(MAX_REDIRECTS + 1):
            yield from self._obey_robots(request.url)
            yield from self._wait_for_turn(request.url)
            reply = yield from self._get(request)
            if not reply.location:
                return _body(request, reply)
            request = _redirected(request, reply)
        raise NoBodyError(Status.GONE, f"more than {MAX_REDIRECTS} redirects")

    def _obey_robots(self, url: str) -> Steps[None]:
        site, robots_url = self.sites.of(url), urljoin(url, "/robots.txt")
        if robots_url not in site.robots:
            yield from self._wait_for_turn(url)
        if robots_url not in site.robots:  # Another visit may have fetched it during the wait.
            try:
                rules = site.robots[robots_url] = Protego.parse((yield from self._robots_text(robots_url)))
            except NoBodyError as error:
                raise NoBodyError(error.status, f"robots.txt: {error}") from error
            site.crawl_delay = max(site.crawl_delay, rules.crawl_delay(USER_AGENT) or 0)
        if not site.robots[robots_url].can_fetch(url, USER_AGENT):
            raise NoBodyError(Status.ROBOTS, f"disallowed by {robots_url}")

    def _robots_text(self, url: str) -> Steps[str]:
        """Empty, so allowing everything, if the site has no such file (RFC 9309)."""
        request = Request(url, self.settings.timeout_seconds, MAX_ROBOTS_BYTES, html_only=False)
        for _ in range(MAX_REDIRECTS + 1):
            reply = yield from self._get(request)
            if not reply.location:
                return reply.content[:MAX_ROBOTS_BYTES].decode("utf-8-sig", errors="replace")
            request = _redirected(request, reply)
            yield from self._wait_for_turn(request.url)
        return ""

    def _wait_for_turn(self, url: str) -> Steps[None]:
        self.site = self.sites.of(url)
        yield self.site

    def _get(self, request: Request) -> Steps[Reply]:
        if self.site.left_alone:
            raise NoBodyError(Status.FAILED, f"leads to {urlsplit(request.url).hostname}, which is being left alone")
        reply = yield request
        self.site.left_alone |= reply.code == 429
        if reply.code in (408, 429) or reply.code >= 500:
            raise NoBodyError(Status.FAILED, f"HTTP {reply.code}")
        return reply


def _web_url(url: str, base: str = "") -> str:
    """The URL as requests sends it, so that robots.txt and the delay are applied to the host that is really asked."""
    try:
        prepared = requests.Request("GET", urljoin(base, url.strip())).prepare().url or ""
        parts = urlsplit(prepared)
        (parts.hostname or "").encode("idna")  # Raises, as the resolver would, for an empty or overlong label.
    except ValueError as error:
        raise NoBodyError(Status.REFUSED, f"not a valid URL: {error}") from error
    if parts.scheme not in ("http", "https"):
        raise NoBodyError(Status.REFUSED, f"{parts.scheme}: is not http or https")
    return prepared


def _redirected(request: Request, reply: Reply) -> Request:
    url = _web_url(reply.location, request.url)
    if reply.seconds >= request.seconds:
        raise NoBodyError(Status.FAILED, "timed out")
    return replace(request, url=url, seconds=request.seconds - reply.seconds)


def _body(request: Request, reply: Reply) -> str:
    if reply.code >= 300:
        raise NoBodyError(Status.GONE, f"HTTP {reply.code}")
    if len(reply.content) > request.max_bytes:
        raise NoBodyError(Status.TOO_LARGE, f"more than {request.max_bytes:,} bytes")
    return extract_body(html_to_unicode(reply.content_type, reply.content, url=request.url)[1])
