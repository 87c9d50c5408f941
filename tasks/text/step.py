"""Training a text model, logging it, and deciding whether it serves."""

from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from statistics import fmean

from models.classifier.files import save_classifier
from models.classifier.fit import Fitted, Setup, fingerprint, fit_classifier
from storage.files import write_whole
from storage.settings import TextTraining
from storage.text_models import (
    TextModel,
    last_text_promotion,
    promote_text_model,
    record_text_model,
    text_champion,
    text_model_trained_as,
    text_models,
)
from storage.workspace import Workspace
from tasks.progress import progress_bar
from tasks.report.pages import render
from tasks.results import Chart, StepResult
from tasks.text.assessment import HEADLINES, Assessment, assess, headline_table, plain_metrics
from tasks.text.champion import open_classifier
from tasks.text.corpus import TEST, TRAIN, VALIDATION, VENDOR, Corpus, load_corpus
from tasks.text.setup import make_setup, starting_encoder
from tasks.tracking.tracker import CURVE_POINTS, TEXT, Run, Tracker

AGREEMENT = "The vendor's labels are its own model's output, so agreement with them is not accuracy."


def train_text_model(workspace: Workspace, settings: TextTraining, as_of: date, replace_champion: bool) -> StepResult:
    workspace, corpus = workspace.changed(text=settings), load_corpus(workspace, settings, as_of)
    setup = make_setup(workspace, settings, starting_encoder(settings))
    digest = fingerprint(corpus.examples(TRAIN), corpus.examples(VALIDATION, TEST), setup)
    with workspace.warehouse.read() as connection:
        earlier, champion = text_model_trained_as(connection, digest, as_of), text_champion(connection, as_of)
    model = earlier or _fit_and_register(workspace, corpus, setup, digest, as_of, champion)
    wins = model.metrics.get("promotion_lead", -1) >= 0 and not earlier
    if model != champion and (champion is None or replace_champion or wins):
        _promote(workspace, model, as_of)
        champion = model
    elif model != champion:
        Tracker(workspace).set_alias(TEXT, "challenger", model.run_id)
    report = _report_file(workspace, model.model_version)
    how = "was already trained on these texts with these settings" if earlier else "was trained"
    return StepResult(
        "train-text",
        f"Version {model.model_version} {how}. {_role(model, champion)}",
        {"trained": int(not earlier), "model_version": model.model_version},
        model.metrics,
        (headline_table(model.metrics),),
        (*_caveats(corpus), *[f"Its scores per label and its worst mistakes: {report}"] * report.exists()),
    )


def _fit_and_register(
    workspace: Workspace, corpus: Corpus, setup: Setup, digest: str, as_of: date, champion: TextModel | None
) -> TextModel:
    started_at = workspace.now()
    with progress_bar() as report:
        fitted = fit_classifier(corpus.examples(TRAIN), corpus.examples(VALIDATION), setup, report)
        assessment = assess(fitted, corpus, setup.recipe.seed, report)
        questions = list(fitted.classifier.blends)
        if is_contest := champion is not None and set(champion.questions) <= set(questions):
            theirs = plain_metrics(open_classifier(workspace, champion), corpus.examples(TEST), report)
            leads = [assessment.metrics[f"test_{name}"] - theirs[name] for name in HEADLINES if name in theirs]
            assessment = replace(assessment, metrics=assessment.metrics | {"promotion_lead": fmean(leads or [-1])})
    period = corpus.period(TRAIN, VALIDATION, *[TEST] * is_contest)
    with workspace.warehouse.read() as connection:
        highest = max((one.model_version for one in text_models(connection)), default=0)
    name = f"Text model on {', '.join(corpus.sources)} as of {as_of}"
    with Tracker(workspace).run(TEXT, name, started_at) as run:
        run.log_params({"as_of": as_of, "first_day": period[0], "fitted_through": period[1], "fingerprint": digest})
        sizes = {f"{part}_size": len(corpus.part(part)) for part in (TRAIN, VALIDATION, TEST)}
        run.log_params(sizes)
        run.log_dataset(" and ".join(corpus.sources), digest, workspace.home.warehouse_file, sizes, "training")
        _log(workspace, run, name, corpus, setup, fitted, assessment)
        tables, notes = [headline_table(assessment.metrics), *assessment.details.values()], _caveats(corpus)
        run.log_page("report.html", page := render("tables.html", workspace, title=name, notes=notes, tables=tables))
        folder = workspace.home.network_folder(run.id)
        save_classifier(fitted.classifier, folder)
        version = run.register(TEXT, folder, after=highest)
    write_whole(_report_file(workspace, version), page.encode())
    model = TextModel(version, run.id, digest, as_of, setup.start.name, questions, *period, assessment.metrics)
    with workspace.warehouse.write() as connection:
        record_text_model(connection, model)
    fitted.checkpoint.unlink()
    return model


def _log(
    workspace: Workspace, run: Run, name: str, corpus: Corpus, setup: Setup, fitted: Fitted, assessment: Assessment
) -> None:
    course = fitted.course
    run.log_params(asdict(setup.recipe) | {"labels": ", ".join(corpus.sources), "device": setup.device})
    run.log_params({"encoder": setup.start.name, "encoder_revision": setup.start.revision})
    run.log_params({"ended_by": course.ended_by, "best_epoch": course.best_epoch, "steps": course.step})
    run.log_metrics(assessment.metrics | {"training_minutes": course.seconds / 60})
    run.log_curve("epoch_validation_loss", course.validation_losses)
    stride = max(course.step // CURVE_POINTS, 1)
    steps = list(range(0, course.step, stride))
    losses = [fmean(course.train_losses[at : at + stride]) for at in steps]
    run.log_curve("train_loss", losses)
    run.log_charts([Chart("Loss by step", steps, {"training": losses})] if steps else [])
    for file, table in assessment.details.items():
        run.log_table(f"tables/{file}.json", table)
    if assessment.explanations:
        page = render(
            "explanations.html", workspace, title=f"{name}: explanations", explanations=assessment.explanations
        )
        run.log_page("explanations.html", page)


def _caveats(corpus: Corpus) -> list[str]:
    return [AGREEMENT] * (VENDOR in corpus.sources)


def _report_file(workspace: Workspace, version: int) -> Path:
    return workspace.home.folder("reports") / f"text-model-{version}.html"


def _promote(workspace: Workspace, model: TextModel, as_of: date) -> None:
    """The alias moves first: the next run follows it, should this one be killed in between."""
    with workspace.warehouse.read() as connection:
        is_replay = last_text_promotion(connection) > as_of
    if not is_replay:
        Tracker(workspace).set_alias(TEXT, "champion", model.run_id)
    with workspace.warehouse.write() as connection:
        promote_text_model(connection, model.model_version, as_of, workspace.now())


def _role(model: TextModel, champion: TextModel | None) -> str:
    if champion is None or model == champion:
        return "It is the champion."
    why = "does better on the same texts" if model.metrics.get("promotion_lead", 0) < 0 else "stays the champion"
    return f"It is the challenger: version {champion.model_version} {why}. --promote makes it the champion."
