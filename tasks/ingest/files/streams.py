"""A file's text, within stated limits, and one error type for whatever is wrong with it."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from storage.errors import NewsvaneError

MAX_CELL = 1_000_000  # Characters. A long article has 50,000.
MAX_LINE = 10_000_000
MAX_DOCUMENT = 250_000_000  # A JSON document is parsed whole, which takes several times its size in memory.
MAX_WORKBOOK = 1_000_000_000  # Bytes, unpacked.
MAX_PACKING = 100  # Real text shrinks 3 to 20 times.
ALWAYS_UNPACKED = 20_000_000  # Below this, the ratio does no harm.


@contextmanager
def refusing_damage(format_name: str) -> Iterator[None]:
    """gzip, zipfile, openpyxl and pyarrow share no error type: a damaged file can raise nearly any."""
    try:
        yield
    except NewsvaneError:
        raise
    except UnicodeError as error:
        raise NewsvaneError(
            f"It can't be decoded ({error}). Name its encoding with --encoding, such as cp1252, utf-16 or gb18030."
        ) from error
    except Exception as error:
        raise NewsvaneError(f"It can't be read as {format_name}: {str(error).rstrip('.') or repr(error)}.") from error


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    unpacked, limit = 0, unpacked_limit(path)
    with _open(path, encoding) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
            unpacked += len(line)
            if len(line) > MAX_LINE:
                raise NewsvaneError(f"Row {number} is over the limit of {MAX_LINE:,} characters.")
            if unpacked > limit:
                raise NewsvaneError(f"It unpacks to over {MAX_PACKING} times its size. If that is right, gunzip it.")
            yield line


def read_start(path: Path, encoding: str, characters: int) -> str:
    with _open(path, encoding) as stream:
        return stream.read(characters)


def read_document(path: Path, encoding: str) -> str:
    text = read_start(path, encoding, MAX_DOCUMENT + 1)
    if len(text) > MAX_DOCUMENT:
        raise NewsvaneError(f"It is over the limit of {MAX_DOCUMENT:,} characters for JSON. Save it as .jsonl.")
    return text


def unpacked_limit(path: Path) -> int:
    return max(ALWAYS_UNPACKED, MAX_PACKING * path.stat().st_size)


def _open(path: Path, encoding: str) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline="")
    return path.open(encoding=encoding, newline="")
