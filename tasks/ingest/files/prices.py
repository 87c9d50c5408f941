"""A file of daily bars, splits or dividends as typed rows."""

import re
from collections.abc import Iterator, Sequence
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
    "close": "close closelast closeprice closingprice last price zamkniecie schluss schlusskurs 收盘",
    "adj_close": "adjclose adjustedclose",
    "volume": "volume vol wolumen volumen 成交量",
    "split": "splitcoefficient stocksplits",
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
        frames: list[pd.DataFrame] = []
        for cells in file.cells():
            frames += _frames(cells, file.vocabulary)
            source = _source(cells.header, path)
        return _prices(pd.concat(frames), source, file) if frames else Prices()


def _frames(cells: Cells, vocabulary: Vocabulary) -> Iterator[pd.DataFrame]:
    for kind, (day, value) in ACTION_LISTS.items():
        if {day, value} <= set(map(plain, cells.header)):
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
    pairs = {at: (m[1], m[2]) for at, m in enumerate(map(HEADER_PAIR.fullmatch, cells.header)) if m}
    firsts, seconds = ([pair[side] for pair in pairs.values()] for side in (0, 1))
    if vocabulary.recognises(seconds) > vocabulary.recognises(firsts):
        pairs = {at: (second, first) if second else (first, "") for at, (first, second) in pairs.items()}
    columns = [(*pairs.get(at, (name, "")), cells.columns[at]) for at, name in enumerate(cells.header)]
    parts: dict[str | None, Cells] = {}
    for ticker in dict.fromkeys(owner for _, owner in pairs.values() if owner):
        header, _, own = zip(*(column for column in columns if column[1] in (ticker, "")), strict=True)
        parts[ticker] = replace(cells, header=header, columns=own)
    return parts or {None: cells}


def _source(header: Sequence[str], path: Path) -> str:
    names = set(map(plain, header))
    bars = {"timestamp", "open", "high", "low", "close", "volume"} <= names
    if names & {"splitcoefficient", "effectivedate", "exdividenddate"} or "4. close" in header:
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
    mark = file.options.decimal or decimal_mark([text[field] for field in HEADERS if field in NUMERIC & set(text)])
    text = text.assign(ticker=_tickers(text, source, file), source=source, basis="raw" if raw else "split_adjusted")
    rows = _with_days(text.reset_index(names="row"), source, file.options)  # yfinance's tickers share their rows.
    actions = [_actions(rows, kind, mark) for kind in NO_ACTION if kind in rows]
    bars = _with_numbers(rows, [field for field in BARS.names if field in NUMERIC & set(rows)], mark)
    return Prices(
        to_table(bars, BARS) if "close" in rows else BARS.empty_table(),
        pa.concat_tables([ACTIONS.empty_table(), *actions]),
    )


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


def _with_numbers(rows: pd.DataFrame, fields: list[str], mark: str) -> pd.DataFrame:
    for field in fields:
        values, failed = read_numbers(rows[field], mark)
        rows = rows.assign(**{"unreadable": note_unreadable(rows, field, failed, "a number"), field: values})
    return rows


def _actions(rows: pd.DataFrame, kind: str, mark: str) -> pa.Table:
    """Every row of a list of splits or dividends, but only the eventful days among bars."""
    actions = _with_numbers(rows, [kind], mark)
    if "close" in rows:
        stated = actions[kind].notna() | (rows[kind].notna() & actions["unreadable"].notna())
        actions = actions[stated & ~actions[kind].isin(NO_ACTION[kind])]
    return to_table(actions.assign(kind=kind, value=actions[kind]), ACTIONS)
