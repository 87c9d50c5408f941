"""JSON, JSON Lines and Parquet: records that name their own fields."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.errors import NewsvaneError
from tasks.ingest.alphavantage.notices import notice_in
from tasks.ingest.files.cells import CHUNK_ROWS, Cells, chunked, is_blank, quoted
from tasks.ingest.files.streams import read_document, read_lines, read_start

Record = tuple[int, Any]  # A place in the file and what is there, which should be an object.

LONGEST_NOTICE = 4096


@dataclass(frozen=True)
class JsonLines:
    """Records that are read afresh on each pass. A line that isn't JSON stays text."""

    path: Path
    encoding: str

    def __iter__(self) -> Iterator[Record]:
        for number, line in enumerate(read_lines(self.path, self.encoding), 1):
            try:
                yield number, orjson.loads(line)
            except orjson.JSONDecodeError:
                if line.strip():
                    yield number, line.strip()


def load_json(path: Path, encoding: str) -> Any:
    """The document, or `JsonLines` if it has an object on each line, as many files named .json do."""
    text = read_document(path, encoding)
    first, _, rest = text.lstrip().partition("\n")
    if first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{"):
        return JsonLines(path, encoding)
    return orjson.loads(text)


def refuse_notice(path: Path, encoding: str) -> None:
    """Alpha Vantage sends a notice as JSON even when asked for CSV. Its text can hold the key, so it isn't quoted."""
    with suppress(orjson.JSONDecodeError):
        reply = orjson.loads(read_start(path, encoding, LONGEST_NOTICE))
        if isinstance(reply, dict) and notice_in(reply):
            raise NewsvaneError("It is a saved notice from Alpha Vantage, such as a rate limit. Fetch the data again.")


def records_in(document: Any) -> Iterable[Record]:
    """A list of objects, bare or as the one such list in an object."""
    if isinstance(document, JsonLines):
        return document
    if isinstance(document, dict):
        lists = [value for key, value in document.items() if _holds_records(key, value)]
        document = lists[0] if len(lists) == 1 else None if _is_keyed(document) else [document]
    if not isinstance(document, list):
        raise NewsvaneError('It is neither an Alpha Vantage reply nor a list of objects (orient="records" in pandas).')
    return list(enumerate(document, 1))


def record_cells(records: Iterable[Record]) -> Iterator[Cells]:
    keys: dict[str, None] = {}  # Kept between chunks, as a later one may lack a key altogether.
    for chunk in chunked(record for record in records if not _is_empty(record[1])):
        objects = [value if isinstance(value, dict) else {} for _, value in chunk]
        keys.update(dict.fromkeys(chain.from_iterable(objects)))
        if not keys:
            raise NewsvaneError(
                "Its rows are not JSON objects. A .json file holds a list of them, a .jsonl one a line."
            )
        columns = [[value.get(key) for value in objects] for key in keys]
        yield Cells(list(keys), columns, [row for row, _ in chunk], [_fault(value) for _, value in chunk])


def _fault(value: Any) -> str | None:
    return None if isinstance(value, dict) else f"{quoted(str(value))} is not a JSON object"


def parquet_cells(path: Path) -> Iterator[Cells]:
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:  # A row group may not fit in memory.
        done = 0
        for batch in file.iter_batches(CHUNK_ROWS):
            filled = reduce(pc.or_, map(pc.is_valid, batch.columns))
            rows = [done + at + 1 for at in pc.indices_nonzero(filled).to_pylist()]
            if rows:
                yield Cells(batch.schema.names, batch.filter(filled).columns, rows, [None] * len(rows))
            done += len(batch)


def _holds_records(key: str, value: Any) -> bool:
    return isinstance(value, list) and (key == "feed" or any(isinstance(item, dict) for item in value))


def _is_keyed(document: dict[str, Any]) -> bool:
    """A table by column or by day, which is no single record."""
    return all(isinstance(value, dict | list) for value in document.values())


def _is_empty(value: Any) -> bool:
    return isinstance(value, dict) and all(map(is_blank, value.values()))
