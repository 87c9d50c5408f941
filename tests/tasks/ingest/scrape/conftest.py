import pytest

from storage.settings import Scrape
from tasks.ingest.scrape.crawl import crawl
from tests.tasks.ingest.scrape.web import closed_web


@pytest.fixture
def web(monkeypatch):
    with closed_web(monkeypatch) as web:
        yield web


@pytest.fixture
def pages_of(web):
    """Crawls to the end. It takes `web` so that no crawl can run with the real resolver and `connect`."""
    return lambda *urls, **settings: list(
        crawl(urls, Scrape(**{"delay_seconds": 0, "allow_loopback": True} | settings))
    )
