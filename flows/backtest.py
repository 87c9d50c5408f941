"""The `backtest` flow."""

from datetime import date
from typing import Annotated

from prefect import flow
from pydantic import Field

from flows.run import AsOf, HomeFolder, Run, conduct
from tasks.backtest import walk_forward as walking
from tasks.backtest.step import run_backtest
from tasks.features.step import update_features
from tasks.features.text_models import load_text_models
from tasks.results import RunResult


@flow(name="backtest")
def backtest(
    home: HomeFolder = None,
    as_of: AsOf = None,
    walk_forward: bool = False,
    start: date | None = None,
    refit_days: Annotated[int, Field(gt=0)] = 63,
    warm_starts: bool = False,
) -> RunResult:
    """Trade predictions for days that their models never saw, with costs, beside the baselines.

    Args:
        walk_forward: Replay the past with models of its own, instead of scoring the ledger. The rest are its options.
        start: The first predicted day. Empty: halfway through the history.
        refit_days: Trading days between two full trainings.
        warm_starts: Also retrain every day, as `daily` does.
    """

    def steps(run: Run) -> None:
        if not walk_forward:
            run.take(run_backtest, run.as_of)
            return
        models = run.take(load_text_models, run.as_of)
        run.take(update_features, models, run.as_of)
        run.take(walking.walk_forward, models, walking.Schedule(start, refit_days, warm_starts), run.as_of)

    return conduct("backtest", home, as_of, steps)
