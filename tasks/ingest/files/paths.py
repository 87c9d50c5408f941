"""Which files hold data, and what their names say about them."""

import re
from collections.abc import Iterable
from pathlib import Path

from storage.errors import NewsvaneError, UsageError

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz"], "CSV"),
    **dict.fromkeys([".json", ".json.gz"], "JSON"),
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz"], "JSON Lines"),
    ".parquet": "Parquet",
    ".xlsx": "xlsx",
}
SUPPORTED = "CSV, TSV, JSON or JSON Lines (plain or gzipped), Parquet or xlsx"
NOT_DATA = re.compile(r"\.|~\$|__MACOSX|(?i:readme|licen[cs]e|copying|notice|changelog)(\.|$)")

STOOQ_NAME = re.compile(r"([a-z]{1,5}(?:-[a-z])?)_us_d")
TICKER_NAME = re.compile(
    r"(?i:(?:daily|splits|dividends)[-_](?:(?:un)?adjusted[-_])?)?"
    r"(\^?[A-Z]{1,5}(?:[-.][A-Z]{1,2})?|\d{4,6}\.[A-Za-z]{1,2})"
)
ORDINARY_WORDS = {"DATA", "NEWS", "PRICE", "STOCK", "DAILY", "QUOTE", "OHLC", "OHLCV", "BARS", "FEED", "FILE", "TEST"}


def find_files(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the data files under folders, in sorted order."""
    return [file for path in paths for file in _files_at(path)]


def format_of(path: Path) -> str:
    if ending := _ending(path):
        return FORMATS[ending]
    raise NewsvaneError(f"Its name doesn't end like a file that can be read. Save it as {SUPPORTED}.")


def stem_of(path: Path) -> str:
    """The name without its ending, or the " (1)" that a browser adds to a second download."""
    return re.sub(r" ?\(\d+\)$", "", path.name[: -len(_ending(path))])


def ticker_in_name(path: Path) -> str | None:
    """Capitals are what tell COST.csv from cost.csv, so a name in small letters counts only in Stooq's pattern."""
    match = STOOQ_NAME.fullmatch(stem_of(path)) or TICKER_NAME.fullmatch(stem_of(path))
    return match[1].upper() if match and match[1] not in ORDINARY_WORDS else None


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*") if _is_data(file.relative_to(path)) and file.is_file())
    if not found:
        raise UsageError(f"{path} holds no {SUPPORTED} files.")
    return found


def _is_data(relative: Path) -> bool:
    return bool(_ending(relative)) and not any(map(NOT_DATA.match, relative.parts))


def _ending(path: Path) -> str:
    return next((ending for ending in FORMATS if path.name.lower().endswith(ending)), "")
