"""A file of news as NEWS rows, a chunk at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from storage.clock import Clock
from storage.errors import NewsvaneError
from storage.rows import MOMENT, NEWS
from tasks.ingest.alphavantage.replies import parse_news
from tasks.ingest.files.cells import chunked, quoted, to_table
from tasks.ingest.files.columns import Vocabulary, note_unreadable
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import format_of
from tasks.ingest.files.records import Record, records_in
from tasks.ingest.files.stamps import DAY_OR_MONTH_FIRST, date_order, in_utc, read_stamp, zone_named
from tasks.ingest.files.streams import refusing_damage
from tasks.ingest.files.tables import DataFile

HEADERS = {
    "published_at": "publishedat timepublished publishedutc published publisheddate publishdate publicationdate "
    "pubdate datetime timestamp date createdat created day datum 日期 time",
    "time": "time uhrzeit 时间",
    "title": "title headline headlines articletitle titel 标题 tweet text",
    "summary": "summary description abstract snippet teaser",
    "body": "body content articletext fulltext article text",
    "url": "url link articleurl",
    "source": "source publisher sourcename site",
    "id": "id articleid idstr uuid guid",
    "ticker": "tickers ticker symbols symbol stocks stock stocksymbol tickersymbol",
}
ADDRESS = r"\w\.\w+(?::\d+)?[/?]\S|://[^/]+/\S"  # Not "n/a" or a site's front page, which many articles can share.


def read_news(path: Path, options: FileOptions, clock: Clock) -> Iterator[pa.Table]:
    """Raises NewsvaneError, perhaps after some chunks, if the file can't be read or is ambiguous."""
    with refusing_damage(format_of(path)):
        file = DataFile(path, options, Vocabulary(HEADERS, options.columns))
        records = () if file.json is None or options.columns else records_in(file.json)
        if _is_feed(records):
            yield from (_feed_rows(chunk, clock) for chunk in chunked(records))
        else:
            stamps = _Stamps(file, clock)
            yield from (_articles(frame, stamps.moments(frame), file) for frame in _frames(file))


def _is_feed(records: Iterable[Record]) -> bool:
    items = (item for _, item in islice(records, 10) if isinstance(item, dict))
    return any("time_published" in item and isinstance(item.get("ticker_sentiment"), list) for item in items)


def _feed_rows(records: list[Record], clock: Clock) -> pa.Table:
    rows, items = zip(*records, strict=True)
    return parse_news(list(items), clock).set_column(0, "row", pa.array(rows, pa.int64()))


def _frames(file: DataFile) -> Iterator[pd.DataFrame]:
    for cells in file.cells():
        file.vocabulary.require(cells.header, "published_at", "title")
        frame = file.vocabulary.read(cells)
        yield frame.assign(published_at=_with_time(frame["published_at"], frame.get("time")))


def _with_time(days: pd.Series, times: pd.Series | None) -> pd.Series:
    """A date column and a time column as one. If either is a whole stamp already, it stands alone."""
    if times is None:
        return days
    days = days.where(times.isna(), days.str.replace(r"[T ]00:00:00$", "", regex=True))
    times = times.str.replace(r"^(?:1899-12-3[01]|1900-01-01)[T ]", "", regex=True)  # A spreadsheet's day zero.
    joined = (days + " " + times).mask(times.str.contains(r"\d[-./]\d\d?[-./]\d|^\d{9}"), times)
    return joined.mask(times.isna() | days.str.contains(":"), days)


@dataclass(frozen=True)
class _Stamps:
    """What holds for the whole file is found by another pass over it, and only if a row depends on it."""

    file: DataFile
    clock: Clock

    def moments(self, frame: pd.DataFrame) -> pd.Series:
        written = frame["published_at"].dropna()
        order = self._order if written.str.match(DAY_OR_MONTH_FIRST.pattern).any() else "mdy"
        zone = zone_named(self.file.options.timezone)
        days, moments = {}, {}
        for row, text in zip(written.index.tolist(), written.tolist(), strict=True):
            stamp = read_stamp(text, order)
            if not isinstance(stamp, datetime):
                days[row] = stamp
            elif stamp.time() == time.min and self._midnights_are_dates:
                days[row] = stamp.date()
            elif stamp.tzinfo or zone:
                moments[row] = in_utc(stamp if stamp.tzinfo else stamp.replace(tzinfo=zone))
            else:
                raise NewsvaneError(
                    f"Row {row} has the time {quoted(text)}, with no zone. "
                    f"Give --timezone, such as UTC or {self.clock.zone}."
                )
        ends = self.clock.ends_of(_series(days, pa.date32()))
        return pd.concat([ends.dt.as_unit("us"), _series(moments, MOMENT)]).reindex(frame.index)

    @cached_property
    def _order(self) -> str:
        return self.file.options.date_order or date_order(self._every())

    @cached_property
    def _midnights_are_dates(self) -> bool:
        """Spreadsheets and pandas write a bare date as midnight, which would put the news a day early.

        True midnights are no commoner than other times, so they stand only if some time is over half as common.
        """
        stamps = (read_stamp(text, "dmy") or read_stamp(text, "mdy") for _, text in self._every())
        times = Counter(stamp.time() for stamp in stamps if isinstance(stamp, datetime))
        return times.pop(time.min, 0) >= 2 * max(times.values(), default=0)

    def _every(self) -> Iterator[tuple[int, str]]:
        for frame in _frames(self.file):
            yield from frame["published_at"].dropna().astype(object).items()


def _series(values: dict[int, date | None] | dict[int, datetime], kind: pa.DataType) -> pd.Series:
    return pa.array(list(values.values()), kind).to_pandas(date_as_object=False).set_axis(list(values))


def _articles(frame: pd.DataFrame, moments: pd.Series, file: DataFile) -> pa.Table:
    unnamed = file.options.ticker if "ticker" in frame else file.ticker()
    frame = frame.reindex(columns=[*HEADERS, "unreadable"]).astype("str")
    failed = frame["published_at"].notna() & moments.isna()
    by_id = "id:" + frame["source"] + ":" + frame["id"] + ":" + frame["title"]  # Two files may both count from 1.
    rows = frame.assign(
        row=frame.index,
        unreadable=note_unreadable(frame, "published_at", failed, "a date or time"),
        key=frame["url"].where(frame["url"].str.contains(ADDRESS), by_id),
        stamp=frame["published_at"],
        published_at=moments,
        mentions=list(map(_mentions, frame["ticker"].fillna(unnamed or "").tolist())),
        topics=[[]] * len(frame),
    )
    return to_table(rows, NEWS)


@lru_cache(maxsize=1 << 12)
def _mentions(cell: str) -> list[dict[str, str]]:
    """`AAPL, MSFT`, `AAPL MSFT` and `['AAPL', 'MSFT']` are two tickers; `BRK B` and `$ AAPL` are one."""
    listed = re.sub(r"""[][{}'"]""", "", cell) if cell.startswith(("[", "{")) else cell
    tickers = map(str.strip, re.split(r"[,;|]|(?<=[^\s$])\s+(?![ABab]$|[ABab][\s,;|])", listed))
    return [{"ticker": ticker} for ticker in dict.fromkeys(tickers) if ticker]
