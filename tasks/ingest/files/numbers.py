"""Numbers as people write them: `1234.5`, `$1,234.50`, `1.234,50 €`."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tasks.ingest.files.ambiguity import settle

NO_VALUE = r"(?i)^(?:null|none|nan|na|#?n/a|-+)$"
SPACES = " \u00a0\u202f\u2009"
CURRENCY = r"(?:US\$|HK\$|[$€£¥]|USD|EUR|GBP|CHF|CNY|HKD|JPY)"
DECORATION = f"^(?:\\+|(-?){CURRENCY}[{SPACES}]*)|[{SPACES}]*{CURRENCY}$"
GROUPING = {".": f"[,'\u2019{SPACES}]", ",": f"[.'\u2019{SPACES}]"}
TYPED = r"^-?\d\.\d{17}e[+-]\d+$"  # What `Cells.text` makes of a cell that was a number already.


def decimal_mark(columns: list[pd.Series]) -> str:
    """The mark that a file's numbers use."""
    cells = pd.concat(columns)
    cells = cells[cells.str.contains("[.,]") & ~cells.str.contains(TYPED)]
    bare = _bare(pa.array(cells))
    dot, comma = (_is_number(bare, mark).to_numpy(zero_copy_only=False) for mark in ".,")
    doubtful = cells[dot & comma] if (dot & comma).any() else cells[dot | comma]
    if doubtful.empty:
        return "."
    votes = {".": (dot & ~comma).sum(), ",": (comma & ~dot).sum()}
    return settle("--decimal", votes, (doubtful.index[0], doubtful.iloc[0]))


def read_numbers(cells: pd.Series, mark: str) -> tuple[pd.Series, pd.Series]:
    """The values, and which cells hold something that is not a number."""
    text = pa.array(cells)
    bare = _bare(text)
    digits = pc.replace_substring_regex(pc.if_else(_is_number(bare, mark), bare, None), GROUPING[mark], "")
    values = pc.if_else(pc.match_substring_regex(text, TYPED), text, pc.replace_substring(digits, mark, "."))
    values = values.cast(pa.float64())
    values = pc.if_else(pc.is_finite(values), values, None)
    failed = pc.and_not(values.is_null(), pc.match_substring_regex(text, NO_VALUE).fill_null(True))
    return values.to_pandas().set_axis(cells.index), failed.to_pandas().set_axis(cells.index)


def _bare(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, DECORATION, r"\1")


def _is_number(text: pa.Array, mark: str) -> pa.Array:
    group = GROUPING[mark]
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"  # India groups in twos.
    return pc.match_substring_regex(text, rf"^-?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?$")
