"""The entry point: the commands, where messages go, and what each kind of failure exits with."""

import logging
import sys
from typing import Annotated

import typer

from deployments.cli import imports, keeping, reading, run, service, texts, tracing
from deployments.cli.common import HomeOption, chosen_home
from deployments.cli.output import plain
from deployments.environment import collect_garbage_rarely
from storage.errors import NewsvaneError, UsageError
from storage.home import open_home

# Typer's own tracebacks would print local variables, and with them the key.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(imports.app, name="import")
app.add_typer(run.app, name="run")
app.add_typer(service.app)
app.add_typer(reading.app)
app.add_typer(keeping.app)
app.add_typer(texts.app)
texts.explain.add_typer(tracing.app)
app.add_typer(texts.explain, name="explain")


@app.callback()
def root(context: typer.Context, home: HomeOption = None) -> None:
    """Financial news and prices in; validated data, trained models and honest daily backtests out."""
    context.obj = home


@app.command()
def init(
    context: typer.Context,
    tickers: Annotated[str, typer.Option(metavar="A,B", help="The watchlist.")] = "",
    home: HomeOption = None,
) -> None:
    """Write a commented newsvane.toml into the home folder."""
    from storage.settings_file import write_settings_file

    opened = open_home(chosen_home(context, home))
    write_settings_file(opened, [ticker for ticker in tickers.split(",") if ticker.strip()])
    print(f"Wrote {opened.settings_file}")


def main() -> None:
    collect_garbage_rarely()
    log = logging.getLogger("newsvane")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    try:
        app()
    except (NewsvaneError, OSError) as error:
        print(*map(plain, str(error).splitlines()), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
