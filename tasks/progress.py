"""Progress bars for long work. They go to stderr; where that is no terminal, a line is logged now and then."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

log = logging.getLogger("newsvane")

STDERR = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
SECONDS_BETWEEN_LINES = 30

Report = Callable[[str, int, int], None]
Item = TypeVar("Item")

LISTENER: ContextVar[Report | None] = ContextVar("LISTENER", default=None)
"""Hears of all progress too. Within a flow, it is the run's page in Prefect."""


@contextmanager
def progress_bar() -> Iterator[Report]:
    """Gives a function to call with what is being done, how much of it is done, and how much there is."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    last_line = time.monotonic()
    with Progress(*columns, console=STDERR, transient=True, disable=not STDERR.is_terminal) as bars:
        bar = bars.add_task("", visible=False)

        def report(what: str, done: int, total: int) -> None:
            nonlocal last_line
            bars.update(bar, description=what, completed=done, total=total, visible=True)
            if listener := LISTENER.get():
                listener(what, done, total)
            if not STDERR.is_terminal and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %s of %s", what, f"{done:,}", f"{total:,}")

        yield report


def tracked(items: Sequence[Item], what: str) -> Iterable[Item]:
    with progress_bar() as report:
        for done, item in enumerate(items):
            report(what, done, len(items))
            yield item
