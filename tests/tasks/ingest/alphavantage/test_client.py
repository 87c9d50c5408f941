import json
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from deployments.simulation.server import SLOW_DOWN, Fault, Recorded, StandIn, news_item
from storage.settings import AlphaVantage
from tasks.ingest.alphavantage.client import ATTEMPTS, SLOW_DOWN_SECONDS, Client, Closed
from tasks.ingest.alphavantage.notices import (
    BadKey,
    BadSymbol,
    DailyLimit,
    PaidPlanNeeded,
    Unavailable,
    UnknownNotice,
    classify,
    notice_in,
)
from tasks.ingest.alphavantage.quota import Quota

KEY = "S3CRETKEY0123456"
ITEM = news_item("20240308T123000", "https://news.example/1", "Acme demonstrates a demo", {"ACME": (1, 0)})


@pytest.fixture
def server():
    with StandIn(Recorded([ITEM]), key=KEY) as server:
        yield server


@pytest.fixture
def waits():
    return []


@pytest.fixture
def connect(server, tmp_path, waits, caplog):
    """Makes clients, and checks afterwards that the key is in no log record and no file."""
    caplog.set_level(logging.DEBUG)

    def connect(key=KEY, sleep=waits.append, **changes):
        settings = AlphaVantage(**{"base_url": server.url, "calls_per_minute": 600_000} | changes)
        return Client(settings, key, Quota(tmp_path, settings), sleep)

    yield connect
    assert KEY not in repr([vars(record) for record in caplog.get_records("call")])
    assert not any(KEY in path.read_text() for path in tmp_path.iterdir())


def news(client, ticker="ACME"):
    return client.get("NEWS_SENTIMENT", tickers=ticker)


def failure(kind, client, ticker="ACME"):
    """The message of the error, once its whole chain is known to be free of the key."""
    with pytest.raises(kind) as caught:
        news(client, ticker)
    error = caught.value
    while error:
        assert KEY not in repr((error, vars(error)))
        error = error.__cause__ or error.__context__
    return str(caught.value)


def await_calls(server, count):
    while len(server.calls) < count:
        time.sleep(0.002)


def test_a_reply_holds_the_body_and_its_data(connect, server, caplog):
    reply = news(connect())
    assert reply.data == json.loads(reply.body) == {"items": "1", "feed": [ITEM]}
    assert server.calls == [{"function": "NEWS_SENTIMENT", "tickers": "ACME"}]
    assert "apikey=<KEY>" in caplog.text


def test_no_articles_is_an_empty_feed(connect):
    reply = news(connect(), "QUIET")
    assert reply.data == json.loads(reply.body) == {"feed": []}


def test_a_key_echoed_in_data_is_redacted(connect, server):
    server.faults[1] = {"feed": [], "request": "apikey%3D<KEY>"}
    reply = news(connect())
    assert (KEY.encode() in reply.body, reply.data["request"]) == (False, "apikey%3D<KEY>")


def test_a_short_key_does_not_mangle_words(connect, server):
    server.key = "demo"
    assert news(connect("demo")).data["feed"][0]["title"] == "Acme demonstrates a <KEY>"


@pytest.mark.parametrize("fault", [500, 503, 408, 429, Fault.CUT_OFF, b"<html>", b"", b"[]", b"{}", SLOW_DOWN], ids=str)
def test_passing_faults_are_retried_a_bounded_number_of_times(connect, server, fault):
    server.faults = {1: fault, 2: fault}
    assert news(connect()).data["feed"] == [ITEM]
    server.faults = dict.fromkeys(range(100), fault)
    assert "NEWS_SENTIMENT for ACME" in failure(Unavailable, connect())
    assert len(server.calls) == 3 + ATTEMPTS


def test_waits_grow_and_every_attempt_is_counted(connect, server, waits, tmp_path):
    server.faults = dict.fromkeys(range(100), 502)
    assert "HTTP 502" in failure(Unavailable, connect())
    assert waits == [2, 4, 8, 16]
    assert Quota(tmp_path, AlphaVantage()).used_today() == ATTEMPTS


def test_a_hang_times_out(connect, server):
    server.faults = dict.fromkeys(range(100), Fault.HANG)
    assert "timeout" in failure(Unavailable, connect(timeout_seconds=0.05)).lower()


def test_a_stopped_server_is_unavailable(connect):
    with StandIn(Recorded()) as gone:
        client = connect(base_url=gone.url)
    assert "ConnectionError" in failure(Unavailable, client)


@pytest.mark.parametrize(
    ("fault", "kind", "advice"),
    [
        ({"Information": "Your key <KEY> gets 25 requests per day."}, DailyLimit, "Run again tomorrow"),
        ({"Information": "This is a premium endpoint."}, PaidPlanNeeded, 'alphavantage.prices = "recent"'),
        ({"Error Message": "the parameter apikey is invalid or missing."}, BadKey, "ALPHAVANTAGE_API_KEY"),
        ({"Error Message": "Invalid API call."}, BadSymbol, "market.tickers"),
        ({"Note": "We have moved, <KEY>."}, UnknownNotice, "We have moved"),
        ({"Note": "Only part of this is here.", "feed": []}, UnknownNotice, "Only part"),
        ({"message": "Not today."}, UnknownNotice, "Not today"),
        (403, Unavailable, "HTTP 403"),
        (Fault.REDIRECT, Unavailable, "redirects are not followed"),
    ],
)
def test_lasting_faults_stop_at_once_and_name_the_fix(connect, server, fault, kind, advice):
    server.faults[1] = fault
    assert advice in failure(kind, connect())
    assert len(server.calls) == 1


def test_the_notices_of_the_stand_in_are_understood(connect, server):
    server.unknown_symbols = {"NOPE"}
    assert "NOPE" in failure(BadSymbol, connect(), "NOPE")
    assert "BRK.B" in failure(BadSymbol, connect(), "BRK.B")
    assert "refused" in failure(BadKey, connect("WRONGKEY"))
    server.paid = False
    assert "A free key gets" in failure(PaidPlanNeeded, connect())
    server.calls_per_minute = 1
    assert "calls_per_minute" in failure(Unavailable, connect())
    server.calls_per_day = 1
    assert "<KEY>" in failure(DailyLimit, connect())


def test_a_missing_key_is_refused_before_any_call(connect):
    with pytest.raises(BadKey, match="ALPHAVANTAGE_API_KEY"):
        connect(" ")


def test_a_spent_budget_makes_no_call(connect, server):
    news(connect())
    assert "calls_per_day" in failure(DailyLimit, connect(calls_per_day=1))
    assert len(server.calls) == 1


def test_one_pause_after_a_slow_down_holds_back_every_thread(connect, server, waits):
    pausing, resume = Event(), Event()

    def sleep(seconds):
        waits.append(seconds)
        if seconds == SLOW_DOWN_SECONDS:
            pausing.set()
            resume.wait()

    server.faults[1] = SLOW_DOWN
    client = connect(sleep=sleep)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(news, client)]
        pausing.wait(30)
        calls += [pool.submit(news, client) for _ in range(3)]
        time.sleep(0.1)
        calls_during_pause = len(server.calls)
        resume.set()
    assert (calls_during_pause, waits.count(SLOW_DOWN_SECONDS)) == (1, 1)
    assert [call.result().data["feed"] for call in calls] == [[ITEM]] * 4


@pytest.mark.parametrize("fault", [Fault.HANG, SLOW_DOWN, 500], ids=str)
def test_closing_ends_calls_that_wait_for_a_reply_a_retry_or_a_turn(connect, server, fault):
    server.faults[1] = fault
    client = connect(sleep=None, calls_per_minute=1)
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(news, client) for _ in range(3)]
        await_calls(server, 1)
        client.close()
        assert [type(call.exception(30)) for call in calls] == [Closed] * 3
    client.close()
    assert "stopped" in failure(Closed, client)
    assert len(server.calls) == 1


@pytest.mark.skipif(not os.environ.get("NEWSVANE_TEST_DATA"), reason="NEWSVANE_TEST_DATA is not set")
def test_every_real_notice_is_handled_in_its_own_way(connect, server):
    errors = {"daily_limit": DailyLimit, "needs_paid_plan": PaidPlanNeeded, "bad_key": BadKey, "bad_symbol": BadSymbol}
    feeds = {"slow_down": [ITEM], "empty": []}
    path = Path(os.environ["NEWSVANE_TEST_DATA"]) / "alphavantage/replies/notices.json"
    for notice in json.loads(path.read_text()):
        assert classify(notice_in(notice["body"])) == notice["meaning"]
        server.faults[len(server.calls) + 1] = notice["body"]
        if notice["meaning"] in feeds:
            assert news(connect()).data["feed"] == feeds[notice["meaning"]]
        else:
            assert failure(errors[notice["meaning"]], connect())
