"""Dates and times as people and programs write them. Nothing that is left out is filled in."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from storage.errors import UsageError
from tasks.ingest.files.ambiguity import settle

ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?")
ALPHA_VANTAGE = re.compile(r"\d{8}T\d{4}(\d\d)?Z?")
COMPACT = re.compile(r"(19|20)\d{6} ?\d{4}(\d\d)?")
NUMBER = re.compile(r"(\d{5}|\d{9,19})([.,]\d+)?")
TIME = re.compile(
    r"(?:(?<=\d)T|\s(?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(?:(?:GMT|UTC)?\s?([+-])(\d\d?):?(\d\d)?(?!\d)|([a-z]{1,4})\b)?",
    re.IGNORECASE,
)
DAY_OR_MONTH_FIRST = re.compile(r"\D*\d\d?\D+\d\d?\D+\d\d")
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
# CST, IST and BST each name several zones, so they are left unreadable.
OFFSETS = {"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "HKT": 8}
ZONES: dict[str, tzinfo] = {name: timezone(timedelta(hours=hours)) for name, hours in OFFSETS.items()}
ZONES["ET"] = ZoneInfo("America/New_York")
EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_stamp(text: str, order: str) -> date | datetime | None:
    """A bare date, a time with or without a zone, or None. `order` is dmy or mdy."""
    try:
        stamp = _stamp(text, order)
    except (ValueError, KeyError, OverflowError):
        return None
    return stamp if 1900 <= stamp.year < 2200 else None


def date_order(stamps: Iterable[tuple[int, str]], usual: str | None = None) -> str:
    """Whether a file's rows put the day or the month first. `usual` is its vendor's habit, used if they don't show."""
    votes, doubtful, decisive = {"dmy": 0, "mdy": 0}, None, None
    for row, text in stamps:
        if DAY_OR_MONTH_FIRST.match(text):
            day_first, month_first = read_stamp(text, "dmy"), read_stamp(text, "mdy")
            if bool(day_first) != bool(month_first):
                votes["dmy" if day_first else "mdy"] += 1
                decisive = decisive or (row, text)
            elif day_first != month_first:
                doubtful = doubtful or (row, text)
    example = doubtful or decisive
    if example is None or (usual and not decisive):
        return usual or "mdy"
    return settle("--date-order", votes, example)


def in_utc(moment: datetime) -> datetime:
    """At a clock change a wall time has two readings. The later one can't look ahead."""
    if isinstance(moment.tzinfo, timezone):
        return moment.astimezone(UTC)
    return max(moment.astimezone(UTC), moment.replace(fold=1).astimezone(UTC))


def zone_named(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UsageError(f'--timezone "{name}" is not a zone. Try UTC or America/New_York.') from error


def _stamp(text: str, order: str) -> date | datetime:
    if ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    if ALPHA_VANTAGE.fullmatch(text):  # In UTC, with midnight for a date that has no time.
        moment = datetime.fromisoformat(text).replace(tzinfo=UTC)
        return moment.date() if moment.time() == time.min else moment
    if COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:].lstrip()}")
    if number := NUMBER.fullmatch(text):
        return _counted(number[1], float((number[2] or "0").replace(",", ".")))
    if clock := TIME.search(text):
        return datetime.combine(_day(f"{text[: clock.start()]} {text[clock.end() :]}", order), _time(clock))
    return _day(text, order)


def _counted(whole: str, fraction: float) -> date | datetime:
    """A spreadsheet's count of days, or Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    if len(whole) == 5:
        moment = EXCEL_EPOCH + timedelta(days=int(whole), seconds=round(fraction * 86_400))
        return moment if fraction else moment.date()
    per_second = 1000 ** ((len(whole) - 8) // 3)
    return UNIX_EPOCH + timedelta(microseconds=(int(whole) * 10**6 + round(fraction * 10**6)) // per_second)


def _time(match: re.Match[str]) -> time:
    hour, minute, second, fraction, half, sign, hours, minutes, name = match.groups("")
    zone = ZONES[name.upper()] if name else None
    if sign:
        zone = timezone(timedelta(hours=int(sign + hours), minutes=int(sign + (minutes or "0"))))
    hour_of_day = int(hour) if not half or int(hour) > 12 else int(hour) % 12 + 12 * (half in "pP")
    return time(hour_of_day, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")), zone)


@lru_cache(maxsize=1 << 15)
def _day(text: str, order: str) -> date:
    parts = re.findall(r"[^\s,./年月日-]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", WEEKDAY.sub("", text.lower())))
    if len(parts) == 1 and parts[0].isdigit() and len(parts[0]) == 8:
        return date.fromisoformat(parts[0])
    first, second, last = parts
    if first.isdigit() and len(first) == 4:
        return date(int(first), _month(second), int(last))
    day, month = (first, second) if second.isalpha() or (order == "dmy" and first.isdigit()) else (second, first)
    century = 0 if len(last) != 2 else 1900 if last >= "60" else 2000
    return date(century + int(last), _month(month), int(day))


def _month(text: str) -> int:
    named = [number for number, name in enumerate(MONTHS, 1) if len(text) >= 3 and name.startswith(text)]
    return named[0] if named else int(text)
