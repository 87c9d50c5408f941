"""The `backtest` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, conduct
from tasks.backtest.step import run_backtest
from tasks.results import RunResult


@flow(name="backtest")
def backtest(home: HomeFolder = None, as_of: AsOf = None) -> RunResult:
    """Trade the predictions for days that their models never saw, with costs, beside the baselines."""
    return conduct("backtest", home, as_of, lambda run: run.take(run_backtest, run.as_of))
