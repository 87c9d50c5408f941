"""What every flow does around its steps: open the home, settle the day, wait its turn, and record how it ended."""

import logging
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from pydantic import Field

from models.errors import ModelError
from storage.errors import NewsvaneError, UsageError
from storage.home import open_home
from storage.locks import waiting_lock
from storage.news import holds_simulated_news
from storage.runs import in_progress
from storage.settings import load_settings
from storage.status import record_run
from storage.workspace import Workspace
from tasks.flow_runs import is_superseded, name_this_run, settle_killed_runs, this_run
from tasks.prefect_tasks import StepFailed, as_task
from tasks.results import RunNotCompleted, RunResult, StepResult
from tasks.webhook import notify

log = logging.getLogger("newsvane")

HomeFolder = Annotated[Path | None, Field(description="The home folder. Empty: NEWSVANE_HOME, else ~/.newsvane.")]
AsOf = Annotated[date | None, Field(description="Use only what was known at this day's cutoff. Empty: the latest day.")]

SUPERSEDED = "A later scheduled run is due too. That one catches up."

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Run:
    def __init__(self, workspace: Workspace, as_of: date) -> None:
        self.workspace = workspace
        self.as_of = as_of
        self.steps: list[StepResult] = []

    def take(
        self,
        step: Callable[Concatenate[Workspace, Arguments], Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        """Runs a step as a Prefect task, with the workspace as its first argument."""
        value = as_task(step)(self.workspace, *args, **kwargs)
        if isinstance(value, StepResult):
            self.steps.append(value)
            log.info("Finished %s.", value.step)
        return value

    def attempt(
        self,
        what: str,
        step: Callable[Concatenate[Workspace, Arguments], object],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        """Takes a step that the later ones don't need. If it fails, the run goes on and ends as incomplete."""
        try:
            self.take(step, *args, **kwargs)
        except Exception as error:
            self.steps.append(StepResult(what, "Failed.", gaps=(f"The {what} step failed. {_describe(error)}",)))


def conduct(
    flow: str,
    home: Path | None,
    as_of: date | None,
    steps: Callable[[Run], object],
    afterwards: Callable[[Run], object] = lambda run: None,
) -> RunResult:
    """Takes a flow's steps, then `afterwards` even if one failed.

    A run that fails or leaves gaps raises RunNotCompleted, so it is never green.
    """
    opened = open_home(home)
    settings = load_settings(opened)
    log.setLevel(logging.INFO)
    try:
        workspace = Workspace(opened, settings)
        run = Run(workspace, workspace.clock.resolve_as_of(as_of, workspace.now()))
        name_this_run(f"{flow} as of {run.as_of}")
        if is_superseded():
            log.info(SUPERSEDED)
            return RunResult(flow, run.as_of, False, (StepResult(flow, SUPERSEDED),))
        settle_killed_runs(opened)
        with in_progress(opened, this_run(flow, run.as_of)):
            result = _take_turn(flow, run, steps, afterwards)
        if result.status != "completed":
            raise RunNotCompleted(result)
    except Exception as error:
        ended = error.result if isinstance(error, RunNotCompleted) else None
        notify(
            settings.service,
            this_run(flow, ended.as_of if ended else as_of),
            ended.status if ended else "failed",
            _describe(error),
        )
        raise
    return result


def _take_turn(flow: str, run: Run, steps: Callable[[Run], object], afterwards: Callable[[Run], object]) -> RunResult:
    workspace = run.workspace
    if workspace.clock.is_trading_day(run.as_of):
        lock_file, seconds = workspace.home.folder("locks") / f"{flow}.lock", workspace.settings.compute.queue_seconds
        with waiting_lock(lock_file, f"the {flow} flow", seconds, "compute.queue_seconds"):
            _take_steps(flow, run, steps)
            afterwards(run)
    else:
        run.steps.append(
            StepResult(flow, f"{workspace.clock.exchange} is closed on {run.as_of}. There is nothing to do.")
        )
    return _record(flow, run)


def _take_steps(flow: str, run: Run, steps: Callable[[Run], object]) -> None:
    try:
        steps(run)
    except UsageError:
        raise
    except StepFailed as failed:
        run.steps.append(failed.result)
    except (NewsvaneError, ModelError) as error:
        run.steps.append(StepResult(flow, "Stopped.", failure=str(error)))
    except Exception as error:
        run.steps.append(StepResult(flow, "Crashed.", failure=_describe(error)))
        _record(flow, run)
        raise


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, NewsvaneError | ModelError) else f"{type(error).__name__}: {error}"


def _record(flow: str, run: Run) -> RunResult:
    with run.workspace.warehouse.write() as connection:
        result = RunResult(flow, run.as_of, holds_simulated_news(connection), tuple(run.steps))
        record_run(connection, flow, run.as_of, run.workspace.now(), result.status, result.message)
    return result
