"""Deciding when to train, and which model serves."""

import logging
from datetime import date

from storage.ledger import TrainedModel, champion_on, champions, model_trained_on, promote
from storage.workspace import Workspace
from tasks.features.text_models import TextModels
from tasks.results import StepResult
from tasks.tracking.tracker import THANET, Tracker
from tasks.training.evaluation import scores_table, verdict
from tasks.training.fit import fit_and_register
from tasks.training.snapshot import current_inputs, take_snapshot

log = logging.getLogger("newsvane")


def ensure_champion(workspace: Workspace, models: TextModels, as_of: date) -> StepResult:
    """Trains only if no model can serve `as_of`. One that was promoted for a later day never does."""
    if champion := _usable_champion(workspace, models, as_of):
        return _result(champion, f"Version {champion.model_version} is the champion.", trained=False)
    return train_model(workspace, models, as_of, replace_champion=True)


def train_model(workspace: Workspace, models: TextModels, as_of: date, replace_champion: bool) -> StepResult:
    champion = _usable_champion(workspace, models, as_of)
    snapshot = take_snapshot(workspace, models, as_of)
    with workspace.warehouse.read() as connection:
        earlier = model_trained_on(connection, snapshot.digest, workspace.settings.training.model_dump_json())
    model = earlier or fit_and_register(workspace, models, snapshot, as_of)
    if champion is None or (replace_champion and model != champion):
        _promote(workspace, model, as_of)
        role = "the champion"
    elif model == champion:
        role = "the champion"
    else:
        Tracker(workspace.home).set_alias(THANET, "challenger", model.model_version)
        role = "the challenger; --promote makes it the champion"
    how = "was already trained on this snapshot with these settings" if earlier else "was trained"
    return _result(model, f"Version {model.model_version} {how}. It is {role}.", trained=not earlier)


def _usable_champion(workspace: Workspace, models: TextModels, as_of: date) -> TrainedModel | None:
    with workspace.warehouse.read() as connection:
        champion = champion_on(connection, as_of)
    if champion and champion.inputs != current_inputs(workspace, models):
        log.info(
            "Version %d read its texts with another encoder or lookback, so it can't serve.", champion.model_version
        )
        return None
    return champion


def _promote(workspace: Workspace, model: TrainedModel, as_of: date) -> None:
    with workspace.warehouse.read() as connection:
        is_replay = any(serves_from > as_of for serves_from, _ in champions(connection))
    if not is_replay:
        Tracker(workspace.home).set_alias(THANET, "champion", model.model_version)
    with workspace.warehouse.write() as connection:
        promote(connection, model.model_version, as_of, workspace.now())


def _result(model: TrainedModel, summary: str, trained: bool) -> StepResult:
    counts = {"trained": int(trained), "model_version": model.model_version}
    return StepResult(
        "train", summary, counts, model.metrics, (scores_table(model.metrics),), (verdict(model.metrics),)
    )
