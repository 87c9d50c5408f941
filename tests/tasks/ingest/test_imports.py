import json
from datetime import date

import pytest

from storage.errors import NewsvaneError
from storage.loads import Tally
from tasks.ingest import imports
from tasks.ingest.alphavantage.replies import parse_news
from tasks.ingest.files.options import FileOptions
from tasks.ingest.imports import import_news, import_prices
from tests.builders import add_market, article, contents, query, value

YAHOO = "Date,Open,High,Low,Close,Adj Close,Volume\n2024-06-13,10,11,9,10,10,5\n2024-06-14,10,11,9,{0},{0},5\n"


def test_a_refused_file_is_named_and_does_not_stop_the_others(workspace, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"feed": [article("20240305T100000")]}))
    (tmp_path / "b.json").write_text('{"feed": [{"title": "cut o')
    imported = import_news(workspace, [tmp_path / "a.json", tmp_path / "b.json"], FileOptions())
    assert imported.total == Tally(added=1)
    assert [refusal.split(":")[0] for refusal in imported.refused] == [str(tmp_path / "b.json")]


def test_a_large_file_that_fails_near_its_end_stores_nothing(workspace, tmp_path, monkeypatch):
    def read_news(path, options, clock):
        for day in (4, 5, 6):
            yield parse_news([article(f"2024030{day}T100000"), article("never")], clock)
        raise NewsvaneError("It ends too soon.")

    monkeypatch.setattr(imports, "read_news", read_news)
    (tmp_path / "news.csv").write_text("title")
    assert len(import_news(workspace, [tmp_path / "news.csv"], FileOptions()).refused) == 1
    assert value(workspace, "SELECT (SELECT count(*) FROM articles) + (SELECT count(*) FROM quarantine)") == 0


def test_a_file_twice_adds_nothing_and_a_corrected_one_revises_it(workspace, tmp_path):
    def load(close):
        (tmp_path / "AAPL.csv").write_text(YAHOO.format(close))
        return import_prices(workspace, [tmp_path / "AAPL.csv"], FileOptions()).total

    assert [load(10), load(10), load(10.5)] == [Tally(added=2), Tally(known=2), Tally(revised=1, known=1)]


def test_of_two_files_on_one_ticker_the_later_revises_the_earlier(workspace, tmp_path):
    for name, close in (("1.csv", 10), ("2.csv", 10.5)):
        (tmp_path / name).write_text(YAHOO.format(close))
    import_prices(workspace, [tmp_path / "1.csv", tmp_path / "2.csv"], FileOptions(ticker="aapl"))
    assert query(workspace, "SELECT ticker, close FROM prices WHERE day = '2024-06-14'") == [("AAPL", 10.5)]


def test_null_rows_are_quarantined_with_their_file_and_place(workspace, tmp_path):
    (tmp_path / "AAPL.csv").write_text(YAHOO.format(10) + "2024-06-17,null,null,null,null,null,null\n")
    assert import_prices(workspace, [tmp_path / "AAPL.csv"], FileOptions()).total == Tally(added=2, quarantined=1)
    assert query(workspace, "SELECT source, row, day FROM quarantine") == [
        (str(tmp_path / "AAPL.csv"), 4, date(2024, 6, 17))
    ]


def test_a_second_source_for_a_ticker_is_pointed_out(workspace, tmp_path):
    (tmp_path / "1.csv").write_text(YAHOO.format(10))
    (tmp_path / "2.csv").write_text("timestamp,open,high,low,close,volume\n2024-06-17,10,11,9,10,5\n")
    (note,) = import_prices(workspace, [tmp_path / "1.csv", tmp_path / "2.csv"], FileOptions(ticker="AAPL")).notes
    assert "In use: yahoo, 2024-06-13 to 2024-06-14" in note


@pytest.mark.parametrize(("load", "header"), [(import_news, "title,date,ticker"), (import_prices, YAHOO.split()[0])])
def test_a_file_with_no_rows_stores_nothing(workspace, tmp_path, load, header):
    (tmp_path / "AAPL.csv").write_text(header + "\n")
    assert load(workspace, [tmp_path / "AAPL.csv"], FileOptions()).total == Tally()


def test_two_files_that_both_number_their_rows_from_one_lose_nothing(workspace, tmp_path):
    for month in (3, 4):
        (tmp_path / f"{month}.csv").write_text(
            f"id,source,date,ticker,title\n1,Wire,2024-0{month}-05,AAA,News {month}\n"
        )
    import_news(workspace, [tmp_path / "3.csv", tmp_path / "4.csv"], FileOptions())
    assert query(workspace, "SELECT title FROM articles ORDER BY title") == [("News 3",), ("News 4",)]


def test_loads_that_are_merged_while_the_next_is_read_give_what_one_load_gives(open_workspace, monkeypatch):
    add_market(whole := open_workspace("whole"), date(2024, 6, 28), bad_share=0.02)
    monkeypatch.setattr("tasks.ingest.imports.ARTICLES_PER_LOAD", 1)
    add_market(in_parts := open_workspace("parts"), date(2024, 6, 28), bad_share=0.02)
    assert contents(in_parts) == contents(whole)
    assert query(in_parts, "SELECT count(*) FROM loads") > query(whole, "SELECT count(*) FROM loads")
