"""Numbers as people write them: `1234.5`, `$1,234.50`, `1.234,50 €`."""

import numpy as np
import pandas as pd

from tasks.ingest.files.ambiguity import settle

NO_VALUE = r"(?i)null|none|nan|na|#?n/a|-+"
CURRENCY = "(?:US\\$|HK\\$|[$€£¥]|USD|EUR|GBP|CHF|CNY|HKD|JPY)"
SPACES = " \u00a0\u202f\u2009"
GROUPING = {".": f",'\u2019{SPACES}", ",": f".'\u2019{SPACES}"}
TYPED = r"-?\d\.\d{17}e[+-]\d+"  # What `Cells.text` makes of a cell that was a number already.


def decimal_mark(columns: list[pd.Series]) -> str:
    """The mark that a file's numbers use."""
    text = _bare(pd.concat(columns).dropna())
    marked = text[text.str.contains("[.,]") & ~text.str.fullmatch(TYPED)]
    dot, comma = _is_number(marked, "."), _is_number(marked, ",")
    doubtful = marked[dot & comma] if (dot & comma).any() else marked[dot | comma]
    if doubtful.empty:
        return "."
    return settle("--decimal", {".": (dot & ~comma).sum(), ",": (comma & ~dot).sum()}, next(doubtful.items()))


def read_numbers(text: pd.Series, mark: str) -> tuple[pd.Series, pd.Series]:
    """The values, and which cells hold something that is not a number."""
    bare = _bare(text)
    digits = bare.where(_is_number(bare, mark)).str.replace(f"[{GROUPING[mark]}]", "", regex=True)
    values = bare.where(bare.str.fullmatch(TYPED), digits.str.replace(mark, "."))
    values = values.astype("float64[pyarrow]").astype("float64")
    values = values.where(np.isfinite(values))
    return values, values.isna() & text.notna() & ~text.str.fullmatch(NO_VALUE)


def _bare(text: pd.Series) -> pd.Series:
    return text.str.replace(f"^\\+|[{SPACES}]*{CURRENCY}$", "", regex=True).str.replace(
        f"^(-?){CURRENCY}[{SPACES}]*", r"\1", regex=True
    )


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    group = f"[{GROUPING[mark]}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"  # India groups in twos.
    return text.str.fullmatch(f"-?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?")
