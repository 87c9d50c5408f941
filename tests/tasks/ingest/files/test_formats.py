import csv
import gzip
import io
import json
import random
import zipfile
from datetime import date

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from storage.errors import NewsvaneError, UsageError

CSV = "date,title,close\n" + "2024-01-16,Café,3\n" * 200
SHEET = [["date", "close"], [date(2024, 1, 16), 3]]


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    return packed.getvalue()


DAMAGED = [
    ("AAPL.csv", b"", "empty"),
    ("AAPL.jsonl", b"", "empty"),
    ("AAPL.csv", "\n\n", "known header"),
    ("AAPL.csv", random.Random(0).randbytes(999), "--encoding"),
    ("AAPL.csv", CSV.encode("cp1252"), "--encoding"),
    ("AAPL.csv", b"\0" * 999, "known header"),
    ("AAPL.csv", CSV + '2024-01-17,"open,3\n2024-01-18,a,3\n', "Row 202 has an unclosed quote"),
    ("AAPL.csv", CSV + f"2024-01-17,{'x' * 1_000_001},3", "Row 202 has .* an overlong cell"),
    ("AAPL.csv.gz", gzip.compress(CSV.encode())[:-20], "can't be read as CSV"),
    ("AAPL.csv.gz", CSV.encode(), "can't be read as CSV"),
    ("AAPL.csv.gz", "x" * 10_000_001, "Row 1 is over the limit"),
    ("AAPL.csv.gz", (" " * 999_999 + "\n") * 21, "unpacks to over 100 times"),
    ("AAPL.json", '[{"date": "2024', "can't be read as JSON"),
    ("AAPL.json", "[" * 100_000 + "]" * 100_000, "can't be read as JSON"),
    ("AAPL.json", "7", "list of objects"),
    ("AAPL.json", '{"close": {"2024-01-16": 3}}', "list of objects"),
    ("AAPL.json", json.dumps([{"date": "x" * 1_000_001, "title": "", "close": 1}]), "Row 1 has a cell over the limit"),
    ("AAPL.jsonl", "[1, 2]", "not JSON objects"),
    ("AAPL.parquet", b"PAR1 junk PAR1", "can't be read as Parquet"),
    ("AAPL.xlsx", CSV, "can't be read as xlsx"),
    ("AAPL.xlsx", zipped("<junk"), "can't be read as xlsx"),
    ("AAPL.xlsx", zipped(" " * 20_000_001), "unpacks to over"),
    ("AAPL.xls", CSV, "Save it as CSV"),
]


@pytest.mark.parametrize(("name", "content", "message"), DAMAGED, ids=[f"{case[0]} {case[2]}" for case in DAMAGED])
def test_a_damaged_or_oversized_file_is_refused_in_a_sentence(news, bars, name, content, message):
    for read in (news, bars):
        with pytest.raises(NewsvaneError, match=message):
            read(content, name)


def test_a_json_document_has_a_size_limit(news, monkeypatch):
    monkeypatch.setattr("tasks.ingest.files.streams.MAX_DOCUMENT", 10)
    with pytest.raises(NewsvaneError, match=r"Save it as \.jsonl"):
        news(json.dumps([{"title": "News"}]), "a.json")


@pytest.mark.parametrize("name", ["AAPL.json", "AAPL.jsonl", "AAPL.csv"])
def test_a_saved_notice_is_refused_without_its_text(news, bars, name):
    for read in (news, bars):
        with pytest.raises(NewsvaneError, match="saved notice") as refusal:
            read(json.dumps({"Information": "We have detected your API key as SECRET"}), name)
        assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_the_one_given(news, encoding):
    assert news(CSV.encode(encoding), encoding=encoding)[0]["title"] == "Café"


def test_an_unknown_encoding_is_a_wrong_call(news):
    with pytest.raises(UsageError, match="--encoding"):
        news(CSV, encoding="ansii")


def test_a_sheet_of_notes_is_not_data(bars):
    assert len(bars(workbook(Notes=[["Source", "me"]], Data=SHEET).save, "AAPL.xlsx")) == 1


def test_several_sheets_of_data_need_a_choice(bars):
    book = workbook(Old=SHEET, New=[*SHEET, [date(2024, 1, 17), 4]])
    assert len(bars(book.save, "AAPL.xlsx", sheet="New")) == 2
    with pytest.raises(NewsvaneError, match=r"Old, New\. Choose one with --sheet"):
        bars(book.save, "AAPL.xlsx")
    with pytest.raises(NewsvaneError, match='no sheet "Newer"'):
        bars(book.save, "AAPL.xlsx", sheet="Newer")


def test_tickers_that_a_spreadsheet_retyped_are_read_as_shown(bars):
    book = workbook(Data=[["ticker", *SHEET[0]], [1, *SHEET[1]], [True, *SHEET[1]]])
    book["Data"]["A2"].number_format = "000000"
    assert [row["ticker"] for row in bars(book.save, "a.xlsx")] == ["000001", "TRUE"]


@st.composite
def resaved(draw, header, rows):
    """The table in a random style: what to write, and the file's name."""
    ending = draw(st.sampled_from([".csv", ".csv", ".csv.gz", ".json", ".jsonl", ".parquet", ".xlsx"]))
    day_style = draw(st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%Y-%m-%d 00:00"]))
    number_style = draw(st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", " {:.2f} "]))
    marks = str.maketrans(".,", draw(st.sampled_from([".,", ",.", ", "])))
    styles = {date: lambda day: day.strftime(day_style), float: lambda n: number_style.format(n).translate(marks)}
    if ending in (".parquet", ".xlsx") and draw(st.booleans()):
        styles = {}
    case = draw(st.sampled_from([str.lower, str.upper, str.title]))
    cells = [[styles.get(type(cell), lambda same: same)(cell) for cell in row] for row in draw(st.permutations(rows))]
    frame = pd.DataFrame(cells, columns=header)[draw(st.permutations(header))].rename(columns=case)
    writers = {
        ".json": frame.to_json(orient="records"),
        ".jsonl": frame.to_json(orient="records", lines=True),
        ".parquet": frame.to_parquet,
        ".xlsx": lambda path: frame.to_excel(path, startrow=2),
    } if "csv" not in ending else {ending: draw(as_csv(frame))}  # fmt: skip
    return writers[ending], f"table{ending}"


@st.composite
def as_csv(draw, frame):
    delimiter, newline = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
    above = draw(st.sampled_from(["", "\ufeff", f"sep={delimiter}\n", "Prices, by date\n\n"]))
    quoting, index = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])), draw(st.booleans())
    return above + frame.to_csv(sep=delimiter, lineterminator=newline, quoting=quoting, index=index)


HEADER = ["Date", "Ticker", "Title", "Close", "Volume"]
ROWS = [
    [date(2024, 1, 11), "NA", 'Up; "a lot", they say', 1234.5, 1_200_000.0],
    [date(2024, 1, 12), "000001", "NA", 185.25, 900.0],
    [date(2024, 1, 16), "TRUE", "Café | 解放", 0.75, 1000.0],
]


def content(rows):
    return sorted(({**row, "row": 0, "stamp": ""} for row in rows), key=str)


@settings(max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(resaved(HEADER, ROWS))
def test_a_table_saved_in_any_style_gives_the_same_rows(news, bars, saved):
    clean = pd.DataFrame(ROWS, columns=HEADER).to_csv(index=False)
    assert content(bars(*saved)) == content(bars(clean))
    assert content(news(*saved)) == content(news(clean))
