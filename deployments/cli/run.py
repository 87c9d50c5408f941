"""`newsvane run FLOW`. Each flow is imported only when it is run, after the environment is ready for Prefect."""

from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from deployments.cli.common import DAY_FORMAT, AsOfOption, HomeOption, JsonOption, enter_home
from deployments.cli.output import show_run
from storage.errors import UsageError
from storage.presets import ReproducePart, TextPreset, TextTask, ThaNetPreset

app = typer.Typer(help="Run one flow now.", no_args_is_help=True, rich_markup_mode=None)

Promote = Annotated[bool, typer.Option("--promote", help="Make the new model the champion.")]

SIMPLE_FLOWS = {
    "daily": "Ingest, validate, compute features, predict, retrain, backtest and report.",
    "scrape": "Fetch the bodies of stored articles.",
    "features": "Compute the text vectors, sentiment series and complexities that are missing.",
}


def _simple(
    context: typer.Context, as_of: AsOfOption = None, home: HomeOption = None, as_json: JsonOption = False
) -> None:
    _run(context, as_of, home, as_json)


for _name, _help in SIMPLE_FLOWS.items():
    app.command(_name, help=_help)(_simple)


@app.command()
def ingest(
    context: typer.Context,
    plan: Annotated[bool, typer.Option("--plan", help="Show the calls and time needed, and spend none.")] = False,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch the watchlist's missing news and prices from Alpha Vantage, up to the present."""
    _run(context, as_of, home, as_json, plan=plan)


@app.command()
def validate(
    context: typer.Context,
    accept: Annotated[list[str] | None, typer.Option(metavar="RULE", help="Accept this rule's present faults.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="First give the quarantined rows another try.")] = False,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Judge the last 20 trading days of news and prices."""
    _run(context, as_of, home, as_json, accept=tuple(accept or ()), retry=retry)


@app.command()
def train_thanet(
    context: typer.Context,
    preset: Annotated[ThaNetPreset | None, typer.Option(help="paper: texts only. quick: no curriculum.")] = None,
    promote: Promote = False,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train THA-Net through the FinCLASS curriculum."""
    _run(context, as_of, home, as_json, preset=preset, promote=promote)


@app.command()
def train_text(
    context: typer.Context,
    preset: Annotated[
        TextPreset | None, typer.Option(help="Named settings. The paper-... ones cross-validate.")
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option(metavar="SET", help="Learn only from vendor, or this imported set. Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="topics|sentiment|companies", help="Learn only this. Repeatable.")
    ] = None,
    promote: Promote = False,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fine-tune a text model for topics, sentiment and companies."""
    choices = {"labels": tuple(labels or ()), "tasks": _among(TextTask, task, "--task")}
    _run(context, as_of, home, as_json, preset=preset, promote=promote, **choices)


@app.command()
def backtest(
    context: typer.Context,
    walk_forward: Annotated[
        bool, typer.Option("--walk-forward", help="Replay the past with models of its own. The next three imply it.")
    ] = False,
    start: Annotated[
        datetime | None, typer.Option(formats=DAY_FORMAT, metavar="DATE", help="Default: halfway through the history.")
    ] = None,
    refit_days: Annotated[int | None, typer.Option(min=1, help="Trading days between trainings. Default: 63.")] = None,
    warm_starts: Annotated[bool, typer.Option("--warm-starts", help="Also retrain every day, as daily does.")] = False,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Trade the ledger's predictions, or those of a walk-forward, with costs and beside the baselines."""
    options = {"start": start and start.date(), "refit_days": refit_days, "warm_starts": warm_starts}
    given = {name: value for name, value in options.items() if value}
    _run(context, as_of, home, as_json, walk_forward=walk_forward or bool(given), **given)


@app.command()
def reproduce(
    context: typer.Context,
    preset: Annotated[Literal["quick"] | None, typer.Option(help="Only the paper's model and ours.")] = None,
    part: Annotated[
        list[str] | None, typer.Option(metavar="|".join(get_args(ReproducePart)), help="Only this part. Repeatable.")
    ] = None,
    protocol: Annotated[Literal["paper", "tradable"] | None, typer.Option(help="Default: both.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many times each variant is trained.")] = 5,
    as_of: AsOfOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the experiments of the FinCLASS paper on this home's data."""
    parts = _among(ReproducePart, part, "--part")
    _run(context, as_of, home, as_json, preset=preset, parts=parts, protocol=protocol, seeds=seeds)


@app.command()
def repeat(
    context: typer.Context,
    run_id: Annotated[
        str, typer.Argument(metavar="RUN_ID", help="From its page in MLflow. Default: the champion's full training.")
    ] = "",
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Do a training or a backtest again from its record in MLflow, and compare the results."""
    _run(context, None, home, as_json, run_id=run_id)


def _among(choices: object, given: list[str] | None, option: str) -> tuple[str, ...]:
    if unknown := set(given or ()) - set(get_args(choices)):
        raise UsageError(f"{option} takes {', '.join(get_args(choices))}, not {min(unknown)}.")
    return tuple(given or ())


def _run(
    context: typer.Context, as_of: datetime | None, given: Path | None, as_json: bool, **parameters: object
) -> None:
    from deployments.service.servers import reach_prefect

    home = enter_home(context, given)
    wait_for_prefect = reach_prefect(home)
    name = str(context.info_name).replace("-", "_")
    flow = getattr(import_module(f"flows.{name}"), name)
    wait_for_prefect()
    show_run(lambda: flow(home.root, as_of and as_of.date(), **parameters), as_json)
