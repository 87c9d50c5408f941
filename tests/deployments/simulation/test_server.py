import os
import re
import signal
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import orjson
import pytest
import requests

from deployments.simulation.server import Bar, Fault, History, Recorded, StandIn, news_item, replay
from deployments.simulation.wire import news_reply
from storage.errors import NewsvaneError, UsageError
from tasks.ingest.alphavantage.notices import classify, notice_in
from tasks.ingest.alphavantage.replies import parse_prices

NEWS = {"function": "NEWS_SENTIMENT", "tickers": "A"}
DAILY = {"function": "TIME_SERIES_DAILY", "symbol": "A"}
ADJUSTED = DAILY | {"function": "TIME_SERIES_DAILY_ADJUSTED"}
LAST_DAY = date(2024, 3, 8)


def item(minute, *tickers):
    stamp = f"20240308T12{minute:02}30"
    return news_item(stamp, f"https://news.example/{minute}", str(minute), dict.fromkeys(tickers, (1, 0)))


@pytest.fixture
def server():
    bars = {LAST_DAY - timedelta(back): Bar(100, 101, 99, 100, 5) for back in range(150)}
    history = History(bars, splits={LAST_DAY: 2}, dividends={date(2024, 3, 7): 25})
    with StandIn(Recorded([item(2, "A", "B"), item(1, "A"), item(3, "A"), item(4, "B")], {"A": history})) as server:
        yield server


def get(url, key, query):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(f"{url}/query", params={"apikey": key} | query, timeout=30)


def ask(server, query):
    return get(server.url, server.key, query).json()


def minutes(server, **query):
    return [int(item["title"]) for item in ask(server, NEWS | query)["feed"]]


def meaning(server, query):
    notice = notice_in(ask(server, query))
    return notice and classify(notice)


@pytest.mark.parametrize(
    ("options", "query", "expected"),
    [
        ({}, {}, [3, 2, 1]),
        ({}, {"tickers": "A,B"}, [2]),
        ({}, {"sort": "EARLIEST", "limit": "2"}, [1, 2]),
        ({"page_size": 1}, {"limit": "1000"}, [3]),
        ({}, {"time_from": "20240308T1202"}, [3, 2]),
        ({}, {"time_to": "20240308T1202"}, [2, 1]),
        ({"inclusive": False}, {"time_from": "20240308T1201", "time_to": "20240308T1203"}, [2]),
        ({"now": datetime(2024, 3, 8, 12, 2, 29, tzinfo=UTC)}, {}, [1]),
    ],
)
def test_news_is_filtered_sorted_and_cut_short(server, options, query, expected):
    vars(server).update(options)
    assert minutes(server, **query) == expected


def test_no_page_is_longer_than_a_thousand(server):
    server.page_size = 5000
    server.source.feed.extend([item(5, "A")] * 1200)
    assert [len(minutes(server, **query)) for query in ({}, {"limit": "2000"})] == [50, 1000]


@pytest.mark.parametrize(
    ("options", "query", "expected"),
    [
        ({}, NEWS | {"time_from": "20240309T0000"}, "empty"),
        ({}, NEWS | {"tickers": "BRK.B"}, "bad_symbol"),
        ({}, NEWS | {"time_from": "20240308T120000"}, "bad_symbol"),
        ({}, NEWS | {"limit": "many"}, "bad_symbol"),
        ({}, NEWS | {"apikey": "wrong"}, "bad_key"),
        ({}, DAILY | {"symbol": "B"}, "bad_symbol"),
        ({}, DAILY | {"function": "TIME_SERIES_WEEKLY"}, "bad_symbol"),
        ({"unknown_symbols": {"A"}}, NEWS, "bad_symbol"),
        ({"unknown_symbols": {"A"}}, DAILY, "bad_symbol"),
        ({"paid": False}, NEWS, "needs_paid_plan"),
        ({"paid": False}, ADJUSTED, "needs_paid_plan"),
        ({"paid": False}, DAILY | {"outputsize": "full"}, "needs_paid_plan"),
        ({"paid": False}, DAILY, None),
        ({"paid": False}, DAILY | {"function": "SPLITS"}, None),
    ],
)
def test_notices_take_the_place_of_data(server, options, query, expected):
    vars(server).update(options)
    assert meaning(server, query) == expected


def test_limits_count_served_calls_and_the_daily_notice_echoes_the_key(server):
    server.calls_per_minute, server.calls_per_day = 2, 3
    assert [meaning(server, NEWS) for _ in range(3)] == [None, None, "slow_down"]
    server.calls_per_minute = 0
    assert [meaning(server, NEWS) for _ in range(2)] == [None, "daily_limit"]
    assert server.key in notice_in(ask(server, NEWS))


def test_prices_come_compact_or_full_and_stop_at_the_last_close(server):
    assert [len(parse_prices(ask(server, DAILY | size)).bars) for size in ({}, {"outputsize": "full"})] == [100, 150]
    server.now = datetime(2024, 3, 8, 20, 59, tzinfo=UTC)
    assert parse_prices(ask(server, DAILY)).bars["day"][0].as_py() == date(2024, 3, 7)
    assert ask(server, DAILY | {"function": "SPLITS"})["data"] == []


def test_the_adjusted_series_agrees_with_splits_and_dividends(server):
    def actions(query):
        return parse_prices(ask(server, query)).actions.select(["kind", "day", "value"]).to_pylist()

    assert actions(ADJUSTED) == actions(DAILY | {"function": "SPLITS"}) + actions(DAILY | {"function": "DIVIDENDS"})
    bars = list(ask(server, ADJUSTED)["Time Series (Daily)"].values())
    assert [float(bar["5. adjusted close"]) for bar in bars[:3]] == [100, 50, 40]


def test_a_bar_can_be_changed_between_fetches_even_to_an_unreadable_one(server):
    assert parse_prices(ask(server, ADJUSTED)).bars["unreadable"][0].as_py() is None
    server.source.prices["A"].bars[LAST_DAY] = Bar(1, 1, 1, "null", 1)
    assert parse_prices(ask(server, ADJUSTED)).bars["unreadable"][0].as_py() == "close: 'null'"


def test_faults_strike_the_calls_that_they_are_scripted_for(server):
    server.faults = {1: {"Note": "Hello"}, 2: 503, 4: Fault.CUT_OFF}
    assert ask(server, NEWS) == {"Note": "Hello"}
    assert get(server.url, server.key, DAILY).status_code == 503
    assert minutes(server) == [3, 2, 1]
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        ask(server, NEWS)
    assert server.calls == [NEWS, DAILY, NEWS, NEWS]


def test_a_port_in_use_is_refused(server):
    with pytest.raises(UsageError, match="Choose another"), StandIn(Recorded(), port=int(server.url.split(":")[-1])):
        pass


def test_a_folder_without_readable_replies_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no Alpha Vantage replies"):
        replay(tmp_path)
    (tmp_path / "cut.json").write_text('{"feed": [')
    with pytest.raises(NewsvaneError, match=r"cut\.json"):
        replay(tmp_path)


def test_the_command_serves_a_folder_until_interrupted(tmp_path):
    (tmp_path / "news.json").write_bytes(orjson.dumps(news_reply([item(1, "A")])))
    command = [sys.executable, "-m", "deployments.simulation", "--replay", tmp_path]
    # A shell starts background jobs with Ctrl-C ignored, and their children would inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as process:
        try:
            printed = dict(re.findall(r"export (\w+)=(.+)", "".join(process.stdout.readline() for _ in range(7))))
            reply = get(printed["NEWSVANE_ALPHAVANTAGE__BASE_URL"], printed["ALPHAVANTAGE_API_KEY"], NEWS).json()
        finally:
            process.send_signal(signal.SIGINT)
    assert (reply["feed"], process.returncode) == ([item(1, "A")], 0)


@pytest.mark.skipif(not os.environ.get("NEWSVANE_TEST_DATA"), reason="NEWSVANE_TEST_DATA is not set")
def test_real_replies_are_served_again():
    folder = Path(os.environ["NEWSVANE_TEST_DATA"]) / "alphavantage/replies"
    with StandIn(replay(folder)) as server:
        feed = ask(server, NEWS | {"tickers": "AAPL", "limit": "1000"})["feed"]
        prices = parse_prices(ask(server, ADJUSTED | {"symbol": "IBM", "outputsize": "full"}))
    assert all(saved in feed for saved in orjson.loads((folder / "news-2026-05.json").read_bytes())["feed"])
    assert (prices.bars["day"][0].as_py(), len(prices.actions)) == (date(2023, 12, 12), 98)
