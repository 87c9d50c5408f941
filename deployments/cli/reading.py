"""The commands that only read the warehouse. They import nothing heavy, so they answer at once."""

import sys
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from deployments.cli.common import DAY_FORMAT, HomeOption, JsonOption, chosen_home, open_warehouse
from deployments.cli.output import SIMULATED, print_csv, print_json, print_parts, print_rows
from storage.errors import NewsvaneError
from storage.home import open_home

if TYPE_CHECKING:
    from storage.warehouse import Connection

app = typer.Typer(rich_markup_mode=None)

DayOption = Annotated[
    datetime | None, typer.Option(formats=DAY_FORMAT, metavar="DATE", help="Default: the latest predicted day.")
]


@app.command()
def signals(
    context: typer.Context,
    day: DayOption = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print them as CSV.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a day's predictions and positions."""
    from storage.news import holds_simulated_news
    from storage.signals import read_signals

    with open_warehouse(open_home(chosen_home(context, home))).read() as connection:
        rows, simulated = read_signals(connection, predicted_day(connection, day)), holds_simulated_news(connection)
    if simulated:
        print(SIMULATED, file=sys.stderr if as_json or as_csv else sys.stdout)
    (print_json if as_json else print_csv if as_csv else print_rows)(rows)


@app.command()
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help='DuckDB SQL, such as "FROM predictions LIMIT 5".')],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Query the warehouse, read-only."""
    from storage.queries import run_query

    rows = run_query(open_warehouse(open_home(chosen_home(context, home))), query)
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
    with open_warehouse(opened).read() as connection:
        simulated = holds_simulated_news(connection)
        parts = {
            "data": freshness(connection),
            "runs": last_runs(connection),
            "champions": latest_champions(connection),
        }
    if as_json:
        print_json({"home": opened.root, "simulated": simulated, **parts})
        return
    print(f"Home: {opened.root}")
    print_parts({title.capitalize(): rows for title, rows in parts.items()}, simulated)


def predicted_day(connection: "Connection", given: datetime | None) -> date:
    from storage.signals import last_predicted_day, read_signals

    if (latest := last_predicted_day(connection)) is None:
        raise NewsvaneError("Nothing has been predicted yet. Run `newsvane run daily`.")
    if given and not read_signals(connection, given.date()):
        raise NewsvaneError(
            f"There are no predictions for {given.date()}; the latest are for {latest}. "
            f"If it is a trading day, run `newsvane run daily --as-of {given.date()}`."
        )
    return given.date() if given else latest
