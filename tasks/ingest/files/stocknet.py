"""An unpacked copy of StockNet (Xu and Cohen 2018): tweet/raw/TICKER/DAY and price/raw/TICKER.csv."""

import html
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from storage.errors import UsageError
from storage.rows import NEWS
from tasks.ingest.files.cells import quoted
from tasks.ingest.files.paths import NOT_DATA, find_files
from tasks.ingest.files.records import JsonLines
from tasks.ingest.files.stamps import in_utc, read_stamp
from tasks.ingest.files.streams import refusing_damage

ENTITY = re.compile(r"&#?\w+;")  # html.unescape alone would also turn "&copy=1" in a link into a sign.


def tweet_folders(root: Path) -> list[Path]:
    """One for each ticker."""
    return [folder for folder in _visible(_repository(root) / "tweet" / "raw") if folder.is_dir()]


def price_files(root: Path) -> list[Path]:
    return find_files([_repository(root) / "price" / "raw"])


def read_tweets(folder: Path) -> pa.Table:
    """A file's name is not its tweets' day in UTC, so only `created_at` is used. Rows count on from file to file."""
    with refusing_damage("tweets"):
        tweets = [tweet for file in _visible(folder) for _, tweet in JsonLines(file, "utf-8-sig")]
        shared = {"source": "Twitter", "mentions": [{"ticker": folder.name}], "topics": []}
        return pa.Table.from_pylist([{"row": row, **shared, **_tweet(t)} for row, t in enumerate(tweets, 1)], NEWS)


def _tweet(tweet: Any) -> dict[str, Any]:
    match tweet:
        case {"id_str": str(number), "text": str(text), "created_at": str(stamp)}:
            title = ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
            return {"key": f"tweet:{number}", "title": title, "stamp": stamp, **_published(stamp)}
    return {"unreadable": f"{quoted(str(tweet))} is not a tweet with id_str, text and created_at"}


def _published(stamp: str) -> dict[str, Any]:
    moment = read_stamp(stamp, "mdy")
    if isinstance(moment, datetime) and moment.tzinfo:
        return {"published_at": in_utc(moment)}
    return {"unreadable": f"created_at is {quoted(stamp)}, which is not a time with a zone"}


def _repository(root: Path) -> Path:
    candidates = [root, *_visible(root)] if root.is_dir() else []
    for folder in candidates:
        if (folder / "tweet" / "raw").is_dir() and (folder / "price" / "raw").is_dir():
            return folder
    raise UsageError(f"{root} is not an unpacked copy of StockNet, which has the folders tweet/raw and price/raw.")


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not NOT_DATA.match(path.name))
