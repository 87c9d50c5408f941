"""What the user can say about a file. The command imports this to build its options, so it stays light."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class FileOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # --column close="Last Price": our field, their header.
    ticker: str | None = None  # --ticker: for rows that name none.
    timezone: str | None = None  # --timezone: for times written with no zone.
    date_order: Literal["dmy", "mdy"] | None = None  # --date-order
    decimal: Literal[".", ","] | None = None  # --decimal
    encoding: str = "utf-8-sig"  # --encoding
    sheet: str | None = None  # --sheet
    raw: bool = False  # --raw: the bars are not adjusted for splits.
