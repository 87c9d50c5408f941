from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deployments.simulation.server import Recorded, StandIn
from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.client import Client
from tasks.ingest.alphavantage.paging import walk
from tasks.ingest.alphavantage.quota import Quota
from tests.builders import article

START = datetime(2024, 3, 5, 10, tzinfo=UTC)


@pytest.fixture(scope="module")
def pages_of(tmp_path_factory):
    with StandIn(Recorded()) as server:
        limits = AlphaVantage(base_url=server.url, calls_per_minute=10**6)
        client = Client(limits, server.key, Quota(tmp_path_factory.mktemp("quota"), limits))

        def serve_and_walk(seconds, page_size, inclusive=True):
            moments = [START + timedelta(seconds=second) for second in seconds]
            server.source = Recorded(
                [article(f"{moment:%Y%m%dT%H%M%S}", url=str(n)) for n, moment in enumerate(moments)]
            )
            server.page_size, server.inclusive = page_size, inclusive
            return list(walk(client, "AAA", START, None))

        yield serve_and_walk


def urls(pages):
    return sorted(int(item["url"]) for page in pages for item in page.items)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.lists(st.integers(0, 600), max_size=30, unique=True), st.integers(2, 12), st.booleans())
def test_every_article_comes_once_unless_the_walk_says_that_it_cannot(pages_of, seconds, page_size, inclusive):
    pages = pages_of(seconds, page_size, inclusive)
    missed = set(range(len(seconds))) - set(urls(pages))
    assert len(urls(pages)) == len(set(urls(pages)))
    assert not missed or any(page.overflow for page in pages)
    if all(sum(0 <= other // 60 - second // 60 <= 1 for other in seconds) < page_size for second in seconds):
        assert not missed


@pytest.mark.parametrize("inclusive", [True, False])
def test_a_minute_that_fills_a_page_is_read_from_both_ends(pages_of, inclusive):
    pages = pages_of([*(300 + n // 3 for n in range(90)), 3600], page_size=60, inclusive=inclusive)
    assert urls(pages) == list(range(91))
    assert not any(page.overflow for page in pages)


def test_a_minute_too_full_to_read_is_reported_and_the_walk_goes_on(pages_of):
    pages = pages_of([*[300] * 130, 3600], page_size=60)
    assert 130 in urls(pages)
    assert [page.overflow for page in pages if page.overflow] == [START + timedelta(minutes=5)]
