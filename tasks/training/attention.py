"""The texts behind a prediction, with the weights that the attention gave them."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from models.text.intents import INTENTS
from models.thanet.network import ThaNet
from models.thanet.samples import Samples
from models.thanet.weighing import attention_weights
from storage.ledger import trained_models
from storage.workspace import Workspace
from tasks.features.panel import Panel, build_panel
from tasks.features.text_models import TextModels
from tasks.training.fit import networks_of
from tasks.training.snapshot import as_for, samples_of


def weighed_texts(panel: Panel, samples: Samples, networks: Sequence[ThaNet], models: TextModels) -> pd.DataFrame:
    """Rows of `prediction_texts`."""
    weights = attention_weights(networks, samples, models.device)
    texts, intents = panel.texts.iloc[weights.text], models.intents(panel.texts)[weights.text]
    return (
        panel.samples[["ticker", "day"]]
        .iloc[weights.sample]
        .assign(
            article_id=texts.article_id.to_numpy(),
            text_day=texts.day.to_numpy(),
            day_weight=weights.of_day,
            text_weight=weights.in_day,
            **dict(zip(INTENTS, intents.T, strict=True)),
        )
    )


def weigh_again(workspace: Workspace, model_version: int, ticker: str, day: date) -> pd.DataFrame:
    """For a held-out day or one of a walk-forward, whose weights are not stored."""
    with workspace.ledger.read() as connection:
        (model,) = trained_models(connection, model_version=model_version)
    workspace, models = as_for(workspace, model)
    panel = build_panel(workspace, {ticker: day}, day)
    return weighed_texts(panel, samples_of(panel, models), networks_of(workspace, model), models)
