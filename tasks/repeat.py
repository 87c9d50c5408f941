"""Doing a logged run again, from its record in MLflow, to see whether it comes out the same.

It leaves the models, the predictions and the trades as they are.
"""

import math
from collections.abc import Callable
from datetime import date
from pathlib import Path

from models.classifier.fit import fingerprint, fit_classifier
from storage.errors import NewsvaneError, UsageError
from storage.ledger import TrainedModel, champion_on, trained_models
from storage.settings import Settings, Training
from storage.snapshots import Snapshot
from storage.workspace import Workspace
from tasks.backtest.step import score_ledger
from tasks.progress import progress_bar
from tasks.results import Metrics, StepResult, Table
from tasks.text.assessment import assess
from tasks.text.corpus import TEST, TRAIN, VALIDATION, load_corpus
from tasks.text.setup import make_setup, starting_encoder
from tasks.tracking.tracker import BACKTEST, REPEATABLE, REPEATS, RETRAINING, TEXT, THANET, Record, Tracker
from tasks.training.fit import learn_in_full, learn_warm
from tasks.training.snapshot import as_for, take_recent_snapshot
from tasks.training.step import base_of

ROUNDING = 1e-6
REVISED = "The data that it read has been revised or added to since."
OTHER_CAUSES = "Another version of newsvane, another processor or number of threads, or a GPU can also move a result."

Outcome = tuple[Metrics, bool]
"""The metrics now, and whether the data is known to have changed."""


def repeat_run(workspace: Workspace, run_id: str) -> StepResult:
    tracker, started_at, run_id = Tracker(workspace), workspace.now(), run_id.strip() or _champions_run(workspace)
    if not (record := tracker.record(run_id)):
        raise UsageError(f'MLflow has no run "{run_id}". Copy the Run ID from the run\'s page.')
    if record.experiment not in REPEATABLE:
        raise UsageError(
            f"Only runs of {', '.join(REPEATABLE)} can be repeated, and this one is of {record.experiment}."
        )
    ways: dict[str, Callable[[Workspace, Record], Outcome]] = {
        THANET: _full_training,
        RETRAINING: _warm_start,
        TEXT: _text_training,
        BACKTEST: _backtest,
    }
    metrics, is_revised = ways[record.experiment](workspace, record)
    with tracker.run(REPEATS, f"Repeat of {record.name}", started_at) as run:
        run.log_params({"repeats": record.id})
        run.log_metrics(metrics)
    return _compared(record, metrics, is_revised)


def _champions_run(workspace: Workspace) -> str:
    with workspace.warehouse.read() as connection:
        champion = champion_on(connection, date.max)
    if not champion:
        raise UsageError("There is no champion yet. Name the run to repeat by its Run ID in MLflow.")
    return base_of(workspace, champion).run_id


def _compared(record: Record, metrics: Metrics, is_revised: bool) -> StepResult:
    pairs = {name: (record.metrics[name], now) for name, now in metrics.items() if name in record.metrics}
    changed = [
        {"metric": name, "logged": logged, "now": now, "difference": now - logged}
        for name, (logged, now) in pairs.items()
        if not math.isclose(logged, now, rel_tol=ROUNDING, abs_tol=ROUNDING)
    ]
    return StepResult(
        "repeat",
        f"{record.name}: {len(pairs) - len(changed)} of {len(pairs)} metrics came out the same.",
        {"compared": len(pairs), "changed": len(changed)},
        metrics,
        (Table("What changed", changed),) * bool(changed),
        (REVISED,) * is_revised + (OTHER_CAUSES,) * bool(changed),
    )


def _full_training(workspace: Workspace, record: Record) -> Outcome:
    model = _model_of(workspace, record)
    if not (folder := workspace.home.folder("snapshots") / model.snapshot).is_dir():
        raise NewsvaneError(f"The snapshot {folder} is gone. It is kept only while its model is in the registry.")
    as_then = workspace.changed(training=Training.model_validate_json(model.recipe))
    return learn_in_full(as_then, Snapshot(folder))[2], False


def _warm_start(workspace: Workspace, record: Record) -> Outcome:
    """Few of their snapshots are kept, so it is cut again."""
    model = _model_of(workspace, record)
    as_then, models = as_for(_with_settings_of(workspace, record), model)
    if not (snapshot := take_recent_snapshot(as_then, models, model.as_of)):
        raise NewsvaneError(f"The warehouse now has too few days before {model.as_of} for that warm start.")
    fitted = learn_warm(as_then, base_of(workspace, model), snapshot)
    return {"validation_loss": fitted.validation_loss}, snapshot.digest != model.snapshot


def _text_training(workspace: Workspace, record: Record) -> Outcome:
    settings = _with_settings_of(workspace, record).settings.text
    corpus = load_corpus(workspace, settings, date.fromisoformat(record.params["as_of"]))
    train, setup = corpus.examples(TRAIN), make_setup(workspace, settings, starting_encoder(settings))
    with progress_bar() as report:
        fitted = fit_classifier(train, corpus.examples(VALIDATION), setup, report)
        metrics = assess(fitted, corpus, settings.seed, report).metrics
    fitted.checkpoint.unlink()
    return metrics, fingerprint(train, corpus.examples(VALIDATION, TEST), setup) != record.params["fingerprint"]


def _backtest(workspace: Workspace, record: Record) -> Outcome:
    as_then = _with_settings_of(workspace, record)
    if "folder" in record.params:
        if not (folder := workspace.home.folder("experiments") / Path(record.params["folder"]).name).is_dir():
            raise NewsvaneError(f"{folder} is gone. `newsvane run backtest --walk-forward` walks those days again.")
        as_then = as_then.experiment(folder)
    variants = int(record.metrics["backtest_variants_tried"])
    return score_ledger(as_then, date.fromisoformat(record.params["as_of"]), variants)[2], False


def _model_of(workspace: Workspace, record: Record) -> TrainedModel:
    with workspace.warehouse.read() as connection:
        for model in trained_models(connection, run_id=record.id):
            return model
    raise NewsvaneError(f'"{record.name}" gave no model to this home. Repeat it with the --home that made it.')


def _with_settings_of(workspace: Workspace, record: Record) -> Workspace:
    if not record.settings:
        raise NewsvaneError(f'"{record.name}" is from version 0.1.0, which did not log all its settings.')
    sections = {
        name: type(Settings.model_fields[name].default).model_validate(values)
        for name, values in record.settings.items()
    }
    return workspace.changed(**sections)
