"""The options that all commands share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deployments.environment import prepare_environment
from storage.home import Home, open_home

if TYPE_CHECKING:
    from storage.warehouse import Warehouse
    from storage.workspace import Workspace

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home", metavar="DIR", help="The folder that holds all state. Else NEWSVANE_HOME, else ~/.newsvane."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DAY_FORMAT = ["%Y-%m-%d"]
AsOfOption = Annotated[
    datetime | None,
    typer.Option(formats=DAY_FORMAT, metavar="DATE", help="Use only what was known at this day's cutoff."),
]


def chosen_home(context: typer.Context, given: Path | None) -> Path | None:
    """`--home` may stand before the command or after it."""
    return given or context.find_root().obj


def enter_home(context: typer.Context, given: Path | None) -> Home:
    home = open_home(chosen_home(context, given))
    prepare_environment(home)
    return home


def open_workspace(context: typer.Context, given: Path | None) -> "Workspace":
    from storage.settings import load_settings
    from storage.workspace import Workspace

    home = enter_home(context, given)
    return Workspace(home, load_settings(home))


def open_warehouse(home: Home) -> "Warehouse":
    from storage.settings import load_settings
    from storage.warehouse import Warehouse

    return Warehouse(home, load_settings(home).compute.wait_seconds)
