"""`newsvane import`."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from deployments.cli.common import HomeOption, JsonOption, open_workspace
from deployments.cli.output import plain, print_json
from storage.errors import NewsvaneError, UsageError
from tasks.ingest.files.options import FileOptions

if TYPE_CHECKING:
    from tasks.ingest.imports import Imported

app = typer.Typer(help="Load files or folders.", no_args_is_help=True, rich_markup_mode=None)

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of them.")]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=HEADER", help="The header that holds a field. Repeatable.")
]
Encoding = Annotated[str, typer.Option(help="The text encoding.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]


@app.command("news", help="Load news: Alpha Vantage replies, or tables as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
@app.command("prices", help="Load daily prices: Alpha Vantage replies, or tables from Yahoo, Stooq, Nasdaq and others.")
def files(
    context: typer.Context,
    paths: Paths,
    column: Columns = None,
    ticker: Annotated[str | None, typer.Option(help="The ticker of rows that name none.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The zone of times that have none, such as Europe/London.")
    ] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 03/04/2024.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    encoding: Encoding = FileOptions.encoding,
    sheet: Sheet = None,
    raw: Annotated[bool, typer.Option("--raw", help="The prices are not adjusted for splits.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    options = FileOptions(_columns(column or []), ticker, timezone, date_order, decimal, encoding, sheet, raw)
    workspace = open_workspace(context, home)
    from tasks.ingest.imports import import_news, import_prices

    _show((import_news if context.info_name == "news" else import_prices)(workspace, paths, options), as_json)


@app.command()
def stocknet(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An unpacked copy of the StockNet repository.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load StockNet's tweets and prices."""
    workspace = open_workspace(context, home)
    from tasks.ingest.imports import import_stocknet

    _show(import_stocknet(workspace, folder), as_json)


@app.command()
def labels(
    context: typer.Context,
    paths: Paths,
    label_set: Annotated[
        str | None, typer.Option("--set", metavar="NAME", help="The set's name. Default: the file's, less -train.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="THEIRS=OURS", help="What a label means, as in 0=bearish. Repeatable.")
    ] = None,
    column: Columns = None,
    encoding: Encoding = FileOptions.encoding,
    sheet: Sheet = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load texts with their sentiment or topics, and optionally the company, for `run train-text`."""
    options = FileOptions(_columns(column or []), encoding=encoding, sheet=sheet)
    workspace = open_workspace(context, home)
    from tasks.ingest.files.labels import LabelOptions
    from tasks.ingest.imports import import_labels

    labelling = LabelOptions(label_set, _pairs(label or [], "--label takes THEIRS=OURS, such as 0=bearish"))
    _show(import_labels(workspace, paths, options, labelling), as_json)


@app.command()
def names(
    context: typer.Context,
    paths: Paths,
    column: Columns = None,
    encoding: Encoding = FileOptions.encoding,
    sheet: Sheet = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Load companies' names: Alpha Vantage's LISTING_STATUS, or any table of symbols and names."""
    options = FileOptions(_columns(column or []), encoding=encoding, sheet=sheet)
    workspace = open_workspace(context, home)
    from tasks.ingest.imports import import_names

    _show(import_names(workspace, paths, options), as_json)


def _columns(pairs: list[str]) -> dict[str, str]:
    return _pairs(pairs, '--column takes FIELD=HEADER, such as close="Last Price"')


def _pairs(pairs: list[str], usage: str) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise UsageError(f'{usage}, not "{malformed[0]}".')
    return {name.strip().lower(): meaning for name, _, meaning in (pair.partition("=") for pair in pairs)}


def _show(imported: "Imported", as_json: bool) -> None:
    total = imported.total
    if as_json:
        print_json({"read": sum(astuple(total)), **asdict(total), **vars(imported)})
    else:
        hint = ['`newsvane sql "FROM quarantine"` gives the reasons.'] * bool(total.quarantined)
        for line in [*(f"{kind}: {tally}" for kind, tally in imported.tallies.items()), *imported.notes, *hint]:
            print(plain(line))
    if imported.refused:
        raise NewsvaneError("\n".join(f"Not loaded: {refusal}" for refusal in imported.refused))
