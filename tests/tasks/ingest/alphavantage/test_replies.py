import gzip
import json
import os
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.clock import Clock
from storage.errors import NewsvaneError
from storage.rows import ACTIONS, BARS, NEWS
from tasks.ingest.alphavantage.replies import TOPICS, is_price_reply, parse_news, parse_prices

DATA = Path(os.environ.get("NEWSVANE_TEST_DATA", "")) / "alphavantage"
real_data = pytest.mark.skipif(not os.environ.get("NEWSVANE_TEST_DATA"), reason="NEWSVANE_TEST_DATA is not set")

ITEM = {
    "title": "Acme rises",
    "url": "https://news.example/1",
    "time_published": "20240308T123005",
    "summary": "It rose.",
    "source": "Wire",
    "overall_sentiment_score": 0.25,
    "topics": [{"topic": "Mergers & Acquisitions", "relevance_score": "0.5"}],
    "ticker_sentiment": [{"ticker": "$acme", "relevance_score": "0.75", "ticker_sentiment_score": -0.5}],
}
BAR = {"1. open": "10", "2. high": "12", "3. low": "9", "4. close": "11"}


@pytest.fixture(scope="module")
def clock():
    return Clock("XNYS")


def article(clock, **changes):
    return parse_news([ITEM | changes], clock).to_pylist()[0]


def series(bars):
    return {"Meta Data": {"2. Symbol": "ACME"}, "Time Series (Daily)": bars}


def adjusted(dividend="0.0000", split="1.0"):
    return BAR | {
        "5. adjusted close": "5",
        "6. volume": "7",
        "7. dividend amount": dividend,
        "8. split coefficient": split,
    }


def saved(name):
    path = DATA / name
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def test_an_item_becomes_a_row(clock):
    assert article(clock) == {
        "row": 1,
        "unreadable": None,
        "key": "https://news.example/1",
        "stamp": "20240308T123005",
        "published_at": datetime(2024, 3, 8, 12, 30, 5, tzinfo=UTC),
        "title": "Acme rises",
        "summary": "It rose.",
        "body": None,
        "url": "https://news.example/1",
        "source": "Wire",
        "vendor_sentiment": 0.25,
        "mentions": [{"ticker": "$acme", "relevance": 0.75, "vendor_sentiment": -0.5}],
        "topics": [{"topic": "mergers_and_acquisitions", "score": 0.5}],
    }


def test_an_empty_feed_is_an_empty_table(clock):
    assert parse_news([], clock) == NEWS.empty_table()


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("20240306T000000", datetime(2024, 3, 7, 4, 59, 59, tzinfo=UTC)),
        ("20240706", datetime(2024, 7, 7, 3, 59, 59, tzinfo=UTC)),
        ("2024-03-06", datetime(2024, 3, 7, 4, 59, 59, tzinfo=UTC)),
        ("20240306T000001", datetime(2024, 3, 6, 0, 0, 1, tzinfo=UTC)),
        ("20240306T1230", datetime(2024, 3, 6, 12, 30, tzinfo=UTC)),
        ("2024-03-06T19:00:00-05:00", datetime(2024, 3, 7, tzinfo=UTC)),
        ("", None),
        (None, None),
    ],
)
def test_stamps_are_utc_and_a_bare_date_ends_in_exchange_time(clock, stamp, expected):
    row = article(clock, time_published=stamp)
    assert (row["published_at"], row["unreadable"]) == (expected, None)


@pytest.mark.parametrize(
    ("written", "slug"), [("Real Estate & Construction", "real_estate"), ("ipo", "ipo"), ("Astrology", "Astrology")]
)
def test_topics_of_both_eras_become_slugs(clock, written, slug):
    assert article(clock, topics=[{"topic": written}])["topics"] == [{"topic": slug, "score": None}]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"time_published": "20240230T120000"}, "time_published: '20240230T120000'"),
        ({"time_published": "99991231"}, "time_published: '99991231'"),
        ({"title": 7}, "title: 7"),
        ({"summary": "\ud83d"}, r"summary: '\ud83d'"),
        ({"overall_sentiment_score": "NaN"}, "overall_sentiment_score: 'NaN'"),
        ({"overall_sentiment_score": True}, "overall_sentiment_score: True"),
        ({"topics": "earnings"}, "topics: 'earnings'"),
        ({"ticker_sentiment": ["ACME"]}, "ticker_sentiment: 'ACME'"),
        ({"ticker_sentiment": [{}, {"relevance_score": "high"}]}, "relevance_score: 'high'"),
    ],
)
def test_a_bad_value_marks_only_its_own_row(clock, changes, complaint):
    rows = parse_news([ITEM, ITEM | changes, ITEM], clock).to_pylist()
    assert [row["unreadable"] for row in rows] == [None, complaint, None]
    assert rows[2] == rows[0] | {"row": 3}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*ITEM, "topic", "ticker", "relevance_score"]), inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(feed=st.lists(JSON, max_size=3))
def test_any_feed_keeps_every_row(clock, feed):
    table = parse_news(feed, clock)
    table.validate(full=True)
    assert table.schema == NEWS
    assert table["row"].to_pylist() == list(range(1, len(feed) + 1))


def test_daily_bars_are_raw_and_take_the_symbol_of_the_reply():
    prices = parse_prices(series({"2024-03-08": BAR | {"5. volume": "7"}}))
    assert [tuple(bar.values()) for bar in prices.bars.to_pylist()] == [
        (1, None, "ACME", date(2024, 3, 8), 10, 12, 9, 11, None, 7, "alphavantage", "raw")
    ]
    assert (prices.bars.schema, prices.actions) == (BARS, ACTIONS.empty_table())


def test_the_adjusted_series_gives_actions_but_not_its_adjusted_close():
    bars = {"2024-03-08": adjusted(split="10.0"), "2024-03-07": adjusted(), "2024-03-06": adjusted(dividend="0.2")}
    prices = parse_prices(series(bars), "OURS")
    assert prices.bars.select(["adj_close", "volume"]).to_pydict() == {"adj_close": [None] * 3, "volume": [7] * 3}
    assert [tuple(action.values()) for action in prices.actions.to_pylist()] == [
        (1, None, "OURS", date(2024, 3, 8), "split", 10),
        (3, None, "OURS", date(2024, 3, 6), "dividend", 0.2),
    ]


def test_unreadable_bars_and_actions_are_kept_and_do_not_spoil_each_other():
    bars = {
        "2024-03-08": adjusted(split="2") | {"1. open": "null"},
        "2024-03-07": adjusted(split="?"),
        "today": adjusted(),
        "2024-03-05": 3,
    }
    prices = parse_prices(series(bars))
    assert prices.bars["unreadable"].to_pylist() == ["open: 'null'", None, "day: 'today'", "item: ('2024-03-05', 3)"]
    assert prices.actions["unreadable"].to_pylist() == [None, "split coefficient: '?'"]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([{"effective_date": "2024-03-08", "split_factor": "2.0"}], [(None, date(2024, 3, 8), "split", 2)]),
        ([{"ex_dividend_date": "2024-03-08", "amount": "0.5"}], [(None, date(2024, 3, 8), "dividend", 0.5)]),
        ([{"ex_dividend_date": "None", "amount": "0.5"}], [("ex_dividend_date: 'None'", None, "dividend", 0.5)]),
        ([], []),
    ],
)
def test_splits_and_dividends_become_actions(events, expected):
    actions = parse_prices({"symbol": "ACME", "data": events}).actions.drop_columns(["row", "ticker"])
    assert [tuple(action.values()) for action in actions.to_pylist()] == expected


@pytest.mark.parametrize(
    "reply",
    [{"Meta Data": {"2. Symbol": "ACME"}, "Weekly Time Series": {}}, {"symbol": "ACME", "data": [{"shares": "1"}]}],
)
def test_other_series_are_refused_with_the_ones_that_work(reply):
    assert is_price_reply(reply)
    with pytest.raises(NewsvaneError, match="Use a reply of TIME_SERIES_DAILY"):
        parse_prices(reply)


def test_a_reply_without_a_symbol_needs_a_ticker():
    with pytest.raises(NewsvaneError, match="which ticker"):
        parse_prices({"Time Series (Daily)": {}})


@pytest.mark.parametrize("reply", [{"feed": []}, {"Information": "No."}, [], None])
def test_news_and_notices_are_not_price_replies(reply):
    assert not is_price_reply(reply)


@real_data
@pytest.mark.parametrize("name", ["news/AAPL.json.gz", "replies/news-2025-11.json", "replies/news-2026-05.json"])
def test_real_feeds_of_both_eras_are_read_whole(clock, name):
    feed = saved(name)["feed"]
    table = parse_news(feed, clock)
    assert (table["unreadable"].null_count, table["published_at"].null_count) == (len(feed), 0)
    assert {entry["topic"] for topics in table["topics"].to_pylist() for entry in topics} <= set(TOPICS)


@real_data
def test_real_splits_and_dividends_agree_with_the_adjusted_series():
    def actions(name):
        table = parse_prices(saved(f"replies/{name}")).actions
        return {(row["day"], row["kind"], row["value"]) for row in table.to_pylist()}

    in_series = actions("daily-adjusted-IBM.json.gz")
    assert len(in_series) == 98
    assert in_series <= actions("splits-IBM.json") | actions("dividends-IBM.json")
