"""Giving trained networks a version, a folder and an MLflow run."""

import json
from dataclasses import asdict, replace
from datetime import datetime

import pandas as pd

from models.curriculum.finclass import Fitted
from models.thanet.files import save_networks
from storage.ledger import TrainedModel, trained_models
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.features.step import ENTROPIES
from tasks.results import Chart
from tasks.tracking.tracker import RETRAINING, THANET, Run, Tracker
from tasks.training.snapshot import read_split


def publish(
    workspace: Workspace,
    draft: TrainedModel,
    fitted: Fitted,
    snapshot: Snapshot,
    settings: dict[str, object],
    started_at: datetime,
) -> TrainedModel:
    """An experiment's models stay out of MLflow."""
    with workspace.ledger.read() as connection:
        highest = max((one.model_version for one in trained_models(connection)), default=0)
    if not workspace.is_live:
        version = highest + 1
        save_networks(fitted.networks, workspace.ledger_home.network_folder(str(version)))
        return replace(draft, model_version=version, run_id=str(version))

    unlisted = ("model_version", "run_id", "recipe", "metrics")
    facts = {name: value for name, value in asdict(draft).items() if name not in unlisted}
    experiment, name = (RETRAINING, "Warm start") if draft.base_version else (THANET, "THA-Net")
    with Tracker(workspace).run(experiment, f"{name} as of {draft.as_of}", started_at) as run:
        chosen = {"alpha": fitted.alpha, "chosen_hidden": fitted.networks[0].shape.hidden}
        run.log_params(facts | settings | chosen | {"protocol": "tradable"})
        run.log_metrics(draft.metrics)
        _log_training(run, snapshot, fitted)
        folder = workspace.home.network_folder(run.id)
        save_networks(fitted.networks, folder)
        (folder / "facts.json").write_text(json.dumps(facts, indent=2, default=str))
        return replace(draft, model_version=run.register(THANET, folder, after=highest), run_id=run.id)


def complexity_counts(snapshot: Snapshot) -> dict[str, dict[float, int]]:
    """With a short lookback the text entropies take only a few values, which a reader of the curriculum should see."""
    entropies = pd.DataFrame(snapshot.array("complexity")[snapshot.array("train")], columns=ENTROPIES).round(2)
    return {name: entropies[name].value_counts().sort_index().to_dict() for name in ENTROPIES}


def _log_training(run: Run, snapshot: Snapshot, fitted: Fitted) -> None:
    days = snapshot.array("day")
    for part, indices in vars(read_split(snapshot)).items():
        facts = {f"{part}_period": f"{days[indices].min()} to {days[indices].max()}", f"{part}_size": len(indices)}
        run.log_params(facts)
        run.log_dataset(f"{part} samples", snapshot.digest, snapshot.folder, facts, part)
    curves = {loss: [getattr(epoch, f"{loss}_loss") for epoch in fitted.curve] for loss in ("train", "validation")}
    for loss, values in curves.items():
        run.log_curve(f"epoch_{loss}_loss", values)
    run.log_charts([Chart("Loss by epoch", list(range(1, len(fitted.curve) + 1)), curves)])
    run.log_json("epochs.json", [asdict(epoch) for epoch in fitted.curve])
    run.log_json("complexity.json", complexity_counts(snapshot))
