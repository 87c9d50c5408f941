"""What a crawl knows of each site: its rules, when it may be asked next, and whether to leave it alone."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from protego import Protego

MAX_FAILURES = 3


@dataclass(eq=False)
class Site:
    robots: dict[str, Protego] = field(default_factory=dict)
    """By the URL of each robots.txt, which speaks for one scheme, host and port."""
    crawl_delay: float = 0
    free_since: float = -math.inf
    """When its last request ended, on the monotonic clock. Infinite while one is under way."""
    failures: int = 0
    """Pages that failed in a row."""
    left_alone: bool = False

    def due_at(self, delay: float) -> float:
        return self.free_since + max(delay, self.crawl_delay)

    def count(self, failed: bool) -> None:
        self.failures = self.failures + 1 if failed else 0
        self.left_alone |= self.failures >= MAX_FAILURES


class Sites:
    """A site is a host name, with or without `www.`, whatever the scheme and port."""

    def __init__(self) -> None:
        self._by_name: defaultdict[str, Site] = defaultdict(Site)

    def of(self, url: str) -> Site:
        try:
            host = urlsplit(url).hostname or ""
        except ValueError:  # Such a URL is refused when its turn comes.
            host = ""
        return self._by_name[host.removeprefix("www.").rstrip(".")]
