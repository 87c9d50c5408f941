import json
import random
from datetime import UTC, date, datetime

import pytest

from storage.features import read_texts
from storage.loads import Tally
from tasks.ingest.retry import retry_quarantined
from tests.builders import add_news, article, query, value

MENTIONS = (
    "SELECT url, ticker, day, relevance, m.vendor_sentiment, is_copy FROM mentions m JOIN articles USING (article_id)"
)


def predict(workspace, day):
    with workspace.warehouse.write() as connection:
        connection.execute("INSERT INTO stored_predictions (ticker, day) VALUES ('AAA', ?)", [day])


def counted(workspace):
    with workspace.warehouse.read() as connection:
        return read_texts(connection, {"AAA": date(2024, 1, 2)}, date(2024, 12, 31), 30)


def test_the_same_news_twice_adds_nothing(workspace):
    items = [article("20240305T100000"), article("20240306T100000"), article("nonsense")]
    assert add_news(workspace, items) == Tally(added=2, quarantined=1)
    assert add_news(workspace, items) == Tally(known=2, quarantined=1)
    assert query(workspace, "SELECT count(*) FROM articles UNION ALL SELECT count(*) FROM quarantine ORDER BY 1") == [
        (1,),
        (2,),
    ]


def test_a_story_counts_once_at_its_earlier_time_and_again_a_month_later(workspace):
    add_news(
        workspace,
        [article("20240305T130500", "Profits rise, AAA says"), article("20240405T100000", "Profits rise, AAA says")],
    )
    add_news(workspace, [article("20240305T125500", "PROFITS RISE - AAA says!")])
    assert value(workspace, "SELECT count(*) FROM articles") == 3
    assert list(counted(workspace).day.dt.date) == [date(2024, 3, 5), date(2024, 4, 5)]


def test_the_72_hours_run_from_the_last_telling_that_was_kept(workspace):
    add_news(workspace, [article(f"202403{day:02}T100000", "Same story") for day in (4, 6, 8, 10, 12)])
    assert list(counted(workspace).day.dt.day) == [4, 8, 12]


def test_a_story_is_no_copy_of_one_on_another_ticker_or_with_another_sign(workspace):
    add_news(
        workspace,
        [
            article("20240305T100000", "Sales +5%"),
            article("20240305T100100", "Sales +5%", ticker="BBB"),
            article("20240305T100200", "Sales -5%"),
        ],
    )
    assert value(workspace, "SELECT count(*) FROM mentions WHERE is_copy") == 0


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_url_with_two_times_keeps_the_text_and_score_of_the_earlier(workspace, order):
    versions = [
        article("20240305T100000", "Talks go on", url="u", sentiment=-0.1),
        article("20240305T200000", "Deal is struck", url="u", sentiment=0.9),
    ]
    for number in order:
        add_news(workspace, [versions[number]])
    assert query(workspace, "SELECT title, published_at FROM articles") == [
        ("Talks go on", datetime(2024, 3, 5, 10, tzinfo=UTC))
    ]
    assert list(counted(workspace).vendor_sentiment) == [-0.1]
    assert value(workspace, "SELECT vendor_sentiment FROM mentions") == 0.9


def test_the_order_and_batching_of_loads_make_no_difference(open_workspace):
    rng = random.Random(0)
    times = rng.sample([f"202403{day:02}T{hour:02}1000" for day in range(1, 20) for hour in range(24)], 60)
    items = [
        article(time, f"Story {rng.randrange(4)}", rng.choice("AB"), f"url{rng.randrange(25)}", sentiment=rng.random())
        for time in times
    ]
    at_once, in_parts = open_workspace("a"), open_workspace("b")
    add_news(at_once, items)
    rng.shuffle(items)
    for start in range(0, 60, 12):
        add_news(in_parts, items[start : start + 12])
    facts = "SELECT url, title, published_at, ticker, day, is_copy FROM mentions JOIN articles USING (article_id)"
    assert set(query(at_once, facts)) == set(query(in_parts, facts))


def test_an_article_found_late_counts_from_the_first_day_not_yet_predicted(workspace):
    predict(workspace, date(2024, 3, 7))
    add_news(workspace, [article("20240305T100000", "Late"), article("20240308T200000", "On time")], top_up=True)
    add_news(workspace, [article("20240305T110000", "Imported")])
    assert dict(query(workspace, "SELECT title, day FROM articles JOIN mentions USING (article_id)")) == {
        "Late": date(2024, 3, 8),
        "On time": date(2024, 3, 11),
        "Imported": date(2024, 3, 5),
    }


def test_a_new_score_never_changes_a_day_that_was_predicted(workspace):
    def scored(sentiment):
        return [article(f"2024030{day}T100000", sentiment=sentiment) for day in (5, 6)]

    add_news(workspace, scored(0.1))
    predict(workspace, date(2024, 3, 5))
    assert add_news(workspace, scored(0.8)) == Tally(revised=2)
    assert add_news(workspace, scored(0.8)) == Tally(known=2)
    assert list(counted(workspace).vendor_sentiment) == [0.1, 0.8]
    assert query(workspace, "SELECT DISTINCT vendor_sentiment FROM mentions") == [(0.8,)]


def test_tickers_have_one_spelling_and_follow_the_watchlist(open_workspace):
    workspace = open_workspace(market={"tickers": ["BRK.B"]})
    spellings = ["aapl", " AAPL", "$AAPL", "BRK-B", "O'X"]
    add_news(workspace, [article("20240305T100000", f"Story {n}", ticker) for n, ticker in enumerate(spellings)])
    assert query(workspace, "SELECT ticker, count(*) FROM mentions GROUP BY 1 ORDER BY 1") == [
        ("AAPL", 3),
        ("BRK.B", 1),
        ("O'X", 1),
    ]


BAD_ARTICLES = [
    ({"time_published": "soon"}, "type", "soon"),
    ({"time_published": "20260701T140000"}, "future", "2026-07-01 14:00"),
    ({"time_published": "20260702T000000"}, "future", "2026-07-03"),
    ({"time_published": "19010101T100000"}, "calendar", "1901"),
    ({"title": " ", "summary": ""}, "missing_value", "empty"),
    ({"overall_sentiment_score": 7.5}, "range", "7.5"),
    ({"topics": [{"topic": "astrology", "relevance_score": "1"}]}, "unknown_topic", "astrology"),
    ({"ticker_sentiment": [{"ticker": "{X}", "relevance_score": "-3"}]}, "range", "relevance of {X} is -3"),
    ({"ticker_sentiment": [{"ticker": "$"}]}, "missing_value", "ticker"),
]


def test_each_bad_article_is_quarantined_with_its_rule_and_the_rest_are_kept(workspace):
    bad = [article("20240305T100000", f"Bad {n}") | fields for n, (fields, _, _) in enumerate(BAD_ARTICLES)]
    good = [article("20240305T100000"), article("20260701T000000", "Today, with no time")]
    assert add_news(workspace, bad + good) == Tally(added=2, quarantined=len(bad))
    held = query(workspace, "SELECT rule, reason, payload FROM quarantine ORDER BY row")
    for (rule, reason, payload), item, (_, expected, words) in zip(held, bad, BAD_ARTICLES, strict=True):
        assert (rule, json.loads(payload)["url"]) == (expected, item["url"])
        assert words in reason


def test_a_corrected_article_releases_the_quarantined_one(workspace):
    add_news(workspace, [article("20240305T100000", url="u", sentiment=9)])
    add_news(workspace, [article("20240305T100000", url="u", sentiment=0.9)])
    assert value(workspace, "SELECT count(*) FROM quarantine") == 0
    assert value(workspace, "SELECT count(*) FROM rejected_rows") == 1


def test_quarantined_articles_can_be_retried_once_the_clock_is_right(open_workspace):
    item = article("20240305T100000", topics=[{"topic": "IPO", "relevance_score": "0.5"}])
    add_news(open_workspace(now=datetime(2020, 1, 1, tzinfo=UTC)), [item, article("soon")])
    retried, direct = open_workspace(), open_workspace("direct")
    add_news(direct, [item])

    assert retry_quarantined(retried).counts == {"released": 1, "quarantined": 1}
    for facts in (MENTIONS, "FROM article_topics", "SELECT * EXCLUDE (origin) FROM articles"):
        assert query(retried, facts) == query(direct, facts) != []
    assert query(retried, "SELECT rule FROM quarantine") == [("type",)]
