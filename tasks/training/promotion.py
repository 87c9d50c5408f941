"""Which model serves: contests between a challenger and the champion, the promotion log, and MLflow's alias."""

import logging
from datetime import date

import numpy as np
import pandas as pd
import torch

from models.thanet.predict import predict
from storage.ledger import Contest, TrainedModel, champions, promote, record_contest, trained_models
from storage.signals import last_predicted_day
from storage.text_models import (
    last_text_promotion,
    promote_text_model,
    text_champion,
    text_model_of_run,
)
from storage.workspace import Workspace
from tasks.features.text_models import TextModels
from tasks.tracking.tracker import TEXT, THANET, Tracker
from tasks.training.fit import networks_of
from tasks.training.snapshot import recent_panel, samples_of

log = logging.getLogger("newsvane")

FEWEST_CONTEST_DAYS = 5

Entrant = tuple[TrainedModel, TextModels]
"""A model, and the text models that prepare its inputs."""


def hold_contest(workspace: Workspace, challenger: Entrant, champion: Entrant, as_of: date) -> Contest:
    """The challenger takes over if its loss is no higher, on the latest days that neither was fitted or stopped on."""
    panel = recent_panel(workspace, as_of, workspace.settings.retraining.contest_days)
    seen_through = pd.Timestamp(max(model.fitted_through for model, _ in (challenger, champion)))
    judged = np.flatnonzero(panel.samples.outcome.notna() & (panel.samples.day > seen_through))
    days = panel.samples.day.iloc[judged].nunique()
    referee = networks_of(workspace, champion[0])[0]

    def loss(model: TrainedModel, models: TextModels) -> float | None:
        if days < FEWEST_CONTEST_DAYS:
            return None
        samples, networks = samples_of(panel, models), networks_of(workspace, model)
        p_up, log_volatility = map(torch.from_numpy, predict(networks, samples, judged, models.device))
        labels = torch.from_numpy(np.column_stack([samples.up[judged], samples.log_volatility[judged]]))
        return float(referee.losses(torch.stack([p_up.logit(1e-6), log_volatility], dim=1), labels).mean(dim=0).sum())

    contest = Contest(challenger[0].model_version, champion[0].model_version, days, loss(*challenger), loss(*champion))
    if workspace.is_live:
        tracker = Tracker(workspace)
        if run := tracker.finished_run(challenger[0].run_id):
            run.log_metrics(contest_metrics(contest))
            run.log_params({"contest_against": contest.champion})
        if not _is_replay(workspace, as_of):
            tracker.set_alias(THANET, "champion" if contest.is_won else "challenger", challenger[0].run_id)
    with workspace.ledger.write() as connection:
        record_contest(connection, contest)
        if contest.is_won:
            promote(connection, contest.challenger, as_of, "won its contest", workspace.now())
    return contest


def make_champion(workspace: Workspace, model: TrainedModel, as_of: date, reason: str) -> None:
    if workspace.is_live and not _is_replay(workspace, as_of):
        Tracker(workspace).set_alias(THANET, "champion", model.run_id)
    with workspace.ledger.write() as connection:
        promote(connection, model.model_version, as_of, reason, workspace.now())


def follow_aliases(workspace: Workspace, as_of: date) -> None:
    """A `champion` alias that was moved by hand in MLflow takes effect, though never for a day before its model."""
    tracker, now = Tracker(workspace), workspace.now()
    wanted, wanted_text = (tracker.aliased_run(name, "champion") or "" for name in (THANET, TEXT))
    with workspace.warehouse.write() as connection:
        served = champions(connection)
        for model in trained_models(connection, run_id=wanted):
            if served and model != served[-1][1]:
                log.info("The champion alias was moved to version %d, which now serves.", model.model_version)
                promote(connection, model.model_version, max(as_of, model.as_of, served[-1][0]), "alias moved", now)
        chosen = text_model_of_run(connection, wanted_text)
        if chosen and chosen != text_champion(connection):
            log.info("The text model's champion alias was moved to version %d, which now serves.", chosen.model_version)
            serves_from = max(as_of, chosen.as_of, last_text_promotion(connection))
            promote_text_model(connection, chosen.model_version, serves_from, now)


def contest_metrics(contest: Contest) -> dict[str, float]:
    numbers = {"days": contest.days, "loss": contest.challenger_loss, "champion_loss": contest.champion_loss}
    return {
        f"contest_{name}": float(one) for name, one in {**numbers, "won": contest.is_won}.items() if one is not None
    }


def contest_text(contest: Contest) -> str:
    if contest.challenger_loss is None or contest.champion_loss is None:
        return f"Too few recent days are new to both it and version {contest.champion}, which stays the champion."
    outcome = "It is the champion." if contest.is_won else f"Version {contest.champion} stays the champion."
    return (
        f"Its loss on the last {contest.days} days is {contest.challenger_loss:.4f}, against "
        f"{contest.champion_loss:.4f} for version {contest.champion}. {outcome}"
    )


def is_past(workspace: Workspace, as_of: date) -> bool:
    """Whether a later day has been predicted."""
    with workspace.ledger.read() as connection:
        return (last_predicted_day(connection) or as_of) > as_of


def _is_replay(workspace: Workspace, as_of: date) -> bool:
    with workspace.ledger.read() as connection:
        return any(serves_from > as_of for serves_from, _ in champions(connection))
