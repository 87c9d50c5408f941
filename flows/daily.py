"""The `daily` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, Run, conduct
from tasks.backtest.step import run_backtest
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.ingest.alphavantage.fetch import fetch_missing
from tasks.pruning import prune
from tasks.report.morning import write_report
from tasks.results import RunResult
from tasks.text.labelling import label_articles
from tasks.training.predictions import predict_through
from tasks.training.promotion import follow_aliases
from tasks.training.step import ensure_champion, retrain
from tasks.validation.gate import check_gate


@flow(name="daily")
def daily(home: HomeFolder = None, as_of: AsOf = None) -> RunResult:
    """Ingest, validate, compute features, predict, retrain, backtest and report. With no champion, it trains first."""
    return conduct(
        "daily", home, as_of, daily_steps, lambda run: run.attempt("report", write_report, run.as_of, tuple(run.steps))
    )


def daily_steps(run: Run) -> None:
    run.take(follow_aliases, run.as_of)
    models = run.take(load_text_models, run.as_of)
    fetched = run.take(fetch_missing)
    run.take(check_gate, run.as_of)
    run.take(update_features, models, run.as_of)
    run.take(ensure_champion, models, run.as_of)
    run.take(predict_through, models, run.as_of, fetched.unfetched)
    run.attempt("retrain", retrain, models, run.as_of)
    run.attempt("label", label_articles, run.as_of)
    run.take(run_backtest, run.as_of)
    run.attempt("prune", prune)
