"""Deciding when to train: in full when there is no champion or when asked, and a warm start every day."""

import logging
import shutil
from datetime import date

from storage.ledger import TrainedModel, champion_on, contest_of, trained_models
from storage.workspace import Workspace
from tasks.features.text_models import TextModels, load_text_models
from tasks.results import StepResult
from tasks.training.evaluation import scores_table, verdict
from tasks.training.fit import fit_in_full, fit_warm
from tasks.training.promotion import Entrant, contest_metrics, contest_text, hold_contest, is_past, make_champion
from tasks.training.snapshot import current_inputs, take_recent_snapshot, take_snapshot

log = logging.getLogger("newsvane")


def ensure_champion(workspace: Workspace, models: TextModels, as_of: date) -> StepResult:
    """Trains only if no model can serve `as_of`. One that was promoted for a later day never does."""
    with workspace.ledger.read() as connection:
        champion = champion_on(connection, as_of)
    if champion and champion.inputs == current_inputs(workspace, models):
        lineage = f" It was warm-started from version {champion.base_version}, whose scores these are."
        summary = f"Version {champion.model_version} is the champion.{lineage * bool(champion.base_version)}"
        return _result(champion, base_of(workspace, champion), summary, trained=False)
    if champion:
        log.info(
            "Version %d was trained with other settings under [features], so it can't serve.", champion.model_version
        )
    return train_model(workspace, models, as_of, replace_champion=True)


def train_model(workspace: Workspace, models: TextModels, as_of: date, replace_champion: bool) -> StepResult:
    """The full curriculum. Unless told to replace the champion, the new model has to win a contest."""
    snapshot, recipe = take_snapshot(workspace, models, as_of), workspace.settings.training.model_dump_json()
    with workspace.ledger.read() as connection:
        earlier = trained_models(connection, snapshot=snapshot.digest, recipe=recipe)
    model = earlier[0] if earlier else fit_in_full(workspace, models, snapshot, as_of)
    champion = _serving(workspace, models, as_of)  # Only now: `daily` may have promoted another during the training.
    role = "It is the champion."
    if champion is None or (replace_champion and model != champion[0]):
        make_champion(workspace, model, as_of, "promoted by hand" if champion else "no other could serve")
    elif model != champion[0]:
        with workspace.ledger.read() as connection:
            contest = contest_of(connection, model.model_version)
        contest = contest or hold_contest(workspace, (model, models), champion, as_of)
        role = contest_text(contest) + " --promote overrides that." * (not contest.is_won)
    how = "was already trained on this snapshot with these settings" if earlier else "was trained"
    return _result(model, model, f"Version {model.model_version} {how}. {role}", trained=not earlier)


def retrain(workspace: Workspace, models: TextModels, as_of: date) -> StepResult:
    """Warm-starts a challenger, once a day. It follows the day's predictions, so a winner first predicts the next."""
    with workspace.ledger.read() as connection:
        champion = champion_on(connection, as_of)
        todays = [model for model in trained_models(connection, as_of=as_of) if model.base_version]
        contest = contest_of(connection, todays[0].model_version) if todays else None
    if not contest:
        if champion is None:
            return StepResult("retrain", "There is no champion to start from.")
        if reason := _why_not_retrain(workspace, champion, as_of):
            return StepResult("retrain", reason)
        if not (model := todays[0] if todays else _warm_challenger(workspace, models, champion, as_of)):
            return StepResult("retrain", "There are too few recent days with news and prices to retrain on.")
        contest = hold_contest(workspace, (model, models), (champion, models), as_of)
        _drop_warm_snapshots(workspace, keep=(model, champion))
    return StepResult(
        "retrain",
        f"Version {contest.challenger} was warm-started. {contest_text(contest)}",
        {"trained": int(not todays), "model_version": contest.challenger, "promoted": int(contest.is_won)},
        contest_metrics(contest),
    )


def _warm_challenger(
    workspace: Workspace, models: TextModels, champion: TrainedModel, as_of: date
) -> TrainedModel | None:
    snapshot = take_recent_snapshot(workspace, models, as_of)
    return fit_warm(workspace, base_of(workspace, champion), snapshot, as_of) if snapshot else None


def _why_not_retrain(workspace: Workspace, champion: TrainedModel, as_of: date) -> str:
    reasons = {
        "retraining.daily is off.": not workspace.settings.retraining.daily,
        "The champion was trained for this very day.": champion.as_of >= as_of,
        "A replay of a past day retrains nothing.": is_past(workspace, as_of),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _serving(workspace: Workspace, models: TextModels, as_of: date) -> Entrant | None:
    """The champion, if it can still be given its inputs. It may read sentiment from an older text model."""
    with workspace.ledger.read() as connection:
        champion = champion_on(connection, as_of)
    if champion and models.text_model and champion.sentiment_revision != models.sentiment_revision:
        models = load_text_models(workspace, as_of)
    return (champion, models) if champion and champion.inputs == current_inputs(workspace, models) else None


def base_of(workspace: Workspace, model: TrainedModel) -> TrainedModel:
    with workspace.ledger.read() as connection:
        return trained_models(connection, model_version=model.base_version or model.model_version)[0]


def _drop_warm_snapshots(workspace: Workspace, keep: tuple[TrainedModel, ...]) -> None:
    """One a day would fill the disk. Those of full trainings stay."""
    with workspace.ledger.read() as connection:
        everything = trained_models(connection)
    needed = {model.snapshot for model in everything if model in keep or not model.base_version}
    for digest in {model.snapshot for model in everything} - needed:
        shutil.rmtree(workspace.ledger_home.folder("snapshots") / digest, ignore_errors=True)


def _result(model: TrainedModel, scored: TrainedModel, summary: str, trained: bool) -> StepResult:
    counts = {"trained": int(trained), "model_version": model.model_version}
    return StepResult(
        "train", summary, counts, scored.metrics, (scores_table(scored.metrics),), (verdict(scored.metrics),)
    )
