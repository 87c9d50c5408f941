"""Named settings for the training flows. A setting that the user has made still wins."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:  # `--help` lists the presets, and should not wait for the settings.
    from pydantic import BaseModel

TextPreset = Literal["quick", "paper", "paper-folds", "paper-balanced", "paper-tables"]
ThaNetPreset = Literal["quick", "paper"]
ReproducePart = Literal["ours", "default", "table1", "table2", "beyond", "figure4", "lookback"]
TextTask = Literal["topics", "sentiment", "companies"]
AnySection = TypeVar("AnySection", bound="BaseModel")

PAPER_TEXT = {
    "learning_rate": 2e-5,
    "head_learning_rate": 2e-5,
    "batch_size": 32,
    "epochs": 15,
    "patience": 1,
    "max_minutes": 7 * 24 * 60,
    "dropout": 0.1,
    "window_tokens": 512,
    "pooling": "cls",
    "blend": False,
}
QUICK_TEXT = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "epochs": 1, "max_minutes": 10}
TEXT_PRESETS: dict[TextPreset | None, Mapping[str, Any]] = {
    None: {},
    "quick": QUICK_TEXT,
    "paper": PAPER_TEXT,
    "paper-folds": PAPER_TEXT,
    "paper-balanced": PAPER_TEXT,
    "paper-tables": PAPER_TEXT,
}

THANET_PRESETS: dict[ThaNetPreset | None, Mapping[str, Any]] = {
    None: {},
    "quick": {"curriculum": "none"},
    "paper": {"context": False, "heads": "separate", "ensemble": 1, "curriculum": "all"},
}


def with_preset(section: AnySection, preset: Mapping[str, Any]) -> AnySection:
    return type(section).model_validate({**preset, **section.model_dump(exclude_unset=True)})
