"""What a step tells the user. The terminal, `--json` and the Prefect artifact all show these."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from storage.errors import NewsvaneError

Metrics = dict[str, float]


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[dict[str, Any]]


@dataclass(frozen=True)
class Chart:
    title: str
    x: list[Any]
    lines: dict[str, list[float]]
    is_percent: bool = False
    baselines: tuple[str, ...] = ()
    """The lines that are drawn quietly."""


@dataclass(frozen=True)
class StepResult:
    step: str
    summary: str
    counts: dict[str, int] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    """Exactly as they are in MLflow."""
    tables: tuple[Table, ...] = ()
    notes: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """What the step had to skip. The run goes on, and ends as incomplete."""
    unfetched: frozenset[str] = frozenset()
    """Tickers whose news is not up to date, and which must not be predicted."""
    failure: str | None = None
    """Why the run can't go on."""
    details: tuple[Table, ...] = ()
    """Further tables, which pages and `--json` show and the terminal does not."""
    charts: tuple[Chart, ...] = ()


@dataclass(frozen=True)
class RunResult:
    flow: str
    as_of: date
    simulated: bool
    steps: tuple[StepResult, ...]

    @property
    def status(self) -> str:
        if any(step.failure for step in self.steps):
            return "failed"
        return "incomplete" if any(step.gaps for step in self.steps) else "completed"

    @property
    def message(self) -> str:
        """Why the run did not complete; empty if it did."""
        failures = [step.failure for step in self.steps if step.failure]
        gaps = [gap for step in self.steps for gap in step.gaps]
        more = f" ({len(gaps) - 1} more like it.)" if len(gaps) > 1 else ""
        return failures[0] if failures else f"The run is incomplete. {gaps[0]}{more}" if gaps else ""

    @property
    def metrics(self) -> dict[str, float]:
        return {name: value for step in self.steps for name, value in step.metrics.items()}


class RunNotCompleted(NewsvaneError):
    """A run that failed or left gaps, with the results of the steps that it took."""

    def __init__(self, result: RunResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.message


def cell_text(value: object, rounded: bool = True) -> str:
    if rounded and isinstance(value, float):
        return f"{value:.4f}" if abs(value) >= 0.001 else f"{value:.3g}"
    return "" if value is None else str(value)
