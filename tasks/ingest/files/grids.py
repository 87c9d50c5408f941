"""CSV files and worksheets: grids of cells, with a header somewhere near the top."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from itertools import accumulate, chain, islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from storage.errors import NewsvaneError
from tasks.ingest.files.cells import Cells, chunked, is_blank, quoted
from tasks.ingest.files.columns import Vocabulary, plain
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.streams import MAX_CELL, MAX_WORKBOOK, read_lines, unpacked_limit

HEADER_WITHIN = 50
DELIMITERS = ",;\t|"


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    values: Sequence[Any]
    fault: str | None = None

    def names(self) -> list[str]:
        return ["" if value is None else str(value).strip() for value in self.values]


def csv_cells(path: Path, options: FileOptions, vocabulary: Vocabulary) -> Iterator[Cells]:
    """The delimiter is whichever reveals a header, which makes `sep=;` just another title row."""
    csv.field_size_limit(MAX_CELL)
    lines = read_lines(path, options.encoding)
    top = list(islice(lines, HEADER_WITHIN))
    delimiter = max(DELIMITERS, key=lambda mark: _best_header(top, mark, vocabulary))
    header, rows = _split_header(_csv_rows(chain(top, lines), delimiter), vocabulary)
    named = max((at + 1 for at, name in enumerate(header) if name), default=0)
    return _cells(header, (_checked(row, named, delimiter) for row in rows))


def xlsx_cells(path: Path, options: FileOptions, vocabulary: Vocabulary) -> Iterator[Cells]:
    from openpyxl import load_workbook  # Slow to import, and most imports never need it.

    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > (limit := min(MAX_WORKBOOK, unpacked_limit(path))):
            raise NewsvaneError(f"It unpacks to over {limit:,} bytes, the limit for this workbook. Save it as CSV.")
    with (
        closing(load_workbook(path, read_only=True, data_only=True)) as results,
        closing(load_workbook(path, read_only=True)) as formulas,
    ):
        sheets = {sheet.title: (sheet, formulas[sheet.title]) for sheet in results.worksheets}
        name = options.sheet or _only_sheet(sheets, vocabulary)
        if name not in sheets:
            raise NewsvaneError(f'It has no sheet "{name}". Give --sheet one of: {", ".join(sheets)}.')
        yield from _cells(*_split_header(_sheet_rows(*sheets[name]), vocabulary))


def _best_header(top: list[str], delimiter: str, vocabulary: Vocabulary) -> int:
    return max((vocabulary.recognises(line.split(delimiter)) for line in top), default=0)


def _csv_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The csv module, unlike pandas, shows which rows are short, long or misquoted, and where they are."""
    last_line: deque[str] = deque(maxlen=1)
    reader = csv.reader(_remembering(lines, last_line), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            values = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > number or len(last_line[0]) > MAX_CELL:
                raise NewsvaneError(f"Row {number} has an unclosed quote or an overlong cell ({error}).") from error
            yield Row(number, [], f"the quotes are misplaced in {quoted(last_line[0].strip())}")
        else:
            if any(map(str.strip, values)):
                yield Row(number, values)


def _remembering(lines: Iterable[str], seen: deque[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line


def _checked(row: Row, width: int, delimiter: str) -> Row:
    """With a cell too many or too few, the others may be under the wrong headers."""
    if row.fault or (len(row.values) >= width and not "".join(row.values[width:]).strip()):
        return row
    line = quoted(delimiter.join(row.values))
    return Row(row.number, [], f"the header has {width} cells, but this row has {len(row.values)}: {line}")


def _only_sheet(sheets: dict[str, tuple[Any, Any]], vocabulary: Vocabulary) -> str:
    """A sheet of notes has no header, so it doesn't count as data."""
    tops = {name: islice(_sheet_rows(*pair), HEADER_WITHIN) for name, pair in sheets.items()}
    tables = [name for name, top in tops.items() if any(vocabulary.recognises(row.names()) > 1 for row in top)]
    if len(tables) > 1:
        raise NewsvaneError(f"It has data on several sheets: {', '.join(tables)}. Choose one with --sheet.")
    return next(iter(tables or sheets))


def _sheet_rows(results: Any, formulas: Any) -> Iterator[Row]:
    results.reset_dimensions()  # Some programs record too small a size, which would cut rows off.
    formulas.reset_dimensions()
    for number, pair in enumerate(zip(results.iter_rows(), formulas.iter_rows(values_only=True), strict=True), 1):
        values = list(map(_sheet_value, *pair))
        if not all(map(is_blank, values)):
            yield Row(number, values)


def _sheet_value(cell: Any, formula: Any) -> Any:
    value = cell.value
    if value is None and cell.data_type == "n":
        return formula  # Never calculated: the title "=1+1", saved by a script.
    if isinstance(value, datetime) and value.time() == time.min and "h" not in cell.number_format.lower():
        return value.date()
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # The ticker 000001.
    return value


def _split_header(rows: Iterator[Row], vocabulary: Vocabulary) -> tuple[list[str], Iterator[Row]]:
    top = list(islice(rows, HEADER_WITHIN))
    names = [row.names() for row in top]
    scores = list(map(vocabulary.recognises, names))
    if not any(scores):
        raise NewsvaneError(
            f"None of its first {HEADER_WITHIN} rows is a known header. Name the columns with --column FIELD=HEADER."
        )
    at = scores.index(max(scores))
    for last in range(max(at + 1, 2), min(at + 3, len(top))):
        if names[last] and plain(names[last][0]) in ("date", "datetime") and not any(names[last][1:]):
            tickers = names[at + 1 if last == at + 2 else at - 1]
            return _yfinance_header(names[at], tickers), chain(top[last + 1 :], rows)
    return names[at], chain(top[at + 1 :], rows)


def _yfinance_header(fields: list[str], tickers: list[str]) -> list[str]:
    """Three header rows as one, spelled as pandas does in Parquet. A merged cell holds for those to its right."""
    pairs = zip_longest(fields[1:], tickers[1:], fillvalue="")
    filled = accumulate(pairs, lambda left, pair: (pair[0] or left[0], pair[1] or left[1]))
    return ["Date", *map(str, filled)]


def _cells(header: list[str], rows: Iterable[Row]) -> Iterator[Cells]:
    names = set(header)
    for chunk in chunked(rows):
        for row in (row for row in chunk if row.values and row.values[0] in names):
            if set(row.values) == names and row.names() != header:
                raise NewsvaneError(
                    f"Row {row.number} starts a table with its columns in another order. Split the file."
                )
        # The header goes along so that a column which no row reaches still exists.
        columns = islice(zip_longest(header, *(row.values for row in chunk)), len(header))
        yield Cells(header, [c[1:] for c in columns], [row.number for row in chunk], [row.fault for row in chunk])
