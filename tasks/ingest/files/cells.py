"""A run of rows from any format, and its cells as text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any, TypeVar

import orjson
import pandas as pd
import pyarrow as pa

from storage.errors import NewsvaneError
from tasks.ingest.files.streams import MAX_CELL

CHUNK_ROWS = 10_000  # With full article bodies, about 100 MB.

T = TypeVar("T")


@dataclass(frozen=True)
class Cells:
    header: Sequence[str]
    columns: Sequence[Any]  # A Python sequence or an Arrow array for each name in `header`.
    rows: Sequence[int]  # Places in the file, counted from 1.
    faults: Sequence[str | None]  # Why a row as a whole can't be read.

    def text(self, position: int, numeric: bool) -> pd.Series:
        """One column, trimmed, with blanks missing."""
        column = self.columns[position]
        values = column.to_pylist() if isinstance(column, pa.Array) else column
        written = [value if type(value) is str else _text(value, numeric) for value in values]
        text = pd.Series(written, index=pd.Index(self.rows, dtype="int64"), dtype="str").str.strip()
        if (long := text.str.len() > MAX_CELL).any():
            raise NewsvaneError(f"Row {long.idxmax()} has a cell over the limit of {MAX_CELL:,} characters.")
        return text.where(text != "")


def chunked(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, CHUNK_ROWS)), [])


def to_table(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    """The schema's columns that the frame lacks are null."""
    columns = [pa.array(frame[f.name], f.type) if f.name in frame else pa.nulls(len(frame), f.type) for f in schema]
    return pa.table(columns, schema=schema)


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 200 else f'"{text[:200]}..."'


def _text(value: Any, numeric: bool = False) -> str:
    match value:
        case None:
            return ""
        case float() | Decimal() if math.isnan(value):
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case float() | Decimal() if numeric:
            return f"{float(value):.17e}"  # Exact, and unlike 1.234 it can't be taken for another number.
        case date() | time():
            return value.isoformat()
        case bool():
            return str(value).upper()  # A spreadsheet turns the ticker TRUE into a boolean.
        case bytes():
            return value.decode()
        case list():
            return ", ".join(map(_text, value))
        case {"ticker": name} | {"symbol": name} | {"name": name}:
            return _text(name)
        case dict():
            return orjson.dumps(value, default=str).decode()
    return str(value)
