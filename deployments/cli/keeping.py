"""The commands that take data out of a home, and put it back."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deployments.cli.common import HomeOption, JsonOption, enter_home, open_warehouse
from deployments.cli.output import print_json, print_rows
from storage.errors import UsageError

app = typer.Typer(rich_markup_mode=None)


@app.command()
def export(
    context: typer.Context,
    target: Annotated[Path, typer.Argument(metavar="FOLDER|FILE.duckdb")],
    view: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this view, as Parquet. Repeatable.")
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the views into a folder as Parquet, or copy the whole database. A notebook can hold either open."""
    from storage.export import export_data

    opened = enter_home(context, home)
    written = export_data(opened, open_warehouse(opened), target.expanduser().resolve(), view or ())
    (print_json if as_json else print_rows)(written)


@app.command()
def backup(
    context: typer.Context,
    target: Annotated[
        Path, typer.Argument(metavar="FILE.zip|FOLDER", help="In a folder, it is named by the time.")
    ] = Path(),
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the warehouse, the settings, MLflow and the models into one file. Runs can go on meanwhile."""
    from storage.backups import write_backup

    opened = enter_home(context, home)
    if not opened.warehouse_file.exists():
        raise UsageError(f"{opened.root} holds no warehouse, so there is nothing to back up. Check --home.")
    file = write_backup(opened, open_warehouse(opened), target.expanduser().resolve())
    if opened.tracking_uri != opened.own_tracking_uri:
        print("MLFLOW_TRACKING_URI names a store of your own. Its runs are not in this backup.", file=sys.stderr)
    size = file.stat().st_size
    print_json({"file": file, "bytes": size}) if as_json else print(f"Wrote {file} ({size / 1e6:,.1f} MB)")


@app.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.zip")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Unpack a backup into a home that holds no data yet, which can be any folder."""
    from storage.backups import restore_backup
    from tasks.tracking.locations import follow_the_home

    opened = enter_home(context, home)
    made_at = restore_backup(opened, file.expanduser())
    follow_the_home(opened)
    facts = {"home": opened.root, "made_at": made_at}
    print_json(facts) if as_json else print(f"Restored the backup of {made_at:%Y-%m-%d %H:%M} UTC into {opened.root}")
