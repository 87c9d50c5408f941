"""The paper's experiments: cross-validation of its recipe on a sample of the texts, giving its Tables I to III."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from statistics import fmean, median_low

import numpy as np

from models.classifier.examples import Example
from models.classifier.fit import Setup, fingerprint, fit_classifier
from models.classifier.training import Progress
from models.device import choose_device
from models.errors import ModelError
from models.text.checkpoint import resolve_checkpoint
from storage.errors import NewsvaneError
from storage.files import write_whole
from storage.settings import Compute, TextTraining
from storage.workspace import Workspace
from tasks.cluster import run_jobs
from tasks.progress import progress_bar
from tasks.report.pages import render
from tasks.results import StepResult, Table
from tasks.text.assessment import plain_metrics
from tasks.text.corpus import TEST, TRAIN, VALIDATION, load_corpus, only
from tasks.text.setup import make_setup
from tasks.tracking.tracker import Run, Tracker

# Each checkpoint's accuracy and F1 in Tables I, II and III of Voigt et al.
PUBLISHED = {
    "yiyanghkust/finbert-tone": ((0.790, 0.764), (0.902, 0.859), (0.867, 0.851)),
    "yiyanghkust/finbert-esg": ((0.791, 0.765), (0.882, 0.834), (0.777, 0.750)),
    "yiyanghkust/finbert-esg-9-categories": ((0.788, 0.761), (0.790, 0.795), (0.759, 0.729)),
    "yiyanghkust/finbert-fls": ((0.791, 0.766), (0.850, 0.831), (0.775, 0.747)),
    "yiyanghkust/finbert-pretrain": ((0.784, 0.756), (0.737, 0.704), (0.686, 0.647)),
    "ProsusAI/finbert": ((0.826, 0.820), (0.815, 0.792), (0.764, 0.735)),
    "google-bert/bert-base-uncased": ((0.821, 0.815), (0.737, 0.704), (0.720, 0.685)),
}
FEWEST_TEXTS_A_FOLD = 6
QUOTED = "The paper's figures are quoted from it. They are for its own 2,556 full articles, not for these texts."


@dataclass(frozen=True)
class Experiment:
    number: int
    title: str
    task: str
    prefix: str
    is_balanced: bool = False


TOPICS = Experiment(0, "Table I: topics", "topics", "test")
SENTIMENT = Experiment(1, "Table II: sentiment", "sentiment", "test")
BALANCED = Experiment(2, "Table III: sentiment, balanced set", "sentiment", "test_balanced", is_balanced=True)
EXPERIMENTS = {
    "paper-folds": (TOPICS, SENTIMENT),
    "paper-balanced": (BALANCED,),
    "paper-tables": (TOPICS, SENTIMENT, BALANCED),
}


def cross_validate(workspace: Workspace, settings: TextTraining, preset: str, as_of: date) -> StepResult:
    """Registers no model. Finished folds are kept, so a killed run carries on."""
    examples = load_corpus(workspace, settings, as_of).examples(TRAIN, VALIDATION, TEST)
    samples = {
        one: _sample(examples, one, settings) for one in EXPERIMENTS[preset] if _applies(one, settings, examples)
    }
    if not samples:
        raise NewsvaneError(f"{preset} has no experiment for these labels and tasks. It needs topics or sentiment.")
    encoders = list(PUBLISHED) if preset == "paper-tables" else []
    encoders += [settings.encoder] * (not encoders or "encoder" in settings.model_fields_set)
    name, metrics = f"Cross-validation ({preset}) as of {as_of}", dict[str, float]()
    rows: dict[Experiment, list[dict[str, object]]] = {one: [] for one in samples}
    with Tracker(workspace).run("text-experiments", name) as run:
        run.log_params(settings.model_dump() | {"as_of": as_of, "preset": preset})
        for encoder in dict.fromkeys(encoders):
            for experiment, outcome in _try_encoder(workspace, settings, encoder, samples, run).items():
                rows[experiment].append(_row(encoder, experiment, outcome))
                metrics |= outcome if isinstance(outcome, dict) else {}
        tables = tuple(Table(f"{one.title}, {len(samples[one]):,} texts", own) for one, own in rows.items())
        run.log_metrics(metrics)
        run.log_page("tables.html", render("tables.html", workspace, title=name, notes=[QUOTED], tables=tables))
    failure = (
        None if metrics else f"No encoder could be run: {tables[0].rows[-1]['note']} Set text.encoder to one that can."
    )
    summary = f"Means over {settings.folds} folds. The run's own metrics are those of the last encoder that ran."
    return StepResult("cross-validate", summary, {"folds": settings.folds}, metrics, tables, (QUOTED,), failure=failure)


def _try_encoder(
    workspace: Workspace, settings: TextTraining, encoder: str, samples: dict[Experiment, list[Example]], parent: Run
) -> dict[Experiment, dict[str, float] | str]:
    """The mean scores of each experiment, or why it was not run."""
    try:
        setup = make_setup(workspace, settings, resolve_checkpoint(encoder))
        compute = workspace.settings.compute
        return {one: _experiment(one, texts, setup, settings.folds, compute, parent) for one, texts in samples.items()}
    except ModelError as error:
        with parent.child(f"{encoder} (not run)") as run:
            run.log_params({"encoder": encoder, "not_run": error})
        return dict.fromkeys(samples, f"not run: {error}")


def _experiment(
    experiment: Experiment, texts: list[Example], setup: Setup, folds: int, compute: Compute, parent: Run
) -> dict[str, float]:
    stages = [f"{experiment.title}, fold {number + 1}" for number in range(folds)]
    jobs = [partial(_fold, *_fold_parts(texts, at, folds), setup, compute.device, stages[at]) for at in range(folds)]
    results = list(run_jobs(compute, "fold", jobs))
    means = {f"{experiment.prefix}_{name}": fmean(one[name] for one in results) for name in results[0]}
    means[f"{experiment.prefix}_{experiment.task}_epoch"] = median_low(
        one[f"{experiment.task}_epoch"] for one in results
    )
    with parent.child(f"{experiment.title}, {setup.start.name}") as run:
        run.log_params(asdict(setup.recipe) | {"encoder": setup.start.name, "texts": len(texts), "folds": folds})
        run.log_metrics(means)
        for name in results[0]:
            run.log_curve(f"fold_{name}", [one[name] for one in results])
    return means


def _fold(
    train: list[Example], validation: list[Example], test: list[Example], setup: Setup, device: str, stage: str
) -> dict[str, float]:
    file = setup.checkpoints / f"{fingerprint(train, validation + test, setup)}.json"
    if not file.exists():
        with progress_bar() as report:
            progress = _within(report, stage)
            fitted = fit_classifier(train, validation, replace(setup, device=choose_device(device)), progress)
            (task,) = fitted.classifier.blends
            scores = plain_metrics(fitted.classifier, test, progress) | {f"{task}_epoch": fitted.course.best_epoch}
        write_whole(file, json.dumps(scores).encode())
        fitted.checkpoint.unlink()
    return dict(json.loads(file.read_text()))


def _fold_parts(texts: list[Example], number: int, folds: int) -> tuple[list[Example], list[Example], list[Example]]:
    """With ten folds, 81%, 9% and 10%. Each text is tested once."""
    start, end = (len(texts) * fold // folds for fold in (number, number + 1))
    rest = texts[end:] + texts[:start]
    cut = max(len(rest) // 10, FEWEST_TEXTS_A_FOLD)
    return rest[cut:], rest[:cut], texts[start:end]


def _applies(experiment: Experiment, settings: TextTraining, examples: Sequence[Example]) -> bool:
    is_wanted = experiment.task in settings.tasks or not settings.tasks
    return is_wanted and any(getattr(one, experiment.task) is not None for one in examples)


def _sample(examples: Sequence[Example], experiment: Experiment, settings: TextTraining) -> list[Example]:
    """Distinct texts in a random order, without their companies, which the paper's models were not given."""
    labelled = {one.text.whole.casefold(): one for one in examples if getattr(one, experiment.task) is not None}
    pool, rng = list(labelled.values()), np.random.default_rng(settings.seed)
    drawn = [pool[at] for at in rng.permutation(len(pool))[: settings.fold_texts]]
    if experiment.is_balanced:
        classes = np.argmax([one.sentiment or () for one in drawn], axis=1)
        smallest = np.bincount(classes, minlength=3).min()
        kept = np.concatenate([np.flatnonzero(classes == number)[:smallest] for number in range(3)])
        drawn = [drawn[at] for at in rng.permutation(kept)]
    if len(drawn) < (fewest := FEWEST_TEXTS_A_FOLD * max(settings.folds, 5)):
        raise NewsvaneError(f"Too few labels for {experiment.title}: it needs {fewest} texts, and has {len(drawn)}.")
    return [replace(only(one, [experiment.task]), text=replace(one.text, companies=()), age_days=0) for one in drawn]


def _within(progress: Progress, stage: str) -> Progress:
    return lambda what, done, total: progress(f"{stage}: {what}", done, total)


def _row(encoder: str, experiment: Experiment, outcome: dict[str, float] | str) -> dict[str, object]:
    scores = outcome if isinstance(outcome, dict) else {}
    measures = {"accuracy": "accuracy", "weighted F1": "weighted_f1", "macro F1": "macro_f1"}
    published = PUBLISHED[encoder][experiment.number] if encoder in PUBLISHED else None
    epoch = scores.get(f"{experiment.prefix}_{experiment.task}_epoch")
    return {
        "encoder": encoder,
        **{label: scores.get(f"{experiment.prefix}_{experiment.task}_{name}") for label, name in measures.items()},
        "epoch": epoch and int(epoch),
        "paper's accuracy, F1": published and f"{published[0]:.3f}, {published[1]:.3f}",
        "note": None if scores else outcome,
    }
