"""The morning report: is the data sound, what should I hold today, and is any of this working?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from storage.files import write_whole
from storage.ledger import champion_on
from storage.signals import read_signals, texts_behind, ticker_summaries
from storage.status import freshness
from storage.warehouse import Row
from storage.workspace import Workspace
from tasks.backtest.trades import STRATEGIES
from tasks.ingest.alphavantage.quota import Quota
from tasks.report.pages import render
from tasks.results import StepResult
from tasks.tracking.tracker import Tracker

HEADLINES_EACH = 3
SHOWN_WITHOUT_POSITION = 5


@dataclass(frozen=True)
class Answer:
    question: str
    tone: str
    """good, warn or bad."""
    text: str


def write_report(workspace: Workspace, as_of: date, taken: Sequence[StepResult]) -> StepResult:
    """`taken` are the steps of this run, which may have stopped at any of them."""
    steps = {step.step: step for step in taken}
    first_day = workspace.clock.shift(as_of, 1 - workspace.settings.features.lookback_days)
    with workspace.warehouse.read() as connection:
        signals = read_signals(connection, as_of)
        held = [row for row in signals if row["weight"]]
        shown = held or signals[:SHOWN_WITHOUT_POSITION]
        headlines: dict[str, list[Row]] = {row["ticker"]: [] for row in shown}
        for text in texts_behind(connection, as_of, list(headlines), HEADLINES_EACH):
            headlines[text["ticker"]].append(text)
        facts = {"tickers": ticker_summaries(connection, first_day, as_of), "freshness": freshness(connection)}
        champion = champion_on(connection, as_of)
    answers = [
        _soundness(taken),
        _holdings(workspace, signals, held),
        _edge(steps, workspace.settings.trading.strategy),
    ]
    title, limits = f"Morning report for {as_of}", workspace.settings.alphavantage
    page = render(
        "morning.html",
        workspace,
        **facts,
        title=title,
        answers=answers,
        shown=shown,
        is_holding=bool(held),
        headlines=headlines,
        newest_tone={row["ticker"]: row["newest_sentiment"] for row in facts["tickers"]},
        first_day=first_day,
        steps=steps,
        champion=champion,
        calls=Quota(workspace.home.folder("locks"), limits).used_today(),
        calls_allowed=limits.calls_per_day,
    )
    write_whole(file := workspace.home.folder("reports") / f"{as_of}.html", page.encode())
    tracker = Tracker(workspace)
    if earlier := tracker.run_named("report", title):
        earlier.log_page("report.html", page)
    else:
        with tracker.run("report", title) as run:
            run.log_params({"as_of": as_of})
            run.log_page("report.html", page)
    return StepResult("report", str(file), notes=tuple(f"{one.question} {one.text}" for one in answers))


def _soundness(taken: Sequence[StepResult]) -> Answer:
    question = "Is the data sound?"
    if failures := [step.failure for step in taken if step.failure]:
        return Answer(question, "bad", f"The run stopped. {failures[0]}")
    gate = next(step for step in taken if step.step == "validate")
    gaps = [gap for step in taken for gap in step.gaps]
    if gaps or gate.counts["left_out"]:
        more = f" ({len(gaps) - 1} more below.)" * (len(gaps) > 1)
        return Answer(question, "warn", " ".join([f"Not all is well. {gate.summary}", *gaps[:1]]) + more)
    return Answer(question, "good", f"Yes. {gate.summary}")


def _holdings(workspace: Workspace, signals: Sequence[Row], held: Sequence[Row]) -> Answer:
    question, strategy = "What should I hold?", STRATEGIES[workspace.settings.trading.strategy]
    if not signals:
        return Answer(question, "bad", "There are no predictions for today.")
    late = " The predictions were made after the open." * any(row["kind"] != "live" for row in signals)
    if not held:
        return Answer(
            question, "warn", f"Nothing. None of the {len(signals):,} predictions is traded under {strategy}.{late}"
        )
    longs, invested = sum(row["weight"] > 0 for row in held), sum(abs(row["weight"]) for row in held)
    text = f"{longs} long and {len(held) - longs} short positions under {strategy}, with {invested:.0%} of the capital."
    return Answer(question, "warn" if late else "good", text + late)


def _edge(steps: Mapping[str, StepResult], strategy: str) -> Answer:
    question = "Is it working?"
    if not (backtest := steps.get("backtest")):
        return Answer(question, "warn", "The backtest did not run.")
    has_edge, finding = backtest.metrics[f"backtest_{strategy}_has_edge"], backtest.notes[0].removeprefix("Trading: ")
    live = backtest.metrics.get("backtest_live_days", 0)
    text = (
        f"{finding[0].upper()}{finding[1:]} That rests on {backtest.counts['days']:,} days, {live:,.0f} of them live."
    )
    return Answer(question, "good" if has_edge else "warn", text)
