"""Brings text vectors, daily sentiment and stock complexity up to a day, computing only what is missing."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from models.complexity.stock import stock_complexity
from models.text.intents import INTENTS
from storage.features import claim_missing_days, store_daily_features
from storage.workspace import Workspace
from tasks.features.panel import Panel, build_panel, universe
from tasks.features.text_models import TextModels
from tasks.results import StepResult

ENTROPIES = ["price", "intraday", "interday"]


def update_features(workspace: Workspace, models: TextModels, as_of: date) -> StepResult:
    settings, clock = workspace.settings.features, workspace.clock
    recipe = f"{models.encoder.revision} {models.sentiment_revision} {settings.lookback_days} {settings.texts_per_day}"
    tickers = universe(workspace, as_of)
    with workspace.warehouse.write() as connection:
        missing = claim_missing_days(connection, tickers, recipe, clock.first_day)
    since = {ticker: clock.on_or_after(day) for ticker, day in missing.items() if day <= as_of}
    days = _compute(workspace, models, since, recipe, as_of) if since else 0
    summary = f"{models.encoded:,} texts encoded, {models.scored:,} scored by a model, {days:,} ticker-days computed."
    notes = () if tickers else ("No ticker has both news and prices yet.",)
    return StepResult(
        "features", summary, {"encoded": models.encoded, "scored": models.scored, "days": days}, notes=notes
    )


def entropies(panel: Panel, intents: np.ndarray) -> np.ndarray:
    """(samples, 3): the price, intraday and interday entropies, whose sum is the stock complexity."""
    return stock_complexity(intents, panel.day_offsets, panel.windows, panel.prices)


def _compute(workspace: Workspace, models: TextModels, since: Mapping[str, date], recipe: str, as_of: date) -> int:
    panel = build_panel(workspace, since, as_of)
    intents = models.intents(panel.texts)
    models.encode_missing(panel.texts)
    complexity = panel.samples[["ticker", "day"]].join(pd.DataFrame(entropies(panel, intents), columns=ENTROPIES))
    with workspace.warehouse.write() as connection:
        store_daily_features(connection, list(since), recipe, as_of, _daily_sentiment(panel, intents), complexity)
    return len(complexity)


def _daily_sentiment(panel: Panel, intents: np.ndarray) -> pd.DataFrame:
    scored = panel.texts.join(pd.DataFrame(intents, columns=list(INTENTS), dtype=float))
    means = {name: (name, "mean") for name in INTENTS}
    return scored.groupby(["ticker", "day"], as_index=False).agg(
        articles=("articles", "first"), texts=("articles", "size"), **means
    )
