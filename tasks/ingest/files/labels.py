"""A file of labelled texts as LABELS rows, and a file of companies' names."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from models.text.intents import INTENTS
from storage.errors import NewsvaneError, UsageError
from storage.rows import LABELS
from storage.tickers import normalise_ticker
from tasks.ingest.alphavantage.replies import SLUGS, TOPICS
from tasks.ingest.files.cells import quoted
from tasks.ingest.files.columns import plain
from tasks.ingest.files.options import FileOptions
from tasks.ingest.files.paths import stem_of
from tasks.ingest.files.tables import read_sound_table, read_table

TEXT_HEADERS = {
    "text": "title headline text sentence tweet post titel 标题 文本 content",
    "body": "body summary text content",
    "company": "company ticker symbol entity target",
}
LABEL_HEADERS = {"label": "label labels sentiment decisions class polarity 标签", "topics": "topics topic"}
NAME_HEADERS = {"ticker": "symbol ticker", "name": "name companyname company security securityname"}

MEANINGS = {
    **{plain(name): slug for pair in SLUGS.items() for name, slug in zip(pair, [pair[1]] * 2, strict=True)},
    **dict.fromkeys(("bearish", "somewhatbearish", "negative", "neg", "消极", "负面"), "bearish"),
    **dict.fromkeys(("neutral", "neu", "中性"), "neutral"),
    **dict.fromkeys(("bullish", "somewhatbullish", "positive", "pos", "积极", "正面"), "bullish"),
}
PART_IN_NAME = re.compile(r"(?:^|[-_. ])(?:(train(?:ing)?)|(valid(?:ation)?|val|dev)|(test))$", re.IGNORECASE)
PARTS = ("train", "validation", "test")
MOST_UNKNOWN = 0.05  # More than this share is a label that needs explaining, not a slip of the pen.


@dataclass(frozen=True)
class LabelOptions:
    label_set: str | None = None  # --set
    meanings: Mapping[str, str] = field(default_factory=dict)  # --label 0=bearish

    def __post_init__(self) -> None:
        if unknown := [meaning for meaning in self.meanings.values() if plain(meaning) not in MEANINGS]:
            raise UsageError(f"--label gives {quoted(unknown[0])}, but the labels are {', '.join(INTENTS + TOPICS)}.")

    def understand(self, label: str) -> str:
        """An intent or a topic's slug; or else the label as it was written."""
        own = {name.casefold(): meaning for name, meaning in self.meanings.items()}
        return MEANINGS.get(plain(own.get(label.casefold(), label)), label)


def read_labels(path: Path, options: FileOptions, labelling: LabelOptions) -> pa.Table:
    """One row for each label. `tweets-train.csv` is the training part of the set `tweets`."""
    frame = read_table(path, options, TEXT_HEADERS | LABEL_HEADERS, required=("text",))
    if frame[list(LABEL_HEADERS)].isna().all(axis=None):
        raise NewsvaneError("It has no labels. Name their column with --column label=HEADER.")
    named_part = PART_IN_NAME.search(stem_of(path))
    common = {
        "label_set": labelling.label_set or PART_IN_NAME.sub("", stem_of(path)) or path.absolute().parent.name,
        "part": PARTS[named_part.lastindex - 1] if named_part and named_part.lastindex else None,
    }
    cells = frame.astype(object).where(frame.notna(), None).assign(row=frame.index).to_dict("records")
    rows = [cell | common | label for cell in cells for label in _labels_in(cell, labelling)]
    _refuse_unexplained([row["label"] for row in rows if row["label"]])
    return pa.Table.from_pylist(rows, LABELS)


def read_names(path: Path, options: FileOptions) -> tuple[pa.Table, int]:
    """The `ticker` and `name` of each row, as in Alpha Vantage's LISTING_STATUS; and how many rows lack either."""
    frame = read_sound_table(path, options, NAME_HEADERS, required=tuple(NAME_HEADERS))
    named = frame[list(NAME_HEADERS)].dropna()
    return pa.table({"ticker": named.ticker.map(normalise_ticker), "name": named.name}), len(frame) - len(named)


def _labels_in(cell: Mapping[str, Any], labelling: LabelOptions) -> Iterator[dict[str, str | None]]:
    """A cell holds one label, a list of topics, or a label for each company as in {"Apple": "positive"}."""
    written = ", ".join(filter(None, (cell[name] for name in LABEL_HEADERS)))
    if written.startswith("{"):
        pairs = _by_company(written)
    else:
        pairs = [(cell["company"], label.strip(" []'\"")) for label in re.split(r"[,;|]", written)]
    if not any(label for _, label in pairs):
        fault = f"{quoted(written)} is not a label for each company" if written.startswith("{") else None
        yield {"label": None, "unreadable": cell["unreadable"] or fault}
    for company, label in pairs:
        if label:
            yield {"company": company and company.removeprefix("$"), "label": labelling.understand(label)}


def _by_company(written: str) -> list[tuple[str, str]]:
    try:
        return [(str(company).strip(), str(label).strip()) for company, label in ast.literal_eval(written).items()]
    except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
        return []


def _refuse_unexplained(labels: list[str]) -> None:
    unknown = Counter(label for label in labels if label not in INTENTS + TOPICS)
    if unknown.total() > MOST_UNKNOWN * len(labels):
        commonest = [label for label, _ in unknown.most_common(5)]
        raise NewsvaneError(
            f"{unknown.total():,} of its labels are unknown: {', '.join(map(quoted, commonest))}. Say what each means, "
            f"as in --label {quoted(commonest[0] + '=bearish')}. The labels are {', '.join(INTENTS + TOPICS)}."
        )
