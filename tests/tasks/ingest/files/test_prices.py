import json
from datetime import date

import pandas as pd
import pytest

from storage.errors import NewsvaneError, UsageError

DAY = date(2024, 1, 16)
YAHOO = "Date,Open,High,Low,Close,Adj Close,Volume\n"
STOOQ = "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
ALPHA_VANTAGE = "timestamp,open,high,low,close,adjusted_close,volume,dividend_amount,split_coefficient\n"


def picked(rows, *fields):
    return [tuple(row[field] for field in fields) for row in rows]


def closes_on(*days):
    return "Date;Close\n" + "".join(f"{day};10\n" for day in days)


def closes_of(*values):
    return "Date;Close\n" + "".join(f"2024-01-{16 + at};{value}\n" for at, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "text", "source", "basis", "adj_close"),
    [
        ("AAPL.csv", YAHOO + "2024-01-16,2,4,1,3,2.5,900", "yahoo", "split_adjusted", 2.5),
        ("AAPL.csv.gz", YAHOO + "2024-01-16,2,4,1,3,2.5,900", "yahoo", "split_adjusted", 2.5),
        (
            "AAPL.csv",
            "Date,Open,High,Low,Close,Volume,Dividends,Stock Splits\n2024-01-16 00:00:00+09:00,2,4,1,3,900,1,2",
            "yahoo",
            "split_adjusted",
            None,
        ),
        (
            "a.csv",
            "Price,Close,High,Low,Open,Volume\nTicker,AAPL,AAPL,AAPL,AAPL,AAPL\nDate,,,,,\n2024-01-16,3,4,1,2,900",
            "yahoo",
            "split_adjusted",
            None,
        ),
        (
            "daily_adjusted_AAPL.csv",
            ALPHA_VANTAGE + "2024-01-16,2,4,1,3,2.5,900,0.0000,1.0",
            "alphavantage",
            "raw",
            None,
        ),
        ("daily-AAPL.csv", "timestamp,open,high,low,close,volume\n2024-01-16,2,4,1,3,900", "alphavantage", "raw", None),
        ("aapl_us_d.csv", "Date,Open,High,Low,Close,Volume\n2024-01-16,2,4,1,3,900", "stooq", "split_adjusted", None),
        ("aapl.us.txt", STOOQ + "AAPL.US,D,20240116,000000,2,4,1,3,900,0", "stooq", "split_adjusted", None),
        (
            "AAPL.csv",
            "Date,Close/Last,Volume,Open,High,Low\n01/16/2024,$3.00,900,$2.00,$4.00,$1.00",
            "nasdaq",
            "split_adjusted",
            None,
        ),
        (
            "a.tsv",
            "symbol\tday\topen\thigh\tlow\tclose\tvolume\nAAPL\t2024-01-16\t2\t4\t1\t3\t900",
            "file",
            "split_adjusted",
            None,
        ),
    ],
)
def test_each_vendors_layout_is_recognised(prices, name, text, source, basis, adj_close):
    read = prices(text, name)
    rows = read.bars.to_pylist()
    assert picked(rows, "ticker", "day", "open", "high", "low", "close", "volume") == [("AAPL", DAY, 2, 4, 1, 3, 900)]
    assert picked(rows, "source", "basis", "adj_close", "unreadable") == [(source, basis, adj_close, None)]
    assert len(read.actions) == 0


@pytest.mark.parametrize("by_ticker", [False, True])
@pytest.mark.parametrize(("name", "write"), [("a.csv", "to_csv"), ("a.xlsx", "to_excel"), ("a.parquet", "to_parquet")])
def test_yfinance_tickers_side_by_side_are_stacked(bars, by_ticker, name, write):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["LOW", "NA"]], names=["Price", "Ticker"])
    days = pd.DatetimeIndex(["2024-01-16", "2024-01-17"], name="Date")
    frame = pd.DataFrame([[1.234, None, 10, None], [2.345, 3.456, 20, 30]], days, columns)
    frame = frame.swaplevel(axis=1).sort_index(axis=1) if by_ticker else frame
    assert picked(bars(getattr(frame, write), name, decimal="."), "ticker", "day", "close", "volume") == [
        ("LOW", DAY, 1.234, 10),
        ("LOW", date(2024, 1, 17), 2.345, 20),
        ("NA", date(2024, 1, 17), 3.456, 30),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ALPHA_VANTAGE + "2024-01-16,2,4,1,3,3,9,0.0100,10.0", [("split", 10, None), ("dividend", 0.01, None)]),
        (ALPHA_VANTAGE + "2024-01-16,2,4,1,3,3,x,0.0000,10.0", [("split", 10, None)]),
        (ALPHA_VANTAGE + "2024-01-16,2,4,1,3,3,9,0.0000,x", [("split", None, 'split is "x", which is not a number')]),
        ("effective_date,split_factor\n2024-01-16,1.0460", [("split", 1.046, None)]),
        ("ex_dividend_date,record_date,payment_date,amount\n2024-01-16,None,None,1.69", [("dividend", 1.69, None)]),
    ],
)
def test_alpha_vantage_splits_and_dividends_become_actions(prices, text, expected):
    actions = prices(text, "splits_IBM.csv").actions.to_pylist()
    assert picked(actions, "kind", "value", "unreadable") == expected
    assert set(picked(actions, "ticker", "day")) == {("IBM", DAY)}


def test_raw_bars_keep_their_actions_and_no_adjusted_close(prices):
    read = prices("Date,Close,Adj Close,Stock Splits,Amount\n2024-01-16,3,2,4,7\n2024-01-17,3,2,0,7", raw=True)
    assert picked(read.bars.to_pylist(), "basis", "adj_close") == [("raw", None)] * 2
    assert picked(read.actions.to_pylist(), "day", "kind", "value") == [(DAY, "split", 4)]


def test_a_saved_reply_is_read_as_a_fetched_one(bars):
    reply = {"Meta Data": {"2. Symbol": "IBM"}, "Time Series (Daily)": {"2024-01-16": {"4. close": "3.5"}}}
    assert picked(bars(json.dumps(reply), "a.json"), "ticker", "day", "close", "basis") == [("IBM", DAY, 3.5, "raw")]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["$1,234.50", "1 234.5", "1'234.50", "+1234.5", "1.2345E3", "USD 1234.5"], {}, [1234.5] * 6),
        (["1.234,50 €", "1\u202f234,5", "1234,5"], {}, [1234.5] * 3),
        (["1.234", "12.5"], {}, [1.234, 12.5]),
        (["1.234", "12,5"], {}, [1234, 12.5]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["-$2.5", "null", "", "N/A"], {}, [-2.5, None, None, None]),
    ],
)
def test_numbers_are_read_in_the_way_of_the_whole_file(bars, values, options, expected):
    assert picked(bars(closes_of(*values), **options), "close", "unreadable") == [(value, None) for value in expected]


def test_a_typed_number_is_never_ambiguous(bars):
    rows = [{"date": "2024-01-16", "close": 1.234}, {"date": "2024-01-17", "close": "1,5"}]
    assert picked(bars(json.dumps(rows), "AAPL.json"), "close") == [(1.234,), (1.5,)]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (closes_on("03/04/2024"), {"date_order": "dmy"}, date(2024, 4, 3)),
        (closes_on("03/04/2024"), {"date_order": "mdy"}, date(2024, 3, 4)),
        (closes_on("03/04/2024", "15/04/2024"), {}, date(2024, 4, 3)),
        (closes_on("04/04/2024"), {}, date(2024, 4, 4)),
        ("Date,Close/Last\n03/04/2024,$1", {}, date(2024, 3, 4)),
        ("Date,Close/Last\n03/04/2024,$1\n15/04/2024,$1", {}, date(2024, 4, 3)),
        (closes_on("2024-01-16 23:00:00-05:00"), {}, DAY),
        (closes_on("1705363200000"), {}, DAY),
        (closes_on("1705334400"), {"timezone": "Asia/Shanghai"}, DAY),
    ],
)
def test_a_bar_keeps_its_written_day(bars, text, options, expected):
    assert bars(text, **options)[0]["day"] == expected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("2024-01-19;about 3", 'close is "about 3", which is not a number'),
        ("2024-01-19;1,5", 'close is "1,5", which is not a number'),
        ("2024-01-19;1e999", 'close is "1e999", which is not a number'),
        ("2024-02-30;3", 'day is "2024-02-30", which is not a date'),
        ("Date;Close", 'day is "Date", which is not a date'),
        ("2024-01-19;3;4", 'the header has 2 cells, but this row has 3: "2024-01-19;3;4"'),
        ("2024-01-1", 'the header has 2 cells, but this row has 1: "2024-01-1"'),
        ('"2024"-01-19;3', 'the quotes are misplaced in ""2024"-01-19;3"'),
    ],
)
def test_a_bad_row_is_kept_with_its_reason(bars, line, reason):
    rows = bars(f"{closes_of(1.5, 2.5, 3.5)}\n;\n{line}\n2024-01-22;4.5")
    assert picked(rows, "row", "unreadable") == [(2, None), (3, None), (4, None), (7, reason), (8, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Close,close\n2024-01-16,3,4", 'row 2 has "3" and "4".*--column close=2 or --column close=3'),
        ("Date,Close,Close.1\n2024-01-16,3,4", "columns disagree"),
        (closes_on("03/04/2024", "04/04/2024"), 'Row 2 has "03/04/2024".*--date-order dmy or --date-order mdy'),
        (closes_on("13/04/2024", "04/15/2024"), "written in both ways.*--date-order"),
        (closes_of(10, "1.234"), r'Row 3 has "1.234".*--decimal \. or --decimal ,'),
        (closes_of("1.5", "2,5"), "written in both ways.*--decimal"),
        (closes_on("1705334400"), "Unix time 1705334400.*--timezone"),
        (closes_on("2024-01-16 09:30", "2024-01-16 09:31"), "intraday: row 3"),
        ("Date,Time,Close\n20240116,093000,1\n20240116,093500,1", "intraday"),
        (closes_on("2024-01-05", "2024-01-12", "2024-01-19", "2024-01-26"), "7 days apart"),
        (closes_on("2024-04-01", "2024-03-01", "2024-02-01", "2024-01-01"), "31 days apart"),
        ("Date,Settle\n2024-01-16,3", '"Date, Settle".*--column close=HEADER'),
        ("Date,Open,Close\n2024-01-16,2,3\nDate,Close,Open\n2024-01-17,3,2", "Row 3 starts a table"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_remedy(bars, text, message):
    with pytest.raises(NewsvaneError, match=message):
        bars(text)


def test_repeated_rows_and_a_halt_are_still_daily_bars(bars):
    assert len(bars(closes_on("2024-01-16", "2024-01-16", "2024-01-17", "2024-01-18", "2024-06-03"))) == 5


@pytest.mark.parametrize(
    ("header", "columns", "close"),
    [
        ("Close,Close", {"close": "3"}, 4),
        ("Close,close", {"close": "close"}, 4),
        ("Close,Last Price", {"close": "last price"}, 4),
        ("Last,Close", {}, 4),
    ],
)
def test_a_column_is_chosen_by_name_or_number(bars, header, columns, close):
    assert bars(f"Date,{header}\n2024-01-16,3,4", columns=columns)[0]["close"] == close


def test_twin_columns_that_agree_are_one(bars):
    assert picked(bars("Date,Close,Close\n2024-01-16,3,3\n2024-01-17,,4"), "close") == [(3,), (4,)]


def test_a_wrong_column_option_is_named(bars):
    with pytest.raises(UsageError, match="--column names closing"):
        bars(closes_of(1), columns={"closing": "Close"})
    with pytest.raises(NewsvaneError, match='no column "Size"'):
        bars(closes_of(1), columns={"volume": "Size"})


def test_the_ticker_comes_from_a_column_then_the_option_then_the_name(bars):
    tickers = ["NA", "NAN", "NULL", "TRUE", "000001", "$aapl", ""]
    text = "Date,Ticker,Close\n" + "".join(f"2024-01-16,{ticker},1\n" for ticker in tickers)
    assert [row["ticker"] for row in bars(text, ticker="IBM")] == [*tickers[:-1], "IBM"]
    assert bars(closes_of(1), "AAPL.csv", ticker="IBM")[0]["ticker"] == "IBM"
    with pytest.raises(NewsvaneError, match="--ticker"):
        bars(closes_of(1), "prices.csv")
