"""Deleting old snapshots and checkpoints that no model needs."""

import time

from storage.files import scratch_folder
from storage.ledger import champions, trained_models
from storage.workspace import Workspace
from tasks.results import StepResult
from tasks.tracking.tracker import THANET, Tracker

FOLDERS = ("snapshots", "checkpoints")
DAY_SECONDS = 86_400


def prune(workspace: Workspace) -> StepResult:
    """A snapshot is needed while its model is in the registry, or serves, or is the base of the one that does."""
    home, oldest = workspace.home, time.time() - workspace.settings.service.keep_days * DAY_SECONDS
    old = {name: [one for one in home.folder(name).iterdir() if one.stat().st_mtime < oldest] for name in FOLDERS}
    needed = _needed_snapshots(workspace, {folder.name for folder in old["snapshots"]})
    snapshots = [folder for folder in old["snapshots"] if folder.name not in needed]
    with scratch_folder(home) as bin_:  # Moved there first, so that a killed run leaves no half of a snapshot.
        for number, path in enumerate([*snapshots, *old["checkpoints"]]):
            path.rename(bin_ / str(number))
    counts = {"snapshots": len(snapshots), "checkpoints": len(old["checkpoints"])}
    return StepResult(
        "prune", f"{counts['snapshots']} old snapshots and {counts['checkpoints']} checkpoints deleted.", counts
    )


def _needed_snapshots(workspace: Workspace, among: set[str]) -> set[str]:
    with workspace.warehouse.read() as connection:
        models, served = trained_models(connection), champions(connection)
    serving = {version for _, model in served[-1:] for version in (model.model_version, model.base_version)}
    tracker = Tracker(workspace)
    return {
        model.snapshot
        for model in models
        if model.snapshot in among and (model.model_version in serving or not tracker.was_deleted(THANET, model.run_id))
    }
