"""The `repeat` flow."""

from prefect import flow

from flows.run import AsOf, HomeFolder, conduct
from tasks.repeat import repeat_run
from tasks.results import RunResult


@flow(name="repeat")
def repeat(home: HomeFolder = None, as_of: AsOf = None, run_id: str = "") -> RunResult:
    """Do a training or a backtest again from its record in MLflow, and compare the results. No model is changed.

    Args:
        run_id: The Run ID on its page in MLflow. It keeps its own day. Empty: the champion's full training.
    """
    return conduct("repeat", home, as_of, lambda run: run.take(repeat_run, run_id))
