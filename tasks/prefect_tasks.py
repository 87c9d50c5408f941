"""The thin Prefect task around each step."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import ParamSpec, TypeVar, cast
from uuid import UUID

from prefect import task
from prefect.artifacts import create_progress_artifact, create_table_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE

from storage.errors import NewsvaneError
from tasks.progress import LISTENER
from tasks.results import StepResult, cell_text

SECONDS_BETWEEN_UPDATES = 3

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class StepFailed(NewsvaneError):
    """Raised inside the task, so that Prefect shows which step it was."""

    def __init__(self, result: StepResult) -> None:
        super().__init__(result.failure)
        self.result = result


def as_task(step: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Never cached or persisted: the warehouse, not Prefect, knows what is already done."""

    @wraps(step)
    def published(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        with _progress_shown():
            value = step(*args, **kwargs)
        if isinstance(value, StepResult):
            _publish(value)
            if value.failure:
                raise StepFailed(value)
        return value

    decorate = task(name=step.__name__.replace("_", "-"), cache_policy=NO_CACHE, persist_result=False)
    return cast(Callable[Arguments, Value], decorate(published))


@contextmanager
def _progress_shown() -> Iterator[None]:
    """As one bar for the step, which appears once the step has taken a while."""
    bar: UUID | None = None
    shown_at = time.monotonic()

    def show(what: str, done: int, total: int) -> None:
        nonlocal bar, shown_at
        if time.monotonic() - shown_at > SECONDS_BETWEEN_UPDATES:
            percent, words = 100 * done / max(total, 1), f"{what}: {done:,} of {total:,}"
            with suppress(Exception):  # A server that is restarting must not end a long training.
                if bar:
                    update_progress_artifact(bar, percent, words)
                else:
                    bar = cast(UUID, create_progress_artifact(percent, description=words))
            shown_at = time.monotonic()

    listening = LISTENER.set(show)
    try:
        yield
    finally:
        LISTENER.reset(listening)
    if bar:
        update_progress_artifact(bar, 100, "Done")


def _publish(result: StepResult) -> None:
    """As tables of strings: Prefect would render Markdown in a headline, and refuses dates and numpy numbers."""
    lines = [result.summary, *result.notes, *result.gaps, *filter(None, [result.failure])]
    create_table_artifact([{result.step: line} for line in lines], key=f"{result.step}-summary")
    for table in result.tables:
        rows = [{name: cell_text(value) for name, value in row.items()} for row in table.rows]
        create_table_artifact(rows, key=f"{result.step}-table", description=table.title)
