"""Printing results. Text from outside is shown as text: nothing in it can restyle or drive the terminal."""

import csv
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any

from pydantic_core import to_json

from tasks.results import RunNotCompleted, RunResult, StepResult, cell_text

MOST_ROWS = 60
SIMULATED = "SIMULATED: this home's data comes from a simulated market, and says nothing about real ones."
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else repr(found[0])[1:-1], text)


def print_json(content: object) -> None:
    print(to_json(content, indent=2, inf_nan_mode="null", bytes_mode="hex", fallback=str).decode())


def print_csv(rows: Sequence[dict[str, Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in (list(rows[0]), *(list(row.values()) for row in rows)):
        writer.writerow(re.sub(r"^(?=\s*[-=+@])", "'", plain(cell)) if isinstance(cell, str) else cell for cell in row)


def print_rows(rows: Sequence[dict[str, Any]], indent: str = "", rounded: bool = True) -> None:
    """Aligned columns under a header; numbers to the right."""
    if not rows:
        print(f"{indent}(none)")
        return
    columns = []
    for name in rows[0]:
        cells = [plain(name), *(plain(cell_text(row[name], rounded)) for row in rows)]
        width = max(map(len, cells))
        align = str.rjust if any(isinstance(row[name], int | float) for row in rows) else str.ljust
        columns.append([align(cell, width) for cell in cells])
    for cells_of_line in zip(*columns, strict=True):
        print(indent + "  ".join(cells_of_line).rstrip())


def print_parts(parts: dict[str, list[dict[str, Any]]], simulated: bool) -> None:
    if simulated:
        print(SIMULATED)
    for title, rows in parts.items():
        print(f"\n{title}")
        print_rows(rows, indent="  ")


def show_run(start: Callable[[], RunResult], as_json: bool) -> None:
    """Starts a flow and prints its result, also when it did not complete."""
    show = _print_run_json if as_json else _print_run
    try:
        with redirect_stdout(sys.stderr):  # Ray, for one, prints its warnings.
            result = start()
    except RunNotCompleted as error:
        show(error.result)
        raise
    show(result)


def _print_run_json(result: RunResult) -> None:
    steps = {
        step.step: {
            "summary": step.summary,
            **step.counts,
            "notes": step.notes,
            "gaps": step.gaps,
            "tables": step.tables + step.details,
        }
        for step in result.steps
    }
    facts = ("flow", "as_of", "status", "message", "simulated", "metrics")
    print_json({name: getattr(result, name) for name in facts} | {"steps": steps})


def _print_run(result: RunResult) -> None:
    print(f"{result.flow} as of {result.as_of}: {result.status}")
    if result.simulated:
        print(SIMULATED)
    for step in result.steps:
        _print_step(step)


def _print_step(step: StepResult) -> None:
    print(f"\n{step.step}: {plain(step.summary)}")
    for table in step.tables:
        print(f"  {table.title}")
        print_rows(table.rows[:MOST_ROWS], indent="    ")
        if len(table.rows) > MOST_ROWS:
            print(f"    and {len(table.rows) - MOST_ROWS:,} more, which --json lists")
    for line in (*step.notes, *step.gaps):
        print(f"  {plain(line)}")
