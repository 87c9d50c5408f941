"""Which of a file's columns is which of our fields."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from storage.errors import NewsvaneError, UsageError
from tasks.ingest.files.cells import Cells, quoted

NUMERIC = {"open", "high", "low", "close", "adj_close", "volume", "split", "dividend"}
# Alpha Vantage's "4. close", the "Close.1" that pandas makes of a second Close, "Close (USD)", and punctuation.
DECORATION = re.compile(r"^\d\. |\.\d$|\((usd|eur|gbp|cny|hkd|utc|gmt|et)\)|[^\w%]|_")


def plain(header: str) -> str:
    """`Adj Close`, `adj_close` and `<ADJ CLOSE>` are all `adjclose`."""
    return DECORATION.sub("", header.strip().casefold())


@dataclass(frozen=True)
class Vocabulary:
    usual: Mapping[str, str]  # Each field's plain headers, best first. Earlier fields choose first.
    chosen: Mapping[str, str]  # From --column.

    def __post_init__(self) -> None:
        if unknown := self.chosen.keys() - self.usual.keys():
            raise UsageError(f"--column names {min(unknown)}, but the fields are {', '.join(self.usual)}.")

    def recognises(self, header: Sequence[str]) -> int:
        """How many different names in a row could be headers."""
        return len(self._known.intersection(map(plain, header)))

    @cached_property
    def _known(self) -> set[str]:
        return {*" ".join(self.usual.values()).split(), *map(plain, self.chosen.values())} - {""}

    def read(self, cells: Cells) -> pd.DataFrame:
        """The text of each field that the file has, and `unreadable`, indexed by row."""
        fields = {field: _merged(cells, field, found) for field, found in self.locate(cells.header).items()}
        unreadable = pd.Series(cells.faults, index=pd.Index(cells.rows, dtype="int64"), dtype="str")
        return pd.DataFrame({**fields, "unreadable": unreadable})

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]:
        found = {field: _chosen_positions(header, name) for field, name in self.chosen.items()}
        names = list(map(plain, header))
        for field in (field for field in self.usual if field not in self.chosen):
            free = [at for at in range(len(names)) if not any(at in taken for taken in found.values())]
            matches = ([at for at in free if names[at] == usual] for usual in self.usual[field].split())
            found[field] = next(filter(None, matches), [])
        return {field: positions for field, positions in found.items() if positions}

    def require(self, header: Sequence[str], *fields: str) -> None:
        found = self.locate(header)
        for field in (field for field in (*self.chosen, *fields) if field not in found):
            wanted = quoted(self.chosen[field]) if field in self.chosen else f"for {field}"
            raise NewsvaneError(
                f"It has no column {wanted} among {quoted(', '.join(header))}. Name one with --column {field}=HEADER."
            )


def note_unreadable(frame: pd.DataFrame, field: str, failed: pd.Series, expected: str) -> pd.Series:
    """The frame's `unreadable`, with a reason added for each row that failed and had none."""
    reasons = frame[field][failed].map(lambda text: f"{field} is {quoted(text)}, which is not {expected}")
    return frame["unreadable"].fillna(reasons.astype("str"))


def _chosen_positions(header: Sequence[str], name: str) -> list[int]:
    """By exact spelling, else by any spelling, else by number: the only way to tell two Close columns apart."""
    return (
        [at for at, text in enumerate(header) if text == name]
        or [at for at, text in enumerate(header) if plain(text) == plain(name)]
        or [at for at in range(len(header)) if str(at + 1) == name]
    )


def _merged(cells: Cells, field: str, positions: list[int]) -> pd.Series:
    """Columns with the same name are one column, as long as they agree."""
    merged, *others = (cells.text(at, field in NUMERIC) for at in positions)
    for other in others:
        if (differs := merged.notna() & other.notna() & (merged != other)).any():
            row, choices = differs.idxmax(), " or ".join(f"--column {field}={at + 1}" for at in positions)
            raise NewsvaneError(
                f"Its {len(positions)} {quoted(cells.header[positions[0]])} columns disagree: row {row} has "
                f"{quoted(merged[row])} and {quoted(other[row])}. Choose one by its number, with {choices}."
            )
        merged = merged.fillna(other)
    return merged
