import json
from datetime import date, datetime

import pandas as pd
import pytest

from storage.errors import NewsvaneError, UsageError
from tasks.ingest.files.news import read_news
from tasks.ingest.files.options import FileOptions

ITEM = {
    "title": "Apple rises",
    "url": "https://example.com/1",
    "time_published": "20240308T123000",
    "topics": [{"topic": "Earnings", "relevance_score": "0.5"}],
    "ticker_sentiment": [{"ticker": "AAPL", "relevance_score": "0.9", "ticker_sentiment_score": "0.25"}],
}


def stamped(*stamps):
    return "date;title\n" + "".join(f"{stamp};News\n" for stamp in stamps)


def moments(rows):
    return [row["published_at"] and f"{row['published_at']:%Y-%m-%d %H:%M:%S}" for row in rows]


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-18T12:30:00Z",
        "2024-03-18 08:30:00.000-04:00",
        "2024-03-18 18:00 +0530",
        "2024/3/18 20:30 UTC+8",
        "20240318T123000",
        "20240318T1230",
        "1710765000",
        "1710765000000",
        "1710765000000000000",
        "Mon, 18 Mar 2024 12:30:00 GMT",
        "Mon Mar 18 12:30:00 +0000 2024",
        "March 18th, 2024 at 8:30 a.m. ET",
        "3/18/24 12:30 PM UTC",
        "18.03.2024 13:30 CET",
    ],
)
def test_a_time_with_a_zone_needs_no_option(news, stamp):
    rows = news(stamped(stamp))
    assert (moments(rows), rows[0]["stamp"]) == (["2024-03-18 12:30:00"], stamp)


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-06",
        "20240306",
        "6-Mar-24",
        "Mar 6, 2024",
        "2024年3月6日",
        "45357",
        "2024-03-06 00:00:00",
        "20240306T000000",
        "1709683200000",
    ],
)
def test_a_bare_date_is_the_last_second_of_the_exchanges_day(news, stamp):
    assert moments(news(stamped(stamp))) == ["2024-03-07 04:59:59"]


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("2024-03-08 07:30", "2024-03-08 12:30:00"),
        ("2024-03-08 12:30 AM", "2024-03-08 05:30:00"),
        ("20240308073000", "2024-03-08 12:30:00"),
        ("45359.3125", "2024-03-08 12:30:00"),
        ("2024-11-03 01:30", "2024-11-03 06:30:00"),
        ("2024-03-10 02:30", "2024-03-10 07:30:00"),
    ],
)
def test_a_wall_time_needs_a_zone_and_takes_its_later_reading(news, stamp, expected):
    assert moments(news(stamped(stamp), timezone="America/New_York")) == [expected]
    with pytest.raises(NewsvaneError, match=f'Row 2 has the time "{stamp}".*--timezone'):
        news(stamped(stamp))


def test_an_unknown_zone_is_a_wrong_call(news):
    with pytest.raises(UsageError, match="--timezone"):
        news(stamped("2024-03-06"), timezone="Eastern")


@pytest.mark.parametrize(
    "stamp", ["soon", "March 2024", "2024", "12:30", "2024-03-08 25:00Z", "2024-03-08 12:30 CST", "0001-01-01"]
)
def test_a_stamp_is_never_guessed_at(news, stamp):
    rows = news(stamped(stamp, "", "2024-03-06"))
    assert moments(rows) == [None, None, "2024-03-07 04:59:59"]
    assert [row["unreadable"] for row in rows] == [
        f'published_at is "{stamp}", which is not a date or time',
        None,
        None,
    ]


def test_a_date_column_and_a_time_column_are_one_stamp(news):
    cells = ["2024-03-08,7:30 PM", "2024-03-08 00:00:00,09:00", "2024-03-08,", "2024-03-08,2024-03-08T10:00Z"]
    text = "Date,Time,Headline\n" + "".join(f"{pair},News\n" for pair in cells)
    expected = ["2024-03-08 19:30:00", "2024-03-08 09:00:00", "2024-03-09 04:59:59", "2024-03-08 10:00:00"]
    assert moments(news(text, timezone="UTC")) == expected


def test_a_spreadsheets_date_among_times_is_still_a_bare_date(news):
    frame = pd.DataFrame({"date": [date(2024, 3, 6), datetime.fromisoformat("2024-03-08 12:30")], "title": "News"})
    rows = news(frame.to_excel, "AAPL.xlsx", timezone="UTC")
    assert moments(rows) == ["2024-03-07 04:59:59", "2024-03-08 12:30:00"]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["00:00", "00:00", "09:00", "14:10"], "2024-03-05 04:59:59"),
        (["00:00", "09:00", "14:10"], "2024-03-04 00:00:00"),
        (["00:00", "06:00", "12:00", "18:00"] * 5, "2024-03-04 00:00:00"),
    ],
)
def test_midnights_are_bare_dates_where_they_outnumber_every_other_time(news, times, expected):
    assert moments(news(stamped(*(f"2024-03-04 {time}:00Z" for time in times))))[0] == expected


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("03/04/2024", "13/04/2024", "2024-04-04 03:59:59"),
        ("03/04/2024", "04/13/2024", "2024-03-05 04:59:59"),
    ],
)
def test_the_last_chunk_can_decide_how_the_first_is_read(save, new_york, monkeypatch, first, last, expected):
    monkeypatch.setattr("tasks.ingest.files.cells.CHUNK_ROWS", 2)
    chunks = list(read_news(save(stamped(*[first] * 4, last), "AAPL.csv"), FileOptions(), new_york))
    assert [chunk["row"].to_pylist() for chunk in chunks] == [[2, 3], [4, 5], [6]]
    assert moments(chunks[0].to_pylist()) == [expected] * 2


@pytest.mark.parametrize(
    ("cell", "tickers"),
    [
        ("AAPL, MSFT;NA|AAPL", ["AAPL", "MSFT", "NA"]),
        ("$AAPL $MSFT", ["$AAPL", "$MSFT"]),
        ("['AAPL', 'MSFT']", ["AAPL", "MSFT"]),
        (["AAPL", {"symbol": "000001"}], ["AAPL", "000001"]),
        ("BRK B", ["BRK B"]),
        ("O'X", ["O'X"]),
        (None, []),
    ],
)
def test_a_cell_may_list_several_tickers(news, cell, tickers):
    (row,) = news(json.dumps([{"date": "2024-03-06", "title": "News", "tickers": cell}]), "a.json")
    assert [mention["ticker"] for mention in row["mentions"]] == tickers


def test_news_with_no_ticker_anywhere_is_refused(news):
    with pytest.raises(NewsvaneError, match="--ticker"):
        news(stamped("2024-03-06"), "news.csv")


@pytest.mark.parametrize(
    ("cells", "key"),
    [
        ("https://example.com/1,7,Wire", "https://example.com/1"),
        (",7,Wire", "id:Wire:7:News"),
        (",7,", None),
        ("n/a,,Wire", None),
        ("https://example.com/,,Wire", None),
    ],
)
def test_the_key_is_the_url_or_else_the_id_with_its_source(news, cells, key):
    assert news(f"date,title,url,id,source\n2024-03-06,News,{cells}")[0]["key"] == key


@pytest.mark.parametrize(
    ("name", "write"), [("AAPL.csv", "to_csv"), ("AAPL.xlsx", "to_excel"), ("AAPL.parquet", "to_parquet")]
)
def test_titles_stay_text(news, name, write):
    titles = ["NA", "=1+1", "null", "007", '<script>"a",\nb</script>', "一汽解放"]
    frame = pd.DataFrame({"date": "2024-03-06", "title": titles})
    assert [row["title"] for row in news(getattr(frame, write), name)] == titles


@pytest.mark.parametrize(("header", "expected"), [("text,x", ("A", None)), ("text,title", ("B", "A"))])
def test_a_text_column_is_the_title_unless_there_is_one(news, header, expected):
    (row,) = news(f"date,{header}\n2024-03-06,A,B")
    assert (row["title"], row["body"]) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json.gz", json.dumps({"items": "2", "feed": [ITEM, ITEM]})),
        ("a.json", json.dumps([ITEM, ITEM], indent=2)),
        ("a.json", f"{json.dumps(ITEM)}\n{json.dumps(ITEM)}\n"),
        ("a.jsonl", f"{json.dumps(ITEM)}\n{json.dumps(ITEM)}\n"),
    ],
)
def test_alpha_vantage_items_keep_their_scores(news, monkeypatch, name, text):
    monkeypatch.setattr("tasks.ingest.files.cells.CHUNK_ROWS", 1)
    rows = news(text, name)
    assert [row["row"] for row in rows] == [1, 2]
    assert rows[1]["mentions"] == [{"ticker": "AAPL", "relevance": 0.9, "vendor_sentiment": 0.25}]
    assert rows[1]["topics"] == [{"topic": "earnings", "score": 0.5}]


@pytest.mark.parametrize("item", [ITEM, {"date": "2024-03-06", "title": "News"}])
def test_a_broken_json_line_is_one_bad_row(news, item):
    rows = news(f'{json.dumps(item)}\n\n{{"title": "cut\n{json.dumps(item)}', "AAPL.jsonl")
    assert [(row["row"], "cut" in (row["unreadable"] or "")) for row in rows] == [(1, False), (3, True), (4, False)]


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "date,ticker,title"), ("a.json", "[]"), ("a.json", '{"items": "0", "feed": []}')]
)
def test_a_table_with_no_rows_is_not_an_error(news, name, text):
    assert news(text, name) == []
