"""A file of daily bars, splits or dividends as typed rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path

import pandas as pd
import pyarrow as pa

from storage.errors import NewsvaneError
from storage.rows import ACTIONS, BARS, Prices
from tasks.ingest.alphavantage.replies import is_price_reply, parse_prices
from tasks.ingest.files.cells import Cells, quoted, to_table
from tasks.ingest.files.columns import NUMERIC, Vocabulary, note_unreadable, plain
from tasks.ingest.files.numbers import decimal_mark, read_numbers
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import STOOQ_NAME, format_of, stem_of
from tasks.ingest.files.stamps import NUMBER, date_order, read_stamp, zone_named
from tasks.ingest.files.streams import refusing_damage
from tasks.ingest.files.tables import DataFile

HEADERS = {
    "day": "date day tradedate timestamp datetime effectivedate exdividenddate data datum 日期 time",
    "time": "time",
    "ticker": "ticker symbol stock stocksymbol tickersymbol",
    "open": "open openprice otwarcie eröffnung 开盘",
    "high": "high highprice najwyzszy hoch 最高",
    "low": "low lowprice najnizszy tief 最低",
    "close": "close closelast closeprice closingprice last zamkniecie schluss schlusskurs 收盘",
    "adj_close": "adjclose adjustedclose",
    "volume": "volume vol wolumen volumen 成交量",
    "split": "splitcoefficient splitfactor stocksplits",
    "dividend": "dividendamount dividends dividend",
}
# Alpha Vantage's own lists. Beside bars, "amount" would be turnover.
ACTION_LISTS = {"split": ("effectivedate", "splitfactor"), "dividend": ("exdividenddate", "amount")}
NO_ACTION = {"split": [0, 1], "dividend": [0]}
HEADER_PAIR = re.compile(r"\('(.*)', '(.*)'\)")  # yfinance's field and ticker, in either order.


def read_prices(path: Path, options: FileOptions) -> Prices:
    """Raises NewsvaneError if the file can't be read or is ambiguous."""
    with refusing_damage(format_of(path)):
        file = DataFile(path, options, Vocabulary(HEADERS, options.columns))
        if isinstance(file.json, dict) and is_price_reply(file.json):
            return parse_prices(file.json, options.ticker)
        frames, header = [], list[str]()
        for cells in filter(lambda cells: cells.header or cells.rows, file.cells()):
            header = list(cells.header)
            frames += _frames(cells, file.vocabulary)
        if not frames:
            return Prices()
        return _prices(pd.concat(frames), _source(header, path), file)


def _frames(cells: Cells, vocabulary: Vocabulary) -> Iterator[pd.DataFrame]:
    if kind := next(
        (kind for kind, names in ACTION_LISTS.items() if set(names) <= set(map(plain, cells.header))), None
    ):
        day, value = ACTION_LISTS[kind]
        yield Vocabulary({"day": day, kind: value, "ticker": HEADERS["ticker"]}, {}).read(cells)
        return
    parts = _by_ticker(cells, vocabulary)
    for ticker, part in parts.items():
        vocabulary.require(part.header, "day", "close")
        frame = vocabulary.read(part)
        if len(parts) > 1:  # Blank cells beside other tickers' prices are days on which this one wasn't listed.
            frame = frame[frame.drop(columns="day").notna().any(axis="columns")]
        yield frame.assign(ticker=ticker) if ticker else frame


def _by_ticker(cells: Cells, vocabulary: Vocabulary) -> dict[str | None, Cells]:
    """yfinance puts tickers side by side, which makes a table for each. Any other file is one table."""
    matches = map(HEADER_PAIR.fullmatch, cells.header)
    pairs = [(m[1], m[2]) if m else (name, "") for name, m in zip(cells.header, matches, strict=True)]
    fields, tickers = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    if vocabulary.recognises(tickers) > vocabulary.recognises(fields):
        pairs = [(second, first) if second else (first, "") for first, second in pairs]
    parts: dict[str | None, Cells] = {}
    for ticker in dict.fromkeys(owner for _, owner in pairs if owner):
        own = [at for at, (_, owner) in enumerate(pairs) if owner in (ticker, "")]
        parts[ticker] = replace(cells, header=[pairs[at][0] for at in own], columns=[cells.columns[at] for at in own])
    return parts or {None: cells}


def _source(header: list[str], path: Path) -> str:
    names = set(map(plain, header))
    bars = {"timestamp", "open", "high", "low", "close", "volume"} <= names
    if names & {"splitcoefficient", "effectivedate", "exdividenddate"} or any(name == "4. close" for name in header):
        return "alphavantage"
    if names & {"adjclose", "stocksplits"} or any(map(HEADER_PAIR.fullmatch, header)):
        return "yahoo"
    if bars and not names & {"adjustedclose", *HEADERS["ticker"].split()}:
        return "alphavantage"
    if names & {"openint", "zamkniecie"} or STOOQ_NAME.fullmatch(stem_of(path)):
        return "stooq"
    return "nasdaq" if "closelast" in names else "file"


def _prices(text: pd.DataFrame, source: str, file: DataFile) -> Prices:
    raw = file.options.raw or source == "alphavantage"
    # Adjusted bars have had their splits already, and raw ones are adjusted by their actions alone.
    text = text.drop(columns=["adj_close"] if raw else list(NO_ACTION), errors="ignore")
    text = text.rename_axis("row").reset_index()  # yfinance's tickers share rows, so the numbers can repeat.
    rows = _with_numbers(_with_days(text.assign(ticker=_tickers(text, source, file)), source, file.options), file)
    rows = rows.set_index("row").assign(source=source, basis="raw" if raw else "split_adjusted")
    actions = [_actions(rows, kind) for kind in NO_ACTION if kind in rows]
    bars = to_table(rows, BARS) if "close" in rows else BARS.empty_table()
    return Prices(bars, pa.concat_tables([ACTIONS.empty_table(), *actions]))


def _tickers(text: pd.DataFrame, source: str, file: DataFile) -> pd.Series | str:
    if "ticker" not in text:
        return file.ticker()
    tickers = text["ticker"].fillna(file.options.ticker) if file.options.ticker else text["ticker"]
    return tickers.str.replace(r"(?i)\.us$", "", regex=True) if source == "stooq" else tickers


def _with_days(rows: pd.DataFrame, source: str, options: FileOptions) -> pd.DataFrame:
    distinct = dict(rows.dropna(subset="day").drop_duplicates("day")[["day", "row"]].to_numpy().tolist())
    usual = "mdy" if source == "nasdaq" else None
    order = options.date_order or date_order(((row, text) for text, row in distinct.items()), usual)
    days = pd.to_datetime(rows["day"].map({text: _day(text, row, order, options) for text, row in distinct.items()}))
    if "close" in rows:
        _require_daily(rows.assign(stamp=rows["day"], day=days).dropna(subset="day"))
    unreadable = note_unreadable(rows, "day", rows["day"].notna() & days.isna(), "a date")
    return rows.assign(day=days, unreadable=unreadable)


def _day(text: str, row: int, order: str, options: FileOptions) -> date | None:
    """The calendar date as written. Unix time has none, except by the convention of midnight in UTC."""
    stamp = read_stamp(text, order)
    if not isinstance(stamp, datetime):
        return stamp
    if stamp.tzinfo and NUMBER.fullmatch(text) and stamp.time() != time.min:
        if not options.timezone:
            raise NewsvaneError(f"Row {row} has the Unix time {text}, whose date depends on the zone. Give --timezone.")
        stamp = stamp.astimezone(zone_named(options.timezone))
    return stamp.date()


def _require_daily(rows: pd.DataFrame) -> None:
    """Judged on the file as a whole, so that a repeated row or a halt in trading doesn't refuse it."""
    bars = rows.drop_duplicates([name for name in ("ticker", "stamp", "time") if name in rows])
    repeats = bars.duplicated(["ticker", "day"])
    if repeats.mean() > 1 / 3:
        first = bars[repeats].iloc[0]
        raise NewsvaneError(
            f"Its bars are intraday: row {first['row']}, {quoted(first['stamp'])}, repeats a day. Use daily bars."
        )
    gaps = bars[~repeats].sort_values("day").groupby("ticker")["day"].diff().dt.days.dropna()
    if len(gaps) >= 3 and gaps.quantile(0.25) >= 5:
        raise NewsvaneError(
            f"Its bars are about {gaps.median():.0f} days apart, like weekly or monthly ones. "
            "Use daily bars; if these are, check --date-order."
        )


def _with_numbers(rows: pd.DataFrame, file: DataFile) -> pd.DataFrame:
    fields = [field for field in HEADERS if field in NUMERIC and field in rows]
    mark = file.options.decimal or decimal_mark([rows[field].set_axis(rows["row"]) for field in fields])
    for field in fields:
        values, failed = read_numbers(rows[field], mark)
        rows = rows.assign(**{"unreadable": note_unreadable(rows, field, failed, "a number"), field: values})
    return rows


def _actions(rows: pd.DataFrame, kind: str) -> pa.Table:
    """Every row of a list of splits or dividends, but only the eventful ones among bars."""
    if "close" in rows:
        rows = rows[rows[kind].notna() & ~rows[kind].isin(NO_ACTION[kind])]
    return to_table(rows.assign(kind=kind, value=rows[kind]), ACTIONS)
