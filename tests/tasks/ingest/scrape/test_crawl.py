import threading
from itertools import islice

import pytest

from storage.settings import Scrape
from tasks.ingest.scrape import crawl as crawling
from tests.tasks.ingest.scrape.web import ARTICLE, redirect, reply, robots


class Clock:
    """Moves only when the crawl sleeps, and notes when each site is asked."""

    def __init__(self):
        self.now = 0
        self.times = {}

    def sleep(self, seconds):
        self.now += seconds

    def note(self, handler):
        self.times.setdefault(handler.server.url, []).append(self.now)


@pytest.fixture
def clock(web, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(crawling, "monotonic", lambda: clock.now)
    monkeypatch.setattr(crawling, "sleep", clock.sleep)
    web.on_request = clock.note
    return clock


def statuses(pages):
    return [page.status for page in pages]


def test_a_site_is_asked_in_order_with_the_delay_between_requests(web, pages_of, clock):
    site = web.site()
    pages_of(f"{site}/c", f"{site}/a", f"{site}/b", delay_seconds=2)
    assert web.asked == [site + path for path in ("/robots.txt", "/c", "/a", "/b")]
    assert clock.times[site] == [0, 2, 4, 6]


def test_the_longer_delay_wins_and_holds_up_no_other_site(web, pages_of, clock):
    slow, quick = (web.site(robots(f"User-agent: *\nCrawl-delay: {delay}")) for delay in (30, 1))
    pages_of(f"{slow}/a", f"{slow}/b", f"{quick}/a", f"{quick}/b", delay_seconds=2, sites_at_once=1)
    assert clock.times == {slow: [0, 30, 60], quick: [0, 2, 4]}


def test_redirects_wait_their_turn_at_the_other_site_and_share_its_robots_txt(web, pages_of, clock):
    target = web.site(robots("User-agent: *\nCrawl-delay: 10"))
    sources = [web.site({"/a": redirect(f"{target}/{name}")}) + "/a" for name in "xy"]
    assert statuses(pages_of(*sources, f"{target}/a", delay_seconds=2)) == ["ok"] * 3
    assert clock.times[target] == [0, 10, 20, 30]


def test_www_is_the_same_site(web, pages_of, clock):
    site = web.site()
    web.names = dict.fromkeys(["news.test", "www.news.test"], lambda: ["127.0.0.1"])
    pages_of(*(site.replace("127.0.0.1", name) + "/a" for name in web.names), delay_seconds=2)
    assert clock.times[site] == [0, 2, 4, 6]


def test_sites_are_asked_at_the_same_time(web, pages_of):
    together = threading.Barrier(3, timeout=10)
    sites = [web.site({"/a": lambda handler: (together.wait(), ARTICLE(handler))}) for _ in range(3)]
    assert statuses(pages_of(*(f"{site}/a" for site in sites))) == ["ok"] * 3


def test_earlier_urls_go_first(web, pages_of):
    one, two = web.site(), web.site()
    urls = [f"{one}/a", f"{two}/a", f"{two}/b", f"{one}/b"]
    assert [page.url for page in pages_of(*urls, sites_at_once=1)] == urls


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ("User-agent: *\nDisallow: /*?print=", "robots"),
        ("\ufeffUser-agent: *\nDisallow: /", "robots"),
        ("User-agent: newsvane\nDisallow: /\n\nUser-agent: *\nAllow: /", "robots"),
        pytest.param("User-agent: *\nDisallow: /\n" + "# filler\n" * 70_000, "robots", id="oversized"),
        ("User-agent: other\nDisallow: /", "ok"),
        ("User-agent: *\nDisallow: /\nAllow: /news/", "ok"),
    ],
)
def test_robots_txt_is_obeyed(web, pages_of, rules, status):
    url = web.site(robots(rules)) + "/news/a?print=1"
    assert statuses(pages_of(url)) == [status]
    assert (url in web.asked) == (status == "ok")


def test_robots_txt_is_obeyed_after_a_redirect_and_may_itself_be_redirected(web, pages_of):
    target = web.site({"/robots.txt": redirect(web.site(robots("User-agent: *\nDisallow: /")) + "/robots.txt")})
    assert statuses(pages_of(web.site({"/a": redirect(f"{target}/b")}) + "/a")) == ["robots"]
    assert f"{target}/b" not in web.asked


def test_no_page_is_asked_for_while_robots_txt_is_unreachable(web, pages_of):
    site = web.site({"/robots.txt": reply(503)})
    pages = pages_of(*(f"{site}/{number}" for number in range(9)))
    assert [(page.status, page.detail) for page in pages] == [("failed", "robots.txt: HTTP 503")] * 3
    assert set(web.asked) == {f"{site}/robots.txt"}


def test_a_site_that_answers_429_is_left_alone_even_by_redirects(web, pages_of):
    busy = web.site({"/a": reply(429)})
    other = web.site({"/a": redirect(f"{busy}/c")})
    pages = pages_of(f"{busy}/a", f"{busy}/b", f"{other}/a", f"{other}/b", sites_at_once=1)
    assert {page.url: page.status for page in pages} == {
        f"{busy}/a": "failed",
        f"{other}/a": "failed",
        f"{other}/b": "ok",
    }
    assert [url for url in web.asked if url.startswith(busy)] == [f"{busy}/robots.txt", f"{busy}/a"]


def test_a_429_met_through_a_redirect_ends_the_sites_own_urls(web, pages_of):
    busy = web.site({"/a": reply(429)})
    source = web.site({"/a": redirect(f"{busy}/a")}) + "/a"
    assert [page.url for page in pages_of(source, f"{busy}/b", sites_at_once=1)] == [source]


def test_only_failures_in_a_row_end_a_site(web, pages_of):
    site = web.site({"/bad": reply(500)})
    pages = pages_of(*(f"{site}/{path}" for path in ["bad", "bad", "good", "bad", "bad", "bad", "good"]))
    assert statuses(pages) == ["failed", "failed", "ok", "failed", "failed", "failed"]


def test_bad_urls_do_not_end_the_crawl(web, pages_of):
    bad = ["", "news", "http://", "http://[", "http://a..test/", "http://a.test:port/", "mailto:a@b.test", "data:,x"]
    good = web.site() + "/a"
    found = {page.url: page.status for page in pages_of(*bad, "http://unknown.test/", good)}
    assert found == dict.fromkeys(bad, "refused") | {"http://unknown.test/": "failed", good: "ok"}


def test_a_parser_that_trips_fails_only_its_page(web, pages_of, monkeypatch):
    monkeypatch.setattr("tasks.ingest.scrape.visit.extract_body", lambda html: 1 / 0)
    site = web.site({"/b": reply(404)})
    assert statuses(pages_of(f"{site}/a", f"{site}/b")) == ["failed", "gone"]


def test_the_run_stops_after_max_minutes(web, pages_of, clock):
    site = web.site()
    assert len(pages_of(*(f"{site}/{number}" for number in range(9)), delay_seconds=25, max_minutes=1)) == 2
    assert clock.now == 50


@pytest.mark.parametrize("interrupted", [False, True])
def test_stopping_cuts_downloads_and_ends_the_threads(web, interrupted):
    asked, hung_up = threading.Event(), threading.Event()
    silent = web.site({"/a": lambda handler: (asked.set(), handler.rfile.read(), hung_up.set())})
    other = web.site({"/a": lambda handler: (asked.wait(10), ARTICLE(handler))})
    settings = Scrape(delay_seconds=0, allow_loopback=True, timeout_seconds=600)
    pages = crawling.crawl([f"{silent}/a", f"{other}/a", f"{other}/b"], settings)
    assert next(pages).url == f"{other}/a"
    threads = [thread for thread in threading.enumerate() if thread.name.startswith("scrape")]
    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            pages.throw(KeyboardInterrupt)
    pages.close()
    assert hung_up.wait(10)
    for thread in threads:
        thread.join(10)
    assert not any(thread.is_alive() for thread in threads)
    assert f"{other}/b" not in web.asked


def test_a_long_list_over_thousands_of_sites_is_worked_from_its_start(web):
    urls = [f"http://site{number % 3000}.test/{number}" for number in range(30_000)]
    pages = crawling.crawl(urls, Scrape(sites_at_once=1))
    assert [page.url for page in islice(pages, 50)] == urls[:50]
    pages.close()
