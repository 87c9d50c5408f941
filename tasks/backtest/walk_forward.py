"""A walk-forward: the live run's own steps, taken day by day over the past, with a ledger of its own."""

import logging
import shutil
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter

from storage.backtests import history_digest
from storage.digests import digest_of
from storage.errors import NewsvaneError
from storage.features import featured_days
from storage.files import write_whole
from storage.workspace import Workspace
from tasks.backtest.step import run_backtest
from tasks.features.text_models import TextModels
from tasks.progress import tracked
from tasks.results import StepResult
from tasks.training.predictions import predict_day
from tasks.training.snapshot import current_inputs
from tasks.training.step import retrain, train_model

log = logging.getLogger("newsvane")


@dataclass(frozen=True)
class Schedule:
    start: date | None
    """None: halfway through the history."""
    refit_days: int
    warm_starts: bool


@dataclass(frozen=True)
class _Walked:
    start: date
    through: date
    history: str
    """The digest of the data that it rests on."""


def walk_forward(workspace: Workspace, models: TextModels, schedule: Schedule, as_of: date) -> StepResult:
    """The days already walked are kept, unless their data has changed since."""
    folder = _folder(workspace, models, schedule)
    walked = _kept_progress(workspace, folder)
    start, last_day = _span(workspace, schedule, walked, as_of)
    apart, days = workspace.experiment(folder), workspace.clock.between(start, last_day)
    due = [(number, day) for number, day in enumerate(days) if not walked or day > walked.through]
    for number, day in tracked(due, "Walking forward"):
        if number % schedule.refit_days == 0:
            train_model(apart, models, day, replace_champion=False)
            shutil.rmtree(apart.ledger_home.folder("snapshots"))
        predict_day(apart, models, day)
        if schedule.warm_starts:
            retrain(apart, models, day)
        _save_progress(workspace, folder, start, day)
    result = run_backtest(apart, as_of)
    folds = -(-len(days) // schedule.refit_days)
    return replace(
        result,
        summary=f"Walk-forward in {folds} folds, {len(days) - len(due)} days of it kept from before. {result.summary}",
        counts=result.counts | {"folds": folds, "days_walked": len(due)},
        notes=(
            *result.notes,
            f'Its predictions and trades: newsvane --home "{folder}" sql "FROM trades"',
            f"What lay behind one: newsvane explain signal TICKER --day DATE --walk-forward {folder.name}",
        ),
    )


def _folder(workspace: Workspace, models: TextModels, schedule: Schedule) -> Path:
    """Named for all that decides the predictions. Costs and strategies don't, so trying others refits nothing."""
    settings = workspace.settings
    parts = (schedule, current_inputs(workspace, models), settings.training, settings.retraining, workspace.traded)
    return workspace.home.folder("experiments") / digest_of(parts, settings.trading.confidence)[:12]


def _span(workspace: Workspace, schedule: Schedule, walked: _Walked | None, as_of: date) -> tuple[date, date]:
    with workspace.warehouse.read() as connection:
        days = featured_days(connection, before=as_of)
    start = walked.start if walked else schedule.start or (days[len(days) // 2] if days else as_of)
    if not days or start > days[-1]:
        raise NewsvaneError(f"No day from {start} to before {as_of} has news and prices. Choose an earlier --start.")
    return workspace.clock.on_or_after(start), days[-1]


def _kept_progress(workspace: Workspace, folder: Path) -> _Walked | None:
    if (file := folder / "walked.json").exists():
        walked = TypeAdapter(_Walked).validate_json(file.read_bytes())
        with workspace.warehouse.read() as connection:
            if history_digest(connection, walked.through) == walked.history:
                return walked
        log.info("The news or prices of the days already walked have changed, so the walk starts again.")
    shutil.rmtree(folder, ignore_errors=True)
    return None


def _save_progress(workspace: Workspace, folder: Path, start: date, day: date) -> None:
    with workspace.warehouse.read() as connection:
        walked = _Walked(start, day, history_digest(connection, day))
    write_whole(folder / "walked.json", TypeAdapter(_Walked).dump_json(walked))
