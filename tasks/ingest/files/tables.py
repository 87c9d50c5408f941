"""Any supported file as cells, and the ticker of rows that name none."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from storage.errors import NewsvaneError, UsageError
from tasks.ingest.files.cells import Cells
from tasks.ingest.files.columns import Vocabulary
from tasks.ingest.files.grids import csv_cells, xlsx_cells
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import format_of, ticker_in_name
from tasks.ingest.files.records import JsonLines, load_json, parquet_cells, record_cells, records_in, refuse_notice
from tasks.ingest.files.streams import refusing_damage


@dataclass(frozen=True)
class DataFile:
    path: Path
    options: FileOptions
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.options.encoding)
        except LookupError as error:
            raise UsageError(f'--encoding "{self.options.encoding}" is not known. Try cp1252 or utf-16.') from error
        if not self.path.stat().st_size:
            raise NewsvaneError("It is empty.")
        if format_of(self.path) not in ("Parquet", "xlsx"):
            refuse_notice(self.path, self.options.encoding)

    @cached_property
    def json(self) -> Any:
        """What a JSON or JSON Lines file holds; None for other formats."""
        load = {"JSON": load_json, "JSON Lines": JsonLines}.get(format_of(self.path))
        return load(self.path, self.options.encoding) if load else None

    def cells(self) -> Iterator[Cells]:
        """A fresh pass over the rows."""
        match format_of(self.path):
            case "CSV":
                return csv_cells(self.path, self.options, self.vocabulary)
            case "xlsx":
                return xlsx_cells(self.path, self.options, self.vocabulary)
            case "Parquet":
                return parquet_cells(self.path)
        return record_cells(records_in(self.json))

    def ticker(self) -> str:
        """The ticker of a file that has no column for it."""
        if ticker := self.options.ticker or ticker_in_name(self.path):
            return ticker
        raise NewsvaneError(
            "It has no ticker column, and its name is not plainly a ticker. "
            "Give --ticker, or name the column with --column ticker=HEADER."
        )


def read_sound_table(
    path: Path, options: FileOptions, headers: Mapping[str, str], required: tuple[str, ...]
) -> pd.DataFrame:
    """For rows that have no quarantine to go to: one that can't be read refuses the file."""
    frame = read_table(path, options, headers, required)
    if len(unreadable := frame.unreadable.dropna()):
        raise NewsvaneError(f"Row {unreadable.index[0]} can't be read: {unreadable.iloc[0]}.")
    return frame


def read_table(path: Path, options: FileOptions, headers: Mapping[str, str], required: tuple[str, ...]) -> pd.DataFrame:
    """Every field of `headers` as text, and `unreadable`, indexed by row."""
    with refusing_damage(format_of(path)):
        file, frames = DataFile(path, options, Vocabulary(headers, options.columns)), []
        for cells in file.cells():
            file.vocabulary.require(cells.header, *required)
            frames.append(file.vocabulary.read(cells))
    if not frames:
        raise NewsvaneError("It has no rows.")
    return pd.concat(frames).reindex(columns=[*headers, "unreadable"]).astype("str")
