import gzip
import json
import logging
import os
from datetime import UTC, date, datetime, timedelta

import pytest

from deployments.simulation.server import Bar, Fault, History, Recorded, StandIn
from storage.clock import Clock
from tasks.ingest.alphavantage import fetch
from tasks.ingest.alphavantage.fetch import fetch_missing, plan_fetch
from tasks.ingest.files.options import FileOptions
from tasks.ingest.imports import import_news, import_prices
from tests.builders import NOW, article, contents, query, value

KEY = "S3CRETKEY0123456"
DAYS = Clock("XNYS").between(date(2025, 12, 1), date(2026, 7, 2))

NOTICES = {
    "slow_down": {"Note": "Our standard call frequency is 5 calls per minute."},
    "daily_limit": {"Information": "We have detected your key as <KEY>, which is limited to 25 requests per day."},
    "needs_paid_plan": {"Information": "This is a premium endpoint."},
    "bad_key": {"Error Message": "The parameter apikey is invalid or missing."},
    "bad_symbol": {"Error Message": "Invalid API call."},
    "empty": {"Information": "No articles found."},
}


def history():
    return History({day: Bar(100, 101, 99, 100, 1000) for day in DAYS})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("ALPHAVANTAGE_API_KEY", KEY)
    monkeypatch.setattr(fetch, "MOST_THREADS", 1)  # So that calls come in a known order.
    feed = [article(f"202606{day}T100000", ticker=ticker) for day in (10, 29) for ticker in ("A", "B")]
    with StandIn(Recorded(feed, {ticker: history() for ticker in "ABCDE"}), key=KEY, now=NOW) as serving:
        yield serving


@pytest.fixture
def watching(open_workspace, server):
    def open_with(tickers, now=NOW, name="home", **alphavantage):
        limits = {"base_url": server.url, "calls_per_minute": 60_000, "timeout_seconds": 0.5} | alphavantage
        return open_workspace(name, now=now, market={"tickers": list(tickers)}, alphavantage=limits)

    return open_with


def run(workspace):
    return fetch_missing(workspace, sleep=lambda seconds: None)


def priced(workspace):
    return "".join(ticker for (ticker,) in query(workspace, "SELECT DISTINCT ticker FROM prices ORDER BY 1"))


def assert_key_is_nowhere(workspace, *texts):
    for path in filter(os.path.isfile, workspace.home.root.rglob("*")):
        assert KEY.encode() not in (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()), path
    assert KEY not in "".join(map(str, texts))


def test_a_backfill_stores_everything_and_a_second_run_adds_nothing(watching, server):
    workspace = watching("AB")
    first = run(workspace)
    assert (first.counts["news_added"], first.counts["bars_added"], first.gaps) == (4, 2 * (len(DAYS) - 2), ())
    assert first.counts["calls"] == len(server.calls)

    server.calls.clear()
    assert run(workspace).counts["news_added"] == 0
    assert {(call["function"], call["time_from"][:8]) for call in server.calls} == {
        ("NEWS_SENTIMENT", "20260628"),
        ("NEWS_SENTIMENT", "20260629"),
    }


def test_the_stored_replies_rebuild_the_warehouse(watching, open_workspace):
    fetched, rebuilt = watching("AB"), open_workspace("rebuilt")
    run(fetched)
    import_news(rebuilt, [fetched.home.root / "raw" / "news"], FileOptions())
    import_prices(rebuilt, [fetched.home.root / "raw" / "prices"], FileOptions())
    assert contents(rebuilt) == contents(fetched)


def test_a_top_up_asks_for_little_and_finds_articles_that_were_added_late(watching, server):
    workspace = watching("A")
    run(workspace)
    with workspace.warehouse.write() as connection:
        connection.execute("INSERT INTO stored_predictions (ticker, day) VALUES ('A', '2026-07-01')")
    server.source.feed.append(article("20260630T100000", "Added late", "A"))
    server.now = NOW + timedelta(days=1)
    server.calls.clear()

    assert run(watching("A", now=server.now)).counts["bars_added"] == 1
    assert server.calls[0]["outputsize"] == "compact"
    late = "SELECT day FROM mentions JOIN articles USING (article_id) WHERE title = 'Added late'"
    assert value(workspace, late) == date(2026, 7, 2)

    run(watching("AB", now=server.now))
    assert value(workspace, "SELECT min(day) FROM mentions WHERE ticker = 'B'") == date(2026, 6, 10)


def test_an_earlier_start_fetches_only_the_missing_history(watching, server):
    assert run(watching("A", news_since="2026-06-20", prices="none")).counts["news_added"] == 1
    server.calls.clear()
    assert run(watching("A", news_since="2026-06-01", prices="none")).counts["news_added"] == 1
    assert (server.calls[0]["time_from"], server.calls[0]["time_to"]) == ("20260531T2359", "20260620T0001")


@pytest.mark.parametrize("inclusive", [True, False])
def test_2400_articles_in_short_pages_are_all_stored_once(watching, server, inclusive):
    start = datetime(2026, 6, 1, 1, tzinfo=UTC)
    stamps = [f"{start + timedelta(minutes=n // 7, seconds=n % 7 // 3):%Y%m%dT%H%M%S}" for n in range(2400)]
    server.source.feed[:] = [article(stamp, f"Story {n}", "A") for n, stamp in enumerate(stamps)]
    server.inclusive = inclusive
    workspace = watching("A", prices="none", timeout_seconds=30)
    assert run(workspace).gaps == ()
    assert query(workspace, "SELECT count(*), count(DISTINCT title) FROM articles") == [(2400, 2400)]


def test_symbols_differ_by_endpoint_and_other_exchanges_are_news_only(watching, server):
    server.source.feed[:] = [article("20260629T100000", ticker=symbol) for symbol in ("BRK-B", "MBGAF")]
    server.source.prices["BRK.B"] = history()
    workspace = watching(["BRK.B", {"ticker": "MBG", "news_symbol": "MBGAF", "exchange": "XETR"}])
    assert run(workspace).gaps == ()
    assert query(workspace, "SELECT ticker FROM mentions ORDER BY 1") == [("BRK.B",), ("MBG",)]
    assert priced(workspace) == "BRK.B"


@pytest.mark.parametrize("mode", ["adjusted", "unadjusted", "recent"])
def test_each_way_to_fetch_prices_gives_the_same_returns(watching, server, mode):
    bars = {date(2026, 6, 26): Bar(1200, 1200, 1200, 1200, 1), date(2026, 6, 29): Bar(120, 121, 120, 120, 1)}
    server.source.prices["A"] = History(bars, {date(2026, 6, 29): 10}, {date(2026, 6, 29): 1})
    server.paid = mode != "recent"
    workspace = watching("A", prices=mode, news=False)
    run(workspace)
    assert value(workspace, "SELECT max(close_to_close) FROM returns") == pytest.approx(1 / 120)


def test_the_unfinished_bar_of_an_open_market_is_left_for_later(watching, server):
    server.now = None
    del server.source.prices["A"].bars[date(2026, 7, 2)]
    workspace = watching("A", now=NOW + timedelta(hours=3), news=False)
    assert run(workspace).counts["bars_quarantined"] == 0
    assert value(workspace, "SELECT max(day) FROM prices") == date(2026, 6, 30)


def check_notice_at_call_3_of_5(watching, server, caplog, meaning, body, name="home"):
    caplog.set_level(logging.DEBUG)
    server.calls.clear()
    server.faults = {3: body}
    if meaning == "empty":
        result = run(watching("AB", name=name, prices="none"))
        assert (result.failure, result.gaps, result.counts["news_added"]) == (None, (), 2)
        return
    workspace = watching("ABCDE", name=name, news=False)
    result = run(workspace)
    expected = {"slow_down": ("ABCDE", False, 0), "bad_symbol": ("ABDE", False, 1)}.get(meaning, ("AB", True, 0))
    assert (priced(workspace), bool(result.failure), len(result.gaps)) == expected
    assert_key_is_nowhere(workspace, result, caplog.text)

    server.faults = {}
    assert run(workspace).counts.get("calls", 0) == 5 - len(expected[0])
    assert priced(workspace) == "ABCDE"


@pytest.mark.parametrize("meaning", NOTICES)
def test_a_notice_at_call_3_of_5_loses_nothing(watching, server, caplog, meaning):
    check_notice_at_call_3_of_5(watching, server, caplog, meaning, NOTICES[meaning])


def test_each_real_notice_at_call_3_of_5_loses_nothing(watching, server, caplog, real_data):
    for number, notice in enumerate(json.loads((real_data / "alphavantage/replies/notices.json").read_text())):
        check_notice_at_call_3_of_5(watching, server, caplog, notice["meaning"], notice["body"], f"home{number}")


@pytest.mark.parametrize("fault", [503, Fault.HANG, Fault.CUT_OFF])
def test_a_passing_fault_is_retried_and_a_lasting_one_leaves_a_gap(watching, server, caplog, fault):
    caplog.set_level(logging.DEBUG)
    server.faults = dict.fromkeys([1, 3, 4, 5, 6, 7], fault)
    workspace = watching("ABC", news=False, timeout_seconds=0.3)
    result = run(workspace)
    assert (priced(workspace), result.failure) == ("AC", None)
    assert [gap[:26] for gap in result.gaps] == ["B lacks its price history."]
    assert_key_is_nowhere(workspace, result, caplog.text)


def test_a_service_that_is_down_stops_the_run(watching, server):
    server.faults = dict.fromkeys(range(1, 1000), 500)
    assert "did not answer" in run(watching("ABCDE")).failure


def test_a_ticker_whose_news_is_refused_is_named_as_unfetched(watching, server):
    server.unknown_symbols = {"A"}
    result = run(watching("AB", prices="none"))
    assert (result.unfetched, result.counts["news_added"]) == ({"A"}, 2)


def test_a_free_key_is_told_at_its_first_call_what_it_can_get(watching, server):
    server.paid = False
    assert 'prices = "recent"' in run(watching("ABCDE")).failure
    assert len(server.calls) == 1


def test_the_days_budget_holds_across_runs(watching, server):
    for _ in range(2):
        assert "calls to Alpha Vantage are spent" in run(watching("ABCDE", news=False, calls_per_day=2)).failure
    assert len(server.calls) == 2


def test_a_plan_spends_no_call_and_needs_no_key(watching, server, monkeypatch):
    monkeypatch.delenv("ALPHAVANTAGE_API_KEY")
    plan = plan_fetch(
        watching("ABCDE", news_since="2026-06-01", prices="unadjusted", calls_per_minute=60, calls_per_day=10)
    )
    assert plan.counts == {"calls": 5 * (3 + 2), "seconds": 25, "days": 3}
    assert server.calls == []


def test_a_busy_feed_that_seems_hours_behind_is_pointed_out(watching, server):
    server.source.feed[:] = [article(f"20260701T0{1 + n // 60}{n % 60:02}00", ticker="A") for n in range(360)]
    assert "not in UTC" in run(watching("A", prices="none")).notes[0]
