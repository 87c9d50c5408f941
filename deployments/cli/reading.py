"""The commands that only read the warehouse. They import nothing heavy, so they answer at once."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from deployments.cli.common import DAY_FORMAT, HomeOption, JsonOption, chosen_home
from deployments.cli.output import SIMULATED, print_json, print_rows
from storage.errors import NewsvaneError
from storage.home import Home, open_home

if TYPE_CHECKING:
    from storage.warehouse import Warehouse

app = typer.Typer(rich_markup_mode=None)


@app.command()
def signals(
    context: typer.Context,
    day: Annotated[
        datetime | None, typer.Option(formats=DAY_FORMAT, metavar="DATE", help="Default: the latest predicted day.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a day's predictions and positions."""
    from storage.news import holds_simulated_news
    from storage.signals import last_predicted_day, read_signals

    with _warehouse(open_home(chosen_home(context, home))).read() as connection:
        latest, simulated = last_predicted_day(connection), holds_simulated_news(connection)
        if latest is None:
            raise NewsvaneError("Nothing has been predicted yet. Run `newsvane run daily`.")
        wanted = day.date() if day else latest
        rows = read_signals(connection, wanted)
    if not rows:
        raise NewsvaneError(
            f"There are no predictions for {wanted}; the latest are for {latest}. "
            f"If it is a trading day, run `newsvane run daily --as-of {wanted}`."
        )
    if simulated:
        print(SIMULATED, file=sys.stderr if as_json else sys.stdout)
    (print_json if as_json else print_rows)(rows)


@app.command()
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help='DuckDB SQL, such as "FROM predictions LIMIT 5".')],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Query the warehouse, read-only."""
    from storage.queries import run_query

    rows = run_query(_warehouse(open_home(chosen_home(context, home))), query)
    if as_json:
        print_json(rows)
    else:
        print_rows(rows, rounded=False)


@app.command()
def status(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show how fresh the data is, the last runs and the champions."""
    from storage.news import holds_simulated_news
    from storage.status import freshness, last_runs, latest_champions

    opened = open_home(chosen_home(context, home))
    with _warehouse(opened).read() as connection:
        simulated = holds_simulated_news(connection)
        parts = {
            "data": freshness(connection),
            "runs": last_runs(connection),
            "champions": latest_champions(connection),
        }
    if as_json:
        print_json({"home": opened.root, "simulated": simulated, **parts})
        return
    print(f"Home: {opened.root}", *[SIMULATED] * simulated, sep="\n")
    for title, rows in parts.items():
        print(f"\n{title.capitalize()}")
        print_rows(rows, indent="  ")


def _warehouse(home: Home) -> "Warehouse":
    from storage.settings import load_settings
    from storage.warehouse import Warehouse

    return Warehouse(home, load_settings(home).compute.wait_seconds)
