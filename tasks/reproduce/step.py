"""Runs the chosen parts under each protocol, and writes one page and nested MLflow runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from storage.files import write_whole
from storage.news import is_stocknet
from storage.presets import ReproducePart
from storage.workspace import Workspace
from tasks.backtest.step import SHANGHAI, UNTRADABLE
from tasks.features.panel import Protocol
from tasks.features.text_models import TextModels
from tasks.report.pages import render
from tasks.reproduce import tables
from tasks.reproduce.trials import Trials
from tasks.reproduce.variants import FINCLASS, OURS, QUOTED_BASELINES, RANDOM_ORDER, TABLES, THANET, Variant
from tasks.results import Chart, StepResult, Table
from tasks.tracking.tracker import Run, Tracker
from tasks.training.evaluation import heldout_metrics
from tasks.training.publishing import complexity_counts

STOCKNET_SPLIT = {"validation_from": date(2015, 8, 1), "test_from": date(2015, 10, 1)}
STOCKNET_AS_OF = date(2016, 1, 4)  # The first trading day after the paper's test quarter.
NOTES = (
    "The paper protocol labels by returns that start before the last texts are published, and leaves out small moves, "
    "so nobody can trade it. The tradable protocol is that of the daily run.",
    "Published figures (accuracy, MCC, MSE) are quoted from the paper, for StockNet under its protocol.",
)


@dataclass(frozen=True)
class Plan:
    parts: Sequence[ReproducePart]
    protocols: Sequence[Protocol]
    seeds: int


@dataclass
class _Findings:
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    heatmaps: dict[str, dict[str, list[float | None]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    trained: int = 0


def reproduce_paper(workspace: Workspace, models: TextModels, plan: Plan, as_of: date) -> StepResult:
    """The run's own metrics are those of our model under the first protocol. It registers no model."""
    with workspace.warehouse.read() as connection:
        is_the_papers_data = is_stocknet(connection)
    training = workspace.settings.training
    if is_the_papers_data and not training.test_from:
        workspace, as_of = (
            workspace.changed(training=training.model_copy(update=STOCKNET_SPLIT)),
            min(as_of, STOCKNET_AS_OF),
        )
    title, found = f"FinCLASS reproduced as of {as_of}", _Findings()
    with Tracker(workspace).run("reproduce", title) as run:
        run.log_params(workspace.settings.training.model_dump() | workspace.settings.features.model_dump() | vars(plan))
        for protocol in plan.protocols:
            _run_protocol(Trials(workspace, models, as_of, protocol, plan.seeds), workspace, plan, run, found)
        run.log_metrics(found.metrics)
        run.log_charts(found.charts)
        seeds = "One seed" if plan.seeds == 1 else f"Means over {plan.seeds} seeds"
        summary = f"{seeds}, with 95% intervals from a bootstrap over days."
        notes = (*found.notes, *NOTES, *[UNTRADABLE] * (workspace.clock.exchange == SHANGHAI))
        quoted = [{"model": name, "published": figures} for name, figures in QUOTED_BASELINES.items()]
        details = (Table("The paper's other baselines: quoted from it, not run", quoted),) * ("table2" in plan.parts)
        content = {"tables": [*found.tables, *details], "charts": found.charts, "heatmaps": found.heatmaps}
        page = render("reproduction.html", workspace, title=title, notes=(summary, *notes), **content)
        run.log_page("reproduction.html", page)
    write_whole(file := workspace.home.folder("reports") / "reproduction.html", page.encode())
    counts = {"trained": found.trained, "seeds": plan.seeds}
    return StepResult(
        "reproduce",
        f"{summary} The report is {file}",
        counts,
        found.metrics,
        tuple(found.tables),
        notes,
        details=details,
    )


def _run_protocol(trials: Trials, workspace: Workspace, plan: Plan, run: Run, found: _Findings) -> None:
    protocol, seed, scored = trials.protocol, workspace.settings.training.seed, dict[str, tables.Scored]()

    def row(variant: Variant) -> tuple[Variant, tables.Scored]:
        if variant.name not in scored:
            scored[variant.name] = tables.Scored(outcome := trials.outcome(variant), seed)
            metrics = heldout_metrics(outcome.snapshot, outcome.p_up, outcome.log_volatility, seed)
            _log_variant(run, protocol, variant, scored[variant.name], metrics)
            if variant is OURS and not found.metrics:
                found.metrics = metrics
        return variant, scored[variant.name]

    for title, variants, reference in (TABLES[part] for part in TABLES if part in plan.parts):
        found.tables.append(
            tables.scores_table(f"{title}, {protocol} protocol", list(map(row, variants)), row(reference))
        )
    if {THANET.name, FINCLASS.name} <= scored.keys():
        pair = scored[FINCLASS.name], scored[THANET.name]
        traded = [row(variant) for variant in (THANET, FINCLASS, OURS) if variant.name in scored]
        for table in (tables.profits_table(traded, workspace.settings.trading.confidence), tables.gains_table(*pair)):
            found.tables.append(Table(f"{table.title}, {protocol} protocol", table.rows))
        heading = f"Figure 3, {protocol} protocol: the curriculum's relative gain in accuracy, by tenth of complexity"
        found.heatmaps[heading] = tables.gains_heatmap(*pair)
        found.notes.append(f"Under the {protocol} protocol. {tables.curriculum_verdict(*pair)}")
    if control := scored.get(RANDOM_ORDER.name):  # A curriculum also takes more steps, which can help by itself.
        verdict = tables.curriculum_verdict(scored[FINCLASS.name], control)
        found.notes.append(f"Under the {protocol} protocol, against as many steps in a random order. {verdict}")
    if "figure4" in plan.parts:
        found.charts += tables.group_charts(protocol, scored)
    found.trained += trials.trained


def _log_variant(
    parent: Run, protocol: Protocol, variant: Variant, scored: tables.Scored, metrics: dict[str, float]
) -> None:
    outcome = scored.outcome
    with parent.child(f"{protocol}: {variant.name}") as run:
        run.log_params(
            {**variant.changes, "protocol": protocol, "snapshot": outcome.snapshot.digest, "seeds": len(outcome.p_up)}
        )
        run.log_metrics(metrics)
        run.log_dataset("samples", outcome.snapshot.digest, outcome.snapshot.folder, outcome.snapshot.facts, protocol)
        p_up, volatility = scored.forecasts
        run.log_curve("seed_mcc", [scored.scorer.mcc(one)[0] for one in p_up])
        run.log_curve("seed_volatility_mse", [scored.scorer.mse(one)[0] for one in volatility])
        if variant.baseline is None:
            run.log_metrics({"validation_loss": outcome.validation_losses.mean()})
            run.log_json("complexity.json", complexity_counts(outcome.snapshot))
